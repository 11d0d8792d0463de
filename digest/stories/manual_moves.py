"""Moves items between stories on an editor's or the LLM's decision.

Each change can be undone with `restore_snapshot`.
"""

from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import Q
from django.utils import timezone

from aggregator.jobs.sweeps import wake
from aggregator.text.messages import StoredMessage
from digest.models import Apart, Doubt, Entry, Membership, Origin, Relation, Saved, Story, Writeup
from digest.stories import follow_ups
from digest.stories.denormalize import refresh_stories

GroupingSnapshot = dict[str, Any]
MEMBER_COLUMNS = ("item_id", "story_id", "duplicate_of_id", "locked", "evidence", "credit", "matches")
STORY_COLUMNS = ("id", "merged_into_id", "follows_id", "follows_locked")


class ManualRegrouping:
    """Tracks changes to the given stories and to any that it creates.

    Use it in a transaction, and end with `finish`.
    """

    def __init__(self, stories: Iterable[int]) -> None:
        self.stories = set(stories)
        pointing = Story.objects.filter(Q(merged_into__in=self.stories) | Q(follows__in=self.stories))
        self._pointing = set(pointing.values_list("pk", flat=True))
        self._items = set(Membership.objects.filter(story__in=self.stories).values_list("item", flat=True))
        self._before = self._state()

    def found(self, beside: Story) -> Story:
        story = Story.objects.create(is_sample=beside.is_sample, withdrawn_at=beside.withdrawn_at)
        self.stories.add(story.pk)
        # An undo leaves the new story empty, so it must redirect: its URL may be public by then.
        self._before["stories"].append(dict(zip(STORY_COLUMNS, (story.pk, beside.pk, None, False), strict=True)))
        return story

    def move(self, items: Collection[int], story: Story, why: StoredMessage) -> None:
        """Moves the items to the story and locks them there. A story left with no members is merged into it."""
        self._confirm_credits(items)
        moving = Membership.objects.filter(item__in=items).exclude(story=story)
        left = set(moving.values_list("story", flat=True))
        rewrites = _rewrites_of(set(moving.values_list("item", flat=True)), left)
        moving.update(story=story, evidence=[why])
        Membership.objects.filter(item__in=items).update(locked=True)
        members = Membership.objects.filter(story=story).values("item")
        Apart.objects.filter(first__in=members, second__in=members).delete()
        for emptied in Story.objects.filter(pk__in=left, members=None).values_list("pk", flat=True):
            follow_ups.redirect_merged_story(emptied, story.pk)
            kept = Writeup.objects.filter(story=story, origin=Origin.EDITOR).values("language")
            Writeup.objects.filter(story=emptied, origin=Origin.EDITOR).exclude(language__in=kept).update(story=story)
            if not Saved.objects.filter(story=story).exists():
                Saved.objects.filter(story=emptied).update(story=story)
        for rewrite in rewrites:
            if rewrite.story.members.exists():
                self._move_rewrite(rewrite, story)

    def _move_rewrite(self, rewrite: Writeup, story: Story) -> None:
        """If the story has a rewrite of its own, this one is kept on an empty story that redirects, as in a merge."""
        if story.writeups.filter(origin=Origin.EDITOR, language=rewrite.language).exists():
            empty = self.found(beside=rewrite.story)
            follow_ups.redirect_merged_story(empty.pk, story.pk)
            story = empty
        Writeup.objects.filter(pk=rewrite.pk).update(story=story)

    def _confirm_credits(self, items: Collection[int]) -> None:
        """Moving articles says that they report the event. Merging whole stories says so only of the credited ones."""
        related: set[int] = set()
        for story in Story.objects.filter(pk__in=Membership.objects.filter(item__in=items).values("story")):
            members = set(story.members.values_list("item", flat=True))
            if story.credits and len(members) > 2 and members.issubset(items):
                related |= members.difference(*(each["items"] for each in story.credits.values()))
        Membership.objects.filter(item__in=set(items) - related).update(credit=Membership.Credit.CONFIRMED)

    def keep_apart(self, one: int, other: int) -> None:
        """No member of the one story is ever grouped with a member of the other."""
        ours, theirs = (list(Membership.objects.filter(story=pk).values_list("item", flat=True)) for pk in (one, other))
        rows = (Apart(first_id=min(a, b), second_id=max(a, b)) for a in ours for b in theirs)
        Apart.objects.bulk_create(rows, ignore_conflicts=True)
        Relation.objects.filter(story__in=[one, other], other__in=[one, other]).update(near_miss=False)

    def follow(self, later: int, earlier: int | None) -> bool:
        Story.objects.filter(pk=later).update(follows_locked=True)
        return follow_ups.set_follow_up(later, earlier)

    def finish(self) -> tuple[GroupingSnapshot, GroupingSnapshot]:
        """The rows that changed, before and after."""
        self._close_reviews()
        _refresh_and_requeue(self.stories)
        before, after = self._before, self._state()
        return _rows_not_in(before, after), _rows_not_in(after, before)

    def _close_reviews(self) -> None:
        """Closes the open reviews that this change has answered."""
        members = Membership.objects.filter(story__in=self.stories).values_list("item", "story", "locked")
        places = {item: (story, locked) for item, story, locked in members}
        apart = set(self._among(Apart).values_list("first", "second"))
        for doubt in self._among(Doubt).filter(answer=""):
            one, other = sorted((doubt.first_id, doubt.second_id))
            if (one, other) in apart:
                doubt.answer = Doubt.Answer.DIFFERENT
            elif places[one][0] == places[other][0] and (places[one][1] or places[other][1]):
                doubt.answer = Doubt.Answer.SAME
            doubt.save(update_fields=["answer"])

    def _among(self, pairs: type[Apart | Doubt]) -> Any:
        return pairs.objects.filter(first__in=self._items, second__in=self._items)

    def _state(self) -> GroupingSnapshot:
        return {
            "members": list(Membership.objects.filter(item__in=self._items).values(*MEMBER_COLUMNS)),
            "stories": list(Story.objects.filter(pk__in=self.stories | self._pointing).values(*STORY_COLUMNS)),
            "writeups": list(
                Writeup.objects.filter(story__in=self.stories, origin=Origin.EDITOR).values("id", "story_id")
            ),
            "saved": list(Saved.objects.filter(story__in=self.stories).values("id", "story_id")),
            "doubts": list(self._among(Doubt).values("id", "answer")),
            "apart": list(self._among(Apart).values("first_id", "second_id")),
        }


