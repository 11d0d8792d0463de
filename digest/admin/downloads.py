"""CSV downloads in which no cell can run as a formula."""

import csv
from collections.abc import Iterable, Iterator
from typing import Any

from django.http import StreamingHttpResponse

from aggregator.text.csv_files import escape_formula


class _Echo:
    def write(self, line: str) -> str:
        return line


def csv_download(name: str, rows: Iterable[Iterable[object]]) -> Any:
    def lines() -> Iterator[str]:
        # The byte order mark is what tells Excel that this is UTF-8.
        yield "\ufeff"
        writer = csv.writer(_Echo())
        yield from (writer.writerow(map(escape_formula, row)) for row in rows)

    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingHttpResponse(lines(), "text/csv; charset=utf-8", headers=headers)
