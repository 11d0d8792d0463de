"""Searches public items, returning the best match from each story."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils import translation
from django.utils.translation import gettext as _

from aggregator.text.language import locale_of
from digest.publication.filters import ItemFilter
from digest.publication.items import ItemRecord, items_by_id, public_story_ids
from digest.publication.paging import PAGE_SIZE, BadQuery, CursorPage, parse_cursor
from digest.publication.site import Site
from digest.publication.stories import StoryRecord, stories_by_id
from digest.publication.taxonomy import Taxonomy
from sources import search as index
from sources.models import Item
from sources.search.nearest import nearest

MAX_QUERY_LENGTH = 200


def search(
    query: str, asked: Mapping[str, Any], site: Site, words: Taxonomy, cursor: str = "", size: int = PAGE_SIZE
) -> CursorPage[ItemRecord]:
    """`asked` holds the filters of `all_items`. The cursor counts the stories that earlier pages showed."""
    if len(query) > MAX_QUERY_LENGTH:
        raise BadQuery(_("A search may be %(count)s characters long at most.") % {"count": MAX_QUERY_LENGTH})
    start = parse_cursor(cursor)[1] if cursor else 0
    items = ItemFilter(asked, site, words).filtered_queryset() if any(asked.values()) else None
    return _best_of_each_story(index.search(query), items, words, start, size)


def nearest_results(query: str, words: Taxonomy) -> tuple[CursorPage[ItemRecord], list[list[str]]]:
    """One page for a query that nothing matches in full, and the words that were found."""
    ranked, found = nearest(query)
    return CursorPage(_best_of_each_story(ranked, None, words, 0, PAGE_SIZE).rows), found


def with_translated_stories(
    items: Sequence[ItemRecord], language: str, words: Taxonomy
) -> list[tuple[ItemRecord, StoryRecord | None]]:
    """Pair each item that is not in `language` with its story, if that has a headline in it. Others get None."""
    with translation.override(locale_of(language)):
        stories = stories_by_id([item.story_id for item in items if item.language != language], words)
    by_id = {story.id: story for story in stories if story.language == language}
    return [(item, by_id.get(item.story_id)) for item in items]


def _best_of_each_story(
    ranked: list[int], items: QuerySet[Item] | None, words: Taxonomy, start: int, size: int
) -> CursorPage[ItemRecord]:
    best, read = dict[int, int](), 0
    # Only as far down the ranking as this page needs.
    while read < len(ranked) and len(best) <= start + size:
        batch = ranked[read : read + max(read, 3 * (start + size))]
        story_of = dict(
            public_story_ids(batch)
            if items is None
            else items.filter(pk__in=batch).values_list("id", "membership__story")
        )
        for pk in batch:
            if pk in story_of:
                best.setdefault(story_of[pk], pk)
        read += len(batch)
    shown = list(best.values())[start : start + size]
    return CursorPage(items_by_id(shown, words), f"0_{start + size}" if len(best) > start + size else "")
