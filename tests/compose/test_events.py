"""One event is one entry, with its other stories as related links."""

import pytest
from django.utils import timezone

from digest.editorial import approve, credits, draft_entries, items
from digest.editorial.audit import undo
from digest.models import Apart, Edition
from tests.support.news import drop_pack_weights, make_report
from tests.support.rows import make_assessed, make_story

pytestmark = pytest.mark.django_db
LAUNCH = "Borealis launches Kestrel 2 coding model"
BENCHMARK = "Kestrel 2 from Borealis tops *a* coding benchmark"
OTHER = "Harbour council delays its vote on the bridge"


@pytest.fixture
def stories():
    drop_pack_weights()
    return [make_story(make_report(title, score)) for title, score in ((LAUNCH, 95), (BENCHMARK, 75), (OTHER, 80))]


def build_draft():
    return draft_entries.build(None, Edition.main(), timezone.localdate())


def list_related_titles(draft):
    return {entry.title: [link["title"] for link in entry.related] for entry in draft.entries.all()}


def test_a_benchmark_is_printed_as_a_link_under_the_launch_until_it_is_rejected(stories, client):
    draft = build_draft()
    assert list_related_titles(draft) == {LAUNCH: [BENCHMARK], OTHER: []}
    approve.approve(None, draft, override="A short issue.")
    approve.publish(None, draft)
    assert f">{BENCHMARK}</a>" in client.get(draft.path).text
    items.reject(None, [stories[1].lead_id])
    assert BENCHMARK not in client.get(draft.path).text


def test_a_removed_related_link_stays_out_through_a_rebuild_and_returns_on_undo(stories):
    entry = build_draft().entries.get(title=LAUNCH)
    edit = credits.remove_related_link(None, entry, None, stories[1].lead_id)
    undo(None, edit.decision)
    assert list_related_titles(entry.digest)[LAUNCH] == [BENCHMARK]
    credits.remove_related_link(None, entry, None, stories[1].lead_id)
    assert list_related_titles(build_draft()) == {LAUNCH: [], OTHER: []}


def test_a_story_that_an_editor_adds_is_no_longer_a_related_link(stories):
    draft_entries.add(None, build_draft(), None, stories[1])
    assert list_related_titles(draft := Edition.main().issues.get()) == {LAUNCH: [], BENCHMARK: [], OTHER: []}
    assert draft.entries.count() == 3


def test_stories_that_an_editor_keeps_apart_are_separate_entries(stories):
    Apart.objects.create(first=stories[0].lead, second=stories[1].lead)
    assert list_related_titles(build_draft()) == {LAUNCH: [], BENCHMARK: [], OTHER: []}


def test_a_story_with_no_text_is_a_quick_link_and_a_cut_off_headline_is_left_out(stories):
    Edition.objects.update(min_top=1, max_top=1)
    make_story(make_assessed("Ferry operator announces a new winter timetable", score=85))
    make_story(make_report("Orchard owners announced on Monday that the…", 99))
    sections = dict(build_draft().entries.values_list("title", "section"))
    assert sections == {LAUNCH: "top", OTHER: "main", "Ferry operator announces a new winter timetable": "quick"}
