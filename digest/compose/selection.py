"""Selects a draft's stories from candidates, within an edition's limits, and gives reasons. Pure and deterministic."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from math import ceil

from aggregator.text.messages import stored_message
from digest.compose.reasons import (
    explain_included,
    explain_left_out,
    explain_pin_conflict,
    ineligible_reason,
    unmet_soft_limits,
)
from digest.compose.solver import IntegerProgram
from digest.compose.types import (
    FLOOR_MARGIN,
    MODEL_RANK_STEP,
    Candidate,
    DraftLimits,
    DraftSelection,
    InfeasibleDraft,
    MainReportOption,
    Pick,
)

# The weight of each soft limit, in score points, highest priority first. The first ones are so far apart that a
# lower one can never outweigh a higher one.
BIGGEST_STORY_WEIGHT = 3_000_000
CATEGORY_MINIMUM_WEIGHT = 1_000_000
SIZE_MINIMUM_WEIGHT = 10_000
CORE_SOURCE_WEIGHT = 200
DISCOVERY_WEIGHT = 100
# This penalty outweighs any score and the two weights above, so a reserve story is taken only to meet a minimum.
RESERVE_PENALTY = 600
MAIN_REPORT_RANK_PENALTY = 3
NO_SUMMARY_PENALTY = 20
REPEATED_SOURCE_PENALTY = 1
RECENT_SOURCE_PENALTY = 0.5
POSSIBLE_DUPLICATE_PENALTY = 100
# The biggest stories are those in this best share of a full issue that have enough independent sources.
BIGGEST_SHARE, BIGGEST_MIN_SOURCES = 1 / 2, 2
# A story this many points above the floor is big news, which a limit on a source or company gives way to.
BIG_NEWS_MARGIN = 30
# For them a maximum is raised, by at most this factor, so that one company's keynote does not fill the issue.
MAX_RAISE = 2
# A source's maximum is raised only to this share of a full issue, or by this number if that is more.
MAX_SOURCE_SHARE, MIN_SOURCE_RAISE = 0.2, 2
# To fill a minimum or a kept place, a story may be at most this far behind the last one that a full issue would hold.
MAX_POINTS_BEHIND = 10
# It must also be this many points above the floor.
MINIMUM_MARGIN = 10
OLD_TOP_STORY_PENALTY = 60
MAX_TOP_STORY_GAP = 10
# The value of an LLM's pick falls steeply with its rank, so that a limit drops two late picks before an early one.
MODEL_PICK_VALUE, MODEL_LEAD_VALUE, MODEL_RANK_DECAY = 150, 8000, 0.85
MODEL_TOP_STORY_VALUE = 200
# This exceeds a late pick's value, so a top story does not give up its best report to make room under `source_max`.
MODEL_TOP_MAIN_REPORT_PENALTY = 400


def select_stories(candidates: Iterable[Candidate], limits: DraftLimits) -> DraftSelection:
    """Raises InfeasibleDraft, with the reason, when the limits or the pins contradict each other."""
    limits.check()
    ranked = sorted(candidates, key=lambda candidate: (-candidate.priority, candidate.story))
    eligible = [each for each in ranked if each.pinned or not (each.is_model_cut or ineligible_reason(each, limits))]
    picks = with_top_stories(_choose(_shortlist(eligible, limits), limits), limits)
    chosen = explain_included(picks, limits)
    out = explain_left_out([candidate for candidate in ranked if candidate.story not in chosen], picks, limits)
    return DraftSelection(
        picks, chosen | {story: [why] for story, why in out.items()}, unmet_soft_limits(picks, eligible, limits)
    )


def _shortlist(ranked: Sequence[Candidate], limits: DraftLimits) -> list[Candidate]:
    """Drops candidates that better ones could always replace, which keeps the solver fast with thousands of stories.

    Among stories that fall under exactly the same limits, a draft can use only as many as those limits allow.
    """
    seen: dict[Hashable, int] = defaultdict(int)
    kept = []
    for candidate in ranked:
        sources = tuple(lead.source for lead in candidate.leads)
        alike = (candidate.category, sources, candidate.subjects, candidate.native, candidate.reserve)
        if candidate.pinned or seen[alike] < MAX_RAISE * limits.source_max * len(sources):
            seen[alike] += not (candidate.twins or candidate.pinned)
            kept.append(candidate)
    return kept


def _grouped[Key: Hashable](options: dict[int, Pick], keys: Callable[[Pick], Iterable[Key]]) -> dict[Key, list[int]]:
    groups: dict[Key, list[int]] = defaultdict(list)
    for choice, pick in options.items():
        for key in keys(pick):
            groups[key].append(choice)
    return groups


def _main_report_cost(rank: int, lead: MainReportOption) -> float:
    return MAIN_REPORT_RANK_PENALTY * rank + NO_SUMMARY_PENALTY * lead.loses_summary


def _is_unpicked_reserve(candidate: Candidate) -> bool:
    return candidate.reserve and not candidate.is_model_pick


def _objective_value(candidate: Candidate, rank: int, lead: MainReportOption, limits: DraftLimits) -> float:
    turns = RECENT_SOURCE_PENALTY * limits.recent_leads.get(lead.source, 0)
    costs = RESERVE_PENALTY * _is_unpicked_reserve(candidate) + _main_report_cost(rank, lead) + turns
    if candidate.verdict and candidate.verdict.rank is not None:
        costs += MODEL_TOP_MAIN_REPORT_PENALTY * rank * candidate.verdict.is_top
        return MODEL_PICK_VALUE + MODEL_LEAD_VALUE * MODEL_RANK_DECAY**candidate.verdict.rank - costs
    return candidate.points - limits.floor - FLOOR_MARGIN - costs


def _choose(eligible: Sequence[Candidate], limits: DraftLimits) -> list[Pick]:
    programme = IntegerProgram()
    options = {
        programme.choice(_objective_value(candidate, rank, lead, limits)): Pick(candidate, lead)
        for candidate in eligible
        for rank, lead in enumerate(candidate.leads)
    }
    _add_hard_limits(programme, options, limits)
    _add_soft_limits(programme, options, limits)
    biggest = _biggest_stories(options.values(), limits)
    picks = _solve_picks(programme, options, limits)
    return [replace(pick, is_big=pick.candidate.story in biggest) for pick in picks]


def _solve_picks(programme: IntegerProgram, options: dict[int, Pick], limits: DraftLimits) -> list[Pick]:
    chosen = programme.solve()
    if chosen is None:
        pinned = {pick.candidate.story: pick.candidate for pick in options.values() if pick.candidate.pinned}
        raise InfeasibleDraft(explain_pin_conflict(list(pinned.values()), limits))
    return [options[choice] for choice in sorted(chosen)]


def _best_fresh(picks: Iterable[Pick]) -> list[Candidate]:
    """Today's stories in the edition's language, best first."""
    stories = {pick.candidate.story: pick.candidate for pick in picks}.values()
    return sorted((each for each in stories if each.native and not each.reserve), key=lambda c: (-c.priority, c.story))


def _biggest_stories(picks: Iterable[Pick], limits: DraftLimits) -> set[int]:
    """The stories for which a maximum is raised. A likely duplicate of a better one is not among them."""
    best = _best_fresh(picks)[: ceil(limits.max_size * BIGGEST_SHARE)]
    return {
        each.story
        for place, each in enumerate(best)
        if each.voices >= BIGGEST_MIN_SOURCES
        and not any(each.story in better.twins or better.story in each.twins for better in best[:place])
    }


def _is_big_news(candidate: Candidate, limits: DraftLimits) -> bool:
    return not candidate.reserve and candidate.points >= limits.floor + BIG_NEWS_MARGIN


def _good_enough(options: dict[int, Pick], limits: DraftLimits) -> dict[int, Pick]:
    """The options that may count towards a category's minimum or a kept place."""
    best = _best_fresh(options.values())[limits.max_size - 1 :]
    lowest = max(best[0].priority - MAX_POINTS_BEHIND if best else 0, limits.floor + MINIMUM_MARGIN)
    return {n: pick for n, pick in options.items() if pick.candidate.priority >= lowest or pick.candidate.pinned}


