from datetime import timedelta

import pytest
from django.utils import timezone

from aggregator.jobs.models import Alert, Pause, Progress
from aggregator.jobs.pause import Switch
from aggregator.text.messages import render_message
from digest.admin.sources.status import status_of
from digest.draft_now import job_name
from digest.editorial import crud
from digest.editorial.audit import undo
from digest.editorial.sources import after_change, set_fields
from digest.models import Edition
from sources.health import score as health_score
from sources.health.monitor import check_all_sources, update_health
from sources.health.score import HealthInputs
from sources.models import FetchRun, Rule, Source
from tests.support.collection import NOW, ago, entry, fetched, follow, html
from tests.support.rows import make_source
from tests.support.web import FakeResponse, rss

pytestmark = pytest.mark.django_db
DAY = timedelta(days=1)


def score(**evidence):
    return health_score.score(
        health_score.component_scores(HealthInputs(**{"runs": 100, "good_runs": 100} | evidence), NOW)
    )


def open_alerts():
    return [render_message(alert.message) for alert in Alert.objects.filter(resolved_at=None)]


def test_silence_is_judged_against_the_sources_own_rhythm():
    quiet = {"last_entry_at": NOW - 20 * DAY}
    assert score(typical_gap=30 * DAY, **quiet) == 100
    assert score(typical_gap=DAY / 24, **quiet) < health_score.POOR


def test_no_rating_hides_a_dead_feed_and_one_bad_part_is_not_fatal():
    assert score(failing_since=NOW - 2 * DAY, rating=5, mean_score=90) < health_score.POOR
    assert health_score.RECOVERED < score(rating=1) < score(rating=4) < score(good_runs=99) + 1
    assert health_score.RECOVERED < score(mean_score=20) < score(mean_score=60) == 100
    assert score(runs=1, good_runs=0) is None


def test_a_poor_source_is_watched_then_paused_then_probed_back_to_health(web):
    source = follow(web, FakeResponse(status=500), name="Ferry News")
    for _ in range(3):
        fetched(source)
    check_all_sources()
    assert open_alerts() == ["Ferry News is in poor health: it keeps failing."]
    Source.objects.update(watched_since=ago(days=7))
    check_all_sources()
    assert "paused" in open_alerts()[0] and fetched(source).paused
    assert source.next_poll_at - timezone.now() > timedelta(hours=20)
    web.put("/feed", FakeResponse(rss([entry("a")])))
    assert not fetched(source).paused and source.next_poll_at - timezone.now() < timedelta(hours=2)
    assert "works again" in open_alerts()[0] and "works again" in status_of(source).sentence
    FetchRun.objects.filter(ok=False).update(at=ago(days=100))
    check_all_sources()
    assert (open_alerts(), Source.objects.get().watched_since) == ([], None)


def test_alert_stays_open_while_source_is_failing(web):
    source = follow(web, FakeResponse(status=500), name="Ferry News")
    for _ in range(3):
        fetched(source)
    check_all_sources()
    FetchRun.objects.update(at=ago(days=100))
    check_all_sources()
    assert open_alerts() == ["Ferry News is in poor health: it keeps failing."]


def test_disabling_failing_source_closes_alert_without_recovery_notice():
    source = make_source(first_read_at=ago(days=400), failures=3)
    check_all_sources()
    source.enabled = False
    crud.change(None, source, ["enabled"])
    after_change(source, ["enabled"])
    assert open_alerts() == [] and Alert.objects.get().recovery_told_at


def test_many_poor_sources_make_one_alert():
    for _ in range(8):
        make_source(first_read_at=ago(days=400))
    update_health(Source.objects.all(), timezone.now())
    assert open_alerts() == ["8 more sources are in poor health or paused."]


def test_a_lost_feed_gets_the_one_that_its_site_now_offers(web, desk):
    source = follow(web, FakeResponse(status=404), "/old")
    web.put("/", html("<p>Home</p>", "<link rel=alternate type=application/atom+xml href=/new.xml>"))
    web.put("/new.xml", FakeResponse(rss([entry("a")])))
    for _ in range(3):
        fetched(source)
    check_all_sources()
    assert f"now offers {web.url('/new.xml')}" in desk.get(f"/admin/sources/source/{source.pk}/change/").text
    desk.post(f"/admin/sources/source/{source.pk}/do/", {"do": "move"})
    assert (fetched(source).url, source.failures, source.items.count()) == (web.url("/new.xml"), 0, 1)


def test_an_undone_rating_leaves_health():
    source = make_source()
    decision = set_fields(None, source, rating=1)
    assert "rating" in Source.objects.get().health_parts
    undo(None, decision)
    assert "rating" not in Source.objects.get().health_parts


def test_status_and_the_first_draft_say_how_many_sources_fail(desk):
    for number in range(9):
        make_source(name=f"Outlet {number}", failures=int(number < 3), last_success_at=timezone.now())
    assert "3 of 9 sources are failing." in desk.get("/admin/status/").text
    progress = Progress.objects.create(name=job_name(Edition.main()), state=Progress.State.RUNNING)
    page = desk.get("/admin/draft-now/").text
    assert "6 of 9 sources answered." in page and "Outlet 0" in page
    progress.state = Progress.State.DONE
    progress.save()
    assert "6 of 9 sources answered." in desk.get("/admin/draft-now/", follow=True).text


def test_deleting_a_source_announces_its_rules(desk):
    source = make_source()
    Rule.objects.create(name="No horoscopes", source=source)
    assert "No horoscopes" in desk.get(f"/admin/sources/source/{source.pk}/delete/").text


def test_fetch_now_says_that_collection_is_paused(desk):
    Pause.objects.create(pk=Switch.COLLECTION)
    chosen = {"action": "fetch_soon", "_selected_action": make_source().pk}
    page = desk.post("/admin/sources/source/", chosen, follow=True).text
    assert "paused" in page and "will be fetched" not in page
