"""Full-text search over items.

Database code is imported late, because parser processes use the tokenizer without Django.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

lazy from django.db import connection

from sources.search.tokenize import parse_query, query_terms, tokenize_for_index
lazy from sources.search.index import SearchIndex
lazy from sources.search.postgres import PostgresIndex
lazy from sources.search.sqlite import SqliteIndex

__all__ = [
    "MAX_RANKED",
    "add",
    "adding_together",
    "backend",
    "index_extra_text",
    "parse_query",
    "query_terms",
    "reindex",
    "search",
]

MAX_RANKED = 2000
_held_back: ContextVar[list[tuple[int, str, str]] | None] = ContextVar("held back", default=None)


def backend() -> SearchIndex:
    return PostgresIndex() if connection.vendor == "postgresql" else SqliteIndex()


@contextmanager
def adding_together() -> Iterator[None]:
    """Holds new items' text back until the end of the block, which must be inside a transaction.

    FTS5 writes a segment whenever another statement inserts several rows, and must then merge them all.
    """
    token = _held_back.set([])
    try:
        yield
        _add_held_back()
    finally:
        _held_back.reset(token)


def add(documents: list[tuple[int, str, str]]) -> None:
    """Indexes new items, each given as its id and its tokenized title and text."""
    if (held_back := _held_back.get()) is None:
        backend().add(documents)
    else:
        held_back += documents


def _add_held_back() -> None:
    if held_back := _held_back.get():
        backend().add(held_back)
        held_back.clear()


def reindex(items: Mapping[int, tuple[str, str]]) -> None:
    """Indexes each item's title and text in place of any earlier ones."""
    _add_held_back()
    backend().put("title", {item_id: tokenize_for_index(title) for item_id, (title, _) in items.items()})
    backend().put("body", {item_id: tokenize_for_index(text) for item_id, (_, text) in items.items()})


def index_extra_text(texts: Mapping[int, str]) -> None:
    """Index extra text for each item, such as its summary and tags, replacing any earlier extra text."""
    backend().put("extra", {item_id: tokenize_for_index(text) for item_id, text in texts.items()})


def search(query: str, limit: int = MAX_RANKED) -> list[int]:
    """Ids of the items that have every word and quoted phrase, best first, from among the 2,000 stored last.

    The query as typed in the headline ranks first, then all its words in the headline, then in headline, summary and
    tags, then anywhere; within each, the latest. BM25 would have to count every match of a common word.
    """
    typed, wanted, index = parse_query(query), query_terms(query), backend()
    found = index.newest(wanted, (), 0, MAX_RANKED) if wanted else []
    if not found:
        return []
    as_typed, unsplit = [[[token for phrase in typed for token in phrase]]], [[phrase] for phrase in typed]
    better = [
        *(index.newest(as_typed, ["title"], found[-1], MAX_RANKED) if len(wanted) > 1 else ()),
        *index.newest(wanted, ["title"], found[-1], MAX_RANKED),
        *index.newest(wanted, ["title", "extra"], found[-1], MAX_RANKED),
        *(index.newest(unsplit, (), found[-1], MAX_RANKED) if unsplit != wanted else ()),
    ]
    return list(dict.fromkeys(better + found))[:limit]
