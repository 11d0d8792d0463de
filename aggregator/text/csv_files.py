"""Reads uploaded CSV files in any common encoding or separator, and escapes cells for export."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from django.utils.translation import gettext as _

from aggregator.text.encoding import to_text
from aggregator.text.normalize import fold

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50
MOST_COLUMNS = 1000


class CsvError(ValueError):
    """The file cannot be read as CSV. The message says why."""


@dataclass(frozen=True)
class Layout:
    """How to tell the header of one kind of table from its rows."""

    key: str  # The column that every row needs.
    column_of: Callable[[str], str | None]  # The column that a heading names, if it is a known one.
    is_key: Callable[[str], bool]  # Whether a cell looks like a value of the key column.


@dataclass(slots=True)
class CsvRow:
    line: int
    cells: list[str]
    problem: str = ""  # Why the cells cannot be trusted. An import must report such a row and not take it.


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[CsvRow]


def decode(data: bytes) -> str:
    if "\0" in (text := to_text(data)):
        raise CsvError(_("This is not a text file. Save it as CSV in UTF-8 and try again."))
    return text


def normalize_heading(cell: str) -> str:
    """A column's name without case, spaces or punctuation: "E-mail Address" gives "emailaddress"."""
    return re.sub(r"[\W_]+", "", fold(cell))


def lines_of(text: str) -> list[str]:
    """Unlike str.splitlines, this counts lines as a text editor does."""
    return re.split(r"\r\n?|\n", text)


def at_line(line: int, problem: object) -> str:
    return _("Line %(line)s: %(problem)s") % {"line": line, "problem": problem}


def read_csv(text: str, layout: Layout) -> Table | None:
    """The table in the text, or None if no line is a header.

    Only empty rows, repeats of the header and titles above it are dropped. Every other line is part of a row.
    """
    lines = lines_of(text)
    if not (found := _find_header(lines, layout)):
        return None
    separator, header = found
    if len(header.cells) > MOST_COLUMNS:
        raise CsvError(_("The table has more than 1,000 columns. Remove those that are not needed."))
    rows = []
    for row in _records(lines, separator, layout):
        if row.line < header.line:
            if any(map(layout.is_key, row.cells)):
                rows.append(CsvRow(row.line, row.cells, _("it stands above the header. Move it below.")))
        elif not _is_header(row, layout):
            rows.append(row)
        elif _headings(row) != _headings(header):
            if _known_columns(row, layout) > 1:
                problem = _("another table begins here. Save each table as a file of its own.")
                raise CsvError(at_line(row.line, problem))
            rows.append(row)
    return Table(header.cells, _check_widths(rows, len(header.cells)))


def _headings(row: CsvRow) -> list[str]:
    return [normalize_heading(cell) for cell in row.cells if cell]


def _known_columns(row: CsvRow, layout: Layout) -> int:
    return len({layout.column_of(cell) for cell in row.cells} - {None})


def _is_header(row: CsvRow, layout: Layout) -> bool:
    return not any(map(layout.is_key, row.cells)) and any(layout.column_of(cell) == layout.key for cell in row.cells)


def _find_header(lines: list[str], layout: Layout) -> tuple[str, CsvRow] | None:
    """The separator and the header. A row of data is never the header, whatever its cells say."""
    top = list(islice(((n, line) for n, line in enumerate(lines, 1) if line.strip(SEPARATORS + ' "')), HEADER_WITHIN))
    rows = [(separator, CsvRow(n, _split(line[:100_000], separator)[0])) for n, line in top for separator in SEPARATORS]
    first_data = next((row.line for _separator, row in rows if any(map(layout.is_key, row.cells))), len(lines) + 1)
    headers = [
        (separator, row)
        for separator, row in rows
        if _is_header(row, layout) and (row.line < first_data or _known_columns(row, layout) > 1)
    ]
    # The widest line wins, so that a title such as "Email" above the header is not taken for it.
    return max(
        headers,
        key=lambda found: (found[1].line < first_data, sum(map(bool, found[1].cells)), len(found[1].cells)),
        default=None,
    )


def _split(line: str, separator: str) -> tuple[list[str], bool]:
    """The cells of one line, and whether it ends inside quotation marks."""
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)], False
    try:
        cells = next(csv.reader([line + "\n"], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise CsvError(_("A cell holds more than 131,072 characters. Remove that column and try again.")) from None
    return [cell.strip() for cell in cells], cells[-1].endswith("\n")


def _records(lines: list[str], separator: str, layout: Layout) -> Iterator[CsvRow]:
    """A quoted cell may hold line breaks, but a stray quotation mark must not hide the rows after it."""
    start = searched_to = 0
    while start < len(lines):
        (cells, is_open), span, problem = _split(lines[start], separator), 1, ""
        if is_open and start >= searched_to:
            whole, length = _strict_record(lines, start, separator)
            if whole is None:
                # Its last line may open a cell of its own. Those before are not searched again, to stay linear.
                searched_to = start + length - 1
            elif _hides_rows(whole, separator, layout):
                yield from _joined_lines(lines, start, length, separator)
                start += length
                continue
            else:
                cells, span, is_open = [cell.strip() for cell in whole], length, False
        if is_open or (span == 1 and _lacks_closing_quote(lines[start], cells, separator)):
            problem = _("a quotation mark is never closed. Close it or remove it.")
        if any(cells) or problem:
            yield CsvRow(start + 1, cells, problem)
        start += span


def _strict_record(lines: list[str], start: int, separator: str) -> tuple[list[str] | None, int]:
    """The record that begins at `start`, or None if it is not valid CSV; and the number of lines that were read."""
    following = (lines[n].rstrip(" ") + "\n" for n in range(start, len(lines)))
    reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, reader.line_num


def _lacks_closing_quote(line: str, cells: list[str], separator: str) -> bool:
    """In `"a","b,"c"` the quotation mark that should open the third cell closes the second."""
    return line.count('"') % 2 == 1 and any(separator in cell and cell.endswith('"') for cell in cells)


def _hides_rows(cells: list[str], separator: str, layout: Layout) -> bool:
    parts = (part for cell in cells if "\n" in cell for part in cell.replace("\n", separator).split(separator))
    return any(layout.is_key(part.strip()) for part in parts)


def _joined_lines(lines: list[str], start: int, length: int, separator: str) -> Iterator[CsvRow]:
    """These may be several rows, or one row with a note that quotes an address, so none of them is taken."""
    problem = _("quotation marks join lines %(first)s to %(last)s into one row. Remove the marks or the line breaks.")
    problem %= {"first": start + 1, "last": start + length}
    for n in range(start, start + length):
        if any(cells := _split(lines[n].replace('"', ""), separator)[0]):
            yield CsvRow(n + 1, cells, problem)


def _check_widths(rows: list[CsvRow], width: int) -> list[CsvRow]:
    """Pads short rows. In a long row the cells have moved, so none of them can be trusted."""
    problem = _("it has more cells than the header. Put quotation marks around any cell that holds a separator.")
    # Some programs end every row but the header with a separator.
    usual = max(width, min((len(row.cells) for row in rows if not row.problem), default=0))
    for row in rows:
        if (width > 1 and len(row.cells) > usual) or any(row.cells[width:]):
            row.problem = row.problem or problem
        row.cells += [""] * (width - len(row.cells))
    return rows


def escape_formula(cell: object) -> str:
    """Escape a cell so that no spreadsheet runs it as a formula."""
    text = str(cell)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) or text.startswith(("\t", "\r")) else text
