"""Decides which linked URLs are worth a request, and in which order."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F

from aggregator.db.bulk import chunks, look_up
from sources.discovery.urls import get_article_url, is_short_link
from sources.models import MENTION_GENRES, Alias, LinkedPage, OutboundLink, Source, Tier, Verdict
from sources.parsing.url_utils import site_domain

type LinkRow = dict[str, Any]
Level = LinkedPage.Level

LINK_WINDOW = timedelta(hours=48)
MIN_PUBLISHER_COUNT = 2
MIN_PUBLISHER_COUNT_FOR_UNDATED = 3
MAX_POST_LENGTH = 1000
MAX_ATTEMPTS = 3
RETRY_DELAY = timedelta(minutes=30)

# Unrelated accounts and forums share the hosts of such URLs.
_ACCOUNT_URL = re.compile(r"/status(?:es)?/|/@|/profile/|/r/\w+/comments/|//(?:t\.me|medium\.com|[\w.]*(?:weibo|qq)\.)")
_COLUMNS = {
    "item_url": F("item__url"),
    "text_length": F("item__text_length"),
    **{name: F(f"item__source__{name}") for name in ("owner", "tier", "genre")},
    "source": F("item__source"),
}


@dataclass(frozen=True)
class LinkCandidate:
    key: str
    url: str
    level: Level
    publisher_count: int


def list_candidates(now: datetime) -> list[LinkCandidate]:
    """Return the URLs that are due for a request, the most widely linked first and then the newest."""
    links = OutboundLink.objects.filter(
        stored_at__gte=now - LINK_WINDOW,
        item__news_at__gte=now - LINK_WINDOW,
        item__back_catalogue=False,
        item__source__full_text=Source.FullText.AUTO,
        item__source__enabled=True,
        item__source__is_sample=False,
    ).exclude(item__verdict=Verdict.BLOCKED)
    rows_by_key = defaultdict(list)
    for row in links.order_by("-stored_at", "pk").values("key", "url", **_COLUMNS):
        rows_by_key[row["key"]].append(dict(row))
    # An alias outlives its item, so a pruned article is not collected again.
    collected = look_up(Alias, "key", list(rows_by_key), "item_id")
    candidates = [_build_candidate(rows) for key, rows in rows_by_key.items() if key not in collected]
    candidates = [candidate for candidate in candidates if candidate.level]
    pages = LinkedPage.objects.in_bulk([candidate.key for candidate in candidates])
    due = [candidate for candidate in candidates if _is_due(candidate, pages.get(candidate.key), now)]
    return sorted(due, key=lambda candidate: (-candidate.publisher_count, candidate.level == Level.RESOLVE))


def find_keys_linked_before(keys: Sequence[str], now: datetime) -> set[str]:
    """Return those of `keys` that an item linked to before LINK_WINDOW, which shows that their pages are not new."""
    earlier = OutboundLink.objects.filter(item__news_at__lt=now - LINK_WINDOW)
    return {key for some in chunks(keys) for key in earlier.filter(key__in=some).values_list("key", flat=True)}


def _identify_publisher(row: LinkRow) -> str:
    """Sources with one owner are one publisher, and so are the feeds of one site unless it hosts accounts."""
    is_account = row["genre"] in MENTION_GENRES or _ACCOUNT_URL.search(row["item_url"])
    return str(row["owner"].strip().casefold() or (not is_account and site_domain(row["item_url"])) or row["source"])


def _build_candidate(rows: Sequence[LinkRow]) -> LinkCandidate:
    url, publisher_count = rows[0]["url"], len({_identify_publisher(row) for row in rows})
    is_justified = publisher_count >= MIN_PUBLISHER_COUNT or any(row["tier"] == Tier.CORE for row in rows)
    if is_justified and (article_url := get_article_url(url)):
        # A post links to its subject, whereas an article also links to background such as product pages.
        has_post = any(row["text_length"] <= MAX_POST_LENGTH for row in rows)
        is_subject = has_post or publisher_count >= MIN_PUBLISHER_COUNT_FOR_UNDATED
        url, level = article_url, Level.COLLECT if is_subject else Level.COLLECT_DATED
    else:
        level = Level.RESOLVE if is_short_link(url) and get_article_url(url) else Level.NONE
    return LinkCandidate(rows[0]["key"], url, level, publisher_count)


def _is_due(candidate: LinkCandidate, page: LinkedPage | None, now: datetime) -> bool:
    if page is None:
        return True
    may_retry = page.attempt_count < MAX_ATTEMPTS and page.attempted_at + page.attempt_count * RETRY_DELAY <= now
    return candidate.level > page.completed_level and may_retry
