"""Explains to editors why each story is in a draft or left out, and which soft limits were not met."""

from collections import Counter
from collections.abc import Iterable, Sequence

from aggregator.text.messages import StoredMessage, stored_message
from digest.compose.types import FLOOR_MARGIN, Candidate, DraftLimits, ModelVerdict, Pick


class LimitUsage:
    """How much of each limit a set of picks uses."""

    def __init__(self, picks: Sequence[Pick]) -> None:
        self.size = len(picks)
        self.stories = {pick.candidate.story for pick in picks}
        self.categories = Counter(pick.candidate.category for pick in picks)
        self.sources = Counter(pick.lead.source for pick in picks)
        self.subjects = Counter(subject for pick in picks for subject in pick.candidate.subjects)
        self.other_language = sum(not pick.candidate.native for pick in picks)
        self.discovery = sum(pick.lead.discovery for pick in picks)
        self.top = sum(pick.top for pick in picks)

    def blocking_limit(self, candidate: Candidate, limits: DraftLimits) -> StoredMessage | None:
        """The hard limit that adding this candidate would break. The most specific limits are checked first."""
        quota, used = limits.quotas[candidate.category], self.categories[candidate.category]
        if not quota.maximum:
            return stored_message("This edition leaves out %(category)s", category=quota.name)
        if not candidate.native and self.other_language >= limits.other_language_max:
            return stored_message(
                "No article in this edition's language, and “In other languages” is full: %(n)s of %(most)s",
                n=self.other_language,
                most=limits.other_language_max,
            )
        for subject in sorted(candidate.subjects):
            if self.subjects[subject] >= limits.subject_max:
                return stored_message(
                    "Entries about %(subject)s are at their limit: %(n)s", n=self.subjects[subject], subject=subject
                )
        if candidate.leads and all(self.sources[lead.source] >= limits.source_max for lead in candidate.leads):
            return stored_message(
                "Entries with %(source)s as main source are at their limit: %(n)s",
                source=candidate.leads[0].source_name,
                n=limits.source_max,
            )
        if used >= quota.maximum:
            return stored_message(
                "%(category)s is full: %(n)s of %(most)s", category=quota.name, n=used, most=quota.maximum
            )
        if self.size >= limits.max_size:
            return stored_message("The issue is full: %(n)s of %(most)s", n=self.size, most=limits.max_size)
        return None


def ineligible_reason(candidate: Candidate, limits: DraftLimits) -> StoredMessage | None:
    """Why the candidate cannot be drafted, regardless of what else is in the draft."""
    if candidate.barred:
        return candidate.barred
    if candidate.gathered_under:
        return stored_message("Another story stands for the same event")
    if candidate.is_model_cut and candidate.verdict and candidate.verdict.is_repeat:
        return stored_message("The language model found it a repeat: %(why)s", why=candidate.verdict.reason or "—")
    return None if candidate.is_model_pick and not candidate.is_demoted else find_floor_error(candidate, limits)


def find_floor_error(candidate: Candidate, limits: DraftLimits) -> StoredMessage | None:
    if round(candidate.points) < limits.floor:
        return stored_message(
            "Scores %(score)s, below the minimum score of %(floor)s", score=candidate.score, floor=limits.floor
        )
    if not candidate.is_article and candidate.points < limits.floor + FLOOR_MARGIN:
        return stored_message("A paper or a post needs more attention or a higher score than this one has")
    if candidate.own_points is not None and candidate.own_points < limits.floor:
        return stored_message(
            "Scores %(score)s before its coverage is counted, below the minimum score of %(floor)s",
            score=max(candidate.own_points, 0),
            floor=limits.floor,
        )
    return None


def explain_left_out(
    candidates: Iterable[Candidate], picks: Sequence[Pick], limits: DraftLimits
) -> dict[int, StoredMessage]:
    tally = LimitUsage(picks)

    def why(candidate: Candidate) -> StoredMessage:
        verdict = candidate.verdict
        is_explained = candidate.barred or candidate.gathered_under or not verdict or verdict.is_repeat
        if verdict and verdict.is_shortlisted and candidate.is_model_cut and not is_explained:
            if verdict.reason:
                return stored_message("The language model left it out: %(why)s", why=verdict.reason)
            return stored_message("The language model preferred other stories")
        if hard := ineligible_reason(candidate, limits) or tally.blocking_limit(candidate, limits):
            return hard
        if candidate.twins & tally.stories:
            return stored_message("May be the same story as an entry in the issue")
        if candidate.is_model_cut:
            return stored_message("It was not on the shortlist that the language model chose from")
        if candidate.reserve:
            return stored_message("Held over for a day with little news")
        return stored_message("There is room, but the issue has enough entries")

    return {candidate.story: _with_demotions(why(candidate), candidate) for candidate in candidates}


