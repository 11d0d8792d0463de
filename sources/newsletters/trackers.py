"""Asks click trackers where their links lead. The destination itself is never requested here."""

import re
import time
from html import unescape

from aggregator import http
from sources.fetch.politeness import HostThrottle
from sources.newsletters.links import news_url
from sources.parsing.url_utils import site_domain

REQUEST_SECONDS, TOTAL_SECONDS = 10, 120
MAX_FAILURES = 3
MAX_PAGE_BYTES = 5_000_000
_REFRESH = re.compile(r"""<meta\b[^<>]{0,100}?content=["']?\d+\s?;\s?url=['"]?([^"'<>\s]+)""", re.IGNORECASE)


class _Arrived(Exception):
    def __init__(self, url: str) -> None:
        self.url = url


class TrackerResolver:
    """Resolves the links of one message. `failures` counts those that could be tried again later."""

    def __init__(self) -> None:
        self.failures, self.throttle, self.deadline = 0, HostThrottle(), time.monotonic() + TOTAL_SECONDS

    def destination(self, link: str) -> str | None:
        """Like `news_url`: "" if it stays unknown, and None if it is not news."""
        if self.failures >= MAX_FAILURES or time.monotonic() > self.deadline:
            return ""

        def stop_at_destination(target: str) -> None:
            url = news_url(target)
            if url is None or (url and site_domain(url) != site_domain(link)):
                raise _Arrived(target)

        try:
            self.throttle.wait_turn(link)
            reply = http.get(
                link,
                max_bytes=MAX_PAGE_BYTES,
                seconds=REQUEST_SECONDS,
                before_redirect=stop_at_destination,
                is_untrusted=True,
            )
        except _Arrived as arrived:
            return news_url(arrived.url)
        except http.HttpError as fault:
            self.failures += not fault.refused
            return ""
        self.failures += reply.status == 429 or reply.status >= 500
        if not reply.ok:
            return ""
        if refresh := _REFRESH.search(reply.text[:20_000]):
            return news_url(unescape(refresh[1]))
        # The link was an article's own address, or else its page redirects by script.
        return news_url(reply.url) if "og:title" in reply.text else ""
