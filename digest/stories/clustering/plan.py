"""Plans which story each item belongs to, given the current stories. It does not use the database."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from digest.stories.clustering.agglomerate import (
    MERGE_THRESHOLD,
    Agglomerator,
    Cluster,
    MergeCandidate,
    make_merge_scorer,
)
from digest.stories.clustering.candidate_index import CandidateIndex
from digest.stories.clustering.pair_features import FOLLOWS_AFTER_HOURS
from digest.stories.clustering.pair_scores import PairScore
from digest.stories.clustering.weights import GroupingWeights
from digest.stories.duplicates import SAME_HEADLINE

REVIEW_THRESHOLD = 0.4
CONFIDENT_THRESHOLD = 0.67
FOLLOW_UP_THRESHOLD, DEVELOPMENT_THRESHOLD = 0.4, 0.1
RELATED, RELATED_WITHOUT_A_NAME = 0.33, 0.5
MAX_RELATED = 5


@dataclass(frozen=True)
class ExistingStory:
    """A story's current members. A fixed story may gain members, but never loses one or merges with another fixed
    story.
    """

    members: frozenset[int]
    fixed: bool = False


@dataclass(frozen=True)
class GroupingState:
    groups: Mapping[int, ExistingStory]
    apart: frozenset[tuple[int, int]] = frozenset()


class GroupingPlan:
    """Regroups the `active` items from scratch. The other members of each story stay together."""

    def __init__(
        self,
        window: CandidateIndex,
        active: Collection[int],
        links: Sequence[PairScore],
        standing: GroupingState,
        weights: GroupingWeights,
    ) -> None:
        self.window, self.active, self.standing = window, set(active), standing
        self._joining = Agglomerator(self._initial_clusters(), links, make_merge_scorer(weights))
        self._joining.run()
        self.clusters = list(self._joining.clusters)
        self.home = {member: cluster for cluster in self.clusters for member in cluster.members}
        self.links = [link for link in links if link.one in self.home and link.other in self.home]

    def _initial_clusters(self) -> list[Cluster]:
        pieces, loose = [], set(self.active)
        for _, group in sorted(self.standing.groups.items()):
            if kept := group.members if group.fixed else group.members - self.active:
                pieces.append(Cluster(sorted(kept), group.fixed))
                loose -= kept
        pieces += [Cluster([member]) for member in sorted(loose)]
        home = {member: piece for piece in pieces for member in piece.members}
        for one, other in self.standing.apart:
            if one in home:
                home[one].barred.add(other)
        return pieces

    def inherited_story_ids(self) -> dict[Cluster, int]:
        """The story id that each cluster inherits: a fixed story's, or else that of the story with which it shares most
        members.
        """
        claims = [
            (not group.fixed, -overlap, story, cluster.number, cluster)
            for story, group in self.standing.groups.items()
            for cluster, overlap in Counter(self.home[member] for member in group.members).items()
        ]
        heirs: dict[Cluster, int] = {}
        taken = set()
        for *_, story, _, cluster in sorted(claims):
            if cluster not in heirs and story not in taken:
                heirs[cluster] = story
                taken.add(story)
        return heirs

    def reasons(self) -> dict[int, PairScore]:
        """Each item's strongest pair score within its own story."""
        inside = [link for link in self.links if self.home[link.one] is self.home[link.other]]
        inside.sort(key=lambda link: (link.copy not in ("", SAME_HEADLINE), link.chance))
        return {member: link for link in inside for member in (link.one, link.other)}

    def copies(self) -> list[tuple[int, int]]:
        exact = (link for link in self.links if link.copy not in ("", SAME_HEADLINE))
        return [(link.one, link.other) for link in exact if self.home[link.one] is self.home[link.other]]

    def doubts(self) -> list[MergeCandidate]:
        """The merges to review: stories that were nearly merged, and pairs of single items that were only just
        merged.
        """
        missed = [meeting for meeting in self._joining.unmerged() if meeting.chance >= REVIEW_THRESHOLD]
        single = [meeting for meeting in self._joining.joined if len(meeting.large.members) == 1]
        barely = [
            m
            for m in single
            if MERGE_THRESHOLD <= m.chance < CONFIDENT_THRESHOLD and len(self.home[m.small.members[0]].members) == 2
        ]
        return missed + barely

    def follow_ups(self) -> dict[Cluster, Cluster]:
        """For each later development, the story that it follows."""
        doubted = {_pair(meeting.small, meeting.large) for meeting in self.doubts()}
        found = {}
        for link in sorted(self.links, key=lambda each: each.closeness):
            alike = (
                link.novel
                and link.names
                and link.timeless >= (DEVELOPMENT_THRESHOLD if link.turn else FOLLOW_UP_THRESHOLD)
            )
            pair = _pair(self.home[link.one], self.home[link.other])
            if alike and not link.conflict and pair[0] is not pair[1] and pair not in doubted:
                earlier, later = sorted(pair, key=self.start)
                if self.start(later) - self.start(earlier) >= FOLLOWS_AFTER_HOURS:
                    found[later] = earlier
        return found

    def start(self, cluster: Cluster) -> float:
        return min(self.window.reports[member].hour for member in cluster.members if member in self.window.reports)

    def relations(self) -> dict[tuple[Cluster, Cluster], tuple[float, bool]]:
        """For pairs of related stories: their closeness, and whether they may be the same story."""
        follows, near_misses = self.follow_ups(), set()
        for meeting in self._joining.unmerged():
            pair, link = _pair(meeting.small, meeting.large), meeting.strongest
            retold = link.timeless >= CONFIDENT_THRESHOLD > link.chance and not link.conflict
            if meeting.chance >= REVIEW_THRESHOLD or (
                retold and not any(follows.get(a) is b for a, b in (pair, pair[::-1]))
            ):
                near_misses.add(pair)
        closeness: dict[tuple[Cluster, Cluster], float] = defaultdict(float, dict.fromkeys(near_misses, RELATED))
        for link in self.links:
            pair = _pair(self.home[link.one], self.home[link.other])
            if pair[0] is not pair[1] and link.closeness >= (RELATED if link.names else RELATED_WITHOUT_A_NAME):
                closeness[pair] = max(closeness[pair], link.closeness)
        kept = near_misses.union(_closest(sorted(closeness, key=closeness.__getitem__, reverse=True)))
        return {pair: (value, pair in near_misses) for pair, value in closeness.items() if pair in kept}


def _pair(one: Cluster, other: Cluster) -> tuple[Cluster, Cluster]:
    return (one, other) if one.number < other.number else (other, one)


def _closest(pairs: Iterable[tuple[Cluster, Cluster]]) -> Iterable[tuple[Cluster, Cluster]]:
    seen: Counter[Cluster] = Counter()
    for pair in pairs:
        if max(seen[cluster] for cluster in pair) < MAX_RELATED:
            seen.update(pair)
            yield pair
