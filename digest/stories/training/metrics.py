"""Measures a grouping against labels: B-cubed scores, wrong merges and missed merges."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from digest.stories.clustering.pair_scores import score_pairs
from digest.stories.clustering.plan import GroupingPlan, GroupingState
from digest.stories.clustering.weights import GroupingWeights
from digest.stories.training.dataset import LabelledDay


class GroupedItem(NamedTuple):
    story: str
    found: Hashable
    language: str
    id: int = 0


GroupingError = list[list[GroupedItem]]


def group_labelled_day(day: LabelledDay, weights: GroupingWeights, embedded: bool = True) -> list[GroupedItem]:
    """Groups all the day's documents from scratch, and returns the labelled ones with their clusters."""
    window = day.window(embedded)
    links = score_pairs(window, list(window.reports.values()), weights)
    home = GroupingPlan(window, window.reports, links, GroupingState({}), weights).home
    labelled = ((report, day.stories[report.id]) for report in day.reports)
    return [GroupedItem(story, home[report.id], report.language, report.id) for report, story in labelled if story]


def wrong_merges(rows: Sequence[GroupedItem]) -> list[GroupingError]:
    """Each predicted story that mixes labels, split by label. The worst come first."""
    return _mixed(rows, attrgetter("found"), attrgetter("story"))


def missed_merges(rows: Sequence[GroupedItem]) -> list[GroupingError]:
    return _mixed(rows, attrgetter("story"), attrgetter("found"))


def _mixed(
    rows: Sequence[GroupedItem], whole: Callable[[GroupedItem], Hashable], part: Callable[[GroupedItem], Hashable]
) -> list[GroupingError]:
    def cost(parts: GroupingError) -> float:
        size = sum(map(len, parts))
        return size - sum(len(each) ** 2 for each in parts) / size

    wholes: dict[Hashable, dict[Hashable, list[GroupedItem]]] = {}
    for row in rows:
        wholes.setdefault(whole(row), {}).setdefault(part(row), []).append(row)
    mixed = [sorted(parts.values(), key=len, reverse=True) for parts in wholes.values() if len(parts) > 1]
    return sorted(mixed, key=cost, reverse=True)


def b_cubed(rows: Sequence[GroupedItem]) -> dict[str, float | None]:
    """B-cubed precision, recall and F1, and the recall of same-story Chinese-English pairs if there are any."""
    true, found = Counter(row.story for row in rows), Counter(row.found for row in rows)
    both = Counter(row[:2] for row in rows)
    precision = fmean(both[row[:2]] / found[row.found] for row in rows)
    recall = fmean(both[row[:2]] / true[row.story] for row in rows)
    english = [row for row in rows if row.language == "en"]
    in_story, together = Counter(row.story for row in english), Counter(row[:2] for row in english)
    chinese = [row for row in rows if row.language == "zh"]
    pairs = sum(in_story[row.story] for row in chinese)
    return {
        "precision": precision,
        "recall": recall,
        "f1": 2 * precision * recall / (precision + recall),
        "cross_language": sum(together[row[:2]] for row in chinese) / pairs if pairs else None,
    }
