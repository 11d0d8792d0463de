"""The ranker's weights, in points. The general part, a pack's part and the desk's own part are added together."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path

from django.conf import settings

from aggregator.llm.embeddings import download
from aggregator.text.language import active_language
from digest.models import Lesson, Skill
from digest.packs.ranking import KINDS_PREFIX, RankingPart, parse_term_table

# This many points multiply the odds that an editor prints a story by e.
POINTS_PER_LOG_ODDS = 20
KIND_PREFIX = "kind:"
# The values of these features are already in points.
FEATURES_IN_POINTS = ("words", "meaning", "learned", "event_points")
GENERAL_WEIGHTS_PATH = Path(__file__).with_name("general_weights.json")


@dataclass(frozen=True)
class Kind:
    """A kind of event or subject, recognized by keywords in headlines."""

    name: str
    name_zh: str
    keywords: list[str]
    points: int
    # Added for a story that has only headlines.
    headline_points: int = 0

    def __str__(self) -> str:
        return (active_language() == "zh" and self.name_zh) or self.name


@dataclass(frozen=True)
class Weights:
    """One part of the model: a pack's ranking.toml, or what the desk has learned."""

    features: Mapping[str, float] = field(default_factory=dict)
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    # Points by term: for items of every genre, and for each value of `Article.table`.
    words: Mapping[str, float] = field(default_factory=dict)
    text: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    # Points for each dimension of the embedding. Empty unless they were fitted for the configured model.
    meaning: tuple[float, ...] = ()
    meaning_offset: float = 0
    # Points by source name. Only the desk's own part has any.
    sources: Mapping[str, float] = field(default_factory=dict)


@cache
def load_general_weights() -> dict[str, float]:
    """Return the weights that suit any field, as benchmarks/fit_ranker.py wrote them."""
    return dict(json.loads(GENERAL_WEIGHTS_PATH.read_bytes()))


def load_field_weights() -> Weights:
    records = RankingPart().installed()
    meaning = records.get("meaning", {})
    is_usable = meaning.get("model") == settings.EMBEDDING_MODEL
    return Weights(
        features=records.get("features", {}),
        kinds={key.removeprefix(KINDS_PREFIX): Kind(**kind) for key, kind in records.items() if KINDS_PREFIX in key},
        words=records.get("words", {}),
        text={group: parse_term_table(table) for group, table in records.get("text", {}).items()},
        meaning=tuple(map(float, meaning["weights"].split())) if is_usable else (),
        meaning_offset=meaning.get("offset", 0),
    )


def load_learned_weights(at: datetime | None = None) -> Weights:
    """Return what the desk's own examples add, now or at an earlier time."""
    lessons = Lesson.objects.in_use(at).filter(skill=Skill.SELECTION)
    stored, embedded_by = lessons.values_list("names__ranker", "embedded_by").first() or (None, "")
    meaning = tuple(stored["meaning"]) if stored and embedded_by == download.configured_model_key() else ()
    return Weights(**(stored or {}) | {"meaning": meaning})


def sum_feature_weights(*parts: Weights, general: dict[str, float] | None = None) -> dict[str, float]:
    """Return the weight of every feature: the general one plus that in each of `parts`."""
    weights = Counter[str]((general or load_general_weights()) | dict.fromkeys(FEATURES_IN_POINTS, 1))
    for part in parts:
        weights.update(part.features)
        for key, kind in part.kinds.items():
            weights.update({KIND_PREFIX + key: kind.points, f"headlines_{KIND_PREFIX}{key}": kind.headline_points})
    return dict(weights)
