"""The interface that each database's search index implements. Every text is a string of space-separated tokens."""

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

from sources.search.tokenize import Term

Column = Literal["title", "extra", "body"]


class SearchIndex(Protocol):
    def prepare(self) -> None:
        """Creates the index if it is missing, such that deleting an item removes it from the index."""

    def add(self, documents: Sequence[tuple[int, str, str]]) -> None:
        """Indexes new items, each as its id, title and body."""

    def put(self, column: Column, texts: Mapping[int, str]) -> None:
        """Replaces one column of these items."""

    def newest(self, terms: Sequence[Term], columns: Sequence[Column], since: int, limit: int) -> list[int]:
        """Return the highest ids, from `since` up, of items with every term in these columns, or in any column."""
