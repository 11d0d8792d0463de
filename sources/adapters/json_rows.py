"""Turns rows of JSON into articles, using a mapping from our fields to paths in a row. Every JSON adapter uses it."""

import html
from collections.abc import Mapping
from typing import Any

from aggregator.text.messages import stored_message
from aggregator.text.normalize import one_line
from sources.adapters.base import FeedEntry, FeedPage, FetchedDocument, ParseError, parse_count, refuse_too_many
from sources.adapters.json_path import api_error_message, text_at, value_at
from sources.parsing.html_text import ParsedHtml, paragraphs, parse_html
from sources.parsing.url_utils import clean_url


def rows_at(data: Any, path: str) -> list[Any]:
    rows = value_at(data, path)
    if isinstance(rows, list):
        refuse_too_many(rows)
        return rows
    if said := api_error_message(data):
        raise ParseError(stored_message("The service answered with an error: %(error)s", error=said))
    if not path:
        raise ParseError(stored_message("The reply is not a list. Give the path to its list of articles."))
    raise ParseError(stored_message("The reply has no list at “%(path)s”. The service may have changed.", path=path))


def read_rows(
    rows: list[Any], mapping: Mapping[str, str], document: FetchedDocument, *, whole: bool = False
) -> FeedPage:
    entries = [read_row(row, mapping, document, whole) for row in rows]
    entries = [entry for entry in entries if entry.title or entry.text or entry.url]
    if rows and not entries:
        raise ParseError(
            stored_message("The mapping finds no headline, text or link in any article. The service may have changed.")
        )
    return FeedPage(entries)


def read_row(row: Any, mapping: Mapping[str, str], document: FetchedDocument, whole: bool = False) -> FeedEntry:
    def value(name: str) -> str:
        return text_at(row, mapping.get(name, ""))

    url, title = clean_url(value("link"), document.url), one_line(html.unescape(value("title")))
    prose = parse_html(value("html"), url) if value("html") else ParsedHtml(paragraphs(value("text")))
    return FeedEntry(
        url=url,
        title=title,
        text=prose.text,
        guid=one_line(value("id")),
        author=one_line(value("author")),
        published=document.date(value("date"), title),
        image=clean_url(value("image"), document.url) or prose.image,
        html=prose.html,
        original=prose.original,
        points=parse_count(value("points")),
        comments=parse_count(value("comments")),
        whole=whole,
    )
