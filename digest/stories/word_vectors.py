"""Sparse TF-IDF vectors of items. They compare thousands of short texts in one matrix product."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from sys import intern
from typing import Any, NamedTuple

lazy import numpy as np
lazy from scipy.sparse import csr_array, vstack

from aggregator.text.keywords import stems
from aggregator.text.stop_words import STOP_WORDS
from digest.stories.headlines import MAX_HEADLINE_CHARS

type SparseMatrix = Any

OPENING_CHARS = 600
OPENING_WEIGHT = 0.5
# Document frequencies are smoothed as if there were this many more documents, so that a small window behaves alike.
PRIOR_DOCUMENT_COUNT = 500
# A term in more documents than this is not looked up, which keeps the cost of a document flat as the window grows.
MAX_POSTING_LENGTH = 300
ROW_BATCH_SIZE = 1000
# Added to each squared norm, so that a text of two or three words is not very similar to anything.
NORM_PADDING = 55
# A text with fewer terms than this, such as a reply of one word, is similar to nothing.
MIN_TERM_COUNT = 2
# Dampens rare terms, most of which are incidental. Chosen by average precision on labelled pairs.
IDF_EXPONENT = 0.75

URL = re.compile(r"https?://[^\s<>\"）」，。]+[^\s<>\"）」，。.,;:!?)\]]")
_MARKUP = re.compile(rf"{URL.pattern}|^arXiv:\S+\s+Announce Type:\s*\S+\s*Abstract:|&\w+;|&#\d+;|@\w+")
_STOP_STEMS = frozenset(stems(" ".join(STOP_WORDS)))


class ItemTerms(NamedTuple):
    headline: tuple[str, ...]
    # The terms of the opening that are not in the headline.
    opening: tuple[str, ...]


def _find_terms(text: str) -> dict[str, None]:
    """Return the words, the pairs of Han characters, and each number joined to the word before and after it."""
    words = stems(_MARKUP.sub(" ", text))
    terms = dict.fromkeys(word for word in words if len(word) > 1)
    for first, second in pairwise(words):
        if first[0] > "\u3000" and second[0] > "\u3000":
            terms[first + second] = None
        elif first[0].isdigit() != second[0].isdigit() and not {first, second} & _STOP_STEMS:
            terms[f"{first}_{second}"] = None
    return terms


def extract_item_terms(title: str, text: str) -> ItemTerms:
    """Return the distinct terms of `title` and of the first OPENING_CHARS characters of `text`."""
    return _extract_terms(title[:MAX_HEADLINE_CHARS], text[:OPENING_CHARS])


@lru_cache(maxsize=25_000)
def _extract_terms(title: str, opening: str) -> ItemTerms:
    in_headline = _find_terms(title)
    in_opening = (term for term in _find_terms(opening) if term not in in_headline)
    return ItemTerms(tuple(map(intern, in_headline)), tuple(map(intern, in_opening)))


def build_word_vectors(documents: Sequence[ItemTerms]) -> SparseMatrix:
    """Return one row for each document. The product of two rows is their similarity, from 0 to 1."""
    column_by_term: dict[str, int] = {}
    columns, counts = [], []
    for document in documents:
        for terms in document:
            kept = [column_by_term.setdefault(term, len(column_by_term)) for term in terms if term not in _STOP_STEMS]
            columns += kept
            counts.append(len(kept))
    column_array, parts = np.array(columns, np.int32), np.repeat(np.arange(len(counts)), counts)
    rows, frequencies = parts // 2, np.bincount(column_array)[column_array]
    idf = np.log((len(documents) + PRIOR_DOCUMENT_COUNT) / (frequencies + 1)) ** IDF_EXPONENT
    values = np.where(parts % 2, OPENING_WEIGHT, 1) * idf
    values /= np.sqrt(np.bincount(rows, values**2) + NORM_PADDING)[rows]
    is_kept = (frequencies <= MAX_POSTING_LENGTH) & (np.bincount(rows)[rows] >= MIN_TERM_COUNT)
    cells = (rows[is_kept], column_array[is_kept])
    return csr_array((values[is_kept], cells), shape=(len(documents), len(column_by_term)), dtype=np.float32)


def compute_similarities(left: SparseMatrix, right: SparseMatrix, minimum: float) -> SparseMatrix:
    """Return the similarity of each row of `left` to each row of `right`, without those below `minimum`."""
    transposed, blocks = right.T.tocsr(), []
    for start in range(0, max(left.shape[0], 1), ROW_BATCH_SIZE):
        block = left[start : start + ROW_BATCH_SIZE] @ transposed
        block.data[block.data < minimum] = 0
        block.eliminate_zeros()
        blocks.append(block)
    return vstack(blocks, format="csr")


def average_rows(vectors: SparseMatrix, groups: Sequence[Sequence[int]]) -> SparseMatrix:
    """Return the mean direction of each group of rows of `vectors`, with the length of the group's longest row."""
    sizes = list(map(len, groups))
    owners, members = np.repeat(np.arange(len(groups)), sizes), [row for group in groups for row in group]
    sums = csr_array((np.ones(len(members), np.float32), (owners, members)), (len(groups), vectors.shape[0])) @ vectors
    lengths = np.zeros(len(groups), np.float32)
    np.maximum.at(lengths, owners, _compute_row_norms(vectors)[members])
    return (sums * (lengths / (_compute_row_norms(sums) + 1e-9))[:, None]).tocsr()


def _compute_row_norms(vectors: SparseMatrix) -> Any:
    return np.sqrt(vectors.multiply(vectors).sum(axis=1))
