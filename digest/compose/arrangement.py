"""Sorts a draft's entries into reading order and stores their positions."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from django.db.models import F

from aggregator.jobs.sweeps import wake
from digest.compose.blocks import keep_blocks_in_place
from digest.models import Category, Digest, Edition, Entry

SECTIONS = list(Entry.Section)
# The position of an entry that is to be the last of its group.
LAST_POSITION = 30_000
GroupKey = tuple[int, ...]


def _make_group_key(digest: Digest) -> Callable[[Entry], GroupKey]:
    """Return a function that sorts entries by section, category and subcategory."""
    categories, by_hand = Category.objects.in_bulk(), digest.ordered_by_hand
    groups_quick_links = digest.edition.format == Edition.Format.HEADLINES and not by_hand

    def get_group(entry: Entry) -> GroupKey:
        is_main = entry.section == Entry.Section.MAIN
        is_grouped = is_main or (groups_quick_links and entry.section == Entry.Section.QUICK)
        category = categories.get(entry.category_id or 0) if is_grouped else None
        top = categories[category.parent_id or category.pk] if category else None
        return (
            SECTIONS.index(Entry.Section(entry.section)),
            *((top.position, top.pk) if top else (0, 0)),
            *((category.position, category.pk) if category and is_main and not by_hand else (0, 0)),
        )

    return get_group


def sort_around_kept(digest: Digest, by_importance: Sequence[Entry], kept: Collection[int]) -> list[Entry]:
    """Sort the machine's picks by importance. Each stored entry whose id is in `kept` keeps its index in its group."""
    get_group, language = _make_group_key(digest), digest.edition.language
    stored: dict[GroupKey, list[Entry]] = defaultdict(list)
    for entry in digest.entries.all():
        stored[get_group(entry)].append(entry)
    groups: dict[GroupKey, list[Entry]] = defaultdict(list)
    for entry in by_importance:
        groups[get_group(entry)].append(entry)
    ordered = []
    for key, entries in sorted(groups.items()):
        old = stored[key]
        fixed = [entry for entry in entries if entry in old and (entry.pk in kept or digest.ordered_by_hand)]
        free = sorted((entry for entry in entries if entry not in fixed), key=lambda entry: entry.language != language)
        for entry in sorted(fixed, key=old.index):
            free.insert(old.index(entry), entry)
        ordered += free
    return ordered


def arrange_entries(digest: Digest) -> None:
    """Renumber the entries after an edit. Those in one group keep their order, and blocks stay where they are."""
    entries = list(digest.entries.only("digest", "section", "position", "category", "language"))
    get_group = _make_group_key(digest)
    for entry in entries:
        is_native = entry.language == digest.edition.language
        if entry.section != Entry.Section.QUICK and is_native == (entry.section == Entry.Section.OTHER_LANGUAGE):
            entry.section = Entry.Section.MAIN if is_native else Entry.Section.OTHER_LANGUAGE
            entry.position = LAST_POSITION
            entry.save(update_fields=["section", "position"])
    old_positions = {entry.pk: entry.position for entry in entries}
    entries.sort(key=lambda entry: (get_group(entry), entry.position))
    for position, entry in enumerate(entries):
        entry.position = position
    # An edit shifts many entries by one offset, and `bulk_update` would build a CASE with a branch for each.
    ids_by_offset = defaultdict(list)
    for entry in entries:
        ids_by_offset[entry.position - old_positions[entry.pk]].append(entry.pk)
    for offset in ids_by_offset.keys() - {0}:
        Entry.objects.filter(pk__in=ids_by_offset[offset]).update(position=F("position") + offset)
    if entries and old_positions[entries[0].pk]:
        wake("images")
    keep_blocks_in_place(digest, entries, old_positions)
