"""Plans which story each post or thread belongs to, by its links and its words. It does not use the database."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

lazy import numpy as np

from digest.stories.paper_ids import find_cited_paper_ids, find_paper_id
from digest.stories.word_vectors import (
    URL,
    ItemTerms,
    SparseMatrix,
    average_rows,
    build_word_vectors,
    compute_similarities,
)
from sources.parsing.url_utils import clean_url, is_home_page, url_key

MIN_ARTICLE_SIMILARITY = 0.21
# Papers outnumber articles ten to one and share much vocabulary, so more of their matches are chance.
MIN_PAPER_SIMILARITY = 0.29
MIN_MENTION_SIMILARITY = 0.25
MAX_HOURS_APART = 48


@dataclass(frozen=True, slots=True)
class WindowItem:
    id: int
    terms: ItemTerms
    source: int
    hour: float
    # True for a post or thread that may be moved. Any other item is an anchor, which stays in its story.
    is_movable: bool = False
    is_paper: bool = False
    # The keys of its own URL and paper id, and the keys of those that its text links to.
    keys: frozenset[str] = frozenset()
    linked_keys: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Attachment:
    # The id of an anchor, or of the central mention of a group that has no anchor.
    target: int
    # 1 for a link, and for the central mention itself.
    similarity: float
    is_by_link: bool = False


@lru_cache(maxsize=30_000)
def _get_url_key(url: str) -> str:
    """Return "" for a home page, which identifies no article."""
    clean = clean_url(url)
    return url_key(clean) if clean and not is_home_page(clean) else ""


def find_item_keys(url: str, text: str) -> frozenset[str]:
    """Return the keys by which a mention can refer to the item at `url`."""
    return frozenset({_get_url_key(url), find_paper_id(url, text)} - {""})


def find_linked_keys(text: str, stored_urls: Sequence[str] = ()) -> frozenset[str]:
    """Return the keys of what a mention refers to, in its `text` and by its stored outbound links."""
    urls = [*URL.findall(text), *stored_urls]
    return frozenset({*map(_get_url_key, urls), *find_cited_paper_ids(" ".join([text, *stored_urls]))} - {""})


def plan_attachments(items: Sequence[WindowItem]) -> dict[int, Attachment]:
    """Return an attachment for each movable item, by id. The result does not depend on the order of arrival."""
    return _MentionPlan(sorted(items, key=lambda item: (item.hour, item.terms))).run() if items else {}


class _MentionPlan:
    """Works on indexes into `items`."""

    def __init__(self, items: Sequence[WindowItem]) -> None:
        self.items, self.vectors = items, build_word_vectors([item.terms for item in items])
        self.anchors = np.flatnonzero([not item.is_movable for item in items])
        self.hours, self.sources = np.array([i.hour for i in items]), np.array([i.source for i in items])
        self.attachments: dict[int, Attachment] = {}

    def run(self) -> dict[int, Attachment]:
        self._attach_by_link()
        self._attach_groups([[index] for index in self._list_unattached()])
        groups = self._cluster_mentions(self._list_unattached())
        # Several posts say more than one does, so their mean can match an article that none of them matches.
        self._attach_groups([group for group in groups if len(group) > 1])
        return {self.items[index].id: attachment for index, attachment in self.attachments.items()}

    def _list_unattached(self) -> list[int]:
        return [index for index, item in enumerate(self.items) if item.is_movable and index not in self.attachments]

    def _attach_by_link(self) -> None:
        anchor_by_key = {key: item.id for item in self.items if not item.is_movable for key in item.keys}
        for index in self._list_unattached():
            targets = {anchor_by_key[key] for key in self.items[index].linked_keys if key in anchor_by_key}
            # A post that links to several items is a list, and its words decide.
            if len(targets) == 1:
                self.attachments[index] = Attachment(targets.pop(), 1, is_by_link=True)

    def _find_pairs(
        self, vectors: SparseMatrix, rows: Sequence[int], columns: Sequence[int], minimum: float
    ) -> tuple[Any, Any, Any]:
        """Return the row, column and similarity of each similar pair that is close in time, as three arrays."""
        pairs = compute_similarities(vectors, self.vectors[columns], minimum).tocoo()
        row_items, column_items = np.array(rows, int)[pairs.row], np.array(columns, int)[pairs.col]
        is_close = np.abs(self.hours[row_items] - self.hours[column_items]) <= MAX_HOURS_APART
        return pairs.row[is_close], column_items[is_close], pairs.data[is_close]

    def _attach_groups(self, groups: Sequence[Sequence[int]]) -> None:
        if not (groups and len(self.anchors)):
            return
        vectors, centres = average_rows(self.vectors, groups), [group[0] for group in groups]
        pairs = self._find_pairs(vectors, centres, self.anchors.tolist(), MIN_ARTICLE_SIMILARITY)
        best: dict[int, tuple[float, int]] = {}
        for group_index, anchor, similarity in zip(*(array.tolist() for array in pairs), strict=True):
            if similarity >= MIN_PAPER_SIMILARITY or not self.items[anchor].is_paper:
                best[group_index] = max(best.get(group_index, (0, 0)), (similarity, anchor))
        for group_index, (similarity, anchor) in best.items():
            self.attachments |= dict.fromkeys(groups[group_index], Attachment(self.items[anchor].id, similarity))

    def _cluster_mentions(self, indexes: list[int]) -> list[list[int]]:
        """Leader clustering: the mention that other sources echo most takes its neighbours, and so on."""
        rows, columns, similarities = self._find_pairs(self.vectors[indexes], indexes, indexes, MIN_MENTION_SIMILARITY)
        rows = np.array(indexes, int)[rows]
        weights = np.where(self.sources[rows] == self.sources[columns], 0.3, 1) * (rows != columns)
        centrality = np.bincount(rows, similarities * weights, len(self.items))
        neighbours = defaultdict(list)
        for row, column, similarity in zip(rows.tolist(), columns.tolist(), similarities.tolist(), strict=True):
            neighbours[row].append((column, similarity))
        groups = []
        for centre in sorted(indexes, key=lambda index: -centrality[index]):
            if centre not in self.attachments:
                members = {centre: 1.0} | {
                    index: similarity
                    for index, similarity in neighbours[centre]
                    if index != centre and index not in self.attachments
                }
                self.attachments |= {i: Attachment(self.items[centre].id, value) for i, value in members.items()}
                groups.append(list(members))
        return groups
