"""One row for each request sent to a paid service."""

from collections.abc import Iterator
from typing import Any

from aggregator.spending.models import MILLION, Receipt
from aggregator.text.messages import render_message

FIELDS = ("id", "sent_at", "service", "purpose", "subject", "prompt_version", "model", "attempt", "state")


def rows() -> Iterator[dict[str, Any]]:
    receipts = Receipt.objects.order_by("id").values(*FIELDS, "input_tokens", "output_tokens", "cost", "error")
    for row in receipts.iterator(500):
        tokens = row["input_tokens"] + row["output_tokens"]
        yield {**row, "tokens": tokens, "cost": row["cost"] / MILLION, "error": render_message(row["error"])}