def _add_hard_limits(programme: IntegerProgram, options: dict[int, Pick], limits: DraftLimits) -> None:
    programme.limit(options, most=limits.max_size)
    programme.limit((n for n, pick in options.items() if not pick.candidate.native), most=limits.other_language_max)
    for choices in _grouped(options, lambda pick: [pick.candidate.story]).values():
        if (pinned := options[choices[0]].candidate.pinned) or len(choices) > 1:
            programme.limit(choices, least=int(pinned), most=1)
    biggest = _biggest_stories(options.values(), limits)
    big_news = {pick.candidate.story for pick in options.values() if _is_big_news(pick.candidate, limits)}

    def raised_for_biggest(most: int, choices: list[int], stories: set[int] = biggest) -> int:
        needed = len(stories.intersection(options[n].candidate.story for n in choices))
        return max(most, min(needed, MAX_RAISE * most))

    for category, choices in _grouped(options, lambda pick: [pick.candidate.category]).items():
        programme.limit(choices, most=raised_for_biggest(limits.quotas[category].maximum, choices))
    for choices in _grouped(options, lambda pick: [pick.lead.source]).values():
        exclusive = [n for n in choices if options[n].candidate.voices == len(options[n].candidate.leads) == 1]
        ceiling = max(limits.source_max + MIN_SOURCE_RAISE, int(MAX_SOURCE_SHARE * limits.max_size))
        programme.limit(choices, most=min(raised_for_biggest(limits.source_max, exclusive, big_news), ceiling))
    for choices in _grouped(options, lambda pick: sorted(pick.candidate.subjects)).values():
        programme.limit(choices, most=raised_for_biggest(limits.subject_max, choices, biggest | big_news))


