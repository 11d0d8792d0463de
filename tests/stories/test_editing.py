"""Editors' merges, splits and moves, the answers to doubts, and undoing them."""

from contextlib import suppress

import pytest
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q
from hypothesis import given, settings
from hypothesis import strategies as st

from digest.editorial.audit import ActionRefused, undo
from digest.editorial.follow import follow
from digest.editorial.merge import merge, record_merge
from digest.editorial.move import move, split
from digest.editorial.review_match import answer
from digest.models import Apart, Doubt, Membership, Origin, Saved, Story, Writeup
from digest.stories.grouping import regroup_recent
from sources.item_queue import restart
from sources.models import Item, Stage
from tests.support.rows import make_issue, make_source
from tests.support.stories import FUNDING, LAUNCH, OTHERS, group, grouped, partition, place, story_of

pytestmark = pytest.mark.django_db


def regroup():
    restart(Item.objects.all(), Stage.ASSESSED)
    group()


def test_a_merge_survives_regrouping_and_can_be_undone(editor):
    items = grouped(*OTHERS)
    first, second = map(story_of, items[:2])
    decision = record_merge(editor, [second, first])
    regroup()
    assert partition(items) == [[0, 1], [2]]
    assert Story.objects.get(pk=second.pk).merged_into == first
    undo(editor, decision)
    assert [(story_of(item), story_of(item).size, place(item).locked) for item in items[:2]] == [
        (first, 1, False),
        (second, 1, False),
    ]


def test_a_merge_keeps_the_printed_address_the_editors_text_and_the_library(editor):
    first, second = map(story_of, grouped(*OTHERS[:2]))
    make_issue([second])
    Writeup.objects.create(story=first, language="en", origin=Origin.EDITOR, headline="Ours")
    Saved.objects.create(story=first)
    decision = record_merge(editor, [first, second])
    assert Writeup.objects.get().story == Saved.objects.get().story == second
    undo(editor, decision)
    assert Writeup.objects.get().story == Saved.objects.get().story == first


def test_a_split_is_never_merged_again_even_by_a_new_report(editor):
    items = grouped(LAUNCH[0], LAUNCH[0], LAUNCH[1])
    split(editor, story_of(items[0]), [items[1].pk])
    grouped(LAUNCH[0], LAUNCH[2])
    regroup()
    assert story_of(items[1]) not in (story_of(items[0]), story_of(items[2]))
    assert story_of(items[1]).lead.membership.duplicate_of is None


def test_undoing_a_split_leaves_its_address_redirecting(editor):
    items = grouped(*LAUNCH)
    decision = split(editor, story_of(items[0]), [items[2].pk])
    undo(editor, decision)
    assert partition(items) == [[0, 1, 2]]
    assert Story.objects.get(pk=decision.target_id).merged_into == story_of(items[0])


def test_undo_is_refused_once_the_reports_have_moved_again(editor):
    items = grouped(*OTHERS)
    decision = record_merge(editor, map(story_of, items[:2]))
    move(editor, story_of(items[1]), [items[1].pk], story_of(items[2]))
    with pytest.raises(ActionRefused, match="moved again"):
        undo(editor, decision)


def test_what_may_not_be_done_is_refused(editor):
    first, second = map(story_of, grouped(*OTHERS[:2]))
    sample = story_of(grouped(OTHERS[2], source=make_source(is_sample=True))[0])
    with pytest.raises(PermissionDenied):
        merge(AnonymousUser(), [first, second])
    with pytest.raises(ActionRefused, match="sample"):
        merge(editor, [first, sample])
    with pytest.raises(ActionRefused, match="at least one article in"):
        split(editor, first, [first.lead_id])
    follow(editor, second, first)
    with pytest.raises(ActionRefused, match="cannot follow"):
        follow(editor, first, second)


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("verdict", Doubt.Answer)
def test_an_answer_holds_through_regrouping_and_undoing_it_asks_again(editor, verdict, together):
    items = grouped(*(LAUNCH if together else OTHERS)[:2])
    before = partition(items)
    doubt, _ = Doubt.objects.get_or_create(first=items[0], second=items[1], defaults={"chance": 0.6})
    decision = answer(editor, doubt, verdict)
    regroup()
    assert partition(items) == ([[0, 1]] if verdict == "same" else [[0], [1]])
    assert story_of(items[1]).follows == (story_of(items[0]) if verdict == "follow-up" else None)
    undo(editor, decision)
    assert (partition(items), story_of(items[1]).follows, Doubt.objects.get().answer) == (before, None, "")


def test_undo_restores_the_review_queue_although_regrouping_scores_differently(editor, monkeypatch):
    bridge, wheat, _ = grouped(*OTHERS[:2], "Residents oppose the bridge at a council meeting")
    doubt = Doubt.objects.create(first=bridge, second=wheat, chance=0.6)
    # In use, it is the day's term weights that move a pair across this threshold.
    monkeypatch.setattr("digest.stories.clustering.plan.REVIEW_THRESHOLD", 0.001)
    undo(editor, answer(editor, doubt, "same"))
    regroup_recent()
    assert list(Doubt.objects.filter(answer="")) == [doubt]
    (later,) = grouped("Engineers inspect the old bridge for the council")
    assert Doubt.objects.filter(Q(first=later) | Q(second=later)).exists()


def test_the_chat_models_answer_is_acted_on_unless_an_editor_would_lose_by_it():
    items = grouped(*OTHERS, FUNDING[0])
    make_issue([story_of(item) for item in items[2:]])
    for first, second in (items[:2], items[2:]):
        Doubt.objects.create(first=first, second=second, chance=0.6, model_answer="same")
    regroup_recent()
    assert partition(items) == [[0, 1], [2], [3]]
    assert list(Doubt.objects.order_by("pk").values_list("answer", flat=True)) == ["same", ""]


def snapshot():
    return (
        list(Membership.objects.order_by("pk").values("item", "story", "duplicate_of", "locked", "evidence")),
        list(Story.objects.filter(merged_into=None).order_by("pk").values("pk", "title", "size", "follows")),
        set(Apart.objects.values_list("first", "second")),
    )


def test_any_run_of_edits_leaves_sound_stories_and_can_be_undone_in_reverse():
    items = grouped(*LAUNCH, LAUNCH[0], *FUNDING, OTHERS[0])
    start, chosen = snapshot(), st.sampled_from(items)
    verbs = {
        "merge": lambda a, b: record_merge(None, [story_of(a), story_of(b)]),
        "split": lambda a, b: split(None, story_of(a), [a.pk]),
        "move": lambda a, b: move(None, story_of(a), [a.pk], story_of(b)),
        "follow": lambda a, b: follow(None, story_of(a), story_of(b)),
    }

    @settings(max_examples=10)
    @given(st.lists(st.tuples(st.sampled_from(sorted(verbs)), chosen, chosen), min_size=3, max_size=6))
    def edit(steps):
        decisions = []
        for verb, one, other in steps:
            with suppress(ActionRefused), transaction.atomic():
                decisions.append(verbs[verb](one, other))
        for story in Story.objects.all():
            assert story.size == story.members.count()
            assert bool(story.size) != bool(story.merged_into and story.merged_into.size)
            assert story.follows is None or (story.follows.size and story.follows != story)
        for decision in reversed(decisions):
            undo(None, decision)
        assert snapshot() == start

    edit()
