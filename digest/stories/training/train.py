"""Trains the grouping networks on labelled news."""

import random
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import harmonic_mean

import numpy as np
from django.utils.translation import gettext as _
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from digest.stories.clustering.agglomerate import Agglomerator, Cluster, cluster_features
from digest.stories.clustering.candidate_index import Array
from digest.stories.clustering.pair_scores import candidate_pair_batches, score_pairs
from digest.stories.clustering.weights import MAX_Z_SCORE, GroupingWeights, NeuralNetwork, logistic
from digest.stories.training.dataset import LabelError, LabelledArticle, LabelledDay, build_day, make_synthetic_days

SEEDS = 4  # Networks this small vary with their random seed, so several are averaged.
THEMED_SAMPLES = 60
SYNTHETIC_DAY_WEIGHT = (
    0.3  # A synthetic day, made from undated stories, is less realistic than a real day and so weighs less.
)


@dataclass
class TrainingExamples:
    features: dict[str, Array]
    same: Array
    weights: Array


def training_days(rows: Sequence[LabelledArticle], tested: Sequence[LabelledArticle] = ()) -> Iterator[LabelledDay]:
    """Turns a file's rows into training days, leaving out every story that has an article in `tested`."""
    titles = {row.article.title for row in tested}
    left_out = {row.story for row in rows if row.article.title in titles} - {None}
    rows = [row for row in rows if row.story not in left_out and row.article.title not in titles]
    if any(row.article.hour for row in rows):
        yield build_day(rows)
    else:
        yield from (build_day(day, weight=SYNTHETIC_DAY_WEIGHT) for day in make_synthetic_days(rows))


def train_weights(days: Sequence[LabelledDay]) -> GroupingWeights:
    chance = random.Random(0)
    days = [*days, *(part for day in days for part in _small_day_samples(day, chance))]
    by_words = _train_network([examples for day in days for examples in _pair_examples(day, False)], 8, 12)
    by_meaning = _train_network([examples for day in days for examples in _pair_examples(day, True)], 8, 12)
    pairs_only = GroupingWeights(by_words, by_meaning, by_words)
    joins = [_story_examples(day, embedded, pairs_only) for day in days for embedded in (False, True)]
    return GroupingWeights(
        by_words, by_meaning, _train_network([examples for examples in joins if len(examples.same)], 8, 20)
    )


def _small_day_samples(day: LabelledDay, chance: random.Random) -> Iterator[LabelledDay]:
    """Small samples of a day, to imitate a new installation.

    It has few sources, often on one theme, and in so small a window every word looks rare.
    """
    names, window = sorted({story for story in day.stories.values() if story}), day.window(embedded=False)
    choices = [set(chance.sample(names, min(size, len(names)))) for size in (4, 8, 16, 40, 100)]
    for report in chance.sample(day.reports, min(THEMED_SAMPLES, len(day.reports))):
        like = sorted({day.stories[other.id] or "" for _, other in window.candidates([report])})
        choices.append({day.stories[report.id] or "", *chance.sample(like, min(len(like), chance.choice([2, 4, 8])))})
    for chosen in choices:
        own = [report for report in day.reports if day.stories[report.id] in chosen]
        yield replace(day, reports=chance.sample(own, min(len(own), 2 * len(chosen))))


def _pair_examples(day: LabelledDay, embedded: bool) -> Iterator[TrainingExamples]:
    window, sizes = day.window(embedded), Counter(day.stories.values())
    for pairs in candidate_pair_batches(window, list(window.reports.values())):
        features = pairs.word_features() | (pairs.embedding_features() if embedded else {})
        stories = np.array([day.stories[report.id] or "" for report in pairs.reports])
        one, other = stories[pairs.one], stories[pairs.other]
        # A story of thirty items has hundreds of pairs, which would outweigh the many stories of two.
        weights = np.where(one == other, [min(1, 3 / (sizes[story] or 1)) ** 0.5 for story in one], 1)
        known = (one != "") & (other != "")
        features = {name: values[known].astype(np.float32) for name, values in features.items()}
        yield TrainingExamples(features, (one == other)[known], day.weight * weights[known])


def _story_examples(day: LabelledDay, embedded: bool, weights: GroupingWeights) -> TrainingExamples:
    """Every merge candidate scored while clustering with a low threshold, so that there are both positive and negative
    examples.
    """
    window = day.window(embedded)
    links = score_pairs(window, list(window.reports.values()), weights)
    clusters = [Cluster([member]) for member in window.reports]
    joining = Agglomerator(clusters, links, lambda features: logistic(np.array(features["mean link"])).tolist())
    joining.run(0.15)
    rows, same, stakes = [], [], []
    for meeting in joining.judged:
        small, large = (Counter(filter(None, map(day.stories.get, c.members))) for c in (meeting.small, meeting.large))
        if small and large:
            rows.append(cluster_features(meeting.small, meeting.large, meeting.links))
            same.append(sum(small[story] * large[story] for story in small) >= small.total() * large.total() / 2)
            # The weight is how much this merge changes the B-cubed score.
            stakes.append(harmonic_mean([small.total(), large.total()]))
    features = {name: np.array([row[name] for row in rows]) for name in (rows[0] if rows else ()) if name != "bare"}
    return TrainingExamples(features, np.array(same), day.weight * np.array(stakes))


def _train_network(examples: Sequence[TrainingExamples], units: int, rounds: int) -> NeuralNetwork:
    same = np.concatenate([[], *(each.same for each in examples)])
    if min(same.sum(), len(same) - same.sum()) < 20:
        raise LabelError(_("There is too little to learn from. Label a few hundred articles, with several to a story."))
    names = list(examples[0].features)
    inputs = np.concatenate([np.column_stack([each.features[name] for name in names]) for each in examples])
    weights = np.concatenate([each.weights for each in examples])
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0).clip(0.05)
    inputs = ((inputs - mean) / spread).clip(-MAX_Z_SCORE, MAX_Z_SCORE)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = [
            MLPClassifier(
                (units,),
                alpha=0.3,
                batch_size=min(512, len(same)),
                learning_rate_init=0.004,
                max_iter=rounds,
                random_state=seed,
            ).fit(inputs, same, sample_weight=weights)
            for seed in range(SEEDS)
        ]
    # The networks are concatenated into one wider network, whose output is the mean of their log odds.
    hidden = np.hstack([np.vstack([each.coefs_[0], each.intercepts_[0]]) for each in fitted])
    output = np.append([each.coefs_[1] for each in fitted], sum(each.intercepts_[1] for each in fitted)) / SEEDS
    return NeuralNetwork(names, mean, spread, hidden, output)
