import re
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import time_machine
from django.contrib.auth.models import User
from django.utils import timezone

from digest import draft_now
from digest.models import Digest, Edition
from sources.models import Item, Source, Stage
from tests.support.news import make_news
from tests.support.rows import make_assessed, make_issue, make_source, make_story

pytestmark = pytest.mark.django_db


def run_draft_now(monkeypatch, on_sleep):
    """Run the job on a fake clock. `on_sleep(elapsed_seconds)` stands for the other workers."""
    clock = SimpleNamespace(elapsed=0)

    def sleep(_seconds):
        clock.elapsed += 60
        on_sleep(clock.elapsed)

    monkeypatch.setattr(draft_now, "time", SimpleNamespace(monotonic=lambda: clock.elapsed, sleep=sleep))
    draft_now.request_draft(None, Edition.main())
    draft_now.draft_now()
    return clock.elapsed


@pytest.mark.parametrize(("grouped_after", "expected_wait"), [(300, 300), (None, 900)])
def test_draft_waits_for_grouping_and_is_not_empty(monkeypatch, desk, grouped_after, expected_wait):
    for _ in range(12):
        make_assessed(summary="What happened, in a sentence.")
    Source.objects.update(enabled=False)

    def group_articles(elapsed):
        if elapsed == grouped_after:
            assert "Reading, scoring and grouping" in desk.get("/admin/").text
            for item in Item.objects.filter(stage=Stage.ASSESSED):
                make_story(item)

    assert run_draft_now(monkeypatch, group_articles) == expected_wait
    assert Digest.objects.get().entries.count() >= 8


def test_draft_waits_for_source_leased_by_another_worker(monkeypatch, web):
    make_source(url=web.url("/feed"), lease="other", leased_until=timezone.now() + timedelta(minutes=2))

    def finish_fetch(_elapsed):
        make_news()
        Source.objects.update(lease="", leased_until=None)

    run_draft_now(monkeypatch, finish_fetch)
    assert Digest.objects.get().entries.count() >= 8


@time_machine.travel(datetime(2027, 3, 7, 12, tzinfo=UTC))
def test_today_card_names_date_that_button_drafts(desk):
    def get_card_text():
        card = re.search(r'desk-edition">(.*?)</section>', desk.get("/admin/").text, re.DOTALL)[1]
        return " ".join(re.sub("<[^>]*>", " ", card).split())

    desk.force_login(User.objects.get())
    make_source()
    assert get_card_text().startswith("Copydesk · March 7, 2027")
    make_issue(state=Digest.State.APPROVED)
    assert "Fetch and draft now · March 8" in get_card_text()
