"""Keeps recent articles' categories and relevance up to date, as vectors arrive and as editors change categories."""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import timedelta

from django.db.models import QuerySet
from django.db.models.functions import Coalesce, Left
from django.utils import timezone

from aggregator.db.bulk import chunks
from aggregator.db.locks import editorial_transaction
from aggregator.llm.embeddings import download
from digest.assess.keyword_categories import OPENING_CHARS, CategoryKeywords, open_categories
from digest.assess.meaning_categories import relevance_by_meaning, score_by_meaning
from digest.models import Assessment, Category, InstalledPart, Membership, Standard
from digest.ranking.final_score import recompute_assessments
from digest.ranking.heuristic import total_score, with_meaning
from digest.stories.denormalize import refresh_stories
from digest.stories.embedding_download import ready_model_key

WINDOW = timedelta(days=3)
BATCH_SIZE = 1000
# The name of the row that holds a hash of the categories as they were last applied.
APPLIED_CATEGORIES = "applied categories"


def update_categories() -> bool:
    """The "categories" sweep. Returns whether more articles may be waiting."""
    categories = open_categories()
    _apply_changed_categories(categories)
    if not (key := ready_model_key()):
        return False
    embedded = _recent().filter(item__signature__model=key)
    if not (waiting := list(awaiting_meaning().values_list("pk", flat=True)[:BATCH_SIZE])):
        return False
    try:
        scores = score_by_meaning(waiting, embedded, categories)
        relevance = relevance_by_meaning(waiting, embedded, key)
    except download.EmbeddingUnavailable:
        return False  # Grouping reports and replaces a damaged embedding model.
    _save({item: {"meaning_scores": own, "field_relevance": relevance.get(item)} for item, own in scores.items()})
    return len(waiting) == BATCH_SIZE


def awaiting_meaning() -> QuerySet[Assessment]:
    if not (key := ready_model_key()):
        return Assessment.objects.none()
    return _recent().filter(item__signature__model=key, meaning_scores__isnull=True)


def _recent() -> QuerySet[Assessment]:
    return Assessment.objects.filter(news_at__gte=timezone.now() - WINDOW, keyword_scores__isnull=False)


def _apply_changed_categories(categories: Sequence[Category]) -> None:
    settings = [(row.pk, row.name, row.name_zh, row.description, row.keywords) for row in categories]
    now = [hashlib.sha256(ascii([settings, Standard.current().default_category_id]).encode()).hexdigest()]
    applied, _ = InstalledPart.objects.get_or_create(name=APPLIED_CATEGORIES, defaults={"content": now})
    if applied.content == now:
        return
    keywords = CategoryKeywords(categories)
    opening = Left(Coalesce("item__body__text", "item__lead"), OPENING_CHARS)
    for some in chunks(list(_recent().values_list("pk", flat=True)), BATCH_SIZE):
        articles = Assessment.objects.filter(pk__in=some).values_list(
            "pk", "item__title", opening, "item__url", "genre"
        )
        _save({pk: {"keyword_scores": keywords.scores(*article), "meaning_scores": None} for pk, *article in articles})
    InstalledPart.objects.filter(pk=applied.pk).update(content=now)


@editorial_transaction()
def _save(changes: Mapping[int, Mapping[str, object]]) -> None:
    rows, existing = list(Assessment.objects.filter(pk__in=changes)), set(Category.objects.values_list("pk", flat=True))
    standard, moved = Standard.current(), set()
    for row in rows:
        vars(row).update(changes[row.pk])
        if changes[row.pk].get("field_relevance") is not None:
            row.factors = with_meaning(row.factors, standard, row.relevance, row.field_relevance or 0)
            row.rules_score = total_score(row.factors)
            moved.add(row.pk)
        default = None if row.field_relevance is not None and row.is_off_topic else standard.default_category_id
        if (best := row.best_scored_category(existing) or default) != row.rules_category_id:
            row.rules_category_id, row.changed_at = best, timezone.now()
            row.category_id = row.effective_category_id
            moved.add(row.pk)
    columns = ["keyword_scores", "meaning_scores", "rules_category", "category", "changed_at"]
    columns += ["field_relevance", "factors", "rules_score"]
    Assessment.objects.bulk_create(rows, update_conflicts=True, unique_fields=["item"], update_fields=columns)
    if standard.judges_relevance:
        recompute_assessments(moved)
    members = Membership.objects.filter(item__in=changes).values_list("item", "story", "story__size")
    refresh_stories(story for item, story, size in members if item in moved or size > 1)
