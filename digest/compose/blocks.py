"""Keeps a draft's blocks: copies recurring blocks and sponsors into it, and holds each block's place among entries."""

from collections.abc import Iterator, Mapping, Sequence

from django.db.models import Q, prefetch_related_objects

from digest.models import Block, BlockPlace, Category, Digest, Entry
from digest.publication.layout import NO_CATEGORY, reading_order, section_key, section_keys

CONTENT = ("kind", "title", "text", "url", "credit")
Row = Entry | Block


def section_of(row: Row) -> str:
    if isinstance(row, Block):
        return row.section
    return section_key(row.section, row.category.top.pk if row.category else None)


def rows_by_section(digest: Digest) -> dict[str, list[Row]]:
    """The entries and blocks of each section that has any, in reading order."""
    entries, categories = list(digest.entries.all()), Category.objects.in_bulk()
    for category in categories.values():
        category.parent = categories.get(category.parent_id or 0)
    for entry in entries:
        entry.category = categories.get(entry.category_id or 0)
    rows: list[Row] = [*entries, *digest.blocks.filter(removed=False)]
    sections: dict[str, list[Row]] = {}
    known = section_keys(pk for pk, category in categories.items() if not category.parent_id)
    for row in sorted(rows, key=lambda row: reading_order(row.position, getattr(row, "order", None))):
        # A block outlives the category that it was put in.
        sections.setdefault(key if (key := section_of(row)) in known else NO_CATEGORY, []).append(row)
    return sections


def save_order(rows: Sequence[Row]) -> None:
    """Stores this order of one section's rows. Its entries exchange the positions that they have."""
    positions = sorted(row.position for row in rows if isinstance(row, Entry))
    after_previous = 0
    for order, row in enumerate(rows):
        if isinstance(row, Entry):
            row.position = positions.pop(0)
            after_previous = row.position + 1
            row.save(update_fields=["position"])
        else:
            row.position, row.order = after_previous, order
            row.save(update_fields=["section", "position", "order"])


def keep_blocks_in_place(digest: Digest, entries: Sequence[Entry], old_positions: Mapping[int, int]) -> None:
    """After entries were renumbered, puts each block behind as many of its section's entries as it was before.

    `old_positions` has the entries that were in the draft already.
    """
    if blocks := list(digest.blocks.exclude(position=0)):
        prefetch_related_objects(entries, "category__parent")
    for block in blocks:
        peers = sorted((e for e in entries if section_of(e) == block.section), key=lambda entry: entry.position)
        ahead = sum(old_positions.get(entry.pk, block.position) < block.position for entry in peers)
        if (position := peers[ahead - 1].position + 1 if ahead else 0) != block.position:
            Block.objects.filter(pk=block.pk).update(position=position)


def _originals(digest: Digest) -> Iterator[Block]:
    """The blocks that the edition gives this issue, unsaved."""
    edition = digest.edition
    yield Block(copied_from="introduction", kind=Block.Kind.INTRODUCTION, section=BlockPlace.START, order=-1)
    booked = Q(first_date=digest.date) | Q(first_date__lt=digest.date, last_date__gte=digest.date)
    for sponsor in edition.sponsors.filter(booked).order_by("pk"):
        content = {"title": sponsor.title, "text": sponsor.text, "url": sponsor.url, "credit": sponsor.name}
        yield Block(copied_from=f"sponsor {sponsor.pk}", kind=Block.Kind.SPONSOR, section=sponsor.place, **content)
    for each in edition.recurring_blocks.all():
        content = {"title": each.title, "text": each.text, "url": each.url}
        yield Block(copied_from=f"recurring {each.pk}", kind=each.kind, section=each.place, **content)
    if edition.sign_off:
        yield Block(
            copied_from="sign_off", kind=Block.Kind.SIGN_OFF, section=BlockPlace.END, order=1000, text=edition.sign_off
        )


def copy_edition_blocks(digest: Digest) -> None:
    """Brings the draft's copies up to date with the edition's recurring blocks, sign-off and sponsors."""
    copies = {block.copied_from: block for block in digest.blocks.exclude(copied_from="")}
    for original in _originals(digest):
        copy = copies.pop(original.copied_from, None)
        if copy is None:
            original.digest = digest
            original.save()
        elif not copy.edited and any(getattr(copy, name) != getattr(original, name) for name in CONTENT):
            Block.objects.filter(pk=copy.pk).update(**{name: getattr(original, name) for name in CONTENT})
    if outdated := [copy.pk for copy in copies.values() if not copy.edited]:
        Block.objects.filter(pk__in=outdated).delete()
