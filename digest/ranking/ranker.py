"""Applies the linear model to a story's features, and gives points, a score from 0 to 100, and reasons. Pure."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import exp

from aggregator.text.messages import StoredMessage, stored_message
from digest.ranking.weights import KIND_PREFIX, Kind

# Points are the score up to here. Above it they are compressed, so that the score approaches 100 and keeps the order.
LINEAR_UP_TO, COMPRESSION = 70, 60
# Enough for a place in any issue.
PINNED_POINTS = 140
# The feature "article_score" counts from this score, in units of this many points.
USUAL_ARTICLE_SCORE, ARTICLE_SCORE_UNIT = 65, 20
# A story that has one of these features also has the weights whose names start with that feature's.
GROUPS = ("papers", "mentions", "headlines")

# The features that each part of the points adds up. A kind of event is a part by itself.
FEATURES_BY_PART = {
    "base": ("base", *GROUPS, "headline_share", "thread", "announcement", "essay", "tutorial"),
    "article": ("article_score",),
    "coverage": ("sources", "native_sources", "other_carriers", "similar_reports", "closest_reports"),
    "attention": ("similar_posts", "closest_posts", "similar_threads", "closest_threads", "mention_count", "growth"),
    "research": ("similar_papers", "closest_papers"),
    "source": ("followed_source", "source_volume"),
    "wording": ("event", "opinion", "plain_headline", "figure", "long_headline"),
    "text": ("summary", "text_length"),
    "subject": ("words", "meaning", "company", "place"),
    "first_hand": ("first_hand", "own_news"),
    **{name: (name,) for name in ("age", "customer_story", "follow_up", "other_language", "learned", "event_points")},
}
PART_BY_FEATURE = {name: part for part, names in FEATURES_BY_PART.items() for name in names}
# Each part's label when its points are positive, and when they are negative if that differs.
LABELS: dict[str, tuple[StoredMessage, ...]] = {
    "base": (stored_message("Starting points for its genre"),),
    "article": (stored_message("Score of its best article"),),
    "editors": (stored_message("Your rules, ratings and tiers"),),
    "learned": (
        stored_message("Similar to stories that you kept"),
        stored_message("Similar to stories that you took out"),
    ),
    "pinned": (stored_message("Pinned by a rule"),),
    "in_subject": (stored_message("Matches this edition's subject"),),
    "coverage": (stored_message("Other sources report it"), stored_message("Coverage by other sources")),
    "attention": (stored_message("Discussed in posts and threads"), stored_message("Little discussed")),
    "research": (stored_message("Close to new papers"),),
    "event_points": (stored_message("Part of a bigger event"),),
    "other_language": (stored_message("No article in this edition's language"),),
    "age": (stored_message("First reported in the last few hours"), stored_message("First reported many hours ago")),
    "source": (stored_message("Its source has a good record"), stored_message("Its source has a poor record")),
    "first_hand": (stored_message("Has a first-hand source"),),
    "customer_story": (stored_message("A company’s story about a customer"),),
    "text": (stored_message("Amount of text"),),
    "follow_up": (stored_message("Follows a story that was already printed"),),
    "wording": (stored_message("Worded like news"), stored_message("Not worded like news")),
    "subject": (
        stored_message("A subject that editors often print"),
        stored_message("A subject that editors seldom print"),
    ),
}


@dataclass(frozen=True)
class ArticleScore:
    # It includes `adjustment`.
    score: int
    # The points from the editors' rules, and from its source's rating and tier. The ranker passes them on in full.
    adjustment: float = 0
    # True if a rule or a low rating lowered the score, or the language model gave it.
    is_judged: bool = False
    is_from_model: bool = False
    is_pinned: bool = False
    # The notes of the rules that lowered it.
    demotions: Sequence[StoredMessage] = ()

    @property
    def points_lost(self) -> int:
        return -sum(int(note["with"]["points"]) for note in self.demotions)

    @property
    def feature_value(self) -> float:
        return (self.score - self.adjustment - USUAL_ARTICLE_SCORE) / ARTICLE_SCORE_UNIT


@dataclass(frozen=True)
class Ranking:
    # The points from each part, by the names in LABELS or a kind of event.
    parts: Mapping[str, float]
    # How surely the story is in the field, whatever its coverage. The edition's minimum score applies to this too.
    own_points: int
    features: Mapping[str, float] = field(default_factory=dict)
    demotions: Sequence[StoredMessage] = ()

    @property
    def points(self) -> float:
        return round(sum(self.parts.values()), 1)

    @property
    def score(self) -> int:
        return to_score(self.points)

    def list_reasons(self, kinds: Mapping[str, Kind]) -> list[tuple[StoredMessage, int]]:
        """Return each part that is worth at least a point: the starting points, and then the rest from the highest."""
        order = sorted(self.parts, key=lambda name: (name != "base", -self.parts[name]))
        return [(self._get_label(name, kinds), points) for name in order if (points := round(self.parts[name]))]

    def _get_label(self, name: str, kinds: Mapping[str, Kind]) -> StoredMessage:
        if name in LABELS:
            return LABELS[name][-1 if self.parts[name] < 0 else 0]
        key = name.removeprefix(KIND_PREFIX)
        return stored_message("Kind: %(kind)s", kind=str(kinds.get(key, key)))


def to_score(points: float) -> int:
    if points <= LINEAR_UP_TO:
        return max(0, round(points))
    return round(100 - (100 - LINEAR_UP_TO) * exp((LINEAR_UP_TO - points) / COMPRESSION))


def compute_parts(features: Mapping[str, float], weights: Mapping[str, float]) -> dict[str, float]:
    """Return the points that `weights` gives to `features`, by part."""
    prefix = next((f"{group}_" for group in GROUPS if features.get(group)), None)
    parts: dict[str, float] = defaultdict(float, base=weights.get("base", 0))
    for name, value in features.items():
        if weight := weights.get(name, 0) + (weights.get(prefix + name, 0) if prefix else 0):
            parts[PART_BY_FEATURE.get(name, name)] += value * weight
    return dict(parts)


def rank(
    articles: Sequence[ArticleScore],
    features: Mapping[str, float],
    weights: Mapping[str, float],
    in_subject: bool = False,
) -> Ranking:
    """With `in_subject`, editors have asked for stories on this subject, so its content cannot cost it points."""
    best = max(articles, key=lambda article: article.score)
    parts = compute_parts({**features, "article_score": best.feature_value}, weights)
    parts["editors"] = best.adjustment
    if best.is_from_model:
        parts["article"] = best.feature_value * ARTICLE_SCORE_UNIT
    content = sum(points for name, points in parts.items() if name == "subject" or KIND_PREFIX in name)
    if in_subject:
        parts["in_subject"] = max(0, -content)
    # The field's keywords miss some stories, such as those about a new product, that its weights recognize.
    own_points = best.score + (0 if best.is_judged else max(0, content + parts.get("learned", 0)))
    if any(article.is_pinned for article in articles):
        parts["pinned"], own_points = max(0, PINNED_POINTS - sum(parts.values())), PINNED_POINTS
    # A rule can lower the story's best article until another one takes its place.
    demoted = max(articles, key=lambda article: article.score + article.points_lost)
    return Ranking(parts, round(own_points), features, best.demotions or demoted.demotions)
