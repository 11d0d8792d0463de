"""Creates single entries, and keeps a draft's entries consistent with their stories. It never selects stories."""

from collections.abc import Collection, Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from django.db.models import F, Q

from aggregator.db.locks import editorial_transaction
from digest.compose.arrangement import LAST_POSITION, arrange_entries
from digest.compose.blocks import copy_edition_blocks
from digest.compose.candidates import CandidatePool
from digest.compose.entry_text import drop_stale_introduction, update_entry
from digest.compose.story_data import StoryData
from digest.compose.types import Pick
from digest.models import Block, Correction, Digest, Entry, Membership, Story

ENTRY_COLUMNS = [field.attname for field in Entry._meta.concrete_fields]


def current_entries(stored_entries: Iterable[Entry], pool: CandidatePool, as_candidates: bool = True) -> list[Entry]:
    """Return `stored_entries`, one for each story as the stories are now grouped, with their story data loaded.

    An entry is left out if its story was merged into another entry's, has no items left, or may no longer be published.
    """
    entries = list(stored_entries)
    now_in = dict(Membership.objects.filter(item__in=[entry.lead_id for entry in entries]).values_list("item", "story"))
    pool.load(Story.objects.filter(pk__in=now_in.values()), as_candidates)
    kept: dict[int, Entry] = {}
    for entry in sorted(entries, key=lambda entry: (not entry.edited, not entry.pinned)):
        dossier = pool.dossiers.get(now_in.get(entry.lead_id or 0, 0))
        if dossier and dossier.reports and not dossier.story.withdrawn_at and dossier.story.pk not in kept:
            entry.story_id = dossier.story.pk
            if entry.is_chosen or entry.story_id not in pool.memory.printed:
                kept[entry.story_id] = entry
    return sorted(kept.values(), key=lambda entry: entry.position)


def build_entry_picks(pool: CandidatePool, entries: Sequence[Entry]) -> list[Pick]:
    """Return a pick for each of `entries`, whose only option for the main report is the entry's own."""
    fixed = list(map(copy, entries))
    for entry in fixed:
        entry.mark("lead")
    candidates = pool.candidates(fixed, only=[entry.story_id or 0 for entry in entries])
    return [
        Pick(replace(each, pinned=entry.is_chosen), each.leads[0], entry.section == Entry.Section.TOP)
        for each, entry in zip(candidates, entries, strict=True)
    ]


def fill_entry(entry: Entry, pool: CandidatePool, story_id: int, lead_id: int | None) -> None:
    """Set the columns of `entry` that come from its story, without saving it."""
    dossier = pool.dossiers[story_id]
    update_entry(entry, dossier, dossier.report(lead_id) or dossier.reports[0], pool.language)
    entry.follows_id = pool.followed_entry(dossier.story)
    entry.gathered = pool.review.gathered.get(story_id, []) if pool.review else []


def create_entry(pool: CandidatePool, story_id: int, lead_id: int | None = None, **columns: Any) -> Entry:
    """Save an entry for a loaded story, at the end of its group unless `columns` has a position."""
    entry = Entry(digest=pool.digest, **{"position": LAST_POSITION} | columns)
    fill_entry(entry, pool, story_id, lead_id)
    entry.from_reserve = not pool.review and pool.is_reserve(pool.dossiers[story_id])
    gathered = Story.objects.filter(draft_candidates__digest=pool.digest, draft_candidates__gathered_under=story_id)
    if others := list(gathered.filter(merged_into=None, size__gt=0, lead__isnull=False)):
        pool.load(others)
        pool.candidates(only=[story.pk for story in others])
        entry.related = pool.list_related_links(story_id)
    entry.save()
    sync_entry_items([entry], pool)
    return entry


