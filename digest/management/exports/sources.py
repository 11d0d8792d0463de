"""Every source with its state and whole address, without its secret header or proxy."""

from collections.abc import Iterator
from typing import Any

from aggregator.text.messages import render_message
from sources.models import Source

EXPORTED_FIELDS = (
    "id",
    "url",
    "name",
    "kind",
    "tier",
    "folder",
    "owner",
    "time_zone",
    "enabled",
    "health",
    "last_success_at",
)


def rows() -> Iterator[dict[str, Any]]:
    for row in Source.objects.order_by("id").values(*EXPORTED_FIELDS, "last_error").iterator():
        yield {**row, "last_error": render_message(row["last_error"])}
