"""Computes an item's final score, category and selection.

Precedence: editors, then the trained category model, then the LLM, then heuristics.
"""

from collections.abc import Collection
from typing import Any

from django.utils import timezone

from aggregator.db.locks import editorial_transaction
from digest.models import Assessment, Standard
from digest.ranking.heuristic import rating_points
from sources.models import Genre, Verdict

OFF_TOPIC_SCORE = 20


@editorial_transaction()
def recompute_assessments(item_ids: Collection[int]) -> None:
    """Call after changing any of an assessment's input columns, and then refresh the items' stories."""
    standard, now = Standard.current(), timezone.now()
    for row in Assessment.objects.filter(pk__in=item_ids).select_related("item__source"):
        if changes := {
            name: value for name, value in effective_values(row, standard).items() if getattr(row, name) != value
        }:
            Assessment.objects.filter(pk=row.pk).update(changed_at=now, **changes)


def final_score(row: Assessment, extra_points: int = 0) -> int:
    item = row.item
    # The rules' score already includes what editors added through the source's rating and their rules.
    added = rating_points(item.source.rating) + item.boost
    score = row.rules_score if row.model_score is None else row.model_score + added
    score = min(100, max(0, score + extra_points))
    return min(score, OFF_TOPIC_SCORE) if row.is_off_topic else score


def effective_values(row: Assessment, standard: Standard, extra_points: int = 0) -> dict[str, Any]:
    """`extra_points` lets an accuracy test add what the ranker has learned."""
    item, score = row.item, final_score(row, extra_points)
    rejected = item.verdict == Verdict.BLOCKED if row.editor_rejected is None else row.editor_rejected
    set_genre = row.editor_genre or item.source.genre
    is_promotion = set_genre == Genre.PROMOTION or (row.is_promotion and not row.editor_genre)
    good = item.verdict == Verdict.PINNED or (score >= standard.threshold(item.source.tier) and not is_promotion)
    return {
        "score": score,
        "rejected": rejected,
        "selected": good and not rejected and not item.back_catalogue,
        "genre": set_genre or row.rules_genre,
        "is_promotion": is_promotion,
        "category_id": row.effective_category_id,
    }
