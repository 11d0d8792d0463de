"""Evaluates whether items get the categories that editors would give them."""

import random
from collections import Counter
from collections.abc import Sequence
from copy import copy
from statistics import fmean

from aggregator.text.messages import stored_message
from digest.calibration.baseline import BaselineCase, BaselineScorer
from digest.calibration.cross_validation import CrossValidation, current_predictions, predict_with
from digest.calibration.evaluation import results
from digest.calibration.evaluation.results import Result
from digest.calibration.learners import CategoryLearner
from digest.models import Example


def measure(examples: Sequence[Example]) -> Result:
    """Evaluates the current settings and trained model on examples of this installation's own categories."""
    learner, yardstick = CategoryLearner(), BaselineScorer()
    cases = [yardstick.case(example) for example in examples if learner.usable(example)]
    answers, learned = current_predictions(learner, cases)
    return _score_predictions(learner, [case.example for case in cases], answers) | {"learned": learned}


def learn_and_measure(examples: Sequence[Example], each: int, seed: int) -> Result:
    """Trains a new classifier on the class names and `each` examples of every class, and tests it on the rest.

    Training also sees the test examples without their labels, just as it sees unlabelled recent news in production.
    """
    chance, classes = random.Random(seed), sorted({example.label for example in examples})
    members = [[n for n, example in enumerate(examples) if example.label == name] for name in classes]
    taught = {n for own in members for n in chance.sample(own, each)}
    tested = [example for n, example in enumerate(examples) if n not in taught]
    learner, blind = (
        CategoryLearner({name: name for name in classes}),
        [BaselineCase(copy(example)) for example in tested],
    )
    for case in blind:
        case.example.label = None
    linear = CrossValidation(learner, [BaselineCase(examples[n]) for n in sorted(taught)], blind).fit()
    setting = {"learned_from": len(taught), "seed": seed, "embedded": bool(linear.space.model)}
    return _score_predictions(learner, tested, predict_with(learner, linear, blind)) | setting


def _score_predictions(learner: CategoryLearner, examples: Sequence[Example], answers: Sequence[str]) -> Result:
    expected = [example.label for example in examples]
    got = [label if learner.is_right(a, label) else a for a, label in zip(answers, expected, strict=True)]
    pairs = list(zip(expected, got, strict=True))
    mixed = Counter(pair for pair in pairs if pair[0] != pair[1])
    wrong = [
        results.describe_mistake(example, *pair) for example, pair in zip(examples, pairs, strict=True) if pair in mixed
    ]
    wrong.sort(key=lambda each: (-mixed[each["expected"], each["got"]], each["expected"], each["got"]))
    advice = [
        stored_message(
            "“%(one)s” is most often taken for “%(other)s” (%(count)s times).", one=one, other=other, count=count
        )
        for (one, other), count in mixed.most_common(1)
    ]
    classes = {name: _class_metrics(name, expected, got) for name in sorted(set(expected))}
    return results.build_result(
        examples, [pair not in mixed for pair in pairs], wrong, advice or [stored_message("No errors.")]
    ) | {
        **{
            figure: fmean(own[figure] or 0 for own in classes.values()) if classes else None
            for figure in ("precision", "recall")
        },
        "classes": classes,
        "confusion": results.confusion_matrix(sorted({*expected, *got}), expected, got),
    }


def _class_metrics(name: str, expected: Sequence[str], got: Sequence[str]) -> Result:
    own = results.binary_metrics([each == name for each in expected], [each == name for each in got])
    return {"examples": expected.count(name), "precision": own["precision"], "recall": own["recall"]}