def sync_entries(digest: Digest, named_stories: Collection[int] = (), entry_ids: Collection[int] | None = None) -> None:
    """Update the entries of `named_stories`. From the others, only remove what may no longer be published.

    With `entry_ids`, only those entries are checked, and any others that now share a story with one of them.
    """
    pool, rows = CandidatePool(digest), digest.entries.all()
    if entry_ids is not None:
        members = Membership.objects.filter(item__in=rows.filter(pk__in=entry_ids).values("lead"))
        rows = rows.filter(Q(pk__in=entry_ids) | Q(lead__membership__story__in=members.values("story")))
    stored = {entry.pk: {name: getattr(entry, name) for name in ENTRY_COLUMNS} for entry in rows}
    entries, reworded = current_entries(rows, pool, as_candidates=False), []
    for entry in entries:
        dossier, old = pool.dossiers[entry.story_id or 0], stored[entry.pk]
        if {entry.story_id, old["story_id"]} & set(named_stories) or not dossier.report(entry.lead_id):
            fill_entry(entry, pool, dossier.story.pk, entry.lead_id)
            if entry.category_id != old["category_id"] and entry.section == Entry.Section.MAIN:
                entry.position = LAST_POSITION
            reworded += [entry.pk] * ((entry.title, entry.summary) != (old["title"], old["summary"]))
        else:
            _drop_invalid_credits(entry, dossier)
    drop_invalid_related_links(entries)
    for entry in entries:
        if any(getattr(entry, name) != value for name, value in stored[entry.pk].items()):
            entry.save()
    gone = stored.keys() - {entry.pk for entry in entries}
    drop_stale_introduction(digest, [*reworded, *gone])
    if gone:
        Entry.objects.filter(pk__in=gone).delete()
    if entry_ids:
        save_valid_related_links(digest)
    sync_entry_items(entries, pool)
    arrange_entries(digest)
    if entry_ids is None:
        copy_edition_blocks(digest)
        attach_corrections(digest)


def _drop_invalid_credits(entry: Entry, dossier: StoryData) -> None:
    lead = dossier.report(entry.lead_id) or dossier.reports[0]
    credited = {report.url for report in dossier.credited(lead)}
    if (links := entry.links[:1] + [link for link in entry.links[1:] if link["url"] in credited]) != entry.links:
        entry.links, entry.voices = links, dossier.count_sources(lead)


def drop_invalid_related_links(entries: Sequence[Entry]) -> None:
    """Drop each related link that is rejected, withdrawn or itself one of `entries`, without saving."""
    if ids := [link["item"] for entry in entries for link in entry.related]:
        members = Membership.objects.filter(item__in=ids, item__assessment__rejected=False, story__withdrawn_at=None)
        kept = set(members.exclude(story__in=[entry.story_id for entry in entries]).values_list("item", flat=True))
        for entry in entries:
            entry.related = [link for link in entry.related if link["item"] in kept]


def save_valid_related_links(digest: Digest) -> None:
    """Apply `drop_invalid_related_links` to the stored entries of `digest`."""
    entries = list(digest.entries.only("digest", "story", "related"))
    before = {entry.pk: entry.related for entry in entries}
    drop_invalid_related_links(entries)
    Entry.objects.bulk_update([entry for entry in entries if entry.related != before[entry.pk]], ["related"])


@editorial_transaction()
def refresh_draft(digest: Digest) -> None:
    """Apply merges, rejections and withdrawals. The version increases if the entries or their text change."""
    digest.refresh_from_db()
    if digest.state == Digest.State.DRAFT:
        before = _list_texts(digest)
        sync_entries(digest)
        if _list_texts(digest) != before:
            Digest.objects.filter(pk=digest.pk).update(version=F("version") + 1)
            digest.refresh_from_db()


def _list_texts(digest: Digest) -> set[tuple[Any, ...]]:
    blocks = digest.blocks.exclude(kind=Block.Kind.INTRODUCTION).values_list("id", "title", "text", "url", "credit")
    return {*digest.entries.values_list("id", "title", "summary"), *blocks}


def sync_entry_items(entries: Sequence[Entry], pool: CandidatePool) -> None:
    copies = Entry.items.through
    expected = {(entry.pk, report.id) for entry in entries for report in pool.dossiers[entry.story_id or 0].reports}
    expected |= {(entry.pk, link["item"]) for entry in entries for link in entry.related}
    stored = {
        (entry, item): pk
        for pk, entry, item in copies.objects.filter(entry__in=entries).values_list("pk", "entry", "item")
    }
    if outdated_ids := [stored[pair] for pair in stored.keys() - expected]:
        copies.objects.filter(pk__in=outdated_ids).delete()
    copies.objects.bulk_create(copies(entry_id=entry, item_id=item) for entry, item in sorted(expected - stored.keys()))


def attach_corrections(digest: Digest) -> None:
    """Attaches to this issue the edition's corrections that no published issue has announced yet."""
    unnoted = Q(noted_in=None) | ~Q(noted_in__state=Digest.State.PUBLISHED)
    earlier = Correction.objects.filter(
        unnoted, entry__digest__edition=digest.edition, entry__digest__date__lt=digest.date
    )
    earlier.exclude(noted_in=digest).update(noted_in=digest)
