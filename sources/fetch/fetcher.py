"""Fetches one source: conditional requests, paging and parsing. It runs on a thread and stores no items."""

import hashlib
import logging
import re
import time
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.utils import timezone

from aggregator import http
from aggregator.encryption import any_undecryptable
from aggregator.text.messages import StoredMessage, stored_message
from sources.adapters.base import FetchedDocument, ParseError, gunzip_if_needed
from sources.address_secrets import AddressSecrets
from sources.fetch import errors, schedule
from sources.fetch.clients import FetchPostponed, SourceClient
from sources.fetch.parser_pool import ParserPool
from sources.fetch.politeness import HostThrottle
from sources.ingest.parse import ParsedEntry, ParsedResponse, parse_response
from sources.models import Source
from sources.parsing.url_utils import clean_url, hash_of, same_origin
lazy from sources.newsletters.mailbox import ReceivedMail, fetch_mail

MAX_PAGES = 5
NEWS_AGE = timedelta(hours=48)
_NEXT_LINK = re.compile(r'<([^<>]+)>\s*;\s*rel="?next\b')
logger = logging.getLogger(__name__)


@dataclass
class FetchResult:
    """The result of a fetch. It may have both `records` and an `error`, when a later page failed."""

    at: datetime
    records: list[ParsedEntry] = field(default_factory=list)
    mail: list[ReceivedMail] = field(default_factory=list)
    has_more: bool = False  # The source is due again at once.
    error: StoredMessage = field(default_factory=dict)
    status: int | None = None
    title: str = ""
    site_url: str = ""
    moved_to: str = ""
    memo: dict[str, Any] = field(default_factory=dict)
    not_before: datetime | None = None
    limit_reached: bool = False  # The rate limit is exhausted, for the service's other sources too.
    postponed: bool = False  # Neither a success nor the source's failure.
    seconds: float = 0


def fetch_source(
    source: Source, pacer: HostThrottle | None = None, parsers: ParserPool | None = None, pages: int = MAX_PAGES
) -> FetchResult:
    """Fetch and parse a source. Never raises: any error is returned in the result, so other sources are unaffected."""
    began, outcome = time.monotonic(), FetchResult(timezone.now())
    # Cache validators are reused only with the settings that they were saved under, so an edit takes effect at once.
    reading = (source.url, source.kind, source.options, source.encoding, source.time_zone)
    outcome.memo = dict(source.memo) if source.memo.get("for") == hash_of(*reading) else {}
    try:
        if source.adapter.is_mailbox:
            outcome.mail, outcome.has_more = fetch_mail(source, outcome.memo, outcome.at)
        else:
            client = _client_for(source, pacer or HostThrottle(), outcome.memo)
            with nullcontext(parsers) if parsers else ParserPool() as pool:
                _Fetcher(source, outcome, client, pool).read(pages)
    except FetchPostponed as wait:
        outcome.error, outcome.not_before, outcome.postponed = wait.note, wait.until, True
    except (http.HttpError, ParseError) as fault:
        outcome.error = AddressSecrets(source.url, is_feed=True).error(fault.note, source.secret)
    except Exception as fault:
        logger.exception("Reading source %s failed.", source.pk)
        outcome.error = describe_unexpected_error(fault)
    outcome.memo["for"] = hash_of(outcome.moved_to or source.url, *reading[1:])
    outcome.seconds = round(time.monotonic() - began, 2)
    return outcome


def _client_for(source: Source, pacer: HostThrottle, memo: dict[str, Any]) -> SourceClient:
    if any_undecryptable(source.secret, source.proxy):
        raise ParseError(
            stored_message("Its secret header or proxy was encrypted with another SECRET_KEY. Type it again.")
        )
    if any_undecryptable(source.url):
        raise ParseError(stored_message("The key in its address was encrypted with another SECRET_KEY. Type it again."))
    return source.adapter.client(source, pacer, memo)


def describe_unexpected_error(fault: Exception) -> StoredMessage:
    return stored_message(
        "Copydesk could not read this reply (%(fault)s). The log has details.", fault=type(fault).__name__
    )


