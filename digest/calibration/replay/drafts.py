"""Drafts each recent issue twice, with and without a change, and returns the differences. The drafts are not saved."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from aggregator.text.messages import StoredMessage, stored_message
from digest.calibration.proposal import WRITING_PURPOSES, ProposedChange, ProposedSettings, edition_of, prompt_of
from digest.calibration.replay.past import PastCandidatePool, PastPublishedHistory, recent_issues
from digest.calibration.replay.scores import ReplayScorer, word_lists_differ
from digest.compose.candidates import limits_of
from digest.compose.selection import select_stories
from digest.compose.story_data import StoryData
from digest.compose.types import DraftSelection
from digest.models import Digest, Entry, Membership, Purpose
from sources.models import Item

SCORED_PER_ISSUE, WRITTEN_PER_ISSUE = 100, 3
Result = dict[str, Any]


@dataclass(frozen=True)
class ReplayedDraft:
    draft: DraftSelection
    dossiers: Mapping[int, StoryData]
    scores: Mapping[int, int]

    @property
    def stories(self) -> dict[int, bool]:
        """Maps each selected story's id to whether it is a top story."""
        return {pick.candidate.story: pick.top for pick in self.draft.picks}

    def selected(self, memory: PastPublishedHistory) -> set[int]:
        stories = (dossier.story for dossier in self.dossiers.values())
        return {story.pk for story in stories if story.selected and story.first_seen_at >= memory.fresh_since}

    def why(self, story: int) -> StoredMessage:
        if story in self.dossiers and not self.dossiers[story].reports:
            return stored_message("Blocked by a rule")
        return next(iter(self.draft.reasons.get(story, ())), {})


def replay(change: ProposedChange, answers: Mapping[str, Any]) -> Result:
    """Raises InfeasibleDraft if the change's limits contradict each other."""
    edition = edition_of(change)
    issues = list(recent_issues(edition))
    if "prompt" in change and prompt_of(change).purpose in WRITING_PURPOSES:
        return {"texts": _text_comparisons(issues, answers)}
    if not issues:
        return {"days": []}
    pool, days = PastCandidatePool(issues), []
    ids = [report.id for dossier in pool.everything.values() for report in dossier.reports]
    now, proposed = ProposedSettings({}, edition), ProposedSettings(change, edition)
    reread = word_lists_differ(now.standard, proposed.standard)
    scores = ReplayScorer(ids, now, reread, {})
    others = scores if "edition" in change else ReplayScorer(ids, proposed, reread, _with_duplicates(answers))
    for issue in issues:
        known = pool.rewind_to(issue)
        days.append(_differences(pool, _draft(pool, known, now, scores), _draft(pool, known, proposed, others)))
    return {"days": days[::-1]}


def _draft(
    pool: PastCandidatePool, known: list[StoryData], proposal: ProposedSettings, scores: ReplayScorer
) -> ReplayedDraft:
    outcomes = scores.outcomes([report.id for each in known for report in each.reports], pool.digest.built_at)
    limits = limits_of(proposal.edition, proposal.quotas, pool.categories.values())
    pool.filter = proposal.filter
    pool.filter.load([each.story.pk for each in known])
    candidates = pool.candidates_of(known, outcomes, scores)
    draft = select_stories(candidates, replace(limits, recent_leads=pool.memory.recent_leads()))
    return ReplayedDraft(draft, pool.dossiers, {candidate.story: candidate.score for candidate in candidates})


def _differences(pool: PastCandidatePool, old: ReplayedDraft, new: ReplayedDraft) -> Result:
    issue, before, after = pool.digest, old.stories, new.stories
    ran = set(issue.entries.values_list("lead__membership__story", flat=True))
    ran = set() if issue.state == Digest.State.DRAFT else ran
    dropped = set(issue.exclusions.values_list("item__membership__story", flat=True))

    def line(story: int, side: ReplayedDraft, why: bool = True) -> Result:
        own = {"story": story, "title": side.dossiers[story].reports[0].headline, "why": new.why(story) if why else {}}
        scores = [each.scores.get(story) for each in (old, new)]
        return own | {"scores": scores, "ran": story in ran, "dropped": story in dropped}

    assert isinstance(pool.memory, PastPublishedHistory)
    was_selected, is_selected = old.selected(pool.memory), new.selected(pool.memory)
    return {
        "issue": issue.pk,
        "date": issue.date.isoformat(),
        "sizes": [len(before), len(after)],
        "joined": [line(story, new) for story in after if story not in before],
        "left": [line(story, old) for story in before if story not in after],
        "raised": [line(story, new, why=False) for story, top in after.items() if top and before.get(story) is False],
        "lowered": [line(story, old, why=False) for story, top in before.items() if top and after.get(story) is False],
        "selected": [len(was_selected), len(is_selected)],
    }


def items_for_prompt_replay(change: ProposedChange) -> list[int]:
    """The items to try a changed prompt on: each issue's highest-scoring items, or for a writing prompt the main
    reports of its first entries.
    """
    purpose, ids = prompt_of(change).purpose, list[int]()
    for issue in recent_issues(edition_of(change)):
        if purpose in WRITING_PURPOSES:
            ids += [entry.lead_id or 0 for entry in _entries_to_rewrite(issue, purpose)]
            continue
        new = Item.objects.filter(
            first_seen_at__gt=PastPublishedHistory(issue).fresh_since, first_seen_at__lte=issue.built_at
        )
        new = new.filter(membership__story__is_sample=False, membership__duplicate_of=None, back_catalogue=False)
        ids += new.order_by("-assessment__rules_score", "id").values_list("pk", flat=True)[:SCORED_PER_ISSUE]
    return sorted(set(ids))


def _entries_to_rewrite(issue: Digest, purpose: str) -> list[Entry]:
    entries = issue.entries.exclude(lead=None)
    fitting = entries.filter(lead__text_length__gt=0)
    if purpose == Purpose.BRIEF:
        fitting = entries.exclude(lead__language=issue.edition.language)
    return list(fitting[:WRITTEN_PER_ISSUE])


def _with_duplicates(answers: Mapping[str, Any]) -> dict[str, Any]:
    copies = Membership.objects.filter(duplicate_of__in=list(map(int, answers))).values_list("item", "duplicate_of")
    return {str(item): answers[str(original)] for item, original in copies} | dict(answers)


def _text_comparisons(issues: list[Digest], answers: Mapping[str, Any]) -> list[Result]:
    entries = Entry.objects.filter(digest__in=issues, lead__in=list(map(int, answers))).order_by(
        "-digest__date", "position"
    )
    texts = []
    for entry in entries.select_related("digest"):
        new = {kind: field["text"] for kind, field in answers[str(entry.lead_id)].items() if isinstance(field, dict)}
        texts.append(
            {
                "date": entry.digest.date.isoformat(),
                "old": [entry.title, entry.summary],
                "new": [new.get("headline", ""), new.get("summary") or new.get("line", "")],
            }
        )
    return texts
