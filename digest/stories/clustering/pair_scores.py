"""Scores pairs of items: the probability that each item and each of its candidates are about the same event."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from digest.stories.clustering.candidate_index import QUERY_BATCH_SIZE, CandidateIndex
from digest.stories.clustering.documents import ClusterDocument
from digest.stories.clustering.pair_features import LABELLED_HOURS, PairFeatures
from digest.stories.clustering.weights import GroupingWeights, logistic
from digest.stories.duplicates import RECURRING_COLUMN

# In log odds, and set by hand, since the labelled files span only two days. After two days, a pair whose later headline
# says something new is capped at MAX_LATE_LOG_ODDS and loses DECAY_PER_DAY each day. A headline with a new development
# gets the full MAX_DECAY at once.
MAX_LATE_LOG_ODDS, DECAY_PER_DAY, MAX_DECAY = 3.0, 1.5, 5.0
# In log odds, from the weakest shared link to the strongest. Set by hand, since the labelled files have no links.
MIN_LINK_BONUS, MAX_LINK_BONUS = 2.0, 4.0
# Below this closeness the bonus shrinks to 0, because unrelated articles may cite one page.
FULL_BONUS_CLOSENESS = 0.15
MIN_NOVELTY = 0.3
MIN_PAIR_PROBABILITY = 0.02
# Without embeddings, two short texts that share only a few plain words are mostly unrelated, and are never merged.
MAX_UNNAMED_LOG_ODDS, MIN_UNNAMED_SIMILARITY, MIN_NAME_RARITY = -1.0, 0.4, 0.3
# In log odds, for two articles with text. The networks learned from days of mixed subjects, where two articles on one
# subject are seldom different events. On mornings of one field, 16% of their merges across sources were wrong, and 76%
# of those within one source (213 model-labelled pairs).
SAME_SUBJECT_PENALTY, SAME_SOURCE_PENALTY, AGREEING_LOG_ODDS = 0.5, 3.0, 1.0
MIN_CLOSENESS = 0.25  # Below this closeness, two items are not even related.


@dataclass(frozen=True, slots=True)
class PairScore:
    one: int
    other: int
    chance: float
    timeless: float  # The probability if they had been published within two days of each other.
    closeness: float  # Similarity of subject, from 0 to 1.
    names: float = 0  # The summed rarity of the names that both headlines have. It takes two names to exceed 1.
    bare: bool = False  # They are in the same language, and at least one has only a headline.
    novel: bool = False  # The later headline says something new.
    turn: bool = False  # The later headline reports a new development.
    conflict: str = ""
    copy: str = ""  # How one was detected as a duplicate of the other, if it is one.
    shares_link: bool = False  # They link to the same page, or one links to the other.


def candidate_pair_batches(window: CandidateIndex, reports: Sequence[ClusterDocument]) -> Iterator[PairFeatures]:
    for start in range(0, len(reports), QUERY_BATCH_SIZE):
        if pairs := list(window.candidates(reports[start : start + QUERY_BATCH_SIZE])):
            yield PairFeatures(window, pairs)


def score_pairs(
    window: CandidateIndex,
    reports: Sequence[ClusterDocument],
    weights: GroupingWeights,
    known: Sequence[PairScore] = (),
) -> list[PairScore]:
    """A score for each pair worth keeping, with the lower id first.

    The result includes the `known` scores of other items.
    """
    links = {(link.one, link.other): link for link in known}
    link_strengths = {
        (report.id, other): strength
        for report in reports
        for other, strength in window.shared_links.find_partners(report).items()
    }
    for pairs in candidate_pair_batches(window, reports):
        for link in _compute_scores(pairs, weights, link_strengths):
            links[link.one, link.other] = _mean(links.get((link.one, link.other), link), link)
    for report in reports:
        for other, level in window.copies.of(report):
            low, high = sorted((report.id, other.id))
            links[low, high] = (
                PairScore(low, high, 0, 1, 0, conflict=level)
                if level == RECURRING_COLUMN
                else PairScore(low, high, 1, 1, 1, copy=level)
            )
    worth_keeping = (
        link for link in links.values() if link.timeless >= MIN_PAIR_PROBABILITY or link.closeness >= MIN_CLOSENESS
    )
    return sorted(worth_keeping, key=lambda link: (link.one, link.other))


def _compute_scores(
    pairs: PairFeatures, weights: GroupingWeights, link_strengths: Mapping[tuple[int, int], float]
) -> Iterator[PairScore]:
    features = pairs.word_features()
    odds = weights.by_words.log_odds(features)
    odds = np.where(_share_only_plain_words(pairs, features), odds.clip(max=MAX_UNNAMED_LOG_ODDS), odds)
    closeness = np.where(pairs.across, features["translatable words"], features["words"])
    has_text = ~pairs.across & features["has an opening, less"]
    if pairs.embedded.any():
        features |= pairs.embedding_features()
        by_meaning = weights.by_meaning.log_odds(features)
        # Embeddings show a shared subject. Two texts about one event also share words.
        by_both = (by_meaning + odds) / 2 - SAME_SUBJECT_PENALTY
        # Where the words agree by themselves, the pair keeps its probability, and so its credit.
        by_both = np.where(odds >= AGREEING_LOG_ODDS, np.maximum(by_both, by_meaning), by_both)
        odds = np.where(pairs.embedded, np.where(has_text, by_both, by_meaning), odds)
        closeness = np.where(pairs.embedded, (closeness + features["centred meaning"]) / 2, closeness)
    odds = odds - SAME_SOURCE_PENALTY * (has_text & features["same source"])
    ids = np.array([report.id for report in pairs.reports])
    id_pairs = zip(ids[pairs.one].tolist(), ids[pairs.other].tolist(), strict=True)
    strengths = np.array([link_strengths.get(pair, 0) for pair in id_pairs])
    bonuses = np.where(strengths > 0, MIN_LINK_BONUS + (MAX_LINK_BONUS - MIN_LINK_BONUS) * strengths, 0)
    odds = odds + bonuses * (closeness / FULL_BONUS_CLOSENESS).clip(0, 1)
    conflicts = pairs.conflicts()
    turns = pairs.turns()
    novel = turns | (pairs.novelty() >= MIN_NOVELTY)
    fading = np.where(turns, MAX_DECAY, ((pairs.hours_apart - LABELLED_HOURS) / 24 * DECAY_PER_DAY).clip(0, MAX_DECAY))
    in_time = np.where(novel & (fading > 0), odds.clip(max=MAX_LATE_LOG_ODDS), odds) - np.where(
        novel, fading, fading.clip(max=MAX_LATE_LOG_ODDS)
    )
    columns = (
        *np.sort([ids[pairs.one], ids[pairs.other]], axis=0),
        logistic(in_time) * (conflicts == ""),
        logistic(odds),
        closeness,
        pairs.shared_names(),
        ~pairs.across & ~features["has an opening, less"],
        novel,
        turns,
        conflicts,
        np.full(len(conflicts), ""),
        strengths > 0,
    )
    return (PairScore(*row) for row in zip(*(column.tolist() for column in columns), strict=True))


def _share_only_plain_words(pairs: PairFeatures, features: Mapping[str, Any]) -> Any:
    """Return, for each pair, whether it shares no name or figure and few words. Chinese does not mark its names."""
    kinds = ("headline names", "known names", "names", "places", "amounts", "versions")
    shared = sum(features[f"{kind} rarest shared"] > MIN_NAME_RARITY for kind in kinds)
    has_subject = features["subject shared, more"] > MIN_NAME_RARITY
    return (shared == 0) & ~has_subject & (features["words"] < MIN_UNNAMED_SIMILARITY) & ~pairs.chinese


def _mean(one: PairScore, other: PairScore) -> PairScore:
    """Averages a pair's two scores. A pair is scored once from each side, relative to that side's other candidates."""
    if one is other or one.copy or one.conflict == RECURRING_COLUMN:
        return one
    return replace(one, chance=(one.chance + other.chance) / 2, timeless=(one.timeless + other.timeless) / 2)
