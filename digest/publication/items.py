"""Builds the public records of items."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from django.db.models import F

from aggregator.text.language import active_language
from digest.models import Correction
from digest.publication import querysets
from digest.publication.taxonomy import Taxonomy, TaxonomyLabel
from sources.models import Body, Source

MAX_REPORTS = 200


@dataclass(frozen=True)
class ItemRecord:
    id: int
    story_id: int
    title: str
    summary: str
    url: str
    language: str
    news_at: datetime
    source_id: int
    source: str
    category: TaxonomyLabel | None
    score: int
    selected: bool
    # Independent sources that reported its story.
    voices: int
    is_reprint: bool
    is_sample: bool
    # When a dated correction replaced the source's wording, if one did.
    corrected: datetime | None
    # Its page here, if its source permits showing the full text.
    text_path: str
    genre: str
    is_first_hand: bool

    @property
    def story_path(self) -> str:
        return f"/stories/{self.story_id}/"

    @property
    def source_path(self) -> str:
        return f"/sources/{self.source_id}/"


def source_name(name: str, url: str) -> str:
    """Return the source's name or host, and never its whole URL, which may hold a secret."""
    return name or urlsplit(url).hostname or ""


_COLUMNS = (
    *("id", "title", "url", "language", "news_at", "text_length", "source_id"),
    *("source__name", "source__url", "source__is_sample", "source__permits_full_text", "source__standing"),
    *("assessment__summary", "assessment__category", "assessment__score", "assessment__selected", "assessment__genre"),
    *("membership__story", "membership__story__voices", "membership__duplicate_of", "membership__headline"),
)
# Resolving a query's joins costs more than running it, so the constant part is built once. Evaluate only copies.
_ITEM_ROWS = querysets.items().values_list(*_COLUMNS)
_STORY_ID_ROWS = querysets.items().values_list("id", "membership__story")
_CORRECTION_ROWS = Correction.objects.filter(
    querysets.is_public_issue("entry__digest__"),
    kind=Correction.Kind.CORRECTION,
    entry__language=F("entry__lead__language"),
).values_list("entry__lead", "entry__title", "entry__summary", "made_at")


def _by_id(ids: Collection[int]) -> list[Any]:
    return list(_ITEM_ROWS.filter(pk__in=ids))


def _by_story(story: int) -> list[Any]:
    return list(_ITEM_ROWS.filter(membership__story=story).order_by("news_at", "id")[:MAX_REPORTS])


def public_story_ids(ids: Collection[int]) -> list[Any]:
    """Each of these items that is public, with its story."""
    return list(_STORY_ID_ROWS.filter(pk__in=ids)) if ids else []


def _corrections(ids: Collection[int]) -> list[Any]:
    return list(_CORRECTION_ROWS.filter(entry__lead__in=ids))


def _records(rows: list[Any], words: Taxonomy) -> list[ItemRecord]:
    language, corrected = active_language(), {row[0]: row[1:] for row in _corrections([row[0] for row in rows])}
    return [_record(dict(zip(_COLUMNS, row, strict=True)), words, language, corrected.get(row[0])) for row in rows]


def _record(row: Any, words: Taxonomy, language: str, correction: tuple[str, str, datetime] | None) -> ItemRecord:
    source = source_name(row["source__name"], row["source__url"])
    title, summary, corrected = correction or (
        row["membership__headline"] or row["title"],
        row["assessment__summary"],
        None,
    )
    return ItemRecord(
        id=row["id"],
        story_id=row["membership__story"],
        title=title or summary or source,
        summary=summary if title else "",
        url=querysets.safe_external_url(row["url"], row["source__is_sample"]),
        language=row["language"],
        news_at=row["news_at"],
        source_id=row["source_id"],
        source=source,
        category=words.category(row["assessment__category"], language),
        score=row["assessment__score"],
        selected=row["assessment__selected"],
        voices=row["membership__story__voices"],
        is_reprint=row["membership__duplicate_of"] is not None,
        is_sample=row["source__is_sample"],
        corrected=corrected,
        text_path=f"/items/{row['id']}/" if row["source__permits_full_text"] and row["text_length"] else "",
        genre=row["assessment__genre"],
        is_first_hand=row["source__standing"] == Source.Standing.FIRST_HAND,
    )


def items_by_id(ids: Sequence[int], words: Taxonomy) -> tuple[ItemRecord, ...]:
    """Return the items that are public, in the order given."""
    # Building a query costs more than running it, so none is built for no ids.
    found = {record.id: record for record in _records(_by_id(ids), words)} if ids else {}
    return tuple(found[pk] for pk in ids if pk in found)


def reports_of(story: int, words: Taxonomy) -> list[ItemRecord]:
    """Return a story's public items, earliest first."""
    return _records(_by_story(story), words)


@dataclass(frozen=True)
class FullTextRecord:
    item: ItemRecord
    text: str
    html: str


def full_text(pk: int) -> FullTextRecord | None:
    """Return an item's full text, but only if its source permits showing it."""
    for item in items_by_id([pk], Taxonomy()):
        if item.text_path and (body := Body.objects.filter(pk=pk).values_list("text", "html").first()):
            return FullTextRecord(item, *body)
    return None
