import os
import time
from datetime import timedelta
from email.utils import format_datetime
from functools import partial
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from aggregator.jobs.models import Alert
from aggregator.text.messages import render_message
from sources.adapters.base import ParseError
from sources.catalog.importer import import_list
from sources.fetch import batch, parser_pool, schedule
from sources.fetch.parser_pool import ParserPool
from sources.fetch.schedule import PollHistory, next_poll
from sources.models import FetchRun, Item, Source
from sources.tasks import fetch_sources, fetch_sweep
from tests.support.collection import NOW, ago, entry, error_of, fetched, follow, titles
from tests.support.product import free_port
from tests.support.web import FakeResponse, rss

pytestmark = pytest.mark.django_db
MINUTE = timedelta(minutes=1)


def minutes(**history):
    return (next_poll(PollHistory(**{"tier": "regular"} | history), NOW, 0.5) - NOW) / MINUTE


def test_each_failure_is_a_sentence_on_its_own_source(web):
    follow(web, [entry("a")], "/good")
    follow(web, FakeResponse(status=500), "/down", name="Down")
    follow(web, FakeResponse("<html>Parked</html>"), "/parked", name="Parked")
    follow(web, FakeResponse(status=0), "/rude", name="Rude")
    Source.objects.create(url=f"http://127.0.0.1:{free_port()}/", name="Dead")
    Source.objects.create(url="http://outlet.example/", name="Outside")
    out = StringIO()
    call_command("fetch", "--all", stdout=out)
    errors = {source.name: render_message(source.last_error) for source in Source.objects.all()}
    wanted = {
        "Down": "answered 500",
        "Parked": "a web page",
        "Rude": "broke off",
        "Dead": "No connection",
        "Outside": "COPYDESK_NETWORKS",
    }
    assert all(part in errors[name] and f"{name}: {errors[name]}" in out.getvalue() for name, part in wanted.items())
    assert (errors["A feed"], titles()) == ("", ["News of a"])
    assert "fetched: 6, failed: 5. Articles new: 1" in out.getvalue()


def test_a_fault_in_storing_one_source_loses_nothing_of_another(web):
    from django.db import connection

    with connection.cursor() as cursor:
        cursor.execute("CREATE UNIQUE INDEX one_title ON sources_item (title)")
    bad = follow(web, [entry("a", title="Twice"), entry("b", title="Twice")], "/bad")
    follow(web, [entry("c")])
    assert "IntegrityError" in error_of(bad)
    assert (titles(), bad.lease) == (["News of c"], "")


def test_the_newest_validators_are_sent_back_but_never_a_date_from_the_future(web):
    past, future = (format_datetime(ago(days=days), usegmt=True) for days in (1, -1))
    source = follow(web, FakeResponse(rss([entry("a")]), headers={"ETag": '"1"', "Last-Modified": past}))
    later = [
        FakeResponse(status=304, headers={"ETag": '"2"'}),
        FakeResponse(rss([entry("b")]), headers={"Last-Modified": future}),
        FakeResponse(rss([])),
    ]
    fetched(source)
    for reply in later:
        web.put("/feed", reply)
        assert error_of(source) == ""
    sent = [(visit.headers["If-None-Match"], visit.headers["If-Modified-Since"]) for visit in web.visits]
    assert sent == [(None, None), ('"1"', past), ('"2"', past), (None, None)]
    assert list(source.runs.order_by("id").values_list("status", "entries", "new")) == [
        (200, 1, 1),
        (304, 0, 0),
        (200, 1, 1),
        (200, 0, 0),
    ]


def test_a_changed_setting_reads_an_unchanged_feed_again(web):
    body = rss([entry("a", title="芯片")]).decode().encode("gb18030")
    source = fetched(follow(web, FakeResponse(body, headers={"ETag": '"1"'})))
    Source.objects.update(encoding="gb18030")
    fetched(source)
    assert (titles(), web.visits[1].headers["If-None-Match"]) == (["芯片"], None)


@pytest.mark.parametrize(
    ("status", "target", "moves"), [(301, rss([]), True), (302, rss([]), False), (301, b"<html>For sale", False)]
)
def test_only_a_301_to_a_working_feed_moves_the_source(web, status, target, moves):
    source = follow(web, FakeResponse(status=status, headers={"Location": web.put("/new", FakeResponse(target))}))
    assert fetched(source).url == web.url("/new" if moves else "/feed")
    assert import_list(web.url("/feed").encode()).added == []


def test_a_move_onto_another_source_switches_the_copy_off(web):
    kept = follow(web, [entry("a")], "/new", name="Kept")
    copy = follow(web, FakeResponse(status=301, headers={"Location": kept.url}))
    assert "moved to the address of “Kept”" in error_of(copy) and not copy.enabled


def test_a_secret_is_sent_to_its_host_and_never_moves_to_another(web, other_web):
    source = follow(
        web,
        FakeResponse(status=301, headers={"Location": other_web.put("/", FakeResponse(rss([])))}),
        secret="X-Key: k1",
    )
    assert fetched(source).url == web.url("/feed")
    assert (web.visits[0].headers["X-Key"], other_web.visits[0].headers["X-Key"]) == ("k1", None)


def test_a_410_retires_the_source_and_keeps_its_items(web):
    source = fetched(follow(web, [entry("a")]))
    web.put("/feed", FakeResponse(status=410))
    assert "410" in error_of(source) and not source.enabled
    assert "permanently gone" in render_message(Alert.objects.get().message)
    assert (fetch_sources(everything=True).sources, titles()) == (0, ["News of a"])


