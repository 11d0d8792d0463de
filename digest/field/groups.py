"""Sorts collected stories into groups that could be categories, and guesses which are in the field. Pure functions."""

import warnings
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.cluster.vq import kmeans2

from aggregator.llm.embeddings.vectors import unit
from digest.field.keywords import Terms

Array = NDArray[Any]
MOST_IN_FIELD, MOST_OUTSIDE = 6, 5
NEIGHBOURS = 15
STORIES_PER_GROUP = 12
TRIES = 4
# A group's mean cosine with the description: absolute, and as a share of the nearest stories'.
RELATED_COSINE, RELATED_SHARE = 0.2, 0.6
# Some stories are always the nearest. Below this mean cosine they are still about another subject.
MIN_NEAREST_COSINE = 0.1
WORD_DIMENSIONS, HASHED_TERMS = 40, 2048


@dataclass(frozen=True)
class Group:
    # The stories' rows, the most typical first.
    rows: list[int]
    in_field: bool


def word_vectors(headlines: Sequence[Terms], description: Terms) -> tuple[Array, Array]:
    """For an installation without the embedding model: vectors from the words that headlines share."""
    counts = Counter(key for terms in headlines for key in terms)
    table = np.zeros((len(headlines) + 1, HASHED_TERMS), np.float32)
    for row, terms in zip(table, (*headlines, description), strict=True):
        for key in (key for key in terms if counts[key] > 1):
            row[zlib.crc32(key.encode()) % HASHED_TERMS] += np.log(len(headlines) / counts[key])
    table = unit(table)
    axes = np.linalg.svd(table[:-1], full_matrices=False)[2][: min(WORD_DIMENSIONS, max(len(headlines) // 8, 4))]
    reduced = unit(table @ axes.T)
    return reduced[:-1], reduced[-1]


def propose_groups(vectors: Array, description: Array) -> list[Group]:
    """Those that are nearest to the description come first."""
    centred, cosines = unit(vectors - vectors.mean(axis=0)), vectors @ description
    near = _near_the_description(centred, description, unit(vectors.mean(axis=0)))
    nearest = _cluster(centred, np.flatnonzero(near), MOST_IN_FIELD)
    groups = [Group(rows.tolist(), bool(cosines[rows].mean() >= MIN_NEAREST_COSINE)) for rows in nearest]
    # If all the sources are about the field, the farther stories belong to it too.
    enough = max(RELATED_COSINE, RELATED_SHARE * float(cosines[near].mean()))
    others = _cluster(centred, np.flatnonzero(~near), MOST_OUTSIDE)
    others.sort(key=lambda rows: -cosines[rows].mean())
    return groups + [Group(rows.tolist(), bool(cosines[rows].mean() >= enough)) for rows in others]


def _near_the_description(centred: Array, description: Array, common: Array) -> Array:
    """A sentence says little, so the stories nearest to it extend it, and scores are averaged over neighbours."""
    neighbours = np.argsort(-(centred @ centred.T), axis=1)[:, : min(NEIGHBOURS, max(len(centred) // 8, 1))]

    def nearness(direction: Array) -> Array:
        own = smoothed = centred @ unit(direction)
        for _ in range(3):
            smoothed = 0.3 * own + 0.7 * smoothed[neighbours].mean(axis=1)
        return np.asarray(smoothed)

    told = unit(description - common * (description @ common))
    nearest = np.argsort(-nearness(told))[: max(len(centred) // 20, 3)]
    scores = nearness(told + unit(centred[nearest].mean(axis=0)))
    low, high = np.percentile(scores, [20, 98])
    with warnings.catch_warnings(action="ignore"):
        between = kmeans2(scores, np.array([low, high], scores.dtype), minit="matrix")[0].mean()
    # Where the field is a small part of the news, the division falls too low.
    limit = between if (scores >= between).mean() > 0.4 else max(between, 0.3 * high)
    return np.asarray(scores >= min(limit, scores.max()))


def _cluster(vectors: Array, rows: Array, most: int) -> list[Array]:
    if not len(rows):
        return []
    own, count = vectors[rows], min(most, max(len(rows) // STORIES_PER_GROUP, min(len(rows) // 4, 2), 1))
    count = min(count, len(np.unique(own, axis=0)))
    with warnings.catch_warnings(action="ignore"):  # An empty group is simply left out.
        tries = [kmeans2(own, count, iter=15, minit="points", rng=seed) for seed in range(TRIES)]
    centres, labels = min(tries, key=lambda found: float(((own - found[0][found[1]]) ** 2).sum()))
    typical = np.argsort(-(own * centres[labels]).sum(axis=1), kind="stable")
    return sorted((rows[typical[labels[typical] == label]] for label in np.unique(labels)), key=len, reverse=True)
