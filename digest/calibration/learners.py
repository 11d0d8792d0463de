"""The learners for selection, categories and tags. Each defines how to fit, predict and score."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar
from zlib import crc32

import numpy as np
lazy from scipy.special import softmax

from aggregator.llm.embeddings.vectors import unit
from digest.calibration.baseline import BaselineCase
from digest.calibration.examples import example_weight
from digest.calibration.linear import (
    FEATURE_PREFIX,
    OUTLET_PREFIX,
    WORD_PREFIX,
    Array,
    FeatureMatrix,
    LinearModel,
    fit_logistic,
    fit_ridge,
    log_loss,
)
from digest.calibration.story_features import add_ranker_points
from digest.models import Category, Choice, Example, Lesson, Skill, Tag
from digest.ranking.weights import POINTS_PER_LOG_ODDS


class Learner(ABC):
    skill: ClassVar[str]
    # The standard error of the mean score is multiplied by this.
    spread: ClassVar[float] = 1
    # Whether its columns are those of `linear.get_ranker_inputs`.
    is_ranker: ClassVar[bool] = False

    def usable(self, example: Example) -> bool:
        return True

    def prepare(self, cases: Sequence[BaselineCase]) -> None:  # noqa: B027
        """Adds to labelled cases whatever else this learner needs."""

    def folds(self, cases: Sequence[BaselineCase], count: int) -> Array:
        """A fold for each case, which is the same for all the articles of one story."""
        groups = (case.example.facts.get("story", case.example.key) for case in cases)
        return np.array([crc32(str(group).encode()) % count for group in groups])

    def store(self, model: LinearModel, lesson: Lesson) -> None:
        model.store(lesson)

    def seed_examples(self) -> list[BaselineCase]:
        """Synthetic examples, used for training but never for testing."""
        return []

    @abstractmethod
    def outputs(self, cases: Sequence[BaselineCase]) -> list[str]:
        """The names of the outputs to fit. Empty if there is nothing to learn from these examples."""

    @abstractmethod
    def fit(self, cases: Sequence[BaselineCase], rows: FeatureMatrix, outputs: list[str]) -> Array:
        """Returns the fitted weights. Cases whose label is None are unlabelled background data."""

    @abstractmethod
    def answers(self, cases: Sequence[BaselineCase], scores: Array, outputs: list[str]) -> list[Any]:
        """Turns raw scores into predictions. Scores of zero give the baseline's predictions."""

    @abstractmethod
    def example_scores(self, cases: Sequence[BaselineCase], answers: Sequence[Any]) -> Array:
        """How good each prediction is, from 0 to 1."""

    def metric_weights(self, cases: Sequence[BaselineCase]) -> Array:
        """The weight of each case in the mean score."""
        return _weights(cases)


def _weights(cases: Sequence[BaselineCase]) -> Array:
    return np.array([example_weight(case.example) * case.share for case in cases])


def _with_labels(cases: Sequence[BaselineCase]) -> tuple[Array, list[BaselineCase]]:
    places = np.flatnonzero([case.example.label is not None for case in cases])
    return places, [cases[n] for n in places.tolist()]


