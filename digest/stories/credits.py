"""Decides which of a story's articles are credited, because they surely report the same event as its main article.

Grouping joins articles that are probably about one event, and through a chain of neighbours. A printed credit claims
more, so each article is compared directly with the main one. The others stay in the story as related articles.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from digest.models import Membership

MIN_CREDIT_PROBABILITY = 0.85
# Below this, a credit is printed but an editor is asked to look at it.
SURE_CREDIT_PROBABILITY = 0.95
MIN_LIKELY_PROBABILITY, MIN_CORROBORATION, CORROBORATED_PROBABILITY = 0.7, 0.92, 0.9
# An article is central if its centrality is at least this share of the highest in the story.
CENTRAL_SHARE = 0.8
_REMOVED = (Membership.Credit.REMOVED, Membership.Credit.REMOVED_BY_MODEL)


@dataclass(frozen=True)
class MemberMatches:
    """The columns of a `Membership` that credits depend on."""

    item: int
    duplicate_of: int | None
    matches: Mapping[str, float] | None
    credit: str = ""


class StoryCredits:
    """The probabilities that the given members of one story report the same event. Copies count as one article."""

    def __init__(self, members: Iterable[MemberMatches]) -> None:
        self._members = {member.item: member for member in members}
        self._original = {item: member.duplicate_of or item for item, member in self._members.items()}
        # Members that were grouped before matches were stored are all credited with each other, as they were then.
        self._unscored = {self._original[item] for item, member in self._members.items() if member.matches is None}
        self._pairs: dict[int, dict[int, float]] = defaultdict(dict)
        for item, member in self._members.items():
            for other, probability in (member.matches or {}).items():
                ours, theirs = self._original[item], self._original.get(int(other))
                if theirs is not None and ours != theirs and probability > self._pairs[ours].get(theirs, 0):
                    self._pairs[ours][theirs] = self._pairs[theirs][ours] = probability
        kept = {self._original[item] for item in self._members if not self.is_removed(item)}
        self._centrality = {
            original: 1
            + sum(probability for other, probability in self._pairs[original].items() if other in kept)
            + (len(self._unscored & kept) - 1 if original in self._unscored else 0)
            for original in sorted(kept)
        }
        self._centre = max(self._centrality, key=self._centrality.__getitem__, default=0)

    def is_removed(self, item: int) -> bool:
        return self._members[item].credit in _REMOVED

    def centrality(self, item: int) -> float:
        """The expected number of the story's articles, with this one, that report the same event as it does."""
        return self._centrality.get(self._original[item], 0)

    def is_central(self, item: int) -> bool:
        """Whether the article reports what most of the story is about, so that it may be the main one."""
        near = self.centrality(item) >= CENTRAL_SHARE * self._centrality.get(self._centre, 0)
        return near and not self.is_removed(item)

    def reports_central_event(self, item: int) -> bool:
        """Whether the article would be credited under the most central one."""
        return not self.is_removed(item) and (
            self._is_confirmed(item) or self._match(self._centre, self._original[item]) >= MIN_CREDIT_PROBABILITY
        )

    def probability(self, main: int, item: int) -> float:
        """The probability that `item` reports the same event as `main`, after editors' decisions."""
        if item == main or self._is_confirmed(item):
            return 1
        if self.is_removed(item):
            return 0
        ours, theirs = self._original[main], self._original[item]
        to_centre = 1 if self._is_confirmed(main) else self._match(ours, self._centre)
        if self._is_confirmed(main) or theirs not in self._pairs[ours]:
            # In a large story not every pair is compared, so the most central article stands in between.
            return max(self._match(ours, theirs), to_centre * self._match(self._centre, theirs))
        direct = self._match(ours, theirs)
        return CORROBORATED_PROBABILITY if self._is_corroborated(ours, theirs, direct) else direct

    def _is_corroborated(self, ours: int, theirs: int, direct: float) -> bool:
        """A likely match is credited if both articles surely match a third one."""
        if not MIN_LIKELY_PROBABILITY <= direct < MIN_CREDIT_PROBABILITY:
            return False
        thirds = (third for third in self._pairs[theirs] if third in self._centrality)
        return any(self._match(ours, third) * self._match(third, theirs) >= MIN_CORROBORATION for third in thirds)

    def credited(self, main: int) -> dict[int, float]:
        """The credited articles and their probabilities: `main` first, then the surest, and copies last."""
        found = {item: self.probability(main, item) for item in self._members}
        order = sorted(found, key=lambda item: (item != main, self._original[item] != item, -found[item], item))
        return {item: found[item] for item in order if found[item] >= MIN_CREDIT_PROBABILITY}

    def _is_confirmed(self, item: int) -> bool:
        return self._members[item].credit == Membership.Credit.CONFIRMED

    def _match(self, one: int, other: int) -> float:
        if one == other or {one, other} <= self._unscored:
            return 1
        return self._pairs[one].get(other, 0)
