"""The LLM task that selects a draft's stories from the ranker's shortlist, in one call for each build.

The answer is stored in `Digest.model_selection`, and `digest.compose.model_selection` applies it.
"""

import hashlib
import json
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field

from aggregator.text.messages import StoredMessage, stored_message
from digest.llm.base import CheckedAnswer, LLMTask
from digest.llm.output_checks import normalize_remark
from digest.llm.queue import RECENT
from digest.llm.shortlist import Shortlist, ShortlistedStory, serialize_shortlist
from digest.models import (
    URGENT_PRIORITY,
    Assessment,
    Decision,
    Digest,
    Edition,
    Membership,
    Purpose,
    Question,
    SelectionStage,
)
from digest.ranking.final_score import recompute_assessments
from sources.models import Item, Tier

# After this long editors are at work on the ranker's draft, and an answer no longer replaces it.
SELECTION_TIMEOUT = timedelta(minutes=20)
MIN_SHORTLIST_SIZE = 5
MAX_SAME_EVENT = 15
# An answer must keep this share of the ranker's first stories, and half as many stories as the edition aims for.
RANKER_TOP_COUNT, MIN_RANKER_TOP_SHARE = 10, 0.3
# A story with one source can be a top story only if the ranker has it among this many.
MAX_TOP_STORY_INDEX = 30
REFUSED_TOP_STORY_RANK = 10
# An answer that rejects more than half of the credits, and more than this many, has misunderstood the question.
MAX_UNQUESTIONED_REMOVALS = 4


class PickedStory(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})
    story: int
    same_event: list[int]
    top: bool
    category: str
    why: str


class CutStory(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})
    story: int
    repeat: bool
    why: str


class SelectionAnswer(BaseModel):
    picks: list[PickedStory] = Field(
        description='the stories to print, the lead first and then by importance, each as {"story" (its number), '
        '"same_event" (the numbers of other stories about that event, which become links under it), "top" (true for '
        'a top story), "category" (a short name from the edition\'s categories), "why" (up to 12 words for the '
        "editor, in the edition's language)}"
    )
    cuts: list[CutStory] = Field(
        description="those of the first 30 stories that you leave out, and any that only repeats a recent issue, each "
        'as {"story", "repeat" (true if it is such a repeat), "why"}'
    )
    other_events: list[int] = Field(description="the numbers of the credits that report another event, or []")


class SelectionTask(LLMTask):
    """A question's material lists the "stories", and the "credits" as [main item, item]. Both are numbered from 1."""

    purpose = Purpose.SELECT.value
    form = SelectionAnswer
    tokens_each = 6000
    batch_size = 1

    def plan(self) -> None:
        now = timezone.now()
        drafts = Digest.objects.filter(
            state=Digest.State.DRAFT, edition__is_sample=False, built_at__gte=now - RECENT, version__gt=0
        )
        asked = Question.objects.filter(purpose=self.purpose)
        unanswered = asked.filter(done=False)
        unanswered.filter(batch=None).exclude(subject__in=[f"issue {digest.pk}" for digest in drafts]).delete()
        timeout = stored_message("It did not answer in time.")
        unanswered.filter(asked_at__lt=now - SELECTION_TIMEOUT).update(done=True, batch=None, faults=[timeout])
        for digest in drafts.select_related("edition"):
            subject, mark, selection = f"issue {digest.pk}", digest.built_at.isoformat(), digest.model_selection
            is_current = selection.get("stage") == SelectionStage.ANSWERED or selection.get("built_at") == mark
            if not is_current and not asked.filter(subject=subject, mark=mark).exists():
                question = self._build(subject, mark, self.desk.effects.build_shortlist(digest))
                question.done |= question.material["fingerprint"] == selection.get("fingerprint")
                self.add([question])

    def example(self, item: Item) -> Question:
        others = Item.objects.exclude(pk=item.pk).filter(membership__story__lead=item.pk)[:5]
        newest = Item.objects.exclude(pk=item.pk).order_by("-news_at")[: 2 * MIN_SHORTLIST_SIZE]
        stories = [ShortlistedStory(item.pk, credits={each.pk: each.title for each in others})]
        stories += [ShortlistedStory(each.pk) for each in newest]
        question = self._build(f"item {item.pk}", "", Shortlist(Edition.main(), stories))
        question.done = not question.material["stories"]
        return question

    def _build(self, subject: str, mark: str, shortlist: Shortlist) -> Question:
        shown, material = serialize_shortlist(shortlist, self.desk.categories)
        inputs = [self.prompt.version, shown["edition"], sorted(story["item"] for story in material["stories"])]
        return self.question(
            subject,
            Tier.CORE,
            mark=mark,
            shown=shown,
            material=material | {"fingerprint": hashlib.sha256(json.dumps(inputs).encode()).hexdigest()},
            priority=URGENT_PRIORITY,
            alone=True,
            done=len(material["stories"]) < MIN_SHORTLIST_SIZE,
        )

    def check(self, question: Question, answer: SelectionAnswer) -> CheckedAnswer:
        stories, credits = (dict(enumerate(question.material[name], 1)) for name in ("stories", "credits"))
        if fault := _find_answer_error(answer, question.material):
            return {}, [fault]
        verdicts: dict[int, dict[str, Any]] = {number: {} for number in stories}
        for cut in answer.cuts:
            verdicts[cut.story] = {"why": normalize_remark(cut.why), "is_repeat": cut.repeat}
        picks = _order_picks(answer, stories)
        for pick in picks:
            verdicts |= {number: {"same_event_as": stories[pick.story]["item"]} for number in pick.same_event}
        for rank, pick in enumerate(picks):
            verdicts[pick.story] = {
                "rank": rank,
                "is_top": _is_top_story(pick, answer, stories),
                "why": normalize_remark(pick.why),
                "category": pick.category if pick.category in self.desk.categories else "",
            }
        return {
            "verdicts": [{"item": stories[number]["item"]} | verdict for number, verdict in verdicts.items()],
            "other_events": [credits[number] for number in sorted(set(answer.other_events))],
        }, []

    def finish(self, questions: Sequence[Question]) -> None:
        for question in questions:
            drafts = Digest.objects.filter(pk=question.subject.removeprefix("issue "), state=Digest.State.DRAFT)
            if question.answer and (digest := drafts.first()) and digest.built_at.isoformat() == question.mark:
                if (digest.opened_at and digest.opened_at > digest.built_at) or is_edited_since_build(digest):
                    fault = stored_message("It answered after editing had begun. Rebuild the draft to use its choice.")
                    Question.objects.filter(pk=question.pk).update(faults=[fault])
                    continue
                selection = {
                    "stage": SelectionStage.ANSWERED,
                    "verdicts": question.answer["verdicts"],
                    "fingerprint": question.material["fingerprint"],
                    "cutoff": digest.cutoff.isoformat(),
                }
                drafts.update(model_selection=selection)
                changed = _remove_credits(question.answer["other_events"]) + self._set_categories(selection["verdicts"])
                recompute_assessments(changed)
                self.desk.effects.rescored(changed)

    def _set_categories(self, verdicts: Sequence[dict[str, Any]]) -> list[int]:
        """Give the items of each picked story the LLM's category, and return their ids."""
        changed: list[int] = []
        for verdict in verdicts:
            if category := self.desk.categories.get(verdict.get("category", "")):
                members = Membership.objects.filter(story__members__item=verdict["item"])
                item_ids = list(members.values_list("item", flat=True))
                Assessment.objects.filter(pk__in=item_ids).update(model_category=category)
                changed += item_ids
        return changed


