"""Detects duplicates of an article by URL, title and text."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from digest.stories.clustering.documents import SKETCH_SIZE, ClusterDocument
from digest.stories.clustering.terms import TermKind

SAME_TITLE_HOURS = 48
MIN_TEXT_SIMILARITY = 0.7
LOOKUP_HASHES = 3  # Texts that share 70% of their shingles share one of their three smallest hashes 97 times in 100.
MAX_COMPARED = 30
# The same headline on a different text, such as a news flash and its later analysis. They are one story, and both stay
# visible.
SAME_HEADLINE = "headline"
# The same source and title on an unrelated text. This is a recurring column, and each instalment is its own story.
RECURRING_COLUMN = "column"


class DuplicateIndex:
    """An index that finds a document's duplicates among those that have been added."""

    def __init__(self) -> None:
        self._by_key: dict[int, tuple[ClusterDocument, ...]] = defaultdict(tuple)

    def add(self, report: ClusterDocument) -> None:
        for key in _lookup_keys(report):
            self._by_key[key] = (*self._by_key[key][-MAX_COMPARED:], report)

    def remove(self, report: ClusterDocument) -> None:
        for key in _lookup_keys(report):
            if others := tuple(other for other in self._by_key.pop(key, ()) if other is not report):
                self._by_key[key] = others

    def of(self, report: ClusterDocument) -> Iterator[tuple[ClusterDocument, str]]:
        """Each duplicate, with how it was detected: "address", "original", "title", "text", SAME_HEADLINE or
        RECURRING_COLUMN.
        """
        others = {other.id: other for key in _lookup_keys(report) for other in self._by_key.get(key, ())}
        at_address = [other.source for other in others.values() if other.address == report.address]
        own_address = len(at_address) == len(set(at_address))  # Some feeds give every entry the same link.
        for other in others.values():
            if other.id != report.id and (level := _duplicate_kind(report, other, own_address)):
                yield other, level


def _lookup_keys(report: ClusterDocument) -> set[int]:
    probes = np.frombuffer(report.sketch, np.uint32)[:LOOKUP_HASHES].tolist()
    return {report.title_key, report.address, report.original, *probes} - {0}


def _duplicate_kind(one: ClusterDocument, other: ClusterDocument, own_address: bool) -> str:
    if own_address and one.address and one.address == other.address:
        return "address"
    if _reprints(one, other) or _reprints(other, one):
        # A translation is not hidden as a duplicate, since it has its own readers.
        return "original" if one.language == other.language else SAME_HEADLINE
    shared = _text_similarity(one, other)
    if one.title_key and one.title_key == other.title_key and abs(one.hour - other.hour) <= SAME_TITLE_HOURS:
        if shared is not None and shared < 0.2 and one.source == other.source:
            return RECURRING_COLUMN
        shorter, longer = sorted((one.length, other.length))
        return (
            SAME_HEADLINE
            if shorter and longer > max(3 * shorter, 200) and (shared or 0) < MIN_TEXT_SIMILARITY
            else "title"
        )
    return "text" if shared and shared >= MIN_TEXT_SIMILARITY and not _figures_differ(one, other) else ""


def _reprints(reprint: ClusterDocument, other: ClusterDocument) -> bool:
    """Whether one is a reprint of the other, or both reprint one original.

    A roundup cites many originals but is not a reprint of them.
    """
    cites = reprint.original == other.address or (reprint.original == other.original and reprint.source != other.source)
    return bool(reprint.original) and cites and (reprint.alone == "roundup") == (other.alone == "roundup")


def _text_similarity(one: ClusterDocument, other: ClusterDocument) -> float | None:
    """A MinHash estimate of the Jaccard similarity of the two texts, or None if either has no sketch."""
    if not (one.sketch and other.sketch):
        return None
    ours, theirs = (set(np.frombuffer(report.sketch, np.uint32).tolist()) for report in (one, other))
    return len((ours & theirs).intersection(sorted(ours | theirs)[:SKETCH_SIZE])) / SKETCH_SIZE


def _figures_differ(one: ClusterDocument, other: ClusterDocument) -> bool:
    """Release notes and funding notices follow a template, so nearly identical texts may be different news."""

    def only_in(report: ClusterDocument, rival: ClusterDocument, kind: int) -> bool:
        kinds = np.frombuffer(report.kinds, np.uint16)
        own = np.frombuffer(report.terms, np.uint32)[(kinds & kind > 0) & (kinds & TermKind.HEADLINE > 0)]
        return not np.isin(own, np.frombuffer(rival.terms, np.uint32)).all()

    kinds = (TermKind.VERSION | TermKind.AMOUNT, TermKind.NAME)
    return any(only_in(one, other, kind) and only_in(other, one, kind) for kind in kinds)
