"""Finds the pairs of articles that link to the same page, or of which one links to the other."""

import math
from collections import defaultdict

import numpy as np

from digest.stories.clustering.documents import ClusterDocument

# A page that appeared or was linked to longer than this before an article is background to it.
MAX_HOURS_APART = 72
MAX_PARTNERS_PER_LINK = 20
# A source that puts a link in this many articles does so by template.
MIN_TEMPLATE_COUNT = 3


def _list_links(document: ClusterDocument) -> list[int]:
    return list(np.frombuffer(document.links, np.int64).tolist()) if document.links else []


class SharedLinkIndex:
    def __init__(self) -> None:
        # By URL hash and then by id, the documents that link to that URL or are at it.
        self._linking: defaultdict[int, dict[int, ClusterDocument]] = defaultdict(dict)
        self._located: dict[int, ClusterDocument] = {}

    def add(self, document: ClusterDocument) -> None:
        if document.terms:
            self._located[document.address] = document
            for link in _list_links(document):
                self._linking[link][document.id] = document

    def remove(self, document: ClusterDocument) -> None:
        if self._located.get(document.address) is document:
            del self._located[document.address]
        for link in _list_links(document):
            self._linking[link].pop(document.id, None)
            if not self._linking[link]:
                del self._linking[link]

    def find_partners(self, document: ClusterDocument) -> dict[int, float]:
        """Return by id a strength from 0 to 1 for other sources' documents. It falls as they have more links."""
        strengths: defaultdict[int, float] = defaultdict(float)
        for link in (*_list_links(document), document.address) if document.terms else ():
            if link not in self._linking:
                continue
            group = [*self._linking[link].values(), *filter(None, [self._located.get(link)])]
            sources = [each.source for each in group]
            is_background = max(abs(each.hour - document.hour) for each in group) > MAX_HOURS_APART
            if is_background or sources.count(document.source) >= MIN_TEMPLATE_COUNT:
                continue
            for other in group[-MAX_PARTNERS_PER_LINK:]:
                if other.source != document.source and sources.count(other.source) < MIN_TEMPLATE_COUNT:
                    counts = [1 if each.address == link else len(each.links) // 8 for each in (document, other)]
                    strengths[other.id] = min(1, strengths[other.id] + 1 / math.sqrt(math.prod(counts)))
        return strengths
