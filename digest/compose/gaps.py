"""Selects stories around the entries that a draft keeps. Limits govern only the machine's picks."""

from collections.abc import Sequence
from dataclasses import replace

from digest.compose.reasons import LimitUsage
from digest.compose.selection import select_stories
from digest.compose.types import Candidate, DraftLimits, Pick


def select_around_kept(kept: Sequence[Pick], others: Sequence[Candidate], limits: DraftLimits) -> list[Pick]:
    """Return the picks from `others`, most important first. `kept` counts towards `limits`, and may exceed them."""
    within: list[Pick] = []
    for pick in kept:
        if not LimitUsage(within).blocking_limit(pick.candidate, limits):
            within.append(pick)
    tops = [pick.candidate for pick in kept if pick.top]
    top_subjects = {name for each in tops for name in each.subjects | each.companies}
    candidates = [replace(pick.candidate, pinned=True, top=False) for pick in within] + [
        replace(each, top=False) if top_subjects & (each.subjects | each.companies) else each for each in others
    ]
    limits.check()
    remaining = replace(limits, min_top=max(limits.min_top - len(tops), 0), max_top=max(limits.max_top - len(tops), 0))
    picks = [pick for pick in select_stories(candidates, remaining).picks if not pick.candidate.pinned]
    if len(within) == len(kept):
        return picks
    # The solver did not see the kept entries that exceed a limit.
    fitting: list[Pick] = []
    for pick in picks:
        if not LimitUsage([*kept, *fitting]).blocking_limit(pick.candidate, limits):
            fitting.append(pick)
    return fitting