def test_retry_after_holds_even_a_full_round_but_only_for_that_source(web):
    source = follow(web, FakeResponse(status=429, headers={"Retry-After": "7200"}))
    follow(web, [], "/other")
    assert "429" in error_of(source)
    fetched(source)
    assert sorted(visit.path for visit in web.visits) == ["/feed", "/other", "/other"]
    assert 119 < (source.next_poll_at - timezone.now()) / MINUTE <= 120


def test_a_failing_source_backs_off_and_recovers_by_itself(web):
    source = follow(web, FakeResponse(status=503))
    waits = [round((fetched(source).next_poll_at - timezone.now()) / MINUTE) for _ in range(4)]
    assert (waits, fetch_sources().sources) == ([5, 5, 30, 60], 0)
    web.put("/feed", FakeResponse(rss([entry("a")])))
    Source.objects.update(next_poll_at=ago(seconds=1))
    assert fetch_sweep() is False
    source.refresh_from_db()
    assert (source.failures, source.last_error, source.runs.latest("at").cause) == (0, {}, FetchRun.Cause.RETRY)


def test_waits_by_tier_rhythm_and_choice():
    assert [minutes(tier=tier) for tier in ("core", "regular", "extra")] == [120, 60, 30]
    assert [minutes(tier=tier, failures=1) for tier in ("core", "regular", "extra")] == [0.5, 5, 15]
    assert [minutes(typical_gap=gap * MINUTE) for gap in (2, 180, 10_000)] == [30, 90, 180]
    assert [minutes(chosen_minutes=5, typical_gap=1000 * MINUTE), minutes(failures=500), minutes(only_probed=True)] == [
        5,
        1440,
        1440,
    ]
    assert [(next_poll(PollHistory("regular"), NOW, jitter) - NOW) / MINUTE for jitter in (0, 1)] == [54, 66]


@given(st.integers(0, 10_000), st.none() | st.integers(0, 10**6), st.integers(0, 2880), st.floats(0, 1))
def test_the_next_poll_is_ahead_bounded_and_never_before_a_retry_after(failures, gap, asked, jitter):
    history = PollHistory("core", None, (gap and gap * MINUTE) or None, failures, NOW + asked * MINUTE)
    assert NOW < next_poll(history, NOW, jitter) <= max(NOW + timedelta(days=1), history.retry_after)
    assert next_poll(history, NOW, jitter) >= history.retry_after


def test_the_rhythm_ignores_batches_and_one_ancient_post():
    days = [NOW - timedelta(days=day, seconds=second) for day in (0, 1, 2, 3, 900) for second in (0, 0, 0)]
    assert schedule.typical_gap(days) == timedelta(days=1)


def test_the_discovery_pool_takes_turns_and_starves_nobody(web):
    for number in range(45):
        follow(web, [], f"/{number}", in_discovery=True)
    follow(web, [], "/always")
    for _ in range(3):
        Source.objects.update(next_poll_at=ago(seconds=1))
        assert fetch_sources().sources == 21
    assert len({visit.path for visit in web.visits}) == 46


def test_samples_switched_off_and_leased_sources_are_left_alone(web):
    for number, fields in enumerate([{"is_sample": True}, {"enabled": False}, {"leased_until": ago(minutes=-5)}]):
        follow(web, [], f"/{number}", **fields)
    follow(web, [], "/abandoned", leased_until=ago(minutes=1), lease="of a dead worker")
    fetch_sources(everything=True)
    assert [visit.path for visit in web.visits] == ["/abandoned"]


def test_requests_to_one_host_are_spaced(web, settings):
    settings.HOST_SPACING = 0.1
    for number in range(4):
        follow(web, [], f"/{number}")
    began = time.monotonic()
    assert fetch_sources().sources == 4
    assert time.monotonic() - began >= 0.3


def test_a_large_round_parses_in_other_processes(web):
    for number in range(batch.MIN_SOURCES_FOR_PROCESSES):
        follow(web, [entry(number), entry("everywhere")], f"/{number}")
    bad, steps = follow(web, FakeResponse("nonsense"), "/bad"), []
    fetch_sources(progress=lambda *step: steps.append(step))
    assert steps[-1] == (batch.MIN_SOURCES_FOR_PROCESSES + 1,) * 2
    assert Item.objects.count() == batch.MIN_SOURCES_FOR_PROCESSES + 1
    assert Item.objects.get(title="News of everywhere").sightings.count() == batch.MIN_SOURCES_FOR_PROCESSES
    assert "not an RSS" in render_message(Source.objects.get(pk=bad.pk).last_error)


def test_a_parser_that_dies_fails_only_its_own_work():
    with ParserPool(small_job=False) as parsers:
        with pytest.raises(ParseError):
            parsers.run(partial(os._exit, 1), 0)
        assert parsers.run(partial(len, "ferry"), 0) == 5


def test_a_feed_that_is_slow_to_parse_is_stopped_and_the_other_is_stored(web, monkeypatch):
    monkeypatch.setattr(parser_pool, "SECONDS", 1)
    slow = follow(web, [entry("slow", author="a" * 200_000 + "@")], "/slow")
    follow(web, [entry("healthy")], "/healthy")
    fetch_sources()
    assert [item.title for item in Item.objects.all()] == ["News of healthy"]
    assert "so it was stopped" in render_message(Source.objects.get(pk=slow.pk).last_error)


def test_a_parser_that_is_stuck_in_c_code_is_ended(monkeypatch):
    monkeypatch.setattr(parser_pool, "SECONDS", 0.01)
    with ParserPool(small_job=False) as parsers, pytest.raises(ParseError):
        parsers.run(partial(sum, range(10**12)), 0)
