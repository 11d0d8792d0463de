"""The labelled examples that count, each saying whether a person or a model made it."""

from collections.abc import Iterator
from typing import Any

lazy from digest.calibration import jsonl
lazy from digest.calibration.labels_from_decisions import collect_all_examples


def rows() -> Iterator[dict[str, Any]]:
    collect_all_examples()
    return jsonl.export_rows()
