"""Ridge and logistic regression on an item's embedding and words. An item with no embedding uses words only."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import minimize
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.linalg import LinearOperator, cg
lazy from scipy.special import expit

from aggregator.llm.embeddings.vectors import decode_vectors, unit
from aggregator.text.keywords import stems
from digest.calibration.baseline import BaselineCase
from digest.models import Lesson, Skill
from digest.ranking.features import compute_term_values
from digest.stories.word_vectors import extract_item_terms

Array = NDArray[Any]
STORED_DTYPE = np.dtype("<f4")
TEXT_CHARS = 300
INTERCEPT_PRIOR = 5
MAX_TERMS = 20_000
# The squared norm of an item's word vector. That of its embedding is 1.
WORDS_WEIGHT = 2
SOURCE_PREFIX, OUTLET_PREFIX, FEATURE_PREFIX, WORD_PREFIX = "source:", "outlet:", "feature:", "word:"


def terms_of(case: BaselineCase) -> frozenset[str]:
    """Words, Chinese characters and pairs of them, and the source."""
    if case.terms is None:
        example = case.example
        words = stems(f"{example.title} {example.text[:TEXT_CHARS]}")
        pairs = (one + other for one, other in pairwise(words) if len(one + other) == 2 and min(one, other) > "\u3000")
        case.terms = frozenset((*words, *pairs, *([SOURCE_PREFIX + example.outlet] if example.outlet else ())))
    return case.terms


def get_ranker_inputs(case: BaselineCase) -> dict[str, float]:
    """Return the columns that the ranker has weights for: the story's features, the terms and the source."""
    if case.ranker_inputs is None:
        example = case.example
        features = example.facts.get("features", {}).items()
        terms = compute_term_values(extract_item_terms(example.title, example.text))
        case.ranker_inputs = {
            **{FEATURE_PREFIX + name: value for name, value in features if name not in ("learned", "event_points")},
            **{WORD_PREFIX + term: value for term, value in terms.items()},
            **({OUTLET_PREFIX + example.outlet: 1} if example.outlet else {}),
        }
    return case.ranker_inputs


def normalize_rows(rows: Array) -> Array:
    return np.asarray(unit(rows), np.float32)


@dataclass(frozen=True)
class FeatureMatrix:
    """A row for each item, in two parts: dense embeddings and sparse word weights."""

    meaning: Array
    words: Any
    # The name of each column of `words`.
    terms: Sequence[str] = ()

    def __getitem__(self, chosen: Array) -> FeatureMatrix:
        return FeatureMatrix(self.meaning[chosen], self.words[chosen], self.terms)

    def __matmul__(self, weights: Array) -> Array:
        width = self.meaning.shape[1]
        return np.asarray(self.meaning @ weights[:width] + self.words @ weights[width:])

    def transpose_times(self, values: Array) -> Array:
        return np.vstack([self.meaning.T @ values, self.words.T @ values])


@dataclass(frozen=True)
class FeatureSpace:
    """Turns items into feature vectors: embeddings are centred, and words are weighted by inverse document
    frequency.
    """

    model: str
    centre: Array
    terms: list[str]
    rarity: Array

    @classmethod
    def of(cls, cases: Sequence[BaselineCase], model: str, for_ranker: bool = False) -> FeatureSpace:
        """With `for_ranker`, the columns are the ranker's inputs, and `rarity` is empty."""
        counts = Counter(term for case in cases for term in (get_ranker_inputs if for_ranker else terms_of)(case))
        terms = sorted((term for term, count in counts.items() if count > 1), key=lambda term: (-counts[term], term))
        weighted = [] if for_ranker else terms[:MAX_TERMS]
        rarity = np.log(len(cases) / np.array([counts[term] for term in weighted], np.float32))
        vectors = _vectors(cases, model)[1]
        centre = vectors.mean(axis=0) if len(vectors) else np.zeros(0, np.float32)
        return cls(model if len(vectors) else "", centre, terms[:MAX_TERMS], rarity)

    def rows(self, cases: Sequence[BaselineCase]) -> FeatureMatrix:
        for_ranker = len(self.rarity) < len(self.terms)
        meaning = np.zeros((len(cases), len(self.centre)), np.float32)
        embedded, vectors = _vectors(cases, self.model)
        if embedded:
            meaning[embedded] = vectors - self.centre if for_ranker else normalize_rows(vectors - self.centre)
        places = {term: place for place, term in enumerate(self.terms)}
        terms = [(get_ranker_inputs if for_ranker else terms_of)(case) for case in cases]
        found = [sorted(places[term] for term in own if term in places) for own in terms]
        columns, sizes = np.array([place for row in found for place in row], np.int32), list(map(len, found))
        owners = np.repeat(np.arange(len(cases)), sizes)
        if for_ranker:
            pairs = zip(cases, found, strict=True)
            values = np.array([get_ranker_inputs(case)[self.terms[place]] for case, row in pairs for place in row])
        else:
            values = self.rarity[columns]
            values = values * np.sqrt(WORDS_WEIGHT / np.maximum(np.bincount(owners, values**2), 1e-9))[owners]
        words = csr_array((values.astype(np.float32), (owners, columns)), shape=(len(cases), len(self.terms)))
        return FeatureMatrix(meaning, words, self.terms)


