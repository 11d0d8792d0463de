from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from threading import Event
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.db import OperationalError, connection, connections
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from aggregator.jobs.models import Alert
from aggregator.text.messages import render_message
from digest.compose.send_times import current_slot, slot_on
from digest.editorial import draft_entries
from digest.editorial.approve import approve, skip
from digest.models import Assessment, Digest, Edition, Publication
from digest.schedule import collect_for_issues, run_schedule
from sources.discovery.follow import follow_links
from sources.discovery.store import store_outbound_links
from sources.models import Source
from tests.support.news import make_news, make_report
from tests.support.rows import make_item, make_source, make_story
from tests.support.web import FakeResponse, rss

SHANGHAI = ZoneInfo("Asia/Shanghai")


@pytest.fixture
def at(db, web):
    """Sets the clock to a time of day in Shanghai and runs the schedule's sweeps."""
    with time_machine.travel(datetime(2027, 3, 1, 1, tzinfo=SHANGHAI).astimezone(UTC)) as clock:
        Publication.objects.update(time_zone="Asia/Shanghai")
        Edition.objects.update(created_at=timezone.now())
        make_news()
        Source.objects.update(enabled=False)
        make_source(url=web.put("/feed", FakeResponse(rss([]))))

        def tick(hour, minute=0, day=1):
            clock.move_to(datetime(2027, 3, day, hour, minute, tzinfo=SHANGHAI).astimezone(UTC))
            run_schedule()
            collect_for_issues()
            run_schedule()
            return {each.date.day: each.state for each in Digest.objects.all()}

        yield tick


def alerts():
    return [
        render_message(alert.message) for alert in Alert.objects.filter(resolved_at=None, cause__startswith="issue")
    ]


def test_collects_at_six_drafts_at_seven_and_publishes_at_eight_once_approved(at, web):
    assert at(5, 59) == {} and web.visits == []
    assert at(6) == at(6, 59) == {} and len(web.visits) == 1
    assert at(7) == {1: "draft"}
    approve(None, Digest.objects.get())
    assert at(7, 59) == {1: "approved"}
    assert at(8) == at(9) == {1: "published"}
    assert alerts() == [] and len(web.visits) == 1


@pytest.mark.django_db(transaction=True)
def test_issue_is_published_on_time_while_a_round_of_5000_links_waits_for_a_host(at, web):
    assert at(7) == {1: "draft"}
    approve(None, Digest.objects.get())
    source, is_requested, may_respond = make_source(tier="core"), Event(), Event()
    urls = [web.url(f"/news/page-{number}") for number in range(5000)]
    store_outbound_links({make_item(source=source).pk: urls}, timezone.now())

    def respond_late(request):
        is_requested.set()
        may_respond.wait(30)
        return FakeResponse(status=404)

    web.put("/news/page-0", respond_late)
    with ThreadPoolExecutor(1) as threads:
        link_round = threads.submit(follow_links)
        threads.submit(connections.close_all)
        assert is_requested.wait(30)
        assert at(8) == {1: "published"} and not link_round.done()
        may_respond.set()
    link_round.result()


def test_an_unapproved_draft_alerts_once_and_goes_out_when_approved(at):
    assert at(8) == at(8, 5) == {1: "draft"}
    assert alerts() == [
        "Copydesk for 2027-03-01 has not gone out. It is waiting for approval, and will be sent once it is approved."
    ]
    approve(None, Digest.objects.get())
    assert at(11) == {1: "published"} and alerts() == []


@pytest.mark.parametrize(
    ("is_opened", "is_unattended", "is_edited", "is_kept"),
    [(False, False, False, False), (True, False, False, True), (True, True, False, False), (True, True, True, True)],
)
def test_schedule_keeps_an_opened_draft_and_warns_of_later_news(
    at, desk, editor, is_opened, is_unattended, is_edited, is_kept
):
    Edition.objects.update(unattended=is_unattended)
    draft = draft_entries.build(None, Edition.main(), date(2027, 3, 1))
    if is_opened:
        desk.get(f"/admin/issues/{draft.pk}/")
    if is_edited:
        draft_entries.remove(editor, draft.entries.last(), None)
    before = list(draft.entries.values())
    at(6)
    late = make_story(make_report("Overnight merger is agreed", 100))
    at(7)
    assert (list(draft.entries.values()) == before) == is_kept != draft.entries.filter(story=late).exists()
    page = desk.get(f"/admin/issues/{draft.pk}/")
    assert ("1 of the ten best stories came in" in page.text) == is_kept
    assert page.context["stories"][0]["story"] == late
    draft_entries.rebuild(editor, draft, None)
    assert "of the ten best stories" not in desk.get("/admin/").text


