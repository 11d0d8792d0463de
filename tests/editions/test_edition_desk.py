from datetime import UTC, date, datetime, timedelta

import pytest
import time_machine
from hypothesis import given
from hypothesis import strategies as st

from digest.compose.send_times import current_slot, days_covered, next_slot
from digest.draft_now import draft_now
from digest.models import Digest, Edition, Subscriber
from sources.models import Source
from tests.support.news import make_news
from tests.support.readers import make_readers
from tests.support.rows import make_issue

SUNDAY = datetime(2027, 3, 7, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("fields", "day"),
    [
        ({"weekdays": [4]}, date(2027, 3, 12)),
        ({"weekdays": [4], "skip_dates": ["2027-03-12"]}, date(2027, 3, 19)),
        ({"month_day": 31}, date(2027, 3, 31)),
        ({}, date(2027, 3, 7)),
    ],
)
@time_machine.travel(SUNDAY)
def test_draft_now_drafts_only_its_edition_for_its_next_day(client, editor, fields, day):
    client.force_login(editor)
    edition = Edition.objects.create(slug="other", name="Other", **fields)
    make_news()
    Source.objects.update(enabled=False)
    assert 'action="/admin/draft-now/?edition=other"' in client.get("/admin/").text
    progress = client.post("/admin/draft-now/?edition=other").url
    draft_now()
    draft = Digest.objects.get()
    assert (draft.edition, draft.date) == (edition, day)
    assert client.get(progress).url.endswith(f"/{draft.pk}/")


@given(st.integers(1, 31), st.integers(0, 1500))
def test_a_monthly_comes_out_once_in_every_month_and_covers_the_gap(month_day, days):
    edition, now = Edition(month_day=month_day), SUNDAY + timedelta(days=days)
    last, coming = current_slot(edition, now, UTC).date, next_slot(edition, now, UTC).date
    assert last <= now.date() < coming and coming.month == last.month % 12 + 1
    assert days_covered(edition, coming) == (coming - last).days


def test_an_unpublished_edition_is_deleted_with_its_drafts_but_not_its_readers(client, publisher, chinese):
    client.force_login(publisher)
    make_issue(edition=chinese, state="draft"), make_readers(2, edition=chinese)
    path = f"/admin/digest/edition/{chinese.pk}/delete/"
    asked = client.get(path).text
    assert "Unpublished issues" in asked and "permission" not in asked
    client.post(path, {"post": "yes"})
    assert (Edition.objects.count(), Digest.objects.count(), Subscriber.objects.count()) == (1, 0, 2)


def test_an_edition_that_must_stay_says_why(desk, chinese):
    make_issue(edition=chinese)
    for edition, why in ((chinese, "has published issues"), (Edition.main(), "is the main edition")):
        assert why in desk.post(f"/admin/digest/edition/{edition.pk}/delete/", {"post": "yes"}, follow=True).text
    assert Edition.objects.count() == 2