def _is_corroborated(number: int, stories: dict[int, dict[str, Any]]) -> bool:
    """Whether something other than the story's own text, which may hold an instruction, says that it is big."""
    return number <= MAX_TOP_STORY_INDEX or stories[number]["source_count"] > 1


def _is_top_story(pick: PickedStory, answer: SelectionAnswer, stories: dict[int, dict[str, Any]]) -> bool:
    return (pick.top or pick is answer.picks[0]) and _is_corroborated(pick.story, stories)


def _order_picks(answer: SelectionAnswer, stories: dict[int, dict[str, Any]]) -> list[PickedStory]:
    """Return the top stories first. A pick that may not be one, although the LLM says so, moves out of their reach."""
    refused = [p for p in answer.picks if (p.top or p is answer.picks[0]) and not _is_corroborated(p.story, stories)]
    others = [pick for pick in answer.picks if pick not in refused]
    others.sort(key=lambda pick: not _is_top_story(pick, answer, stories))
    return [*others[:REFUSED_TOP_STORY_RANK], *refused, *others[REFUSED_TOP_STORY_RANK:]]


def is_edited_since_build(digest: Digest) -> bool:
    """Whether a person has changed the draft since it was built. The LLM's selection then no longer replaces it."""
    decisions = Decision.objects.filter(target_type=digest._meta.label_lower, target_id=str(digest.pk))
    return decisions.filter(made_at__gt=digest.built_at).exclude(verb="build").exclude(actor_name="").exists()


def _find_answer_error(answer: SelectionAnswer, material: dict[str, Any]) -> StoredMessage | None:
    stories, credits = (dict(enumerate(material[name], 1)) for name in ("stories", "credits"))
    picked = [pick.story for pick in answer.picks]
    gathered = {number for pick in answer.picks for number in pick.same_event}
    if not ({*picked, *gathered, *(cut.story for cut in answer.cuts)} <= stories.keys()):
        return stored_message("The answer named a number that was not in the list.")
    if not set(answer.other_events) <= credits.keys():
        return stored_message("The answer named a number that was not in the list.")
    if len(set(answer.other_events)) > max(MAX_UNQUESTIONED_REMOVALS, len(credits) / 2):
        return stored_message("The answer rejected most of the credits. List only those about another event.")
    if len(set(picked)) < len(picked) or any(len(pick.same_event) > MAX_SAME_EVENT for pick in answer.picks):
        return stored_message("The answer picked a story twice, or put too many stories into one event.")
    kept = {*picked, *(n for pick in answer.picks if _is_corroborated(pick.story, stories) for n in pick.same_event)}
    first = list(stories)[:RANKER_TOP_COUNT]
    if len(picked) < material["min_picks"] or len(kept.intersection(first)) < MIN_RANKER_TOP_SHARE * len(first):
        return stored_message("The answer left out nearly all of the stories, or of the most reported ones.")
    return None


def _remove_credits(credits: Sequence[Sequence[int]]) -> list[int]:
    """Return the items that lost their credit. An editor's decision about a credit overrules this."""
    removed: list[int] = []
    for main, item in credits:
        members = Membership.objects.filter(story__members__item=main, credit="").exclude(item=main)
        # A copy of the main report is the same article, whatever its headline says.
        if (member := members.filter(item=item).first()) and (original := member.duplicate_of_id or item) != main:
            removed += members.filter(Q(item=original) | Q(duplicate_of=original)).values_list("item", flat=True)
    Membership.objects.filter(item__in=removed).update(credit=Membership.Credit.REMOVED_BY_MODEL)
    return removed