def _with_demotions(reason: StoredMessage, candidate: Candidate) -> StoredMessage:
    for number, rule in enumerate(() if candidate.barred else candidate.demotions):
        if number:
            reason = stored_message("%(reason)s %(rule)s", reason=reason, rule=rule)
        else:
            reason = stored_message("%(reason)s. %(rule)s", reason=reason, rule=rule)
    return reason


def explain_included(picks: Sequence[Pick], limits: DraftLimits) -> dict[int, list[StoredMessage]]:
    tally = LimitUsage(picks)
    return {pick.candidate.story: _explain_pick(pick, picks, tally, limits) for pick in picks}


def _explain_pick(pick: Pick, picks: Sequence[Pick], tally: LimitUsage, limits: DraftLimits) -> list[StoredMessage]:
    candidate, lead = pick.candidate, pick.lead
    quota = limits.quotas[candidate.category]
    better = sum(
        other.candidate.category == candidate.category and other.candidate.points > candidate.points for other in picks
    )
    reasons = [
        (candidate.pinned, stored_message("Pinned")),
        (candidate.is_model_pick, _explain_model_pick(candidate.verdict or ModelVerdict())),
        (
            not candidate.is_model_pick,
            stored_message(
                "Scores %(score)s, number %(rank)s in %(category)s",
                score=candidate.score,
                rank=better + 1,
                category=quota.name,
            ),
        ),
        (candidate.voices > 1, stored_message("%(n)s independent sources", n=candidate.voices)),
        (candidate.reserve, stored_message("Held over from an earlier day")),
        (
            lead.core and tally.sources[lead.source] == 1,
            stored_message("Fills the place kept for core source %(source)s", source=lead.source_name),
        ),
        (lead.discovery, stored_message("From a trial source")),
        (
            lead != candidate.leads[0],
            stored_message(
                "%(source)s is the main source, so that no source appears too often", source=lead.source_name
            ),
        ),
    ]
    return [reason for applies, reason in reasons if applies]


def _explain_model_pick(verdict: ModelVerdict) -> StoredMessage:
    rank, why = (verdict.rank or 0) + 1, verdict.reason or "—"
    return stored_message("The language model's number %(rank)s: %(why)s", rank=rank, why=why)


def unmet_soft_limits(picks: Sequence[Pick], eligible: Sequence[Candidate], limits: DraftLimits) -> list[StoredMessage]:
    tally, found = LimitUsage(picks), []
    if picks and tally.top < limits.min_top:
        found.append(
            stored_message(
                "Too few top stories: %(n)s, and the minimum is %(least)s", n=tally.top, least=limits.min_top
            )
        )
    eligible = [candidate for candidate in eligible if not candidate.is_model_cut]
    waiting = [lead for c in eligible if not c.reserve and c.story not in tally.stories for lead in c.leads]
    if core := sorted({lead.source_name for lead in waiting if lead.core and not tally.sources[lead.source]}):
        found.append(stored_message("No place for core sources: %(sources)s", sources=", ".join(core)))
    if tally.discovery < limits.discovery_places and any(lead.discovery for lead in waiting):
        found.append(
            stored_message(
                "Trial sources fill %(n)s of their %(most)s places", n=tally.discovery, most=limits.discovery_places
            )
        )
    return found


def explain_pin_conflict(pinned: Sequence[Candidate], limits: DraftLimits) -> StoredMessage:
    placed: list[Pick] = []
    for candidate in sorted(pinned, key=lambda candidate: len(candidate.leads)):
        tally = LimitUsage(placed)
        if obstacle := tally.blocking_limit(candidate, limits):
            return stored_message(
                "The pinned stories do not fit. %(obstacle)s. Unpin one, or raise the limit.", obstacle=obstacle
            )
        placed.append(Pick(candidate, min(candidate.leads, key=lambda lead: tally.sources[lead.source])))
    return stored_message("The pinned stories do not fit. Unpin one, or raise a limit.")
