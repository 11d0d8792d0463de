"""Evaluates whether the check on figures rejects the summaries that editors found wrong, and passes the others."""

from collections.abc import Sequence

from aggregator.text.messages import stored_message
from digest.calibration.evaluation import results
from digest.calibration.evaluation.results import Result
from digest.llm.grounding import SourcePassages, find_unsupported_figures
from digest.models import Example

MAX_EXAMPLES = 3000
LABELS = {True: "wrong", False: "faithful"}


def measure(examples: Sequence[Example]) -> Result:
    """For precision and recall, a wrong summary is the positive class."""
    examples = [example for example in examples if example.facts["summary"]][-MAX_EXAMPLES:]
    faults = [
        find_unsupported_figures(e.facts["summary"], SourcePassages({0: f"{e.title}\n{e.text}"})) for e in examples
    ]
    wanted, got = [not example.label for example in examples], list(map(bool, faults))
    wrong = [
        results.describe_mistake(
            example,
            LABELS[not example.label],
            LABELS[bool(found)],
            stored_message("“%(summary)s” %(why)s", summary=example.facts["summary"], why=found[0] if found else ""),
        )
        for example, found in zip(examples, faults, strict=True)
        if bool(found) == example.label
    ]
    advice = [
        stored_message("This test compares figures with the source. It does not run the language model’s verification.")
    ]
    return results.build_result(examples, [a == b for a, b in zip(wanted, got, strict=True)], wrong, advice) | {
        **results.binary_metrics(wanted, got),
        "confusion": results.confusion_matrix(
            list(LABELS.values()), [LABELS[a] for a in wanted], [LABELS[b] for b in got]
        ),
    }
