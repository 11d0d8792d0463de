"""Reading a list of sources: OPML, CSV or one address a line. Every row gives fields or a problem."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from aggregator.text import csv_files

# Where a table has several columns of addresses, the first of these headings wins: "Link" is often the home page.
_ADDRESS_HEADINGS = [
    re.compile("(rss|atom|xml|feed|订阅源?){1,2}(url|link|address|地址|链接|源)|(rss|atom|feed|订阅源){1,2}"),
    re.compile("url|address|地址|网址"),
    re.compile("link|链接"),
]
_OTHER_HEADINGS = {
    "name": "name title source 名称 标题 信源",
    "tier": "tier 级别 分级",
    "folder": "folder category group 分组 分类 文件夹",
    "owner": "owner 所有者 所属",
    "time_zone": "timezone zone tz 时区",
}
_FIELDS = {heading: name for name, headings in _OTHER_HEADINGS.items() for heading in headings.split()}
_SCHEME = r"(?:https?|feed)://"
_WHOLE_ADDRESS = re.compile(rf"{_SCHEME}\S+|[\w-]+(\.[\w-]+)+/\S*", re.IGNORECASE)
_ADDRESS = re.compile(rf"""{_SCHEME}(?:(?![,;|]{_SCHEME}|\]\()[^\s"<>`，；、。（）“”])+""", re.IGNORECASE)
_FEED_ENDING = re.compile(r"(\.(xml|rss|atom|json|rdf|html?|php|aspx?)|/(feed|rss|atom)/?)$", re.IGNORECASE)


@dataclass(frozen=True)
class ListedSource:
    line: int
    fields: dict[str, str] = field(default_factory=dict)
    problem: str = ""


def read(text: str) -> Iterator[ListedSource]:
    """CSV or one address a line. Raises TableError if the file as a whole cannot be read."""
    if text.lstrip().startswith(("<?xml", "<!", "<html", "<rss", "<feed", "{")):
        return
    table = csv_files.read_csv(text, csv_files.Layout("url", _field_of, _is_address))
    if table and sum(map(bool, table.header)) > 1 and not _is_comment(table.header):
        yield from _table_rows(table)
        return
    for number, line in enumerate(csv_files.lines_of(text), 1):
        content = line.strip(' \t,;"')
        if content[:1] not in ("", "#") and _field_of(content) != "url":
            yield _listed(number, line, {})


def _is_comment(header: list[str]) -> bool:
    """`# RSS, Atom` is a comment, and `# url, name` a header."""
    return header[0].startswith("# ") and len(set(map(_field_of, header)) - {None}) < 2


def _is_address(cell: str) -> bool:
    return bool(_WHOLE_ADDRESS.fullmatch(cell))


def _address_rank(cell: str) -> int | None:
    name = csv_files.normalize_heading(cell[:100])
    return next((rank for rank, pattern in enumerate(_ADDRESS_HEADINGS) if pattern.fullmatch(name)), None)


def _field_of(cell: str) -> str | None:
    return _FIELDS.get(csv_files.normalize_heading(cell[:100])) if _address_rank(cell) is None else "url"


def _table_rows(table: csv_files.Table) -> Iterator[ListedSource]:
    places = {name: n for n, cell in reversed(list(enumerate(table.header))) if (name := _field_of(cell))}
    del places["url"]
    # A column headed "Feed" may hold the feeds' names, so one that holds addresses comes first.
    address = min(
        (not any(_ADDRESS.search(row.cells[n]) or _is_address(row.cells[n]) for row in table.rows), rank, n)
        for n, cell in enumerate(table.header)
        if (rank := _address_rank(cell)) is not None
    )[-1]
    for row in table.rows:
        cell, fields = row.cells[address], {name: row.cells[n] for name, n in places.items()}
        if row.problem:
            yield ListedSource(row.line, problem=row.problem)
        elif re.match(_SCHEME, cell) and len(_ADDRESS.findall(cell)) == 1:
            yield ListedSource(row.line, fields | {"url": cell})
        elif "".join(row.cells).strip("-: "):  # Not the rule under the header of a Markdown table.
            yield _listed(row.line, cell, fields)


def _listed(line: int, text: str, fields: dict[str, str]) -> ListedSource:
    """The address in a text that may also hold a name, tags, Markdown or a spreadsheet's empty cells."""
    try:
        found = {_address_at(match) for match in _ADDRESS.finditer(text)} or {text.strip(" \t,;")}
    except ValueError as fault:
        return ListedSource(line, problem=str(fault))
    if len(found) > 1:
        return ListedSource(line, problem=_("it has several addresses. Put each feed on a line of its own."))
    link = re.search(r"\[([^\[\]:]{1,200})\]\(", text)
    return ListedSource(line, ({"name": link[1]} if link and not fields else fields) | {"url": found.pop()})


def _address_at(match: re.Match[str]) -> str:
    before, after = match.string[match.start() - 1 : match.start()], match.string[match.end() : match.end() + 1]
    if before + after in ('""', "<>", "``"):
        return match[0]
    address = _up_to_unmatched_bracket(match[0])
    if before in ("(", "[") and address != match[0]:
        return address
    address = address.rstrip(",;|.")
    if not (separator := re.search("[,;|]", address.partition("?")[0])):
        return address
    # A comma may be part of the path, as in /rss/0,,12,00.xml, or begin the next cell of a table with no header.
    head, tail = address[: separator.start()], address[separator.end() :]
    if _FEED_ENDING.search(tail) or re.search(r"[=?]|^[\d,]+/?$", tail):
        return address
    if _FEED_ENDING.search(head) or head.endswith("/") or tail[0].isupper() or not tail.isascii():
        return head
    problem = _("we cannot tell whether “%(text)s” is part of the address. Put the address in quotation marks.")
    raise ValueError(problem % {"text": address[separator.start() :][:80]})


def _up_to_unmatched_bracket(address: str) -> str:
    depth = 0
    for bracket in re.finditer(r"[()\[\]]", address):
        depth += 1 if bracket[0] in "([" else -1
        if depth < 0:
            return address[: bracket.start()]
    return address
