"""Decides which stored item a feed entry is. Pure: keys are computed from one response and matched with known keys.

The URL comes first, because feed ids change, repeat and go missing. The id decides where the URL cannot.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher

from sources.adapters.base import FeedEntry
from sources.parsing.url_utils import hash_of, url_key, without_fragment


@dataclass(frozen=True, slots=True)
class EntryKeys:
    address: str  # The key of the entry's URL; empty if it has none.
    shared: bool  # The URL does not identify this entry alone.
    wording: str  # A hash of the URL, headline and text.
    guid: str  # A hash of the source's id for it, if that is unique.
    partial: tuple[str, ...]  # URL with headline, and URL with text: to match edits if the URL is shared.

    @property
    def all(self) -> list[str]:
        return [name for name in (self.address, self.wording, self.guid, *self.partial) if name]

    def own(self, address_is_taken: bool) -> list[str]:
        """Return the keys under which a new item is stored. The first is its `Item.key`."""
        first = self.wording if self.shared or address_is_taken else self.address
        return [name for name in (first, self.guid, *self.partial) if name]


@dataclass(frozen=True, slots=True)
class KnownItem:
    """The item that an alias points to. `item_id` is None once the item has been pruned."""

    item_id: int | None
    source_id: int | None = None
    url: str = ""
    title: str = ""
    published: datetime | None = None


def compute_entry_keys(
    entries: Sequence[FeedEntry], source_id: int, site_url: str = ""
) -> list[tuple[FeedEntry, EntryKeys]]:
    """Return each distinct entry with its keys. A URL's fragment is dropped unless it is what tells entries apart."""
    by_address: defaultdict[str, dict[str, FeedEntry]] = defaultdict(dict)
    for entry in entries:
        address = url_key(entry.url) if entry.url else ""
        by_address[address].setdefault(hash_of(address or source_id, entry.title, entry.text), entry)
    by_address.update({address: _without_repeats(group) for address, group in by_address.items() if len(group) > 1})
    guids = Counter(entry.guid for group in by_address.values() for entry in group.values())
    home = url_key(site_url) if site_url else ""
    named = {}
    for address, group in by_address.items():
        shared = len(group) > 1 or address in ("", home)
        for wording, entry in group.items():
            if not shared:
                entry.url = without_fragment(entry.url)
            parts = [entry.title, entry.text] if len(entry.text) >= 40 else [entry.title]
            partial = tuple(f"part:{hash_of(address or source_id, part)}" for part in parts) if shared else ()
            guid = f"id:{hash_of(source_id, entry.guid)}" if entry.guid and guids[entry.guid] == 1 else ""
            named[id(entry)] = EntryKeys(address, shared, f"entry:{wording}", guid, partial)
    return [(entry, named.pop(id(entry))) for entry in entries if id(entry) in named]


def _without_repeats(group: dict[str, FeedEntry]) -> dict[str, FeedEntry]:
    """Drop an article that is listed twice with the same headline and date, so that its URL does not count as
    shared.
    """
    distinct: dict[object, tuple[str, FeedEntry]] = {}
    for wording, entry in group.items():
        distinct.setdefault((entry.title, entry.published, entry.url.partition("#")[2]), (wording, entry))
    return dict(distinct.values())


def match_entries(
    named: Sequence[tuple[FeedEntry, EntryKeys]], known: Mapping[str, KnownItem], source_id: int
) -> list[KnownItem | None]:
    """Return the matching item for each entry, or None if it is new. No item is matched to two entries."""
    tests: list[Callable[[FeedEntry, EntryKeys], KnownItem | None]] = [
        lambda entry, names: known.get(names.wording),
        lambda entry, names: _same_id_and_address(names, known),
        lambda entry, names: _same_address(entry, names, known, source_id),
        lambda entry, names: _same_id(entry, names, known),
        lambda entry, names: _edited(entry, names, known),
    ]
    found: list[KnownItem | None] = [None] * len(named)
    taken: set[int | None] = set()
    for test in tests:
        for index, (entry, names) in enumerate(named):
            if found[index] is None and (item := test(entry, names)):
                if item.item_id is None or item.item_id not in taken:
                    found[index] = item
                taken.add(item.item_id)
    return found


def _same_id_and_address(names: EntryKeys, known: Mapping[str, KnownItem]) -> KnownItem | None:
    item = known.get(names.guid)
    return item if item and item.item_id and (item.url and url_key(item.url)) == names.address else None


def _same_address(
    entry: FeedEntry, names: EntryKeys, known: Mapping[str, KnownItem], source_id: int
) -> KnownItem | None:
    item = known.get(names.address)
    if item is None or item.title == entry.title:
        return item
    if names.shared:
        return None
    # A feed that shows one notice at a time at a fixed URL changes the id, date and headline together.
    dated_apart = bool(entry.published and item.published) and entry.published != item.published
    next_notice = item.source_id == source_id and names.guid and dated_apart and not _alike(entry.title, item.title)
    return None if next_notice else item


def _same_id(entry: FeedEntry, names: EntryKeys, known: Mapping[str, KnownItem]) -> KnownItem | None:
    """Match by id when the URL has changed or is missing.

    Some feeds reuse ids, so the time or headline must agree too.
    """
    item = known.get(names.guid)
    if item is None or item.item_id is None:
        return item if names.shared else None
    timed = entry.published is not None and (entry.published.minute, entry.published.second) != (0, 0)
    if timed and entry.published == item.published:
        return item
    may_be_a_position = len(entry.guid) <= 3
    agrees = entry.title == item.title if may_be_a_position else _alike(entry.title, item.title)
    return item if agrees else None


def _edited(entry: FeedEntry, names: EntryKeys, known: Mapping[str, KnownItem]) -> KnownItem | None:
    items = (known.get(name) for name in names.partial)
    return next((item for item in items if item and item.item_id and item.published == entry.published), None)


def _alike(one: str, other: str) -> bool:
    return SequenceMatcher(None, one[:150].casefold(), other[:150].casefold(), autojunk=False).ratio() >= 0.5