def _add_soft_limits(programme: IntegerProgram, options: dict[int, Pick], limits: DraftLimits) -> None:
    programme.soft_minimum(options, limits.min_size, SIZE_MINIMUM_WEIGHT)
    good = _good_enough(options, limits)
    for category, choices in _grouped(good, lambda pick: [pick.candidate.category]).items():
        programme.soft_minimum(choices, limits.quotas[category].minimum, CATEGORY_MINIMUM_WEIGHT)
    for choices in _grouped(options, lambda pick: [pick.lead.source]).values():
        programme.soft_maximum(choices, 1, REPEATED_SOURCE_PENALTY)
    for choices in _grouped(good, lambda pick: [pick.lead.source] if pick.lead.core else []).values():
        programme.soft_minimum(choices, 1, CORE_SOURCE_WEIGHT)
    programme.soft_minimum(
        (n for n, pick in good.items() if pick.lead.discovery), limits.discovery_places, DISCOVERY_WEIGHT
    )
    by_story = _grouped(options, lambda pick: [pick.candidate.story])
    biggest = _biggest_stories(options.values(), limits)
    for story, choices in sorted(by_story.items()):
        candidate = options[choices[0]].candidate
        if not candidate.verdict:
            weight = BIGGEST_STORY_WEIGHT * (story in biggest)
        else:
            weight = BIGGEST_STORY_WEIGHT * (2 * candidate.is_pinned_by_rule + candidate.verdict.is_top)
        if weight:
            programme.soft_minimum(choices, 1, weight)
    for story, choices in by_story.items():
        for twin in sorted(options[choices[0]].candidate.twins):
            if twin > story and twin in by_story:
                programme.soft_maximum(choices + by_story[twin], 1, POSSIBLE_DUPLICATE_PENALTY)


def _top_story_points(pick: Pick) -> float:
    candidate = pick.candidate
    if candidate.is_model_pick:
        return candidate.priority
    return candidate.points - OLD_TOP_STORY_PENALTY * candidate.reserve - NO_SUMMARY_PENALTY * pick.lead.loses_summary


def _list_top_story_subjects(pick: Pick) -> list[str]:
    """An LLM has read its top stories, so a company that their headlines only mention does not count."""
    candidate = pick.candidate
    is_model_top = candidate.verdict and candidate.verdict.is_top
    return sorted(candidate.subjects if is_model_top else candidate.subjects | candidate.companies)


def with_top_stories(picks: Sequence[Pick], limits: DraftLimits) -> tuple[Pick, ...]:
    """Sorts the picks by importance and marks the top stories.

    Beyond the minimum number, a top story needs two independent sources and nearly as many points as the best.
    """
    ranked = sorted(picks, key=lambda pick: (-_top_story_points(pick), pick.candidate.story))
    best = max((_top_story_points(pick) for pick in picks if pick.candidate.native), default=0)
    leading = [pick for pick in ranked if pick.candidate.native][: limits.min_top]

    def value(pick: Pick) -> float:
        """Negative for a story that is taken only to reach the minimum."""
        points = _top_story_points(pick)
        if verdict := pick.candidate.verdict:
            # The lead outweighs any two stories that it would keep out.
            chosen = MODEL_TOP_STORY_VALUE * (verdict.is_top + 3 * (verdict.rank == 0))
            return chosen + (points - best) / MODEL_RANK_STEP - 1
        if pick in leading:
            return MAX_TOP_STORY_GAP + 1 + 1 / (1 + best - points)
        lacks = MAX_TOP_STORY_GAP + 1 if pick.candidate.voices < 2 else 0
        return points - (best - MAX_TOP_STORY_GAP) - lacks

    programme = IntegerProgram()
    options = {
        programme.choice(value(pick)): pick
        for pick in ranked
        if pick.candidate.native and pick.candidate.top is not False
    }
    programme.limit(options, most=limits.max_top)
    programme.soft_minimum(options, limits.min_top, SIZE_MINIMUM_WEIGHT)
    for choices in _grouped(options, _list_top_story_subjects).values():
        programme.limit(choices, most=1)
    for choice, pick in options.items():
        if pick.candidate.top:
            programme.limit([choice], least=1)
    chosen = programme.solve()
    if chosen is None:
        raise InfeasibleDraft(
            stored_message(
                "There is room for %(most)s top stories, and one about each company. Move another down first.",
                most=limits.max_top,
            )
        )
    tops = {options[choice].candidate.story for choice in chosen}
    return tuple(replace(pick, top=pick.candidate.story in tops) for pick in ranked)
