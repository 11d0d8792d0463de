"""Agglomerative clustering of items into stories.

The most probable merge goes first, so arrival order does not matter.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from digest.stories.clustering.pair_scores import MIN_PAIR_PROBABILITY, PairScore
from digest.stories.clustering.weights import GroupingWeights, logistic

MERGE_THRESHOLD = 0.6  # Above 0.5, because a wrong merge hides news, while a missed one only repeats it.
# In log odds. On held-out news, items with only a headline are merged wrongly more often than others with the same
# score: about half of those that a penalty of 0.9 also allows are wrong.
HEADLINE_ONLY_PENALTY = 1.7
CONFLICTING_SHARE = 0.2
MergeScorer = Callable[[Mapping[str, Sequence[float]]], Iterable[float]]
_cluster_numbers = count()


@dataclass(eq=False)
class Cluster:
    """A group of items. Two fixed clusters are never merged, because each has been published, saved or regrouped by
    hand.
    """

    members: list[int]
    fixed: bool = False
    barred: set[int] = field(default_factory=set)  # Items that must not join it.
    number: int = field(default_factory=lambda: next(_cluster_numbers))
    links: dict[Cluster, list[PairScore]] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class MergeCandidate:
    """Two clusters, the smaller first, with the probability that they are one story."""

    small: Cluster
    large: Cluster
    chance: float
    links: list[PairScore]

    @property
    def strongest(self) -> PairScore:
        return max(self.links, key=lambda link: (link.chance, link.timeless))


def cluster_features(small: Cluster, large: Cluster, links: Sequence[PairScore]) -> dict[str, float]:
    """The features of a possible merge: how much of each cluster is linked to the other, and how strongly."""
    best: dict[int, float] = {}
    for link in links:
        best[link.one] = max(best.get(link.one, 0), link.chance)
        best[link.other] = max(best.get(link.other, 0), link.chance)
    few, many = len(small.members), len(large.members)
    of_small = sum(best.get(member, 0) for member in small.members)
    # An item has a limited number of candidates, so it cannot be linked to every member of a very large story.
    possible = min(few * many, 20 * (few + many) / 2)
    return {
        "smaller size": math.log(min(few, 20)),
        "larger size": math.log(min(many, 40)),
        "mean link": _log_odds(sum(link.chance for link in links) / possible),
        "bare": sum(link.bare for link in links) / len(links),
        "best link": _log_odds(max(best.values())),
        "smaller side's best links": _log_odds(of_small / few),
        "larger side's best links": _log_odds((sum(best.values()) - of_small) / min(many, 20 * few)),
    }


def _log_odds(chance: float) -> float:
    return math.log((chance + 0.005) / (1.005 - min(chance, 1)))


def in_conflict(small: Cluster, large: Cluster, links: Sequence[PairScore]) -> bool:
    """Whether enough pairs conflict to forbid a merge.

    One odd headline does not separate two large clusters, and one vague headline does not join two small ones.
    """
    conflicts = sum(bool(link.conflict) for link in links)
    return conflicts >= CONFLICTING_SHARE * len(small.members) * len(large.members)


class Agglomerator:
    """Merges clusters greedily. After `run`, `clusters` holds the result, `joined` the merges made, and `judged` every
    merge that was scored.
    """

    def __init__(self, clusters: Iterable[Cluster], links: Iterable[PairScore], judge: MergeScorer) -> None:
        self.clusters = dict.fromkeys(clusters)
        self.joined: list[MergeCandidate] = []
        self.judged: list[MergeCandidate] = []
        self._judge = judge
        self._queue: list[tuple[float, int]] = []
        home = {member: cluster for cluster in self.clusters for member in cluster.members}
        for link in links:
            one, other = home.get(link.one), home.get(link.other)
            if one and other and one is not other and link.timeless >= MIN_PAIR_PROBABILITY:
                other.links[one] = one.links.setdefault(other, [])
                one.links[other].append(link)

    def run(self, threshold: float = MERGE_THRESHOLD) -> None:
        self._meet([(one, other) for one in self.clusters for other in one.links if one.number < other.number])
        while self._queue and -self._queue[0][0] >= threshold:
            meeting = self.judged[heapq.heappop(self._queue)[1]]
            if self._is_current(meeting) and not (meeting.small.fixed and meeting.large.fixed):
                self._join(meeting)

    def unmerged(self) -> list[MergeCandidate]:
        return [meeting for meeting in self.judged if self._is_current(meeting)]

    def _is_current(self, meeting: MergeCandidate) -> bool:
        return meeting.small in self.clusters and meeting.large in self.clusters

    def _meet(self, pairs: Sequence[tuple[Cluster, Cluster]]) -> None:
        ordered = [(a, b) if len(a.members) <= len(b.members) else (b, a) for a, b in pairs]
        allowed = [(a, b) for a, b in ordered if a.barred.isdisjoint(b.members) and b.barred.isdisjoint(a.members)]
        rows = [cluster_features(small, large, small.links[large]) for small, large in allowed]
        chances = self._judge({name: [row[name] for row in rows] for name in rows[0]}) if rows else []
        for (small, large), chance in zip(allowed, chances, strict=True):
            links = small.links[large]
            if any(link.copy for link in links):
                chance = 1.0
            elif in_conflict(small, large, links):
                chance = 0.0
            heapq.heappush(self._queue, (-chance, len(self.judged)))
            self.judged.append(MergeCandidate(small, large, chance, links))

    def _join(self, meeting: MergeCandidate) -> None:
        small, large = meeting.small, meeting.large
        whole = Cluster(large.members + small.members, large.fixed or small.fixed, large.barred | small.barred)
        for part in (large, small):
            del self.clusters[part]
            for other, links in part.links.items():
                if other not in (small, large):
                    del other.links[part]
                    whole.links[other] = other.links[whole] = whole.links.get(other, []) + links
        self.clusters[whole] = None
        self.joined.append(meeting)
        self._meet([(other, whole) for other in whole.links])


def make_merge_scorer(weights: GroupingWeights) -> MergeScorer:
    def judge(features: Mapping[str, Sequence[float]]) -> Iterable[float]:
        return list(
            logistic(weights.stories.log_odds(features) - HEADLINE_ONLY_PENALTY * np.array(features["bare"])).tolist()
        )

    return judge
