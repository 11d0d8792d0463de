"""Crawler politeness: spaces out requests to each host, and obeys robots.txt for web pages."""

import threading
import time
from collections import defaultdict
from functools import lru_cache
from typing import Any
from urllib.parse import urljoin

from django.conf import settings
from django.utils import timezone
lazy from protego import Protego

from aggregator import http
from aggregator.text.messages import StoredMessage, stored_message

AGENT = "Copydesk"
MAX_CRAWL_DELAY = 10.0
ROBOTS_CACHE_SECONDS = 6 * 3600
_SLOWER_HOSTS = {"export.arxiv.org": 3, "arxiv.org": 3}


class HostBusy(http.HttpError):
    """The host asked us to slow down, or is out of service. `until` is from its Retry-After header."""

    def __init__(self, note: StoredMessage, reply: http.Response) -> None:
        super().__init__(note)
        self.until = reply.retry_after(timezone.now())


class HostThrottle:
    """Spaces out requests to each host. One instance is shared by the threads of one job, and not between jobs."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._free_at: defaultdict[str, float] = defaultdict(float)

    def wait_turn(self, url: str, at_least: float = 0) -> None:
        host = http.host_of(url)
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._free_at[host])
            self._free_at[host] = turn + max(settings.HOST_SPACING * _SLOWER_HOSTS.get(host, 1), at_least)
        if turn > now:
            time.sleep(turn - now)


def check_robots_txt(url: str, proxy: str = "", *, is_untrusted: bool = False) -> float:
    """Return the site's crawl delay in seconds. Raises HttpError if its robots.txt disallows this URL."""
    robots = _robots(urljoin(url, "/robots.txt"), proxy, is_untrusted, int(time.time() // ROBOTS_CACHE_SECONDS))
    if not robots.can_fetch(url, AGENT):
        raise http.HttpError(
            stored_message("The robots.txt of %(host)s forbids reading this page.", host=http.host_of(url)),
            refused=True,
        )
    return float(min(robots.crawl_delay(AGENT) or 0, MAX_CRAWL_DELAY))


@lru_cache(maxsize=1000)
def _robots(url: str, proxy: str, is_untrusted: bool, period: int) -> Any:
    """Fetch and cache robots.txt. Following RFC 9309, no file allows everything and a server error allows nothing.

    Failures are not cached.
    """
    reply = http.get(url, proxy=proxy, seconds=15, max_bytes=2_000_000, is_untrusted=is_untrusted)
    if reply.status >= 500 or reply.status == 429:
        sentence = stored_message(
            "%(host)s answered %(status)s for its robots.txt.", host=http.host_of(url), status=reply.status
        )
        raise HostBusy(sentence, reply)
    return Protego.parse(reply.text[:512_000] if reply.ok else "")
