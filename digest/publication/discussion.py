"""Lists where a story is being discussed: its posts and threads, and the comments on its articles."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from django.db.models import Q

from digest.publication.items import ItemRecord, source_name
from sources.adapters import hackernews
from sources.models import MENTION_GENRES, Sighting

_SIGHTING_ROWS = (
    Sighting.objects.filter(Q(comments__gt=0) | Q(engagement__gt=0))
    .order_by("pk")
    .values_list("item", "source", "source__name", "source__url", "source__kind", "engagement", "comments")
)


@dataclass(frozen=True)
class DiscussionLink:
    source: str
    item: ItemRecord
    url: str
    # Points, likes or stars. Both counts are 0 if the source gives none.
    point_count: int = 0
    comment_count: int = 0


def list_discussion(reports: Sequence[ItemRecord], lead: ItemRecord) -> list[DiscussionLink]:
    """Return the most active link of each source, then the next of each. `lead` is listed only if it has counts."""
    by_id = {report.id: report for report in reports}
    links = []
    for item_id, source_id, name, source_url, kind, points, comments in _SIGHTING_ROWS.filter(item__in=by_id):
        item, url = by_id[item_id], by_id[item_id].url
        if item.genre not in MENTION_GENRES:
            if not comments:
                continue
            # A sighting does not store the address of the thread, only that of the article.
            if kind == hackernews.ADAPTER.kind:
                url = url and f"https://hn.algolia.com/?{urlencode({'query': url})}"
            elif source_id != item.source_id:
                url = ""
        links.append(DiscussionLink(source_name(name, source_url), item, url, points or 0, comments or 0))
    listed_ids = {lead.id, *(link.item.id for link in links)}
    mentions = (each for each in reports if each.genre in MENTION_GENRES and each.id not in listed_ids)
    links += [DiscussionLink(each.source, each, each.url) for each in mentions]
    links.sort(key=_get_sort_key)
    source_counts, ranks = Counter[str](), []
    for link in links:
        source_counts[link.source] += 1
        ranks.append(source_counts[link.source])
    return [link for _rank, link in sorted(zip(ranks, links, strict=True), key=lambda pair: pair[0])]


def _get_sort_key(link: DiscussionLink) -> tuple[int, bool, bool, int]:
    """Without counts, a link with text of its own goes before one that has only a title."""
    return -(link.comment_count + link.point_count), link.item.is_reprint, not link.item.summary, -link.item.score