@dataclass
class _Fetcher:
    source: Source
    outcome: FetchResult
    client: SourceClient
    parsers: ParserPool

    def read(self, pages: int) -> None:
        outcome, memo, url = self.outcome, self.outcome.memo, self.client.first_url()
        conditions = {"If-None-Match": memo.get("etag"), "If-Modified-Since": memo.get("modified")}
        reply = self._ask(url, {name: value for name, value in conditions.items() if value})
        etag, modified = schedule.cache_validators(reply.headers, outcome.at)
        body = hashlib.sha256(reply.body).hexdigest()
        if reply.status == 304:
            memo.update(etag=etag or memo.get("etag", ""), modified=modified or memo.get("modified", ""))
        elif body == memo.get("body") or self._read_pages(reply, pages):
            memo.update(etag=etag, modified=modified, body=body)
        else:
            memo.update(etag="", modified="", body="")
        # Record a move only after a successful parse, so that an expired domain's redirect to a parking page is
        # ignored.
        private = self.source.secret or "@" in url.split("/")[2]
        if url == self.source.url and clean_url(reply.moved_to) and (not private or same_origin(url, reply.moved_to)):
            outcome.moved_to = reply.moved_to

    def _ask(self, url: str, conditions: dict[str, str] | None = None) -> http.Response:
        reply, outcome = self.client.get(url, conditions or {}), self.outcome
        now = timezone.now()
        resets_at = schedule.rate_limit_resets_at(reply.headers, now)
        outcome.limit_reached = resets_at is not None
        outcome.not_before = (None if reply.ok else reply.retry_after(now)) or resets_at
        outcome.status = outcome.status or reply.status
        if reply.ok or (reply.status == 304 and conditions):
            return reply
        raise ParseError(errors.describe_http_error(reply, limited=outcome.limit_reached and reply.status == 403))

    def _read_pages(self, reply: http.Response, pages: int) -> bool:
        """Parse the response and its further pages.

        Returns False for an index, whose parts can change while it does not.
        """
        parsed = self._parse(reply)
        self.outcome.title, self.outcome.site_url = parsed.page.title[:200], parsed.page.site_url
        if parts := parsed.page.parts:
            for part in parts if pages > 1 else parts[:3]:
                self._parse(self._ask(part))
            return False
        seen = {reply.url}
        for _ in range(pages - 1):
            url = parsed.page.next or self._linked(reply)
            if not url or url in seen or self.outcome.limit_reached or not self._all_recent(parsed):
                break
            seen.add(url)
            parsed = self._parse(reply := self._ask(url))
        return True

    def _linked(self, reply: http.Response) -> str:
        paged = self.source.adapter.is_api and self.source.adapter.follows_link_header
        found = _NEXT_LINK.search(reply.headers.get("link", "")) if paged else None
        return clean_url(found[1], reply.url) if found else ""

    def _all_recent(self, parsed: ParsedResponse) -> bool:
        """Whether to fetch another page.

        Ranked lists and papers gain backdated entries, so this looks back past the last fetch.
        """
        if not parsed.records:
            return False
        oldest = parsed.records[-1].entry.published
        return oldest is None or oldest > (self.source.last_success_at or self.outcome.at) - NEWS_AGE

    def _parse(self, reply: http.Response) -> ParsedResponse:
        source = self.source
        body = gunzip_if_needed(reply.body)
        document = FetchedDocument(
            body, reply.url, self.outcome.at, source.time_zone, reply.charset, source.encoding, source.options
        )
        parse = partial(parse_response, source.kind, document, source.pk or 0, source.keeps_html, source.url)
        parsed = self.parsers.run(parse, len(document.body))
        # A list that grew between two pages repeats entries.
        had = {record.names.own(False)[0] for record in self.outcome.records}
        new = [record for record in parsed.records if record.names.own(False)[0] not in had]
        self.outcome.records += (kept := [record for record in new if self.client.keeps(record.entry)])
        if len(kept) < len(new):
            parsed.page.next = ""  # The list is ranked, so later pages have nothing to keep.
        self.client.page_parsed(parsed.page)
        return parsed
