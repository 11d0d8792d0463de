"""Loads what the ranker needs to know about items and their sources, in a few queries."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

from django.db.models import Count, F, Q
from django.db.models.functions import Left

from aggregator.db.bulk import chunks
from aggregator.http import host_of
from aggregator.llm.embeddings import download
from digest.models import Assessment, Membership, Standard, Tag, Tagging
from digest.ranking.customer_stories import is_customer_story
from digest.ranking.features import USUAL_FOLLOWED_SHARE, Article, SourceRecord
from digest.ranking.final_score import final_score
from digest.ranking.heuristic import compute_tier_points, rating_points
from digest.ranking.ranker import ArticleScore
from digest.stories.post_headlines import get_author_name
from digest.stories.word_vectors import OPENING_CHARS, extract_item_terms
from sources.models import Genre, Item, Sighting, Source, Verdict

SOURCE_HISTORY, DAY = timedelta(days=3), timedelta(days=1)
# A source's share starts as if it had this many items with the usual share.
PRIOR_ITEM_COUNT = 3
MIN_COMPANY_NAME_CHARS = 4
_COLUMNS = {
    "headline": F("membership__headline"),
    "genre": F("assessment__genre"),
    "embedded_by": F("signature__model"),
    "vectors": F("signature__vectors"),
    "opening": Left("body__text", OPENING_CHARS),
}


def build_source_record(item_count: int, followed_count: int, daily_item_count: int) -> SourceRecord:
    share = (followed_count + PRIOR_ITEM_COUNT * USUAL_FOLLOWED_SHARE) / (item_count + PRIOR_ITEM_COUNT)
    return SourceRecord(share, daily_item_count)


def load_source_records(now: datetime) -> dict[int, SourceRecord]:
    recent = Membership.objects.filter(item__news_at__range=(now - SOURCE_HISTORY, now), item__back_catalogue=False)
    is_followed = Q(story__all_voices__gt=1) | ~Q(story__lead__source=F("item__source"))
    counts = recent.values_list("item__source").annotate(
        Count("pk"), followed=Count("pk", is_followed), daily=Count("pk", Q(item__news_at__gte=now - DAY))
    )
    return {source: build_source_record(*numbers) for source, *numbers in counts}


def load_company_names() -> tuple[str, ...]:
    names = (name for tag in Tag.objects.filter(kind=Tag.Kind.COMPANY) for name in tag.spellings)
    return tuple("".join(name.casefold().split()) for name in names if len(name) >= MIN_COMPANY_NAME_CHARS)


def is_company_feed(feed_name: str, company_names: tuple[str, ...]) -> bool:
    """Return whether the feed is named after a tagged company, as "Acme News" and "@AcmeAI" are."""
    return "".join(get_author_name(feed_name).casefold().split()).startswith(company_names)


def list_context_item_ids(now: datetime, is_sample: bool) -> list[int]:
    """Return the ids of the last day's items, any of which may be attention to a story."""
    items = Item.objects.filter(news_at__range=(now - DAY, now), first_seen_at__lte=now, source__is_sample=is_sample)
    return list(items.filter(assessment__rejected=False, membership__isnull=False).values_list("pk", flat=True))


def load_articles(item_ids: Collection[int], records: Mapping[int, SourceRecord], now: datetime) -> dict[int, Article]:
    articles, model, company_names = {}, download.configured_model_key(), load_company_names()
    sources = {
        pk: (name or host_of(url), standing == Source.Standing.FIRST_HAND, is_company_feed(name, company_names))
        for pk, name, url, standing in Source.objects.values_list("pk", "name", "url", "standing")
    }
    for some in chunks(list(item_ids)):
        carriers = defaultdict(set)
        sightings = Sighting.objects.filter(item__in=some, first_seen_at__lte=now)
        for item, source in sightings.values_list("item", "source"):
            carriers[item].add(source)
        companies = Tagging.objects.filter(item__in=some, central=True, removed=False, tag__kind=Tag.Kind.COMPANY)
        naming_company = set(companies.values_list("item", flat=True))
        own_columns = ("pk", "title", "language", "news_at", "source", "text_length", "engagement")
        for row in Item.objects.filter(pk__in=some, source__in=sources).values(*own_columns, **_COLUMNS):
            outlet, is_first_hand, is_company = sources[row["source"]]
            # A signature has the headline's vector and then that of the headline with the opening.
            vectors = bytes(row["vectors"]) if row["embedded_by"] == model else b""
            articles[row["pk"]] = Article(
                headline=row["headline"] or "",
                terms=extract_item_terms(row["title"], row["opening"] or ""),
                language=row["language"],
                news_at=row["news_at"],
                genre=row["genre"],
                source=row["source"],
                outlet=outlet,
                carriers=frozenset(carriers[row["pk"]] | {row["source"]}),
                record=records.get(row["source"], SourceRecord()),
                text_length=row["text_length"],
                engagement=row["engagement"] or 0,
                is_first_hand=is_first_hand or (is_company and row["genre"] != Genre.THREAD),
                is_customer_story=is_company
                and is_customer_story(row["title"], row["opening"] or "", outlet, company_names),
                names_company=row["pk"] in naming_company,
                vector=vectors[len(vectors) // 2 :],
            )
    return articles


def load_scores(item_ids: Collection[int]) -> dict[int, ArticleScore]:
    of_item = ("item__source__rating", "item__source__tier", "item__boost", "item__verdict", "item__rule_notes")
    rows, standard = Assessment.objects.select_related("item__source"), Standard.current()
    rows = rows.only("rules_score", "model_score", "model_relevant", "field_relevance", *of_item)
    return {
        row.pk: get_article_score(row, standard) for some in chunks(list(item_ids)) for row in rows.filter(pk__in=some)
    }


def get_article_score(row: Assessment, standard: Standard) -> ArticleScore:
    item, is_from_model = row.item, row.model_score is not None
    demotions = tuple(note for note in item.rule_notes if str(note.get("with", {}).get("points")).startswith("-"))
    rating = rating_points(item.source.rating)
    return ArticleScore(
        score=final_score(row),
        adjustment=item.boost + rating + (0 if is_from_model else compute_tier_points(item.source.tier, standard)),
        is_judged=bool(demotions) or is_from_model or row.is_off_topic or rating < 0,
        is_from_model=is_from_model,
        is_pinned=item.verdict == Verdict.PINNED,
        demotions=demotions,
    )
