"""Judges by meaning whether an article is in the publication's field. Pure functions.

The field's keywords mark some recent articles. An article is in the field if those that are nearest to it in meaning
are marked, whatever its own words, or if it is close to the field's description.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
NEIGHBOURS = 20
# Articles that are less alike than this say nothing about each other.
MIN_COSINE = 0.25
# An article's own keywords count as much as a neighbour with a cosine this far above the minimum.
OWN_WEIGHT = 0.3
# A description's cosine with unrelated articles, and with those that are surely in the field.
UNRELATED, SURELY_RELATED = 0.15, 0.45
RIDGE, WEIGHTS_SHARE = 0.5, 0.75


def field_relevance(articles: Array, own: Array, examples: Array, marked: Array, description: Array) -> Array:
    """From 0 to 1 for each of `articles`. `own` and `marked` say how well they and `examples` match the keywords."""
    shares = _marked_shares(articles, own, examples, marked)
    # A short list of keywords marks only a part of the field, so a share is judged against that of marked articles.
    sure = marked >= 0.5
    usual = np.median(_marked_shares(examples[sure], marked[sure], examples, marked)) if sure.any() else 1
    described = (articles @ description - UNRELATED) / (SURELY_RELATED - UNRELATED)
    return np.asarray(np.clip(np.maximum(shares / max(usual, 0.1), described), 0, 1))


def fit_field_weights(vectors: Array, in_field: Array) -> Array:
    """Ridge regression with no intercept, so that a subject which neither side had gets nearly 0."""
    return np.asarray(np.linalg.solve(vectors.T @ vectors + RIDGE * np.eye(vectors.shape[1]), vectors.T @ in_field))


def with_weights(by_keywords: Array, vectors: Array, weights: Array) -> Array:
    """Marks articles mostly as the editor sorted them when the field was set up."""
    return np.asarray((1 - WEIGHTS_SHARE) * by_keywords + WEIGHTS_SHARE * np.clip(vectors @ weights, 0, 1))


def _marked_shares(articles: Array, own: Array, examples: Array, marked: Array) -> Array:
    cosines = articles @ examples.T
    # Itself, and its copies.
    cosines[cosines > 0.98] = 0
    nearest = np.argsort(-cosines, axis=1)[:, :NEIGHBOURS]
    weights = np.maximum(np.take_along_axis(cosines, nearest, axis=1) - MIN_COSINE, 0)
    return np.asarray(((weights * marked[nearest]).sum(axis=1) + OWN_WEIGHT * own) / (weights.sum(axis=1) + OWN_WEIGHT))
