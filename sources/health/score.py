"""Computes a source's health score from four components between 0 and 1. Pure functions."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

POOR = 50
RECOVERED = 60  # Above POOR, so that a borderline source does not raise an alert every day.
WATCH_BEFORE_PAUSE = timedelta(days=7)
MIN_RUNS = 3
GIVEN_UP_AFTER = timedelta(days=2)
GOOD_MEAN_SCORE = 60
WEIGHTS = {"success": 0.4, "rhythm": 0.2, "quality": 0.25, "rating": 0.15}
_FLOOR = 0.02


@dataclass(frozen=True)
class HealthInputs:
    runs: int = 0
    good_runs: int = 0
    failing_since: datetime | None = None
    typical_gap: timedelta | None = None
    last_entry_at: datetime | None = None
    mean_score: float | None = None
    rating: int | None = None


def component_scores(evidence: HealthInputs, now: datetime) -> dict[str, float]:
    """Return the components for which there is data."""
    found = {
        "success": _success(evidence, now),
        "rhythm": _posting_regularity(evidence, now),
        "quality": None if evidence.mean_score is None else min(1.0, evidence.mean_score / GOOD_MEAN_SCORE),
        "rating": evidence.rating / 5 if evidence.rating else None,
    }
    return {name: round(value, 2) for name, value in found.items() if value is not None}


def _success(evidence: HealthInputs, now: datetime) -> float | None:
    """The share of successful fetches, capped by how long the source has been failing.

    A failing source is polled less and less often, so its share alone would fall too slowly.
    """
    if evidence.runs < MIN_RUNS:
        return None
    down_for = now - (evidence.failing_since or now)
    return max(0.0, min(evidence.good_runs / evidence.runs, 1 - down_for / GIVEN_UP_AFTER))


def _posting_regularity(evidence: HealthInputs, now: datetime) -> float | None:
    """1 until the source has been silent for three typical gaps (at least four days), falling to 0 at four times
    that.
    """
    if evidence.last_entry_at is None:
        return None
    patience = max(3 * (evidence.typical_gap or timedelta(days=10)), timedelta(days=4))
    return min(1.0, max(0.0, (4 - (now - evidence.last_entry_at) / patience) / 3))


def score(found: dict[str, float]) -> int | None:
    """Return a score from 0 to 100. It is a weighted product, so that a good rating cannot hide a feed that always
    fails.
    """
    if not found:
        return None
    return round(100 * math.prod(max(value, _FLOOR) ** WEIGHTS[name] for name, value in found.items()))
