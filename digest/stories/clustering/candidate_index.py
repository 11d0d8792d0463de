"""An in-memory index of recent items, which quickly finds the few candidates worth comparing with a new one."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digest.stories.clustering.documents import ClusterDocument
from digest.stories.clustering.shared_links import SharedLinkIndex
from digest.stories.clustering.terms import TermKind
from digest.stories.duplicates import DuplicateIndex

Array = NDArray[Any]

WINDOW_HOURS = 14 * 24
NEAR_HOURS = 72
NEAR_CANDIDATES = 14  # This many by words, and as many again by words and embeddings together.
FAR_CANDIDATES = 4  # Chosen by words and embeddings together, from the FAR_SHORTLIST that are closest in words.
FAR_SHORTLIST = 60
# Rarity is scaled to an index of this many items, so that one set of weights works at every size.
REFERENCE_SIZE = 700
MAX_POSTING_LENGTH = 2000  # A term in more items than this is too common to be useful, and is the slowest to look up.
QUERY_BATCH_SIZE = 64
ROW_BATCH_SIZE = 4096
# No component of a unit vector with hundreds of dimensions comes near 0.5, so each scaled component fits in a byte.
VECTOR_SCALE = 255


def concat_blobs(blobs: Sequence[bytes], dtype: type) -> Array:
    return np.frombuffer(b"".join(blobs), dtype)


def term_weights(kinds: Array) -> Array:
    """The opening counts for less than the headline, and overlapping pairs of characters for less than words."""
    return np.where(kinds & TermKind.HEADLINE, 1.0, 0.7) * np.where(kinds & TermKind.HAN, 0.6, 1.0)


def expand_ranges(starts: Array, counts: Array) -> Array:
    """Concatenates the index ranges given by `starts` and `counts`."""
    return np.asarray(np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum()))


class CandidateIndex:
    def __init__(self) -> None:
        self.reports: dict[int, ClusterDocument] = {}
        self.copies = DuplicateIndex()
        self.shared_links = SharedLinkIndex()
        self._rows: list[ClusterDocument] = []
        # Postings, sorted by term.
        self._terms, self._owners = np.empty(0, np.uint32), np.empty(0, np.int32)
        # For each row: hour, whether it is in Chinese, its norm, its norm without untranslated Chinese.
        self._facts = np.empty((0, 4))
        self._sums: dict[bool, tuple[Array, int]] = {}
        self._list_terms()

    def update(self, added: Sequence[ClusterDocument], removed: Collection[int] = ()) -> None:
        """Adds and removes documents. An added document replaces any with the same id."""
        if gone := self.reports.keys() & {*removed, *(report.id for report in added)}:
            self._remove(gone)
        for report in added:
            self.reports[report.id] = report
            self.copies.add(report)
            self.shared_links.add(report)
            self._count_vectors(report, 1)
        rows = [report for report in added if report.terms]
        # In parts, since indexing needs five times the memory that the index keeps.
        for start in range(0, len(rows), ROW_BATCH_SIZE):
            self._index(rows[start : start + ROW_BATCH_SIZE])
        if rows or gone:
            self._list_terms()

    def _list_terms(self) -> None:
        """Lists the distinct terms, which are faster to search than the postings.

        The last slot is for terms that sort after all of them.
        """
        begins = np.ones(len(self._terms) + 1, bool)
        begins[1:-1] = self._terms[1:] != self._terms[:-1]
        self._starts = np.flatnonzero(begins)
        self._vocabulary = np.append(self._terms[self._starts[:-1]], np.uint32(0))
        self._counts = np.diff(self._starts, append=len(self._terms))

    def _remove(self, ids: set[int]) -> None:
        for report in map(self.reports.pop, ids):
            self.copies.remove(report)
            self.shared_links.remove(report)
            self._count_vectors(report, -1)
        kept = np.array([report.id not in ids for report in self._rows], bool)
        posted, renumbered = kept[self._owners], np.cumsum(kept, dtype=np.int32) - 1
        self._terms, self._owners = self._terms[posted], renumbered[self._owners[posted]]
        self._rows, self._facts = [report for report in self._rows if report.id not in ids], self._facts[kept]

    def _index(self, rows: list[ClusterDocument]) -> None:
        terms, kinds = (
            concat_blobs([row.terms for row in rows], np.uint32),
            concat_blobs([row.kinds for row in rows], np.uint16),
        )
        owners = np.repeat(np.arange(len(rows), dtype=np.int32), [len(row.kinds) // 2 for row in rows])
        squares = term_weights(kinds) ** 2
        norms = [np.sqrt(np.bincount(owners, each) + 2) for each in (squares, squares * (kinds & TermKind.HAN == 0))]
        facts = np.column_stack([[row.hour for row in rows], [row.language == "zh" for row in rows], *norms])
        order = np.argsort(terms, kind="stable")
        places = np.searchsorted(self._terms, terms[order])
        self._terms = np.insert(self._terms, places, terms[order])
        self._owners = np.insert(self._owners, places, owners[order] + len(self._rows))
        self._facts = np.asfortranarray(np.concatenate([self._facts, facts]))
        self._rows += rows

    def _count_vectors(self, report: ClusterDocument, sign: int) -> None:
        if report.vectors:
            vectors = np.frombuffer(report.vectors, np.int8).astype(np.int64)
            total, count = self._sums.get(report.language == "zh", (0 * vectors, 0))
            self._sums[report.language == "zh"] = (total + sign * vectors, count + sign)

    def _centre(self, chinese: bool, width: int) -> Array:
        """The mean vector of one language's news. Shrunk towards zero when there are few samples."""
        total, count = self._sums.get(chinese, (np.zeros(width), 0))
        return np.asarray(total / (count + 30), np.float32)

    def meanings(self, reports: Sequence[ClusterDocument], centred: bool = True) -> Array:
        """Unit vectors, shaped (document, headline or headline with opening, component).

        A document with no embedding gets zeros.
        """
        width = max(2, *(len(report.vectors) for report in reports))
        vectors = concat_blobs([report.vectors or bytes(width) for report in reports], np.int8).reshape(-1, width)
        result = vectors.astype(np.float32)
        if centred and width > 2:
            centres = np.stack([self._centre(False, width), self._centre(True, width)])
            result -= centres[[int(report.language == "zh") for report in reports]] * vectors.any(1, keepdims=True)
        halves = result.reshape(len(reports), 2, -1)
        return np.asarray(halves / (np.linalg.norm(halves, axis=2, keepdims=True) + 1e-9))

    def frequency(self, terms: Array) -> Array:
        distinct, places = np.unique(terms, return_inverse=True)  # Sorted keys are found several times faster.
        return np.asarray(self._postings(distinct)[1][places])

    def _postings(self, terms: Array) -> tuple[Array, Array]:
        """Where each term's postings start, and how many it has."""
        places = np.searchsorted(self._vocabulary[:-1], terms)
        return self._starts[places], np.where(self._vocabulary[places] == terms, self._counts[places], 0)

    def rarity(self, found: Array, kinds: Array) -> Array:
        """Inverse document frequency: from 0 for a term in every document to about 1 for a term `found` in only one."""
        # A small index cannot show that "launch" or "Google" is common, so the pack's word lists supply a prior.
        size, missing = max(len(self._rows), REFERENCE_SIZE), max(REFERENCE_SIZE - len(self._rows), 0)
        expected = missing * np.where(kinds & (TermKind.COMMON | TermKind.KNOWN | TermKind.PLACE), 0.015, 0.002)
        return np.asarray(
            np.log(size / (found + expected + size / REFERENCE_SIZE / 2)).clip(0.1) / np.log(REFERENCE_SIZE)
        )

    def candidates(self, reports: Sequence[ClusterDocument]) -> Iterator[tuple[ClusterDocument, ClusterDocument]]:
        """Pairs each document with the most similar ones: those within a few days, and a few from the surrounding
        weeks.
        """
        queries, hours = [report for report in reports if report.terms], self._facts[:, 0]
        for start in range(0, len(queries), QUERY_BATCH_SIZE):
            batch = queries[start : start + QUERY_BATCH_SIZE]
            first, last = min(report.hour for report in batch), max(report.hour for report in batch)
            around = np.flatnonzero((hours >= first - NEAR_HOURS) & (hours <= last + NEAR_HOURS))
            for report, meaning in zip(batch, self._embedding_similarity(batch, around), strict=True):
                words, apart = self._word_similarity(report), np.abs(hours - report.hour)
                near, words_around = apart[around] <= NEAR_HOURS, words[around]
                far = _top_indices(words, (apart > NEAR_HOURS) & (apart <= WINDOW_HOURS), FAR_SHORTLIST)
                rows = {
                    *around[_top_indices(words_around, near, NEAR_CANDIDATES + 1)],
                    *around[_top_indices(words_around + meaning, near, NEAR_CANDIDATES + 1)],
                    *far[_top_indices(words[far] + self._embedding_similarity([report], far)[0], True, FAR_CANDIDATES)],
                }
                yield from ((report, self._rows[row]) for row in sorted(rows) if self._rows[row] is not report)
                if partners := self.shared_links.find_partners(report).keys():
                    linked_ids = partners - {self._rows[row].id for row in rows}
                    yield from ((report, self.reports[pk]) for pk in sorted(linked_ids))

    def _word_similarity(self, report: ClusterDocument) -> Array:
        terms, kinds = np.frombuffer(report.terms, np.uint32), np.frombuffer(report.kinds, np.uint16)
        starts, counts = self._postings(terms)
        weights = self.rarity(counts, kinds) ** 2 * term_weights(kinds) ** 2
        counts[counts > MAX_POSTING_LENGTH] = 0
        shared = np.bincount(self._owners[expand_ranges(starts, counts)], np.repeat(weights, counts), len(self._rows))
        whole, translatable = np.sqrt(weights.sum()), np.sqrt(weights[kinds & TermKind.HAN == 0].sum() + 0.5)
        across = self._facts[:, 1] != (report.language == "zh")
        return np.asarray(shared / np.where(across, self._facts[:, 3] * translatable, self._facts[:, 2] * whole))

    def _embedding_similarity(self, reports: Sequence[ClusterDocument], rows: Array) -> Array:
        """The approximate centred cosine similarity of each document with each of the rows."""
        scores = np.zeros((len(reports), len(rows)), np.float32)
        if len(rows) and (width := max(len(report.vectors) for report in reports)):
            queries, blank = self.meanings(reports)[:, 1] / VECTOR_SCALE, bytes(width)
            offsets = queries @ np.stack([self._centre(chinese, width)[width // 2 :] for chinese in (False, True)]).T
            for start in range(0, len(rows), ROW_BATCH_SIZE):
                part = slice(start, start + ROW_BATCH_SIZE)
                block = concat_blobs([self._rows[row].vectors or blank for row in rows[part].tolist()], np.int8)
                scores[:, part] = queries @ block.reshape(-1, width)[:, width // 2 :].astype(np.float32).T
                scores[:, part] -= offsets[:, self._facts[rows[part], 1].astype(int)]
        return scores


def _top_indices(scores: Array, allowed: Array | bool, count: int) -> Array:
    """The indexes of the highest positive scores."""
    among = np.flatnonzero((scores > 0) & allowed)
    return among[np.argpartition(-scores[among], count)[:count]] if len(among) > count else among