def _vectors(cases: Sequence[BaselineCase], model: str) -> tuple[list[int], Array]:
    """The indexes of the cases embedded by this embedding model, and their vectors."""
    embedded = [n for n, case in enumerate(cases) if model and case.example.embedded_by == model]
    if not embedded:
        return [], np.zeros((0, 0), np.float32)
    return embedded, normalize_rows(decode_vectors([cases[n].example.vector for n in embedded]))


def fit_ridge(rows: FeatureMatrix, targets: Array, weights: Array, penalty: float) -> Array:
    """A column of weights for each column of targets."""
    counts = weights.astype(np.float32)[:, None]
    wanted = rows.transpose_times(counts * targets.astype(np.float32))

    def times(flat: Array) -> Array:
        guess = flat.reshape(wanted.shape)
        return np.asarray(rows.transpose_times(counts * (rows @ guess)) + np.float32(penalty) * guess).ravel()

    if not wanted.size:
        return wanted
    system = LinearOperator((wanted.size, wanted.size), times, dtype=np.float32)
    return np.asarray(cg(system, wanted.ravel(), rtol=1e-2, maxiter=100)[0]).reshape(wanted.shape)


def fit_logistic(
    rows: FeatureMatrix, targets: Array, counts: Array, offsets: Array, priors: Array, groups: Array
) -> tuple[Array, Array]:
    """A column of weights in log-odds, and an intercept for each of the groups 0 and 1.

    `priors` has the standard deviation that is expected of each weight.
    """
    scale = np.append(priors, [INTERCEPT_PRIOR] * 2)

    def loss(scaled: Array) -> tuple[float, Array]:
        weights = (scaled * scale).astype(np.float32)
        odds = offsets + rows @ weights[:-2] + weights[-2:][groups]
        errors = (counts * (expit(odds) - targets)).astype(np.float32)
        gradient = np.append(rows.transpose_times(errors[:, None]), np.bincount(groups, errors, 2))
        return log_loss(odds, targets, counts) + float(scaled @ scaled) / 2, gradient * scale + scaled

    found = minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B", options={"ftol": 1e-5, "maxiter": 100})
    weights = found.x * scale
    return weights[:-2, None], weights[-2:]


def log_loss(odds: Array, targets: Array, counts: Array) -> float:
    return float(counts @ (np.logaddexp(0, odds) - targets * odds))


@dataclass(frozen=True)
class LinearModel:
    space: FeatureSpace
    outputs: list[str]
    weights: Array

    def store(self, lesson: Lesson) -> None:
        space = self.space
        lesson.embedded_by = space.model
        lesson.names = {"outputs": self.outputs, "terms": space.terms, "width": len(space.centre)}
        lesson.weights = (
            np.concatenate([space.centre, space.rarity, self.weights.ravel()]).astype(STORED_DTYPE).tobytes()
        )

    @classmethod
    def of(cls, lesson: Lesson) -> LinearModel:
        outputs, terms, width = (lesson.names[name] for name in ("outputs", "terms", "width"))
        ends = [width, width + (0 if lesson.skill == Skill.SELECTION else len(terms))]
        centre, rarity, weights = np.split(np.frombuffer(lesson.weights, STORED_DTYPE), ends)
        return cls(FeatureSpace(lesson.embedded_by, centre, terms, rarity), outputs, weights.reshape(-1, len(outputs)))
