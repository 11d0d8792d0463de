"""Scores each category for an article by meaning, from the vectors that grouping has stored.

A category's meaning is that of its name and description, and of the recent articles that have its keywords or are close
to its description. So it needs no labels, and follows whatever categories the editors have.
"""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from aggregator.llm.embeddings import download
from aggregator.llm.embeddings.vectors import unit
from digest.assess.field_changes import FIELD_WEIGHTS
from digest.assess.field_relevance import field_relevance, with_weights
from digest.models import Assessment, Category, InstalledPart, Standard
lazy from aggregator.llm.embeddings import encoder

Array = NDArray[Any]
MAX_EXAMPLES = 2000
# A cosine of 1 would count as much as this many keywords in the headline.
MEANING_WEIGHT = 3.5
DESCRIPTION_WEIGHT = 0.5
# Unrelated articles seldom come nearer to a description than this. Each step beyond it counts as one keyword.
CHANCE_COSINE, COSINE_STEP = 0.2, 0.1
# With this many examples, they count for half of what many would.
HALF_TRUSTED_EXAMPLES = 5
# What the clearest categories reach on a day of AI news.
FULL_AGREEMENT = 0.85


def score_by_meaning(
    items: Sequence[int], recent: QuerySet[Assessment], categories: Sequence[Category]
) -> dict[int, dict[str, float]]:
    """The scores of each of `items`, by category id. They are among `recent`, which all have vectors.

    Raises `EmbeddingUnavailable` if the embedding model is damaged.
    """
    vectors = dict(recent.filter(pk__in=items).values_list("pk", "item__signature__vectors"))
    examples = list(recent.order_by("-pk").values_list("item__signature__vectors", "keyword_scores")[:MAX_EXAMPLES])
    if not (vectors and examples and categories):
        return {item: {} for item in vectors}
    scores = meaning_scores(
        read_vectors(list(vectors.values())),
        read_vectors([each for each, _ in examples]),
        np.array([[(found or {}).get(str(row.pk), 0) for row in categories] for _, found in examples], float),
        _embed(download.folder(), tuple(f"{row.name}. {row.description}".removesuffix(". ") for row in categories)),
    )
    return {
        item: {str(row.pk): round(float(score), 2) for row, score in zip(categories, own, strict=True) if score > 0.05}
        for item, own in zip(vectors, scores, strict=True)
    }


def relevance_by_meaning(items: Sequence[int], recent: QuerySet[Assessment], model_key: str) -> dict[int, float]:
    """How surely each of `items` is in the field. Empty unless other fields are left out."""
    if not (standard := Standard.current()).judges_relevance:
        return {}
    stored = InstalledPart.objects.filter(name=FIELD_WEIGHTS, pack=model_key).values_list("content", flat=True).first()

    def load(rows: QuerySet[Assessment]) -> tuple[Sequence[int], Array, Array]:
        columns = rows.order_by("-pk").values_list("pk", "item__signature__vectors", "relevance")[:MAX_EXAMPLES]
        ids, packed, relevance = zip(*columns, strict=True)
        vectors, marks = read_vectors(packed), np.array(relevance)
        return ids, vectors, with_weights(marks, vectors, np.array(stored)) if stored else marks

    (ids, *articles), (_, *examples) = load(recent.filter(pk__in=items)), load(recent)
    description = _embed(download.folder(), (standard.field,))[0] * (bool(standard.field) and not stored)
    found = field_relevance(articles[0], articles[1], examples[0], examples[1], description)
    return {item: round(float(value), 2) for item, value in zip(ids, found, strict=True)}


def meaning_scores(articles: Array, examples: Array, keywords: Array, described: Array) -> Array:
    """A row for each of `articles`, with a score for each category.

    `keywords` has the keyword scores of each of `examples`, and `described` the vector of each category's description.
    """
    # What all articles have in common is taken away. With few of them, their mean is mostly their own subjects.
    mean = examples.sum(axis=0) / (len(examples) + HALF_TRUSTED_EXAMPLES)
    nearness = np.maximum((examples - mean / 2) @ described.T - CHANCE_COSINE, 0) / COSINE_STEP
    # Keywords are better evidence, so nearness counts only for a category whose keywords have found few articles.
    found = (keywords >= 0.5).sum(axis=0)
    evidence = (keywords + nearness * HALF_TRUSTED_EXAMPLES / (found + HALF_TRUSTED_EXAMPLES)) ** 2
    # An example counts most where its evidence is strong and points to one category.
    shares = evidence / (evidence.sum(axis=1, keepdims=True) + 0.5)
    counts = shares.sum(axis=0)[:, None]
    sums = shares.T @ unit(examples - mean)
    shown = unit(sums)
    told = DESCRIPTION_WEIGHT * unit(described - described.sum(axis=0) / (len(described) + 1))
    centres = shown * counts / (counts + HALF_TRUSTED_EXAMPLES) + told
    lengths = np.maximum(np.linalg.norm(shown + told, axis=1), 1)
    return np.asarray(MEANING_WEIGHT * unit(articles - mean) @ centres.T / lengths * _agreement(shares, sums))


def _agreement(shares: Array, sums: Array) -> Array:
    """For each category, how much its examples are about one subject. Those of opinion or interviews are not."""
    # Unrelated examples would add up to a squared length that is the sum of their squared shares.
    beyond_chance = np.clip(1 - (shares**2).sum(axis=0) / np.maximum((sums**2).sum(axis=1), 1e-9), 0, 1)
    counts = shares.sum(axis=0)
    return np.asarray(np.sqrt(np.minimum((beyond_chance / FULL_AGREEMENT * counts + 1) / (counts + 1), 1)))


@lru_cache(maxsize=2)
def _embed(folder: Path, texts: tuple[str, ...]) -> Array:
    return encoder.load(folder).encode(texts)


def read_vectors(stored: Sequence[bytes | memoryview]) -> Array:
    """Of each article's two stored vectors, the one for its headline and opening."""
    return unit(np.frombuffer(b"".join(stored), np.int8).reshape(len(stored), 2, -1)[:, 1].astype(np.float32))
