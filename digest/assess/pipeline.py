"""The pipeline step that assesses waiting items without an LLM. It writes only the heuristic columns and keyword
tags.
"""

import logging
from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta

from django.db.models import Avg, OuterRef, QuerySet, Subquery, prefetch_related_objects
from django.utils import timezone

from aggregator.db.bulk import insert_instances, update_instances
from aggregator.db.locks import editorial_transaction
from digest.assess.keyword_classifier import KeywordClassifier
from digest.classification.genres import detect_feed_genre, detect_genre
from digest.classification.summaries import extract_summary
from digest.models import Assessment, Membership, Standard, Tagging, Writeup
from digest.ranking.final_score import effective_values, recompute_assessments
from digest.ranking.heuristic import KeywordMatch, score_factors, total_score
from digest.stories.denormalize import refresh_stories
from sources import item_queue, search
from sources.models import UNCLUSTERED_GENRES, Genre, Item, Source, Stage

HEURISTIC_COLUMNS = [
    "relevance",
    "rules_score",
    "factors",
    "rules_category",
    "keyword_scores",
    "meaning_scores",
    "field_relevance",
    "rules_genre",
    "is_promotion",
    "summary",
    "changed_at",
    "news_at",
]
CATEGORY_KEYWORD_IN_HEADLINE = 0.6
FEED_SAMPLE_SIZE = 30
QUALITY_WINDOW = timedelta(days=14)
logger = logging.getLogger(__name__)


def assess_waiting(limit: int, among: QuerySet[Item] | None = None) -> int:
    items = item_queue.claim_items(Stage.READ, limit, among)
    if not items:
        return 0
    done = _assess_all(items)
    with editorial_transaction():
        _save(done)
        item_queue.advance(list(done), Stage.ASSESSED)
    return len(items)


def reassess(item_ids: Collection[int]) -> None:
    """Assesses grouped items again. They stay in their stories."""
    done = _assess_all(list(Item.objects.filter(pk__in=item_ids)))
    with editorial_transaction():
        remaining = set(Item.objects.filter(pk__in=item_ids).values_list("pk", flat=True))
        _save({item: result for item, result in done.items() if item.pk in remaining})
        refresh_stories(Membership.objects.filter(item__in=item_ids).values_list("story", flat=True))


def _assess_all(items: list[Item]) -> dict[Item, tuple[Assessment, KeywordMatch]]:
    prefetch_related_objects(items, "source", "body")
    standard = Standard.current()
    vocabulary, done = KeywordClassifier(standard), {}
    feed_genres = {source.pk: _find_feed_genre(source) for source in {item.source for item in items}}
    editor_genres = dict(Assessment.objects.filter(item__in=items).values_list("item", "editor_genre"))
    for item in items:
        try:
            done[item] = _assess_item(
                item, vocabulary, standard, feed_genres[item.source_id], editor_genres.get(item.pk)
            )
        except Exception:
            # The item keeps its lease, is retried alone, and is marked as failed after three attempts.
            logger.exception("Could not assess item %s.", item.pk)
    return done


def _find_feed_genre(source: Source) -> str | None:
    if genre := source.adapter.genre:
        return genre
    samples = source.items.order_by("-news_at", "-id").values_list("title", "lead")[:FEED_SAMPLE_SIZE]
    return None if source.adapter.is_manual else detect_feed_genre(source.name, samples)


def _save(done: dict[Item, tuple[Assessment, KeywordMatch]]) -> None:
    rows = [row for row, _ in done.values()]
    # A new row has its effective values already.
    existing = set(Assessment.objects.filter(item__in=list(done)).values_list("pk", flat=True))
    update_instances([row for row in rows if row.pk in existing], HEURISTIC_COLUMNS)
    insert_instances([row for row in rows if row.pk not in existing])
    _save_keyword_tags({item: reading for item, (_, reading) in done.items()})
    recompute_assessments(existing)
    index_tags([item.pk for item in done])


def _assess_item(
    item: Item, vocabulary: KeywordClassifier, standard: Standard, feed_genre: str | None, editor_genre: str | None
) -> tuple[Assessment, KeywordMatch]:
    text = item.body.text if hasattr(item, "body") else item.lead
    is_first_hand = item.source.standing == Source.Standing.FIRST_HAND
    genre = detect_genre(item.title, text, item.url, feed_genre, is_first_hand=is_first_hand)
    reading = vocabulary.read(item.title, text, item.url, editor_genre or item.source.genre or genre)
    if (is_promotion := bool(reading.promotion_words)) and genre not in UNCLUSTERED_GENRES:
        genre = Genre.PROMOTION
    # Scored as of when we first saw it, so that neither a backlog nor a rerun changes its score.
    found = score_factors(item, reading, standard, item.first_seen_at)
    row = Assessment(
        item=item,
        news_at=item.news_at,
        relevance=reading.relevance,
        rules_score=total_score(found),
        factors=found,
        rules_category_id=reading.category_id,
        keyword_scores=reading.category_scores,
        rules_genre=genre,
        editor_genre=editor_genre,
        is_promotion=is_promotion,
        summary=extract_summary(item, text, editor_genre or item.source.genre or genre),
    )
    if standard.judges_relevance:
        in_category = max(reading.category_scores.values(), default=0) >= CATEGORY_KEYWORD_IN_HEADLINE
        row.field_relevance = 1 if in_category else reading.relevance
        row.rules_category_id = None if row.is_off_topic else row.rules_category_id
    for name, value in effective_values(row, standard).items():
        setattr(row, name, value)
    return row, reading


def _save_keyword_tags(readings: dict[Item, KeywordMatch]) -> None:
    Tagging.objects.filter(item__in=readings, by=Tagging.By.RULES, removed=False).delete()
    their_time = Item.objects.filter(pk=OuterRef("item")).values("news_at")
    Tagging.objects.filter(item__in=readings).update(news_at=Subquery(their_time))
    Tagging.objects.bulk_create(
        (
            Tagging(item=item, tag_id=tag, central=central, news_at=item.news_at)
            for item, reading in readings.items()
            for tag, central in reading.tags.items()
        ),
        ignore_conflicts=True,
    )


def index_tags(item_ids: Collection[int]) -> None:
    """Adds items' tags and their story's written headlines and summaries to the search index.

    An extractive summary is already indexed as part of the text.
    """
    names: dict[int, list[str]] = defaultdict(list)
    tagged = Tagging.objects.filter(item__in=item_ids, removed=False)
    for item, *spellings in tagged.values_list("item", "tag__name", "tag__name_zh"):
        names[item] += spellings
    written = Writeup.objects.filter(story__members__item__in=item_ids)
    for item, *texts in written.values_list("story__members__item", "headline", "summary"):
        names[item] += texts
    search.index_extra_text({item: "\n".join(names[item]) for item in item_ids})


def update_source_quality() -> None:
    """Stores on each source the mean score of its recent items, which is part of its health score."""
    recent = Assessment.objects.filter(item__news_at__gte=timezone.now() - QUALITY_WINDOW)
    means = recent.values_list("item__source").annotate(Avg("score"))
    Source.objects.bulk_update([Source(pk=pk, quality=mean) for pk, mean in means], ["quality"], batch_size=200)
