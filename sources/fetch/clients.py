"""The HTTP client of a source. An adapter subclasses it to change the request URL, the headers or the credentials."""

import re
from datetime import datetime, timedelta
from typing import Any

from aggregator import http
from aggregator.text.messages import StoredMessage
from sources.fetch.politeness import HostThrottle
from sources.parsing.url_utils import same_origin
lazy from aggregator.encryption import any_undecryptable
lazy from sources.adapters.base import FeedEntry, FeedPage
lazy from sources.models import Source

# The URL of the source that holds the pages collected from a site is this prefix and the domain.
LINKED_SOURCE_PREFIX = "linked:"
_HEADER = re.compile(r"([\w-]+):\s*(\S.*)", re.ASCII)


class FetchPostponed(Exception):
    """We chose not to fetch the source now, for example because its budget is spent."""

    def __init__(self, reason: StoredMessage, until: datetime) -> None:
        super().__init__(reason)
        self.note, self.until = reason, until


def secret_headers(source: Source, url: str) -> dict[str, str]:
    """Return the header for the source's secret, which is sent only to the source's own origin.

    `Name: value` is sent as that header, and anything else as a bearer token.
    """
    secret = source.secret.strip()
    if not secret or any_undecryptable(source.secret) or not same_origin(source.url, url):
        return {}
    if named := _HEADER.fullmatch(secret):
        return {named[1]: named[2]}
    return {"Authorization": secret if secret.startswith(("Bearer ", "Basic ")) else f"Bearer {secret}"}


def has_untrusted_urls(source: Source) -> bool:
    """Return whether strangers choose the URLs of the source's items. See `is_untrusted` in `http.get`."""
    is_aggregator = source.standing == source.Standing.AGGREGATOR
    return is_aggregator or source.adapter.is_mailed or source.url.startswith(LINKED_SOURCE_PREFIX)


class SourceClient:
    accept = "application/json, */*;q=0.5"
    uses_database = False  # If so, the fetching thread's connection is closed afterwards.

    def __init__(self, source: Source, pacer: HostThrottle, memo: dict[str, Any]) -> None:
        self.source, self.pacer, self.memo = source, pacer, memo

    @classmethod
    def account_spacing(cls, url: str, secret: str) -> timedelta | None:
        """How long the service's other sources with the same secret must wait after each fetch."""
        return None

    def first_url(self) -> str:
        return self.source.url

    def credentials(self, url: str) -> dict[str, str]:
        return secret_headers(self.source, url)

    def get(self, url: str, conditions: dict[str, str]) -> http.Response:
        secrets = self.credentials(url)
        self.wait_turn(url)
        return http.get(
            url,
            headers={"Accept": self.accept, **conditions},
            secret_headers=secrets,
            proxy=self.source.proxy,
            before_redirect=self.before_redirect,
        )

    def wait_turn(self, url: str) -> None:
        self.pacer.wait_turn(url)

    def before_redirect(self, url: str) -> None:
        """May raise HttpError, so that the redirect is not followed."""

    def keeps(self, entry: FeedEntry) -> bool:
        return True

    def page_parsed(self, page: FeedPage) -> None:
        """Called when a page's entries are ready. They are stored in one transaction with the memo."""


class FeedClient(SourceClient):
    accept = "application/atom+xml, application/rss+xml, application/feed+json, application/xml;q=0.9, */*;q=0.5"
