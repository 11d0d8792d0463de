"""The main article of a story, and which of the others are credited under it."""

from itertools import combinations

import pytest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape
from hypothesis import given
from hypothesis import strategies as st

from aggregator.text.messages import render_message
from digest.compose.preflight import preflight
from digest.editorial import draft_entries, rewrite
from digest.editorial.approve import approve, publish
from digest.editorial.audit import ActionRefused, undo
from digest.editorial.credits import set_credits, set_entry_credit
from digest.editorial.merge import record_merge
from digest.models import Edition, Entry, Membership, Story
from digest.stories.credits import MemberMatches, StoryCredits
from digest.stories.denormalize import refresh_stories
from digest.stories.grouping import group_waiting
from digest.stories.main_report import is_plain_headline
from sources.models import Source
from tests.support.news import make_news, make_report
from tests.support.rows import make_story
from tests.support.stories import LAUNCH, report, story_with_matches

SATELLITES = [
    "Orbital and Voltcar are in talks about a merger",
    "Orbital shows its first computing satellite",
    "Orbital unveils a satellite that runs models",
    "Orbital's computing satellite is due next year",
    "Orbital plans a factory for its satellites",
]


@pytest.fixture
def satellites(db):
    """The article with the highest score is about something else, and the last one is doubtful."""
    items = [make_report(title, 99 - at) for at, title in enumerate(SATELLITES)]
    story = story_with_matches(items, {(0, 1): 0.7, (1, 2): 0.99, (1, 3): 0.97, (2, 3): 0.95, (1, 4): 0.92})
    return story, items


@pytest.fixture
def entry(satellites):
    make_news()
    draft = draft_entries.build(None, Edition.main(), timezone.localdate())
    return draft.entries.get(story=satellites[0])


def credited(entry):
    return [link["title"] for link in Entry.objects.get(pk=entry.pk).links]


def credit_warnings(entry):
    messages = [render_message(finding.message) for finding in preflight(entry.digest)]
    return [message for message in messages if "credits" in message]


def test_the_central_article_leads_and_only_the_same_event_is_credited(satellites, entry, client):
    story, items = satellites
    assert (story.lead, story.voices, story.all_voices, story.related_count) == (items[1], 4, 5, 1)
    assert (entry.title, entry.voices, credited(entry)) == (SATELLITES[1], 4, SATELLITES[1:])
    coverage, related = client.get(story.path).text.split("More on this story")
    assert "4 independent sources" in coverage and SATELLITES[0] not in coverage and SATELLITES[0] in related


def test_a_first_hand_article_leads_only_if_it_reports_the_central_event(satellites):
    story, items = satellites
    for first_hand, main in ((0, 1), (3, 3)):
        Source.objects.filter(pk=items[first_hand].source_id).update(standing=Source.Standing.FIRST_HAND)
        refresh_stories([story.pk])
        assert Story.objects.get().lead == items[main]


@pytest.mark.parametrize(
    ("headline", "plain"),
    [
        ("Borealis raises just over $40 million for its coding model", True),
        ("北极光发布新一代开源编程模型", True),
        ("Borealis just changed coding for ever with Kestrel 2", False),
        ("Senator slams Borealis over its new coding model", False),
        ("Here's what the Kestrel 2 release means for coders", False),
        ("Kestrel 2", False),
        ("北极光深夜炸场，新模型吊打所有对手", False),
    ],
)
def test_a_plain_headline_leads_before_a_slanted_or_teasing_one(db, headline, plain):
    assert is_plain_headline(headline) == plain
    rival = "Borealis releases a coding model" if headline.isascii() else "北极光公司推出编程模型"
    items = [make_report(headline, 90), make_report(rival, 60)]
    assert story_with_matches(items, {(0, 1): 0.99}).lead == items[0 if plain else 1]


def test_each_language_counts_the_sources_of_its_own_main_article(db, client):
    titles = ["北极光发布新一代编程模型", "北极光推出开源的编程模型", "Borealis opens an office in Lisbon"]
    story = story_with_matches([make_report(title) for title in titles], {(0, 1): 0.99, (0, 2): 0.6})
    assert story.voices == 2
    assert "1 independent source<" in client.get(story.path).text


def test_an_editor_removes_a_credit_everywhere_and_can_undo_it(satellites, entry, editor):
    story, items = satellites
    edit = set_entry_credit(editor, entry, None, items[2].pk, credited=False)
    draft_entries.rebuild(editor, entry.digest, None)
    assert credited(entry) == [SATELLITES[1], *SATELLITES[3:]]
    assert Story.objects.get(pk=story.pk).voices == Entry.objects.get(pk=entry.pk).voices == 3
    undo(editor, edit.decision)
    assert (credited(entry), Story.objects.get(pk=story.pk).voices) == (SATELLITES[1:], 4)


