"""The metrics that all evaluations share, and the comparison of two results.

A result holds `examples`, `by_model`, its metrics, `advice` (stored messages), `wrong` (the mistakes, worst first) and
`marks` (whether each example was right, by key).
"""

from collections import Counter
from collections.abc import Sequence
from math import sqrt
from typing import Any

from aggregator.text.messages import StoredMessage, stored_message
from digest.models import Example

Result = dict[str, Any]
MIN_EXAMPLES, MAX_MISTAKES = 30, 200


def safe_ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def binary_metrics(wanted: Sequence[bool], got: Sequence[bool]) -> Result:
    counts = Counter(zip(wanted, got, strict=True))
    return {
        "accuracy": safe_ratio(counts[True, True] + counts[False, False], len(wanted)),
        "precision": safe_ratio(counts[True, True], sum(got)),
        "recall": safe_ratio(counts[True, True], sum(wanted)),
    }


def wilson_interval(right: int, count: int) -> list[float]:
    """The 95% Wilson score interval."""
    middle, half = right + 1.92, 1.96 * sqrt(right * (count - right) / max(count, 1) + 0.96)
    return [max(0, (middle - half) / (count + 3.84)), min(1, (middle + half) / (count + 3.84))]


def confusion_matrix(labels: Sequence[str], expected: Sequence[str], got: Sequence[str]) -> Result:
    """A row for each true label and a column for each predicted label."""
    counts = Counter(zip(expected, got, strict=True))
    return {"labels": list(labels), "rows": [[counts[one, other] for other in labels] for one in labels]}


def describe_mistake(example: Example, expected: str, got: str, detail: StoredMessage | None = None) -> Result:
    named = {"title": example.title, "source": example.outlet, "key": example.key, "example": example.pk}
    return named | {"expected": expected, "got": got, "detail": detail or {}}


def too_few_message(count: int) -> StoredMessage:
    return stored_message(
        "Too few examples to tell: %(count)s of the %(needed)s needed.", count=count, needed=MIN_EXAMPLES
    )


def build_result(
    examples: Sequence[Example], right: Sequence[bool], wrong: list[Result], advice: list[StoredMessage]
) -> Result:
    return {
        "examples": len(examples),
        "by_model": sum(example.by == Example.By.MODEL for example in examples),
        "accuracy": safe_ratio(sum(right), len(right)),
        "interval": wilson_interval(sum(right), len(right)),
        "enough": len(examples) >= MIN_EXAMPLES,
        "advice": advice if len(examples) >= MIN_EXAMPLES else [too_few_message(len(examples))],
        "errors": len(right) - sum(right),
        "wrong": wrong[:MAX_MISTAKES],
        "marks": {example.key: bool(mark) for example, mark in zip(examples, right, strict=True)},
    }


def compare_results(old: Result, new: Result) -> Result:
    """Compares two results on the examples that they share, using McNemar's test."""
    both = old["marks"].keys() & new["marks"].keys()
    mended = {key for key in both if new["marks"][key] > old["marks"][key]}
    broken = {key for key in both if new["marks"][key] < old["marks"][key]}
    if not (mended or broken):
        verdict = stored_message("They agree on every example that they share.")
    elif abs(len(mended) - len(broken)) - 1 < 1.96 * sqrt(len(mended) + len(broken)):
        verdict = stored_message("The difference is small enough to be chance.")
    else:
        verdict = (
            stored_message("The later test did better.")
            if len(mended) > len(broken)
            else stored_message("The later test did worse.")
        )
    return {
        "shared": len(both),
        "verdict": verdict,
        "mended": len(mended),
        "broken": len(broken),
        "mended_cases": [case for case in old["wrong"] if case["key"] in mended],
        "broken_cases": [case for case in new["wrong"] if case["key"] in broken],
    }
