"""Evaluates whether scoring selects the items that editors would, and suggests what to change."""

from collections.abc import Sequence
from dataclasses import dataclass

from aggregator.text.messages import StoredMessage, stored_message
from digest.calibration.baseline import BaselineCase, BaselineScorer
from digest.calibration.cross_validation import current_predictions
from digest.calibration.evaluation import results
from digest.calibration.evaluation.results import MIN_EXAMPLES, Result, binary_metrics
from digest.calibration.learners import SelectionLearner
from digest.models import Choice, Example, Standard
from sources.models import Tier

NEAR_THRESHOLD_POINTS = 10
MIN_PER_CLASS = 5
# The share of errors that another threshold must fix before moving it is recommended.
MIN_ERRORS_FIXED_SHARE = 0.2
LOWEST, HIGHEST = (Standard(**{f"{tier}_threshold": line for tier in Tier.values}) for line in (0, 101))


@dataclass(frozen=True)
class ScoredExample:
    case: BaselineCase
    score: int
    # Whether it is selected, if a pin, a block or a promotion decides that regardless of the threshold. Otherwise None.
    fixed: bool | None

    @property
    def wanted(self) -> bool:
        return bool(self.case.example.label == Choice.SELECT)

    def selected(self, threshold: int | None = None) -> bool:
        line = self.case.threshold if threshold is None else threshold
        return self.score >= line if self.fixed is None else self.fixed

    @property
    def distance(self) -> int:
        return abs(self.score - self.case.threshold) if self.fixed is None else 100


def measure(examples: Sequence[Example]) -> Result:
    learner, yardstick = SelectionLearner(), BaselineScorer()
    cases = [yardstick.case(example) for example in examples if learner.usable(example)]
    points, learned = current_predictions(learner, cases)
    judged = [_score_example(yardstick, case, gain) for case, gain in zip(cases, points, strict=True)]
    wanted, got = [each.wanted for each in judged], [each.selected() for each in judged]
    wrong = sorted((each for each in judged if each.selected() != each.wanted), key=lambda each: -each.distance)
    tiers = {
        tier: _tier_result(own) for tier in Tier.values if (own := [j for j in judged if j.case.example.tier == tier])
    }
    right = [one == other for one, other in zip(wanted, got, strict=True)]
    advice = [_diagnosis(judged, sum(tier["gain"] for tier in tiers.values()))]
    found = results.build_result([case.example for case in cases], right, list(map(_mistake, wrong)), advice)
    return found | {
        **binary_metrics(wanted, got),
        "enough": _is_enough(judged),
        "either": len(examples) - len(cases),
        "learned": learned,
        "near": sum(each.distance <= NEAR_THRESHOLD_POINTS for each in wrong),
        "confusion": results.confusion_matrix(
            Choice.values[:2], list(map(_label_for, wanted)), list(map(_label_for, got))
        ),
        "tiers": tiers,
    }


def _score_example(yardstick: BaselineScorer, case: BaselineCase, points: int) -> ScoredExample:
    (score, at_lowest), (_, at_highest) = (yardstick.outcome(case, points, line) for line in (LOWEST, HIGHEST))
    return ScoredExample(case, score, at_lowest if at_lowest == at_highest else None)


def _label_for(selected: bool) -> str:
    return Choice.SELECT.value if selected else Choice.REJECT.value


def _mistake(each: ScoredExample) -> Result:
    detail = stored_message(
        "Scores %(score)s against a threshold of %(line)s", score=each.score, line=each.case.threshold
    )
    if each.fixed is not None:
        detail = stored_message("Decided by a rule, or as a promotion")
    return results.describe_mistake(each.case.example, _label_for(each.wanted), _label_for(each.selected()), detail)


def _is_enough(judged: Sequence[ScoredExample]) -> bool:
    wanted = sum(each.wanted for each in judged)
    return len(judged) >= MIN_EXAMPLES and min(wanted, len(judged) - wanted) >= MIN_PER_CLASS


def _diagnosis(judged: Sequence[ScoredExample], gain: int) -> StoredMessage:
    """`gain` is how many more the best threshold would get right."""
    errors = [each.distance for each in judged if each.selected() != each.wanted]
    near = sum(distance <= NEAR_THRESHOLD_POINTS for distance in errors)
    if len(judged) < MIN_EXAMPLES:
        return results.too_few_message(len(judged))
    if not _is_enough(judged):
        return stored_message("Too few examples to tell: five to select and five to reject are needed.")
    if not errors:
        return stored_message("No errors.")
    if 2 * near >= len(errors) and gain < MIN_ERRORS_FIXED_SHARE * len(errors):
        return stored_message(
            "Most errors are near the threshold, but on both sides of it: change the selection settings."
        )
    if 2 * near >= len(errors):
        return stored_message(
            "%(near)s of %(errors)s errors are within 10 points of the threshold: change the threshold.",
            near=near,
            errors=len(errors),
        )
    return stored_message(
        "%(far)s of %(errors)s errors are far from the threshold: change the keywords, points, rules or prompt.",
        far=len(errors) - near,
        errors=len(errors),
    )


def _tier_result(judged: Sequence[ScoredExample]) -> Result:
    threshold, wanted = judged[0].case.threshold, [each.wanted for each in judged]
    sweep = [
        {"threshold": line, **binary_metrics(wanted, [each.selected(line) for each in judged])} for line in range(101)
    ]
    best = max(sweep, key=lambda point: (point["accuracy"], -abs(point["threshold"] - threshold)))
    gain = round((best["accuracy"] - sweep[threshold]["accuracy"]) * len(judged))
    advice = [_diagnosis(judged, gain)]
    if _is_enough(judged) and gain:
        advice.append(
            stored_message("A threshold of %(line)s would get %(gain)s more right.", line=best["threshold"], gain=gain)
        )
    return {
        **sweep[threshold],
        "examples": len(judged),
        "best": best["threshold"] if _is_enough(judged) else None,
        "gain": gain,
        "advice": advice,
        "sweep": sweep,
    }