def test_credits_are_listed_removed_and_confirmed_on_the_desk(satellites, entry, desk):
    story, items = satellites
    page = f"/admin/issues/{entry.digest_id}/"
    shown = desk.get(page).text
    assert all(escape(title) in shown for title in SATELLITES[1:])
    for action, item in (("remove-credit", items[2]), ("confirm-credit", items[4])):
        entry.digest.refresh_from_db()
        desk.post(page, {"do": action, "entry": entry.pk, "item": item.pk, "version": entry.digest.version})
    assert credited(entry) == [SATELLITES[1], SATELLITES[4], SATELLITES[3]] and credit_warnings(entry) == []

    desk.post(reverse("admin:story_rearrange", args=[story.pk]), {"do": "remove-credit", "item": items[3].pk})
    assert credited(entry) == [SATELLITES[1], SATELLITES[4]]


def test_a_copy_does_not_take_the_place_of_a_removed_credit(satellites, entry, editor):
    _, items = satellites
    Membership.objects.filter(item=items[3]).update(duplicate_of=items[2])
    set_entry_credit(editor, entry, None, items[2].pk, credited=False)
    assert credited(entry) == [SATELLITES[1], SATELLITES[4]]


def test_only_another_article_of_the_story_can_lose_its_credit(entry, editor):
    for item in (entry.lead_id, entry.digest.entries.exclude(pk=entry.pk).first().lead_id):
        with pytest.raises(ActionRefused, match="no longer part"):
            set_entry_credit(editor, entry, None, item, credited=False)


def test_a_later_decision_about_a_credit_must_be_undone_first(satellites, editor):
    story, items = satellites
    first = set_credits(editor, story, {items[0].pk}, credited=True)
    assert Story.objects.get().voices == 5
    set_credits(editor, story, {items[0].pk}, credited=False)
    with pytest.raises(ActionRefused, match="changed again"):
        undo(editor, first)


def test_a_doubtful_credit_in_a_top_story_is_a_warning_until_it_is_confirmed(satellites, entry, editor):
    doubtful = satellites[1][4]
    (warning,) = credit_warnings(entry)
    assert entry.section == Entry.Section.TOP and warning.count("Outlet") == 1 and doubtful.source.name in warning
    set_entry_credit(editor, entry, None, doubtful.pk, credited=True)
    assert credit_warnings(entry) == [] and len(credited(entry)) == 4


def test_the_page_follows_an_editors_main_source_and_its_undo(satellites, entry, editor):
    story, items = satellites
    edit = rewrite.change_main_report(editor, entry, None, items[0].pk)
    story.refresh_from_db()
    assert (story.lead, story.voices, credited(entry)) == (items[0], 1, SATELLITES[:1])
    undo(editor, edit.decision)
    assert Story.objects.get(pk=story.pk).lead == items[1]


def test_the_page_keeps_the_main_source_that_was_published(satellites, entry, publisher):
    story, items = satellites
    approve(publisher, entry.digest, None, "Test")
    Entry.objects.filter(pk=entry.pk).update(lead=items[2])
    publish(publisher, entry.digest)
    assert Story.objects.get(pk=story.pk).lead == items[2]


def test_a_merge_credits_both_stories_but_not_their_related_articles(satellites, editor):
    story, _ = satellites
    decision = record_merge(editor, [story, make_story(make_report("A data centre in orbit is announced"))])
    story.refresh_from_db()
    assert (story.voices, story.related_count) == (5, 1)
    undo(editor, decision)
    assert not Membership.objects.exclude(credit="").exists()


def test_members_stored_without_matches_stay_credited(db):
    story = make_story(*(make_report(title) for title in SATELLITES))
    refresh_stories([story.pk])
    story.refresh_from_db()
    assert (story.voices, story.credits) == (5, {})


def test_grouping_stores_the_matches_on_both_sides_as_articles_arrive(db):
    first = report(LAUNCH[0])
    group_waiting(10)
    second = report(LAUNCH[1])
    group_waiting(10)
    matches = dict(Membership.objects.values_list("item", "matches"))
    assert matches[first.pk][str(second.pk)] == matches[second.pk][str(first.pk)] > 0.9
    assert Story.objects.get().voices == 2


@given(
    st.lists(st.floats(0, 1), min_size=10, max_size=10),
    st.lists(st.sampled_from(["", *Membership.Credit.values]), min_size=5, max_size=5),
    st.permutations(range(1, 6)),
)
def test_decisions_always_win_and_the_order_of_members_plays_no_part(probabilities, decisions, order):
    pairs = dict(zip(combinations(range(1, 6), 2), probabilities, strict=True))
    members = {
        item: MemberMatches(item, None, {str(b): p for (a, b), p in pairs.items() if a == item}, decision)
        for item, decision in enumerate(decisions, 1)
    }
    found = StoryCredits(members.values()).credited(1)
    assert next(iter(found)) == 1 and found == StoryCredits(members[item] for item in order).credited(1)
    for item, decision in enumerate(decisions[1:], 2):
        assert not decision or (item in found) == (decision == "confirmed")