def test_each_late_day_is_a_new_alert_and_an_abandoned_draft_frees_its_stories(at):
    at(8)
    at(8, day=2)
    assert Alert.objects.filter(cause__startswith="issue").count() == 2 and "2027-03-02" in alerts()[0]
    assert Digest.objects.get(date__day=2).entries.count() == 12


def test_after_being_down_overnight_the_missed_issue_goes_out_once(at):
    Edition.objects.update(unattended=True, send_time=time(23))
    assert at(20) == {}
    assert at(2, day=2) == at(3, day=2) == {1: "published"}


def test_a_clock_set_back_makes_no_second_issue(at):
    Edition.objects.update(unattended=True)
    assert at(8) == at(6, 30) == at(8) == {1: "published"}


def test_a_blocked_issue_alerts_and_goes_out_when_the_cause_has_passed(at, web):
    Edition.objects.update(unattended=True)
    web.put("/feed", FakeResponse(status=500))
    assert at(8) == {1: "draft"} and alerts()[0].endswith("No source has been fetched yet.")
    Source.objects.update(last_success_at=timezone.now())
    assert at(8, 1) == {1: "published"} and alerts() == []


def test_skipped_dates_and_other_weekdays_have_no_issue(at):
    Edition.objects.update(weekdays=[0, 2])
    skip(None, Edition.main(), date(2027, 3, 1))
    assert at(9) == at(9, day=2) == {}
    assert at(7, day=3) == {3: "draft"}


def test_impossible_settings_alert_in_words(at):
    Edition.objects.update(min_size=40)
    assert at(7) == {} and "aims for more entries than its maximum" in alerts()[0]


@given(
    st.sampled_from(["America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Santiago"]),
    st.sampled_from([date(2027, 3, 12), date(2027, 3, 26), date(2027, 4, 2), date(2027, 10, 29), date(2027, 11, 5)]),
    st.builds(time, st.sampled_from([0, 1, 2, 8, 23]), st.sampled_from([0, 30])),
)
def test_every_date_has_one_slot_across_a_change_of_the_clocks(zone, first, send_time):
    edition, zone = Edition(send_time=send_time), ZoneInfo(zone)
    start = slot_on(edition, first, zone).collect_at
    seen = [current_slot(edition, start + timedelta(minutes=30 * n), zone).date for n in range(48 * 4 + 12)]
    assert seen == sorted(seen)
    assert sorted(set(seen)) == [first + timedelta(days=n) for n in range(5)]


def test_a_draft_that_failed_once_is_built_at_the_next_tick(at):
    failures = [OperationalError("database is locked")]

    def fail_once(execute, sql, *rest):
        if failures and sql.startswith('INSERT INTO "digest_entry"'):
            raise failures.pop()
        return execute(sql, *rest)

    with connection.execute_wrapper(fail_once):
        assert at(7) == {} and not failures
    assert at(7, 1) == {1: "draft"} and Digest.objects.get().entries.count() == 12


def test_an_empty_issue_left_by_a_killed_worker_is_built(at):
    at(6)
    Digest.objects.create(edition=Edition.main(), date=date(2027, 3, 1), built_at=timezone.now() + timedelta(hours=1))
    at(7, 1)
    assert Digest.objects.get().entries.count() == 12


def test_collection_before_an_issue_resumes_after_the_clock_was_fast(at, web):
    at(6, day=31)
    assert at(7) == {1: "draft"} and len(web.visits) == 2


def test_an_approved_issue_that_lost_every_entry_raises_an_alert(at):
    at(7), approve(None, Digest.objects.get())
    Assessment.objects.update(rejected=True)
    assert at(8) == {1: "approved"} and "Every entry" in alerts()[0]