def _rewrites_of(items: Collection[int], stories: Collection[int]) -> list[Writeup]:
    """The editors' texts that were written for one of these items: their entry's main report, or else their story's."""
    found = []
    for rewrite in Writeup.objects.filter(story__in=stories, origin=Origin.EDITOR).select_related("story"):
        entries = Entry.objects.filter(lead__membership__story=rewrite.story, title=rewrite.headline)
        lead = entries.order_by("-pk").values_list("lead", flat=True).first()
        if (lead or rewrite.story.leads.get(rewrite.language, [rewrite.story.lead_id])[0]) in items:
            found.append(rewrite)
    return found


def _rows_not_in(state: GroupingSnapshot, other: GroupingSnapshot) -> GroupingSnapshot:
    same = {kind: set(map(repr, rows)) for kind, rows in other.items()}
    return {kind: [row for row in rows if repr(row) not in same[kind]] for kind, rows in state.items()}


def is_unchanged_since(after: GroupingSnapshot) -> bool:
    """Whether the items and stories that a change touched are still as it left them."""
    members = {row["item_id"]: row["story_id"] for row in after["members"]}
    stories = {row["id"]: row["merged_into_id"] for row in after["stories"]}
    places = dict(Membership.objects.filter(item__in=members).values_list("item", "story"))
    return places == members and dict(Story.objects.filter(pk__in=stories).values_list("pk", "merged_into")) == stories


def restore_snapshot(before: GroupingSnapshot, after: GroupingSnapshot) -> None:
    for row in before["members"]:
        Membership.objects.filter(item=row["item_id"]).update(**row)
    for row in before["stories"]:
        Story.objects.filter(pk=row["id"]).update(merged_into=None, follows_locked=row["follows_locked"])
        follow_ups.set_follow_up(row["id"], None)
    alive = dict(Story.objects.filter(pk__in=_mentioned(before)).values_list("pk", "merged_into"))
    for row in before["stories"]:
        if earlier := row["follows_id"] in alive and (alive[row["follows_id"]] or row["follows_id"]):
            follow_ups.set_follow_up(row["id"], earlier)
        if into := row["merged_into_id"] in alive and (alive[row["merged_into_id"]] or row["merged_into_id"]):
            Membership.objects.filter(story=row["id"]).update(story=into)  # Items that have joined it since the change.
            follow_ups.redirect_merged_story(row["id"], into)
    for row in before["writeups"]:
        # A rewrite that was made there since takes precedence.
        taken = Writeup.objects.filter(story=row["story_id"], origin=Origin.EDITOR).values("language")
        Writeup.objects.filter(pk=row["id"]).exclude(language__in=taken).update(story=row["story_id"])
    for row in before["saved"]:
        Saved.objects.filter(pk=row["id"]).update(story=row["story_id"])
    for row in before["doubts"]:
        Doubt.objects.filter(pk=row["id"]).update(answer=row["answer"], model_answer="")
    for row in after["apart"]:
        Apart.objects.filter(**row).delete()
    Apart.objects.bulk_create((Apart(**row) for row in before["apart"]), ignore_conflicts=True)
    _refresh_and_requeue({row["story_id"] for row in before["members"] + after["members"]} | _mentioned(before))


def _mentioned(state: GroupingSnapshot) -> set[int]:
    return {row[name] for row in state["stories"] for name in ("id", "merged_into_id", "follows_id")} - {None}


def _refresh_and_requeue(stories: Collection[int]) -> None:
    refresh_stories(stories)
    Story.objects.filter(pk__in=stories).update(changed_at=timezone.now())
    # Finding related stories needs the vectors, which only the worker has in memory.
    Membership.objects.filter(story__in=stories, provisional=False).update(unsettled=True)
    wake("group")
