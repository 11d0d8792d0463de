"""Updates an item that is already stored when a source gives its entry again."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from aggregator.db.bulk import chunks, update_rows
from aggregator.db.locks import lock_rows
from sources import item_queue, search
from sources.fulltext.topic import overlap, terms
from sources.ingest.parse import ParsedEntry, headline_from_url
from sources.models import Body, Item, Sighting, Source, Tier, Verdict

LEAD_LENGTH = 300
STILL_NEWS = timedelta(hours=72)
# Engagement must rise by this factor before the item is scored and grouped again.
SIGNIFICANT_RISE = 1.25
SAME_NEWS_OVERLAP = 1 / 3


def text_columns(text: str) -> dict[str, Any]:
    return {"lead": text[:LEAD_LENGTH], "text_length": len(text)}


def update_existing_items(
    source: Source, records: Mapping[int, ParsedEntry], now: datetime
) -> tuple[list[int], list[int], int]:
    """Return the ids of items new to this source, the ids of items whose entry changed, and how many were edited."""
    seen = {
        row[0]: row[1:]
        for some in chunks(list(records))
        for row in Sighting.objects.filter(source=source, item_id__in=some).values_list(
            "item_id", "fingerprint", "engagement", "comments"
        )
    }
    given = {pk: (record.names.wording, record.entry.points, record.entry.comments) for pk, record in records.items()}
    differing = [pk for pk in records if seen.get(pk) != given[pk]]
    columns = ("source_id", "item_id", "fingerprint", "engagement", "comments")
    again = [dict(zip(columns, (source.pk, pk, *given[pk]), strict=True)) for pk in differing if pk in seen]
    update_rows(Sighting, again, where=columns[:2])
    changed, reworded = [pk for pk in differing if pk in seen and seen[pk][0] != given[pk][0]], 0
    for some in chunks(differing, 500):
        restart = []
        lock_rows(Item.objects.filter(pk__in=some), wait=False)
        for item in Item.objects.filter(pk__in=some).select_related("source", "body"):
            record, first_sighting = records[item.pk], item.pk not in seen
            worded = first_sighting or seen[item.pk][0] != record.names.wording
            renewed = worded and not first_sighting and item.source_id == source.pk and _is_other_news(item, record)
            if renewed:
                _start_afresh(item, record, now)
            edited = (worded and _update_content(item, source, record, first_sighting)) or renewed
            risen = _raise_engagement(item, record.entry.points)
            if edited or ((risen or first_sighting) and item.news_at > now - STILL_NEWS):
                restart.append(item.pk)
            reworded += edited and not first_sighting
        if restart:
            item_queue.restart(Item.objects.filter(pk__in=restart))
    return [pk for pk in differing if pk not in seen], changed, reworded


def _is_other_news(item: Item, record: ParsedEntry) -> bool:
    """Whether the source has used the item's address again for a wholly new text. An edit keeps the item's date."""
    entry, old_text = record.entry, item.body.text if hasattr(item, "body") else ""
    old_title, new_title = terms(item.title), terms(entry.title)
    retitled = overlap(old_title, new_title) < SAME_NEWS_OVERLAP and entry.title != item.title
    if entry.published and item.published_at:
        if entry.published <= item.published_at:
            return False
    elif not retitled:
        return False
    old, new = terms(old_text) - old_title, terms(entry.text) - new_title
    if not (old and new):
        return retitled
    # A teaser that says only "Read more" shares nothing with the page's text either.
    comparable = retitled or not item.text_is_borrowed or len(new) >= 6
    return comparable and overlap(old, new) < SAME_NEWS_OVERLAP


def _start_afresh(item: Item, record: ParsedEntry, now: datetime) -> None:
    """Give the item the entry's date, and drop the old text."""
    published = record.entry.published
    changes = {
        "published_at": published,
        "first_seen_at": now,
        "news_at": min(published or now, now),
        "back_catalogue": item.back_catalogue and (published or now) < now - STILL_NEWS,
        "image_url": record.entry.image,
        "text_is_borrowed": False,
        "page_due": record.is_teaser and not record.names.shared,
        **text_columns(""),
    }
    Item.objects.filter(pk=item.pk).update(**changes)
    Body.objects.filter(item=item).update(text="", html="")
    item.refresh_from_db()


def _raise_engagement(item: Item, points: int | None) -> bool:
    if points is None or (item.engagement is not None and points <= item.engagement):
        return False
    Item.objects.filter(pk=item.pk).update(engagement=points)
    return item.verdict == Verdict.BLOCKED or points >= (item.engagement or 0) * SIGNIFICANT_RISE


def _rank(source: Source) -> tuple[bool, int]:
    passes_on = source.standing == Source.Standing.AGGREGATOR or source.adapter.is_manual
    return passes_on, Tier.values.index(source.tier)


def _came_from_roundup(item: Item) -> bool:
    return item.sightings.filter(source=item.source_id, fingerprint=Sighting.VOTE).exists()


def _update_content(item: Item, source: Source, record: ParsedEntry, first_sighting: bool) -> bool:
    """Update the item's content. Only its own source may change it, or two feeds would keep overwriting each other.

    A better-ranked source takes the item over when it first carries it, and any source may supply missing text.
    """
    entry, changes = record.entry, dict[str, Any]()
    takes_over = first_sighting and (_rank(source) < _rank(item.source) or _came_from_roundup(item))
    fuller = item.is_teaser and len(entry.text) > item.text_length
    if takes_over or item.source_id == source.pk:
        changes = {"source_id": source.pk, "url": entry.url or item.url, "author": entry.author or item.author}
        if entry.title not in (item.title, headline_from_url(entry.url)):
            changes |= {"title": entry.title, "language": record.language}
            changes["page_due"] = record.is_teaser and not record.names.shared
        has_better = takes_over or item.text_is_borrowed
        use_text = bool(entry.text) and (fuller or not (record.is_teaser and has_better))
        changes["text_is_borrowed"] = has_better and not use_text
    elif use_text := fuller and not record.is_teaser:
        changes["text_is_borrowed"] = True
    if entry.published and not item.published_at:
        changes |= {"published_at": entry.published, "news_at": min(entry.published, item.news_at)}
    text = entry.text if use_text else item.body.text if hasattr(item, "body") else ""
    if use_text:
        changes |= (
            text_columns(text) | {"is_teaser": record.is_teaser} | ({} if record.is_teaser else {"page_due": False})
        )
    changes = {name: value for name, value in changes.items() if getattr(item, name) != value}
    new_text = use_text and not (hasattr(item, "body") and item.body.text == text)
    if new_text:
        Body(item=item, text=text, html=entry.html).save()
    if changes:
        Item.objects.filter(pk=item.pk).update(**changes)
    if new_text or "title" in changes:
        search.reindex({item.pk: (changes.get("title", item.title), text)})
    return new_text or bool(changes.keys() & {"title", "url", "source_id"})
