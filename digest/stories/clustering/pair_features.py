"""Computes similarity features and conflicts for many pairs of items at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from digest.stories.clustering.candidate_index import (
    NEAR_HOURS,
    Array,
    CandidateIndex,
    concat_blobs,
    expand_ranges,
    term_weights,
)
from digest.stories.clustering.documents import ClusterDocument
from digest.stories.clustering.terms import TermKind

LABELLED_HOURS = 48  # The labelled files span two days, so nothing has been learnt about longer gaps.
FOLLOWS_AFTER_HOURS = 24
IDENTICAL_WORDING, SAME_WORDING, SIMILAR_WORDING = 0.9, 0.7, 0.4
SPECIFIC_KINDS = TermKind.NAME | TermKind.PLACE | TermKind.AMOUNT | TermKind.VERSION


class PairFeatures:
    """Each pair is a document and one of its candidates. All of a document's pairs must be given together."""

    def __init__(self, window: CandidateIndex, pairs: Sequence[tuple[ClusterDocument, ClusterDocument]]) -> None:
        self.window, self.size = window, len(pairs)
        self.reports = list({report.id: report for pair in pairs for report in pair}.values())
        rows = {report.id: row for row, report in enumerate(self.reports)}
        self.one, self.other = (np.array([rows[pair[side].id] for pair in pairs]) for side in (0, 1))

        # These arrays have one element for each term of each document.
        terms = concat_blobs([report.terms for report in self.reports], np.uint32)
        self.kinds = concat_blobs([report.kinds for report in self.reports], np.uint16)
        counts = np.array([len(report.kinds) // 2 for report in self.reports])
        self.owner = np.repeat(np.arange(len(counts)), counts)
        frequency = window.frequency(terms)
        self.rarity, self.repeated = window.rarity(frequency, self.kinds), frequency > 1

        # A match is a term that both documents of a pair have. It is stored as the pair's index and the term's index on
        # each side.
        keys = self.owner.astype(np.int64) << 32 | terms
        order = np.argsort(keys)
        ours = expand_ranges((np.cumsum(counts) - counts)[self.one], counts[self.one])
        pair = np.repeat(np.arange(self.size), counts[self.one])
        sought = self.other[pair].astype(np.int64) << 32 | terms[ours]
        theirs = order[np.searchsorted(keys[order], sought).clip(max=len(keys) - 1)]
        found = keys[theirs] == sought
        self.match, self.ours, self.theirs = pair[found], ours[found], theirs[found]

        hours, chinese = self._each("hour"), self._each("language") == "zh"
        self.hours_apart = np.abs(hours[self.one] - hours[self.other])
        self.chinese = chinese[self.one] & chinese[self.other]
        self.across = chinese[self.one] != chinese[self.other]
        embedded = np.array([bool(report.vectors) for report in self.reports])
        self.embedded = embedded[self.one] & embedded[self.other]

    def _each(self, name: str) -> Array:
        return np.array([getattr(report, name) for report in self.reports])

    def _is(self, kind: int) -> Array:
        return np.asarray(self.kinds & kind > 0)

    def _totals(self, weights: Array) -> Array:
        """Each side's total weight, shaped (side, pair). `_shared` and `_missing` return the same shape."""
        totals = np.bincount(self.owner, weights, len(self.reports))
        return np.stack([totals[self.one], totals[self.other]])

    def _shared(self, weights: Array) -> Array:
        return np.stack([np.bincount(self.match, weights[side], self.size) for side in (self.ours, self.theirs)])

    def _missing(self, weights: Array) -> Array:
        return np.asarray(self._totals(weights) - self._shared(weights)).clip(0)

    def _cosine(self, weights: Array) -> Array:
        product = np.bincount(self.match, weights[self.ours] * weights[self.theirs], self.size)
        return np.asarray(product / np.sqrt((self._totals(weights**2) + 0.1).prod(axis=0)))

    def word_features(self) -> dict[str, Array]:
        weights, headline = self.rarity * term_weights(self.kinds), self._is(TermKind.HEADLINE)
        sources, translatable = self._each("source"), ~self._is(TermKind.HAN)
        features = {
            "words": self._cosine(weights),
            "headline words": self._cosine(weights * headline),
            "translatable words": self._cosine(weights * translatable),
            "rare words": self._cosine(weights * self.rarity),
            "words that recur": self._cosine(weights * self.repeated),
            "translatable words that recur": self._cosine(weights * self.repeated * translatable),
            "particulars": self._cosine(weights * self._is(SPECIFIC_KINDS)),
            "plain words": self._cosine(weights * ~self._is(SPECIFIC_KINDS | TermKind.FAMILY)),
            "hours apart": np.log1p(self.hours_apart.clip(max=LABELLED_HOURS)),
            "same source": sources[self.one] == sources[self.other],
            "across languages": self.across,
            "both Chinese": self.chinese,
            **_symmetric_features("headline length", np.log1p(self._totals(weights * headline))),
            **_symmetric_features("has an opening", self._totals(~self._is(TermKind.HEADLINE | TermKind.IMPLIED)) > 0),
            **_symmetric_features("subject shared", self._shared(self.rarity * self._is(TermKind.SUBJECT))),
        }
        features |= self._standing("words", np.where(self.across, features["translatable words"], features["words"]))
        for name, chosen in {
            "all": True,
            "everyday": self._is(TermKind.COMMON),
            "headline": headline & ~self._is(TermKind.FAMILY),
            "translatable": headline & translatable & ~self._is(TermKind.FAMILY),
            "names": self._is(TermKind.NAME),
            "headline names": headline & self._is(TermKind.NAME),
            "known names": self._is(TermKind.HEADLINE | TermKind.IMPLIED) & self._is(TermKind.KNOWN),
            "places": self._is(TermKind.PLACE),
            "amounts": self._is(TermKind.AMOUNT),
            "versions": self._is(TermKind.VERSION),
        }.items():
            features |= self._overlap(name, self.rarity * chosen)
        return features

    def _overlap(self, name: str, weights: Array) -> dict[str, Array]:
        shared, totals, rarest = self._shared(weights), self._totals(weights), np.zeros(self.size)
        np.maximum.at(rarest, self.match, np.maximum(weights[self.ours], weights[self.theirs]))
        return {
            f"{name} shared": np.log1p(shared.mean(axis=0)),
            f"{name} rarest shared": rarest,
            **_symmetric_features(f"{name} missing", np.log1p(self._missing(weights))),
            **_symmetric_features(f"{name} covered", shared / (totals + 0.3)),
        }

    def _standing(self, name: str, likeness: Array) -> dict[str, Array]:
        """Compares the pair with the first document's other candidates. On a crowded topic, similarity means less."""
        best, crowd = np.zeros(self.size), np.zeros(self.size)
        for own in np.split(np.arange(self.size), np.flatnonzero(np.diff(self.one)) + 1):
            ranked = np.sort(likeness[own][self.hours_apart[own] <= NEAR_HOURS].clip(0))[::-1]
            best[own], crowd[own] = ranked[:1].sum(), ranked[4:14].sum() / 10
        return {f"{name} below the best": (best - likeness).clip(0), f"{name} of the crowd": crowd}

    def embedding_features(self) -> dict[str, Array]:
        features: dict[str, Array] = {}
        for name, centred in (("meaning", False), ("centred meaning", True)):
            vectors = self.window.meanings(self.reports, centred)
            cosines = np.einsum("pvc,pvc->vp", vectors[self.one], vectors[self.other])
            features |= {f"headline {name}": cosines[0], name: cosines[1]}
        return features | self._standing("meaning", features["centred meaning"])

    def shared_names(self) -> Array:
        """The summed rarity of the names that both headlines have."""
        named = self._is(TermKind.HEADLINE) & self._is(TermKind.NAME | TermKind.SUBJECT) & ~self._is(TermKind.PLACE)
        return np.bincount(self.match, self.rarity[self.ours] * named[self.ours] * named[self.theirs], self.size)

    def novelty(self) -> Array:
        """The share of the later headline that the earlier document lacks.

        It is low for a late repeat of the same news.
        """
        headline = self.rarity * self._is(TermKind.HEADLINE)
        own, translatable = (
            self._missing(w) / (self._totals(w) + 1e-9) for w in (headline, headline * ~self._is(TermKind.HAN))
        )
        return self._of_the_later(np.where(self.across, translatable, own))

    def turns(self) -> Array:
        """Whether the later headline, a day or more later, has a development word that the earlier document lacks."""
        new = self._of_the_later(self._missing(self._is(TermKind.HEADLINE) & self._is(TermKind.TURN))) > 0
        return np.asarray(new & (self.hours_apart >= FOLLOWS_AFTER_HOURS))

    def _of_the_later(self, sides: Array) -> Array:
        hours = self._each("hour")
        return np.asarray(np.where(hours[self.one] > hours[self.other], sides[0], sides[1]))

    def conflicts(self) -> Array:
        """For each pair, the reason that it cannot be one event regardless of its score, or "".

        The reason is a different "version", "name" or "amount", or that they share only their source's "boilerplate".
        """
        headline = self._is(TermKind.HEADLINE)

        def each_has_its_own(kind: int) -> Any:
            return (self._missing(headline & self._is(kind)) > 0).all(axis=0)

        def none_shared(kind: int) -> Any:
            return (self._shared(headline & self._is(kind)) == 0).all(axis=0)

        wording = headline & ~self._is(SPECIFIC_KINDS | TermKind.SUBJECT | TermKind.FAMILY)
        likeness = np.where(self.across, self._dice(wording & ~self._is(TermKind.HAN)), self._dice(wording))
        worded_alike = (likeness >= SAME_WORDING) & ~self.across
        versions = each_has_its_own(TermKind.VERSION) & (
            worded_alike | none_shared(TermKind.VERSION) & ~none_shared(TermKind.FAMILY)
        )
        names = worded_alike & each_has_its_own(TermKind.SUBJECT)
        # Two articles about one event may each add a different name, but then their other words are seldom all the
        # same.
        names |= (likeness >= IDENTICAL_WORDING) & ~self.across & each_has_its_own(TermKind.NAME | TermKind.PLACE)
        strangers = (self._shared(self._is(TermKind.NAME)) == 0).all(axis=0)
        # A country may be the subject, and then the firms that each headline mentions are only detail.
        strangers &= worded_alike | none_shared(TermKind.SUBJECT) | none_shared(TermKind.AMOUNT)
        names |= (likeness >= SIMILAR_WORDING) & each_has_its_own(TermKind.KNOWN) & strangers
        amounts = worded_alike & each_has_its_own(TermKind.AMOUNT)  # Across languages it may be another currency.
        sources = self._each("source")
        notice = (self._dice(~headline) >= SAME_WORDING) & (self._dice(headline) < 0.25)
        notice &= (sources[self.one] == sources[self.other]) & (self._totals(~headline) >= 8).all(axis=0)
        return np.select([versions, names, amounts, notice], ["version", "name", "amount", "boilerplate"], "")

    def _dice(self, chosen: Array) -> Array:
        both = np.bincount(self.match, chosen[self.ours] & chosen[self.theirs], self.size)
        return np.asarray(2 * both / self._totals(chosen).sum(axis=0).clip(1))


def _symmetric_features(name: str, values: Array) -> dict[str, Array]:
    """Returns the minimum and maximum of the two sides, so that the order of a pair does not matter."""
    return {f"{name}, less": values.min(axis=0), f"{name}, more": values.max(axis=0)}
