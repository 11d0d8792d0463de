"""Stores the entries fetched from a source: new items, new sightings of known items, and edits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from aggregator.db.bulk import chunks, insert_rows, look_up, update_rows
from aggregator.db.locks import editorial_transaction
from sources import item_queue, search
from sources.adapters.base import FetchedDocument, gunzip_if_needed
from sources.discovery.store import store_outbound_links
from sources.ingest.identity import KnownItem, match_entries
from sources.ingest.parse import ParsedEntry, parse_response
from sources.ingest.update import STILL_NEWS, text_columns, update_existing_items
from sources.models import Alias, Body, Item, Sighting, Source
lazy from sources.newsletters.store import store_feed_issues

BACK_CATALOGUE_AGE = timedelta(hours=48)
# In a source's first response, only this many undated entries from the top count as news.
UNDATED_NEWS = 30


@dataclass
class IngestResult:
    new: list[datetime] = field(default_factory=list)  # The time of each entry that is new to this source.
    updated: int = 0


def ingest_response(source: Source, body: bytes, now: datetime) -> int:
    """Parse and store a response body, with no network. Returns how many entries are new to the source."""
    body = gunzip_if_needed(body)
    document = FetchedDocument(body, source.url, now, source.time_zone, "", source.encoding, source.options)
    parsed = parse_response(source.kind, document, source.pk, source.keeps_html)
    with editorial_transaction():
        stored = store_entries(source, parsed.records, now)
        source.name, source.first_read_at = source.name or parsed.page.title[:200], source.first_read_at or now
        source.last_fetch_at = source.last_success_at = now
        source.save(update_fields=["name", "first_read_at", "last_fetch_at", "last_success_at"])
    return len(stored.new)


def store_entries(source: Source, records: Sequence[ParsedEntry], now: datetime) -> IngestResult:
    """Store parsed entries. Must be called inside a transaction."""
    if not records:
        return IngestResult()
    if source.is_reference:
        # Imported here, because most fetches never need the splitter's libraries.

        return IngestResult(store_feed_issues(source, records, now))
    known = _load_known_items([name for record in records for name in record.names.all])
    matches = match_entries([(record.entry, record.names) for record in records], known, source.pk)
    new = [record for record, item in zip(records, matches, strict=True) if item is None]
    old = {item.item_id: record for record, item in zip(records, matches, strict=True) if item and item.item_id}
    ids = _insert(source, new, known, now)
    sighted, changed, updated = update_existing_items(source, old, now) if old else ([], [], 0)
    arrived = dict(zip(ids, new, strict=True)) | {item_id: old[item_id] for item_id in sighted}
    insert_rows(Sighting, [_sighting(item_id, source, record, now) for item_id, record in arrived.items()])
    _save_aliases(arrived | {item_id: old[item_id] for item_id in changed}, known)
    urls = {item_id: record.outbound_urls for item_id, record in zip(ids, new, strict=True)}
    # The links in another source's text about an item, such as an aggregator's, are not the item's own.
    for some in chunks([item_id for item_id in (*sighted, *changed) if old[item_id].outbound_urls]):
        own_ids = Item.objects.filter(pk__in=some, source=source).values_list("pk", flat=True)
        urls |= {item_id: old[item_id].outbound_urls for item_id in own_ids}
    store_outbound_links(urls, now)
    for record in records:
        store_votes(source, record.links, now)
    return IngestResult([min(record.entry.published or now, now) for record in arrived.values()], updated)


def store_votes(source: Source, links: Sequence[ParsedEntry], now: datetime) -> None:
    """Stores a roundup's links: each is a sighting of the item at its address, which is added if there is none.

    An item that is already there keeps its own words. Must be called inside a transaction.
    """
    if not links:
        return
    known = _load_known_items([link.names.address for link in links])
    # The roundup's few lines never count as the article's full text.
    new = [replace(link, is_teaser=True) for link in links if link.names.address not in known]
    added = dict(zip(_insert(source, new, known, now), new, strict=True))
    _save_aliases(added, known)
    item_ids = [item.item_id for item in known.values() if item.item_id]
    unseen = Item.objects.filter(pk__in=item_ids).exclude(sightings__source=source)
    voted = list(unseen.values_list("pk", flat=True))
    Sighting.objects.bulk_create(
        Sighting(item_id=pk, source=source, first_seen_at=now, fingerprint=Sighting.VOTE) for pk in (*added, *voted)
    )
    item_queue.restart(Item.objects.filter(pk__in=voted, news_at__gt=now - STILL_NEWS))


def _save_aliases(records: dict[int, ParsedEntry], known: dict[str, KnownItem]) -> None:
    aliases = {
        name: item_id
        for item_id, record in records.items()
        for name in record.names.own(record.names.address in known and known[record.names.address].item_id != item_id)
    }
    insert_rows(Alias, [{"key": name, "item_id": pk} for name, pk in aliases.items() if name not in known])
    moved = [
        {"key": name, "item_id": pk} for name, pk in aliases.items() if name in known and known[name].item_id != pk
    ]
    update_rows(Alias, moved, where=["key"])


def _load_known_items(names: list[str]) -> dict[str, KnownItem]:
    aliases = look_up(Alias, "key", names, "item_id")
    items = {
        row[0]: KnownItem(*row)
        for some in chunks(list(set(aliases.values()) - {None}))
        for row in Item.objects.filter(pk__in=some).values_list("pk", "source_id", "url", "title", "published_at")
    }
    return {name: items.get(item_id, KnownItem(None)) for name, item_id in aliases.items()}


def _insert(source: Source, records: list[ParsedEntry], known: dict[str, KnownItem], now: datetime) -> list[int]:
    keys = [record.names.own(record.names.address in known)[0] for record in records]
    rows = [
        {
            "key": key,
            "source_id": source.pk,
            "url": record.entry.url,
            "title": record.entry.title,
            "author": record.entry.author,
            "image_url": record.entry.image,
            "original_url": record.entry.original,
            "language": record.language,
            "page_due": not record.names.shared and (record.is_teaser or "detail_text" in source.options),
            "engagement": record.entry.points,
            "published_at": record.entry.published,
            "first_seen_at": now,
            "news_at": min(record.entry.published or now, now),
            "back_catalogue": _is_back_catalogue(source, record, position, now),
            "is_teaser": record.is_teaser,
            **text_columns(record.entry.text),
        }
        for position, (key, record) in enumerate(zip(keys, records, strict=True))
    ]
    # Inserted in reverse, because feeds put the newest first and search treats a higher id as newer.
    insert_rows(Item, rows[::-1])
    by_key = look_up(Item, "key", keys, "id")
    made = sorted(zip((by_key[key] for key in keys), records, strict=True), key=lambda pair: pair[0])
    insert_rows(Body, [{"item_id": pk, "text": record.entry.text, "html": record.entry.html} for pk, record in made])
    search.add([(pk, record.indexed_title, record.indexed_text) for pk, record in made])
    return [by_key[key] for key in keys]


def _is_back_catalogue(source: Source, record: ParsedEntry, position: int, now: datetime) -> bool:
    if source.adapter.is_manual:
        return False
    if record.entry.published:
        return record.entry.published < (source.first_read_at or now) - BACK_CATALOGUE_AGE
    if source.first_read_at or source.adapter.is_pushed:
        return False
    return source.adapter.lists_whole_site or position >= UNDATED_NEWS


def _sighting(item_id: int, source: Source, record: ParsedEntry, now: datetime) -> dict[str, Any]:
    return {
        "item_id": item_id,
        "source_id": source.pk,
        "first_seen_at": now,
        "engagement": record.entry.points,
        "comments": record.entry.comments,
        "fingerprint": record.names.wording,
    }
