"""Counts clicks on the links in mail. Totals are kept in memory and written by a background thread.

To recognise a scanner, a salted hash of the visitor's network address and browser is held in memory for a minute.
"""

import re
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import F

from aggregator.db.deferred import write_later
from digest.delivery.mail.links import CountedLink
from digest.models import Digest, LinkClicks
from sources.parsing.url_utils import hash_of

CLICKS, FILTERED = "clicks", "filtered"
# No reader opens this many different links in so short a time.
BURST_LINKS, BURST_SECONDS = 4, 3
REPEAT_SECONDS, REMEMBERED_SECONDS = 10, 60
MAX_VISITORS = 50_000
_AUTOMATIC = re.compile(
    r"bot\b|crawl|spider|scan|preview|headless|fetch|proxy|protect|safelinks|barracuda|proofpoint|mimecast|ms-office"
    r"|https?://",
    re.IGNORECASE,
)
Changes = Counter[tuple[CountedLink, str]]


def looks_automatic(method: str, headers: Mapping[str, str]) -> bool:
    """Every browser calls itself Mozilla and says which languages it reads."""
    agent = headers.get("User-Agent", "")[:500]
    is_browser = agent.startswith("Mozilla/") and not _AUTOMATIC.search(agent) and headers.get("Accept-Language")
    is_prefetch = any(headers.get(name) for name in ("Sec-Purpose", "Purpose", "X-Purpose"))
    return method != "GET" or is_prefetch or not is_browser


@dataclass
class _Visitor:
    seen_at: float = 0
    is_scanner: bool = False
    # The links that were counted as clicks, and when.
    counted: dict[CountedLink, float] = field(default_factory=dict)


class ScannerFilter:
    """Decides how each visit changes the totals. A burst takes back the clicks that it began with."""

    def __init__(self) -> None:
        self._visitors: OrderedDict[int, _Visitor] = OrderedDict()

    def judge(self, client: str, link: CountedLink, now: float) -> Changes:
        self._forget_before(now - REMEMBERED_SECONDS)
        # Python salts the hash of a string anew in every process.
        key = hash(client)
        visitor = self._visitors[key] = self._visitors.pop(key, _Visitor())
        visitor.seen_at = now
        visitor.counted = {each: at for each, at in visitor.counted.items() if now - at < REPEAT_SECONDS}
        if visitor.is_scanner or link in visitor.counted:
            return Changes({(link, FILTERED): 1})
        burst = [each for each, at in visitor.counted.items() if now - at < BURST_SECONDS]
        if len(burst) + 1 < BURST_LINKS:
            visitor.counted[link] = now
            return Changes({(link, CLICKS): 1})
        visitor.is_scanner = True
        return Changes({(each, FILTERED): 1 for each in (*burst, link)} | {(each, CLICKS): -1 for each in burst})

    def _forget_before(self, moment: float) -> None:
        visitors = self._visitors
        while visitors and (len(visitors) >= MAX_VISITORS or next(iter(visitors.values())).seen_at < moment):
            visitors.popitem(last=False)


class ClickCounter:
    def __init__(self) -> None:
        self._lock, self._filter = threading.Lock(), ScannerFilter()
        self._unwritten, self._is_queued = Changes(), False

    def count(self, link: CountedLink, client: str, is_automatic: bool) -> None:
        with self._lock:
            changes = {(link, FILTERED): 1} if is_automatic else self._filter.judge(client, link, time.monotonic())
            self._unwritten.update(changes)
            was_queued, self._is_queued = self._is_queued, True
        if not was_queued:
            write_later(self._write)

    def _write(self) -> None:
        with self._lock:
            changes, self._unwritten, self._is_queued = self._unwritten, Changes(), False
        try:
            _add_to_totals(changes)
        except Exception:
            # They go with the next write.
            with self._lock:
                self._unwritten.update(changes)
            raise


@transaction.atomic
def _add_to_totals(changes: Changes) -> None:
    named = {(link.edition, link.date) for link, _column in changes}
    issues = {(slug, day): Digest.objects.filter(edition__slug=slug, date=day).first() for slug, day in named}
    # In a fixed order, so that two web servers cannot deadlock.
    for (link, column), count in sorted(changes.items(), key=lambda pair: repr(pair[0])):
        if count and (digest := issues[link.edition, link.date]):
            key, added = {"digest": digest, "url_hash": hash_of(link.url)}, {column: F(column) + count}
            if not LinkClicks.objects.filter(**key).update(**added):
                LinkClicks.objects.bulk_create([LinkClicks(**key, url=link.url)], ignore_conflicts=True)
                LinkClicks.objects.filter(**key).update(**added)


COUNTER = ClickCounter()
