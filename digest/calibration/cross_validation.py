"""Fits a learner, cross-validates it, and compares two sets of predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
from django.utils import timezone

from digest.calibration import embeddings, examples
from digest.calibration.baseline import BaselineCase, BaselineScorer
from digest.calibration.learners import Learner
from digest.calibration.linear import Array, FeatureSpace, LinearModel
from digest.models import Lesson, Story

FOLDS = 4
MAX_UNLABELLED, UNLABELLED_DAYS = 2000, 14


def cases_for(learner: Learner, yardstick: BaselineScorer, after: int = 0) -> list[BaselineCase]:
    counting = examples.effective_examples(learner.skill)
    cases = [yardstick.case(example) for example in counting if example.pk > after and learner.usable(example)]
    learner.prepare(cases)
    return cases


def unlabelled_cases() -> list[BaselineCase]:
    since = timezone.now() - timedelta(days=UNLABELLED_DAYS)
    stories = Story.objects.filter(first_seen_at__gte=since, is_sample=False, back_catalogue=False).exclude(lead=None)
    leads = stories.order_by("-first_seen_at").values_list("lead", flat=True)[:MAX_UNLABELLED]
    return [BaselineCase(example) for example in examples.examples_from_items(leads).values()]


class CrossValidation:
    def __init__(self, learner: Learner, cases: Sequence[BaselineCase], unlabelled: Sequence[BaselineCase]) -> None:
        self.learner, self.cases, self.outputs = learner, cases, learner.outputs(cases)
        hints, known = learner.seed_examples(), {case.example.key for case in cases}
        embeddings.embed_examples([hint.example for hint in hints])
        self._all = [*cases, *hints, *(case for case in unlabelled if case.example.key not in known)]
        self._space = FeatureSpace.of(self._all, embeddings.model_key(), learner.is_ranker)
        self._rows = self._space.rows(self._all)

    def fit(self) -> LinearModel:
        return LinearModel(self._space, self.outputs, self.learner.fit(self._all, self._rows, self.outputs))

    def held_out_predictions(self) -> list[Any]:
        """Each example's prediction from a fit that saw neither it nor any other item of its story."""
        folds = self.learner.folds(self.cases, FOLDS)
        scores = np.zeros((len(self.cases), len(self.outputs)))
        for fold in set(folds):
            hidden = np.flatnonzero(folds == fold)
            if len(hidden) < len(self.cases):
                seen = np.setdiff1d(np.arange(len(self._all)), hidden)
                weights = self.learner.fit([self._all[n] for n in seen], self._rows[seen], self.outputs)
                scores[hidden] = self._rows[hidden] @ weights
        return self.learner.answers(self.cases, scores, self.outputs)


def predict_with(learner: Learner, linear: LinearModel | None, cases: Sequence[BaselineCase]) -> list[Any]:
    if linear is None:
        return learner.answers(cases, np.zeros((len(cases), 1)), [""])
    return learner.answers(cases, linear.space.rows(cases) @ linear.weights, linear.outputs)


def current_predictions(learner: Learner, cases: Sequence[BaselineCase]) -> tuple[list[Any], bool]:
    """The current predictions, and whether a trained model contributed to them.

    The model in use was trained on the stored examples, so those are predicted by cross-validation instead.
    """
    lesson = Lesson.objects.in_use().filter(skill=learner.skill).first()
    if not (lesson and cases):
        return predict_with(learner, None, cases), False
    embeddings.embed_examples([case.example for case in cases])
    if cases[0].example.pk and learner.outputs(cases):
        learner.prepare(cases)
        return CrossValidation(learner, cases, unlabelled_cases()).held_out_predictions(), True
    return predict_with(learner, LinearModel.of(lesson), cases), True


@dataclass(frozen=True)
class PredictionComparison:
    """The mean scores of two sets of predictions, and the standard error of their difference."""

    old: float
    new: float
    error: float


def compare_predictions(
    learner: Learner, cases: Sequence[BaselineCase], old: Sequence[Any], new: Sequence[Any]
) -> PredictionComparison:
    shares: Array = learner.metric_weights(cases) / learner.metric_weights(cases).sum()
    before, after = learner.example_scores(cases, old), learner.example_scores(cases, new)
    gains = after - before
    error = learner.spread * np.sqrt(np.sum((shares * (gains - shares @ gains)) ** 2))
    return PredictionComparison(float(shares @ before), float(shares @ after), float(error))
