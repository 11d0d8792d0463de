"""An item's heuristic score, from 0 to 100, as a list of factors that an editor can read."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from math import log10
from typing import Any

from aggregator.text.messages import StoredMessage, stored_message
from digest.models import MIN_FIELD_RELEVANCE, Standard
from sources.models import Item, Tier

Factor = dict[str, Any]

TIERS: dict[str, tuple[float, StoredMessage]] = {
    Tier.CORE: (1.0, stored_message("A core source")),
    Tier.REGULAR: (0.7, stored_message("A regular source")),
    Tier.EXTRA: (0.4, stored_message("An extra source")),
}
FRESH_HOURS, STALE_HOURS, STALE_FRESHNESS = 6, 24, 0.3
WEIGHTED_FACTORS = ("tier", "freshness", "engagement", "keywords", "length")
POINTS_PER_STAR = 4
# Of the points for keywords. The rest are for words that mark hard news.
RELEVANCE_SHARE = 0.72
FULL_LENGTH = {"zh": 500, "en": 1200}


@dataclass(frozen=True)
class KeywordMatch:
    field_in_headline: list[str]
    field_in_text: list[str]
    news_words: list[str]
    chatter_words: list[str]
    promotion_words: list[str]
    category_id: int | None
    category_scores: dict[str, float]
    # Tag ids, each with whether the headline names it.
    tags: dict[int, bool]

    @property
    def relevance(self) -> float:
        in_headline = 0.7 + 0.1 * len(self.field_in_headline) if self.field_in_headline else 0
        return min(1.0, in_headline + (0.1 if in_headline else 0.3) * min(len(self.field_in_text), 3))


def freshness_factor(age: timedelta) -> float:
    """Full for 6 hours, then falling evenly to 0.3 at 24."""
    faded = (age / timedelta(hours=1) - FRESH_HOURS) / (STALE_HOURS - FRESH_HOURS)
    return 1 - (1 - STALE_FRESHNESS) * min(1.0, max(0.0, faded))


def _freshness(item: Item, now: datetime) -> tuple[float, StoredMessage]:
    age = max(now - item.news_at, timedelta())
    return freshness_factor(age), stored_message("%(hours)s hours old when first seen", hours=age // timedelta(hours=1))


def _engagement(item: Item) -> tuple[float, StoredMessage]:
    if item.engagement is None:
        return 0.5, stored_message("Its source has no vote counts, so it gets the average")
    return min(1.0, log10(1 + item.engagement) / 3), stored_message(
        "%(count)s votes, stars or likes", count=item.engagement
    )


def _keywords(reading: KeywordMatch) -> tuple[float, StoredMessage]:
    value = (
        RELEVANCE_SHARE * reading.relevance
        + (1 - RELEVANCE_SHARE) * bool(reading.news_words)
        - 0.3 * bool(reading.chatter_words)
    )
    words = list(dict.fromkeys(reading.field_in_headline + reading.news_words + reading.field_in_text))[:6]
    why = (
        stored_message("Keywords: %(words)s", words=", ".join(words))
        if words
        else stored_message("None of our keywords")
    )
    if reading.chatter_words:
        why = stored_message(
            "%(keywords)s; looks like opinion or discussion (%(word)s)", keywords=why, word=reading.chatter_words[0]
        )
    return max(0.0, value), why


def _length(item: Item) -> tuple[float, StoredMessage]:
    value = min(1.0, item.text_length / FULL_LENGTH.get(item.language, FULL_LENGTH["en"])) ** 0.5
    if item.is_teaser and item.text_length:
        return value * 0.7, stored_message("Only a teaser of %(count)s characters", count=item.text_length)
    return value, stored_message("%(count)s characters of text", count=item.text_length)


def rating_points(stars: int | None) -> int:
    return (stars - 3) * POINTS_PER_STAR if stars else 0


def compute_tier_points(tier: str, standard: Standard) -> float:
    """Return the points that `tier` gives above those of a regular source."""
    return (TIERS[tier][0] - TIERS[Tier.REGULAR][0]) * _points_per_factor(standard)["tier"]


def score_factors(item: Item, reading: KeywordMatch, standard: Standard, now: datetime) -> list[Factor]:
    """The five weighted factors share 100 points.

    The source's rating and editors' rules then add or subtract points.
    """
    measured = {
        "tier": TIERS[item.source.tier],
        "freshness": _freshness(item, now),
        "engagement": _engagement(item),
        "keywords": _keywords(reading),
        "length": _length(item),
    }
    shares = _points_per_factor(standard)
    found = [_factor(name, value, value * shares[name], why) for name, (value, why) in measured.items()]
    if stars := item.source.rating:
        why = stored_message("You gave its source %(stars)s", stars="★" * stars)
        found.append(_factor("rating", stars / 5, rating_points(stars), why))
    return with_boost(found, item.boost)


def with_boost(found: list[Factor], boost: int) -> list[Factor]:
    """The factors with these points from editors' rules, in place of any that they had."""
    others = [factor for factor in found if factor["name"] != "rules"]
    return [*others, _factor("rules", 1, boost, stored_message("Your rules"))] if boost else others


def with_meaning(found: list[Factor], standard: Standard, by_keywords: float, by_meaning: float) -> list[Factor]:
    """The factors with what an article's meaning adds to its keywords, in place of any such points that they had."""
    others = [factor for factor in found if factor["name"] != "meaning"]
    if by_meaning < MIN_FIELD_RELEVANCE:
        why = stored_message("Its meaning is outside our field, so it scores at most 20")
        return [*others, _factor("meaning", by_meaning, 0, why)]
    points = RELEVANCE_SHARE * max(by_meaning - by_keywords, 0) * _points_per_factor(standard)["keywords"]
    return [*others, _factor("meaning", by_meaning, points, stored_message("Close in meaning to our field"))]


def _points_per_factor(standard: Standard) -> dict[str, float]:
    weights = {name: getattr(standard, f"{name}_weight") for name in WEIGHTED_FACTORS}
    if not (standard.keywords.strip() or standard.news_words.strip()):
        weights["keywords"] = 0
    return {name: 100 * weight / (sum(weights.values()) or 1) for name, weight in weights.items()}


def rescore_factors(found: list[Factor], standard: Standard, reading: KeywordMatch | None, boost: int) -> int:
    """Recomputes a score from stored factors, with other scoring settings and another boost.

    A `reading` replaces the keywords factor.
    """
    shares, values = _points_per_factor(standard), {factor["name"]: factor["value"] for factor in found}
    if reading:
        values["keywords"] = round(_keywords(reading)[0], 2)
    points = [values.get(name, 0) * share for name, share in shares.items()]
    points += [factor["points"] for factor in found if factor["name"] in ("rating", "meaning")]
    return total_score([{"points": each} for each in (*points, boost)])


def _factor(name: str, value: float, points: float, why: StoredMessage) -> Factor:
    return {"name": name, "value": round(value, 2), "points": round(points, 1), "why": why}


def total_score(found: list[Factor]) -> int:
    return min(100, max(0, round(float(sum(factor["points"] for factor in found)))))
