"""One row for each link of an issue's mail that has been opened."""

from collections.abc import Iterator
from typing import Any

from digest.models import LinkClicks

COLUMNS = {
    "edition": "digest__edition__slug",
    "date": "digest__date",
    "url": "url",
    "clicks": "clicks",
    "filtered": "filtered",
}


def rows() -> Iterator[dict[str, Any]]:
    totals = LinkClicks.objects.order_by("digest__date", "digest__edition", "url").values_list(*COLUMNS.values())
    return (dict(zip(COLUMNS, row, strict=True)) for row in totals.iterator(500))