class SelectionLearner(Learner):
    """Retrains the ranker on editors' decisions. The shipped weights are its prior, so it stores changes to them."""

    skill = Skill.SELECTION.value
    # Each class alone gives the whole AUC, so the two classes' errors add, where a plain mean would halve them.
    spread = 2
    is_ranker = True
    # A stored weight of 1 is worth this many points.
    POINTS = 80
    # Standard deviations of the priors, in log-odds. That of words and meaning is chosen on held-out examples: a taste
    # that the pack already captures needs the smallest, and a new one the largest.
    TEXT_PRIORS, SOURCE_PRIOR, FEATURE_PRIOR = (0.15, 0.6, 2), 1.5, 0.3
    # These features are in points, which is a smaller unit than the others have.
    IN_POINTS = (FEATURE_PREFIX + "words", FEATURE_PREFIX + "meaning")
    MIN_DAYS = 8

    def usable(self, example: Example) -> bool:
        return bool(example.label != Choice.EITHER)

    def prepare(self, cases: Sequence[BaselineCase]) -> None:
        add_ranker_points(cases)

    def folds(self, cases: Sequence[BaselineCase], count: int) -> Array:
        """Imported examples have no story, so they are split into periods of time if they span enough days."""
        days = ["" if "story" in c.example.facts else c.example.facts.get("published", "")[:10] for c in cases]
        order = {day: number for number, day in enumerate(sorted(set(filter(None, days))))}
        folds = super().folds(cases, count)
        if len(order) >= self.MIN_DAYS:
            folds[[bool(day) for day in days]] = [order[day] * count // len(order) for day in days if day]
        return folds

    def outputs(self, cases: Sequence[BaselineCase]) -> list[str]:
        return ["points"] if len({case.example.label for case in cases}) > 1 else []

    def fit(self, cases: Sequence[BaselineCase], rows: FeatureMatrix, outputs: list[str]) -> Array:
        places, known = _with_labels(cases)
        rows, targets, counts = rows[places], _is_selected(known), _weights(known)
        offsets = np.array([case.score + case.ranker_points - case.threshold for case in known]) / POINTS_PER_LOG_ODDS
        # How many examples are selected depends on how they were gathered, so the intercepts are not applied.
        groups = np.array(["features" in case.example.facts for case in known], int)
        hidden = self.folds(known, 5) >= 3

        def fitted(own: Array, text_prior: float) -> tuple[Array, Array]:
            priors = self._priors(rows, text_prior)
            return fit_logistic(rows[own], targets[own], counts[own], offsets[own], priors, groups[own])

        def held_out_loss(text_prior: float) -> float:
            weights, intercepts = fitted(np.flatnonzero(~hidden), text_prior)
            return log_loss(offsets + (rows @ weights)[:, 0] + intercepts[groups], targets, counts * hidden)

        weights, _ = fitted(np.arange(len(known)), min(self.TEXT_PRIORS, key=held_out_loss))
        return np.asarray(weights * POINTS_PER_LOG_ODDS / self.POINTS)

    def _priors(self, rows: FeatureMatrix, text_prior: float) -> Array:
        def prior(term: str) -> float:
            if term.startswith(FEATURE_PREFIX):
                return self.FEATURE_PRIOR / (POINTS_PER_LOG_ODDS if term in self.IN_POINTS else 1)
            return self.SOURCE_PRIOR if term.startswith(OUTLET_PREFIX) else text_prior

        return np.array([text_prior] * rows.meaning.shape[1] + [prior(term) for term in rows.terms])

    def store(self, model: LinearModel, lesson: Lesson) -> None:
        """Also stores the changes as the fields of a `ranking.weights.Weights`, where the ranker reads them."""
        model.store(lesson)
        meaning, named = np.split(model.weights[:, 0].astype(float) * self.POINTS, [len(model.space.centre)])
        points = dict(zip(model.space.terms, named.round(2).tolist(), strict=True))
        lesson.names["ranker"] = {
            name: {term.removeprefix(prefix): value for term, value in points.items() if term.startswith(prefix)}
            for name, prefix in (("features", FEATURE_PREFIX), ("words", WORD_PREFIX), ("sources", OUTLET_PREFIX))
        } | {"meaning": meaning.round(3).tolist(), "meaning_offset": -float(meaning @ model.space.centre)}

    def answers(self, cases: Sequence[BaselineCase], scores: Array, outputs: list[str]) -> list[Any]:
        return [int(each) for each in np.rint(scores[:, 0] * self.POINTS).clip(-100, 100)]

    def example_scores(self, cases: Sequence[BaselineCase], answers: Sequence[Any]) -> Array:
        """For each case, the share of the opposite class that it is correctly ranked against.

        The mean is the area under the ROC curve.
        """
        scores, wanted = np.array([case.score + case.ranker_points for case in cases]) + answers, _is_selected(cases)
        marks = np.full(len(cases), 0.5)
        for own, sign in ((wanted, 1), (~wanted, -1)):
            if len(others := np.sort(sign * scores[~own])):
                below = sum(np.searchsorted(others, sign * scores[own], side) for side in ("left", "right"))
                marks[own] = below / (2 * len(others))
        return marks

    def metric_weights(self, cases: Sequence[BaselineCase]) -> Array:
        wanted = _is_selected(cases)
        return np.asarray(1 / np.bincount(wanted)[wanted.astype(int)])


def _is_selected(cases: Sequence[BaselineCase]) -> Array:
    return np.array([case.example.label == Choice.SELECT for case in cases], bool)


class CategoryLearner(Learner):
    """Learns categories from examples and each category's description.

    With few examples, it also self-trains on unlabelled news.
    """

    skill = Skill.CATEGORIES.value
    PENALTY, HINT_WEIGHT = 1, 3
    GUESSING_ROUNDS, GUESS_WEIGHT, GUESSING_BELOW = 3, 0.3, 2000
    # The margin by which a prediction must beat the keyword classifier's category, or the LLM's.
    TRUST, TRUST_IN_MODEL, MOST_CAUTION = 0.15, 0.2, 3.5

    def __init__(self, classes: dict[str, str] | None = None) -> None:
        """`classes` maps names to descriptions. If given, it is used instead of the stored categories."""
        rows = [] if classes else list(Category.objects.filter(retired=False).select_related("parent"))
        self.parents = {row.slug: row.parent.slug for row in rows if row.parent}
        self.classes = classes or {
            row.slug: ". ".join(filter(None, (row.name, row.name_zh, row.description)))
            for row in rows
            if row.slug not in self.parents.values()
        }

    def usable(self, example: Example) -> bool:
        return example.label in self.classes or example.label in self.parents.values()

    def seed_examples(self) -> list[BaselineCase]:
        return [
            BaselineCase(Example(title=text, label=name, facts={"hint": True})) for name, text in self.classes.items()
        ]

    def outputs(self, cases: Sequence[BaselineCase]) -> list[str]:
        return list(self.classes) if len(self.classes) > 1 else []

    def is_right(self, answer: str, label: str) -> bool:
        """A label that is a top-level category accepts any of its subcategories."""
        return label in (answer, self.parents.get(answer))

    def fit(self, cases: Sequence[BaselineCase], rows: FeatureMatrix, outputs: list[str]) -> Array:
        places, known = _with_labels(cases)
        table = {label: [self.is_right(name, label) for name in outputs] for label in {c.example.label for c in known}}
        targets, counts = np.zeros((len(cases), len(outputs))), np.full(len(cases), self.GUESS_WEIGHT)
        targets[places] = [table[case.example.label] for case in known]
        targets[places] /= targets[places].sum(axis=1, keepdims=True)
        hinted = np.array(["hint" in case.example.facts for case in known])
        counts[places] = np.where(hinted, self.HINT_WEIGHT, _weights(known))
        rows = _centre_seed_examples(rows, places[hinted])
        weights = fit_ridge(rows[places], targets[places] - 1 / len(outputs), counts[places], self.PENALTY)
        unknown = np.setdiff1d(np.arange(len(cases)), places)
        for _ in range(self.GUESSING_ROUNDS if len(unknown) and len(known) < self.GUESSING_BELOW else 0):
            scores = rows[unknown] @ weights
            targets[unknown] = softmax(2 * scores / max(float(scores.std()), 1e-9), axis=1)
            weights = fit_ridge(rows, targets - 1 / len(outputs), counts, 2 * self.PENALTY)
        return weights / self._caution(known)

    def _caution(self, known: Sequence[BaselineCase]) -> float:
        """The more often editors agree with the baseline category, the larger the margin needed to override it."""
        agreed = [self.is_right(case.category, case.example.label) for case in known if case.category]
        return max(1, self.MOST_CAUTION * float(np.mean(agreed)) ** 2) if agreed else 1

    def answers(self, cases: Sequence[BaselineCase], scores: Array, outputs: list[str]) -> list[Any]:
        answers = []
        for case, row in zip(cases, scores, strict=True):
            trust = self.TRUST_IN_MODEL if case.example.facts.get("model_category") else self.TRUST
            own = row[outputs.index(case.category)] if case.category in outputs else 0
            answers.append(outputs[row.argmax()] if not case.category or row.max() > own + trust else case.category)
        return answers

    def example_scores(self, cases: Sequence[BaselineCase], answers: Sequence[Any]) -> Array:
        return np.array([self.is_right(a, case.example.label) for a, case in zip(answers, cases, strict=True)], float)


def _centre_seed_examples(rows: FeatureMatrix, hints: Array) -> FeatureMatrix:
    """Category descriptions resemble each other more than they resemble news, so their mean vector is subtracted."""
    meaning = rows.meaning.copy()
    if len(hints):
        own = meaning[hints] - meaning[hints].mean(axis=0)
        meaning[hints] = unit(own)
    return FeatureMatrix(meaning, rows.words)


class TagLearner(Learner):
    """Learns where the word lists miss a tag or wrongly give it, for the tags that editors keep changing."""

    skill = Skill.TAGS.value
    PENALTY, SURE, FEWEST_CHANGES, MOST_TAGS = 1, 0.35, 3, 30

    def outputs(self, cases: Sequence[BaselineCase]) -> list[str]:
        changes = Counter(tag for case in cases for tag in _corrections(case))
        known = set(Tag.objects.values_list("slug", flat=True))
        often = [tag for tag, count in changes.most_common() if count >= self.FEWEST_CHANGES and tag in known]
        return sorted(often[: self.MOST_TAGS])

    def fit(self, cases: Sequence[BaselineCase], rows: FeatureMatrix, outputs: list[str]) -> Array:
        places, known = _with_labels(cases)
        targets = [[(tag in case.example.label) - (tag in case.tags) for tag in outputs] for case in known]
        return fit_ridge(rows[places], np.array(targets), _weights(known), self.PENALTY)

    def answers(self, cases: Sequence[BaselineCase], scores: Array, outputs: list[str]) -> list[Any]:
        names = np.array(outputs)
        return [
            (case.tags | set(names[row > self.SURE].tolist())) - set(names[row < -self.SURE].tolist())
            for case, row in zip(cases, scores, strict=True)
        ]

    def example_scores(self, cases: Sequence[BaselineCase], answers: Sequence[Any]) -> Array:
        wanted = (set(case.example.label) for case in cases)
        return np.array([len(a & b) / len(a | b) if a | b else 1 for a, b in zip(answers, wanted, strict=True)])


def _corrections(case: BaselineCase) -> list[str]:
    example = case.example
    return [] if example.implied else example.facts.get("corrected", sorted(case.tags ^ set(example.label)))


LEARNERS: dict[str, type[Learner]] = {kind.skill: kind for kind in (SelectionLearner, CategoryLearner, TagLearner)}
