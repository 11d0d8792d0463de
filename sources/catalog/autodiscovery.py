"""Feed autodiscovery: turns any URL that an editor pastes into a working source, with a preview. Saves nothing."""

import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from urllib.parse import urljoin, urlsplit

from django.utils import timezone

from aggregator import http
from aggregator.text.messages import StoredMessage, stored_message
from aggregator.text.normalize import one_line
from sources.adapters import all_adapters, feed, html_list, json_api, sitemap
from sources.adapters.base import FeedEntry, FetchedDocument, ParseError, gunzip_if_needed
from sources.adapters.json_path import guess_mapping, text_at
from sources.catalog import feedless_sites
from sources.fetch import errors
from sources.fetch.clients import secret_headers
from sources.fetch.fetcher import fetch_source
from sources.fetch.parser_pool import ParserPool
from sources.ingest.parse import ParsedEntry, parse_response
from sources.models import Source
from sources.parsing.url_utils import clean_url, same_origin
lazy from sources.parsing.css_selectors import base_url_of, load_page

COMMON_FEED_PATHS = ("/feed", "/rss", "/feed.xml", "/atom.xml")
MAX_ADVERTISED_FEEDS = 5
SECONDS = 15


@dataclass
class DiscoveredSource:
    """The result of discovery. With an `error`, `source.kind` is the kind that could work given selectors or a
    mapping.
    """

    source: Source
    records: list[ParsedEntry] = field(default_factory=list)
    error: StoredMessage = field(default_factory=dict)
    others: list[tuple[str, str]] = field(default_factory=list)  # The page's other feeds, as (title, URL).
    page_url: str = ""  # The pasted page, if its own list of articles is an alternative to `source`.

    @property
    def entries(self) -> list[FeedEntry]:
        return [record.entry for record in self.records]


def preview(source: Source) -> DiscoveredSource:
    """Fetch the first page of a source with its current settings, without saving anything."""
    source = copy.copy(source)
    source.memo = {}
    outcome = fetch_source(source, pages=1)
    source.name = source.name or outcome.title
    return DiscoveredSource(source, outcome.records, outcome.error)


def find_source(source: Source) -> DiscoveredSource:
    if not source.adapter.is_feed:
        return preview(source)
    try:
        reply = _get(source, source.url)
    except http.HttpError as fault:
        return DiscoveredSource(source, error=fault.note)
    found = _read(source, source.url, reply)
    if not found.error or found.source.adapter.needs_options or reply.status not in (200, 403, 404):
        return found
    advertised = _advertised_feeds(reply) if reply.ok else []
    # Some blogs are in a subfolder, and keep their feed there.
    folder = urlsplit(reply.url).path.rstrip("/") if reply.ok else ""
    usual = [urljoin(reply.url, start + path) for start in (folder, "") for path in COMMON_FEED_PATHS]
    if service := _discover_service(source, reply):
        return service
    is_page = reply.ok and "html" in reply.content_type
    listed = _find_listed_entries(reply, source) if is_page else []
    page_url = source.url if listed else ""
    for url in dict.fromkeys([*(url for _, url in advertised), *usual]):
        try:
            tried = _read(source, url, _get(source, url)) if url != source.url else found
        except http.HttpError as fault:
            if url in usual and not fault.refused:
                break
            continue
        if not tried.error and tried.source.adapter.is_feed and not feedless_sites.is_stale(tried.entries, listed):
            return replace(tried, others=[pair for pair in advertised if pair[1] != url], page_url=page_url)
    if not is_page:
        return found
    for tried in _try_sitemaps_and_wordpress(source, reply):
        if not tried.error and feedless_sites.covers_page(tried.entries, listed):
            tried.source.name = tried.source.name or one_line(_parse_response(reply).findtext(".//title") or "")[:200]
            return replace(tried, page_url=page_url)
    page_source = _copy_source(source, reply.moved_to or source.url, html_list.ADAPTER.kind)
    if listed:
        return preview(page_source)
    return DiscoveredSource(
        page_source, error=stored_message("This page has no feed, and no list of articles was found on it.")
    )


def _parse_response(page: http.Response) -> Any:
    return load_page(FetchedDocument(page.body, page.url, timezone.now(), charset=page.charset))


def _find_listed_entries(page: http.Response, source: Source) -> list[FeedEntry]:
    document = FetchedDocument(page.body, page.url, timezone.now(), source.time_zone, page.charset)
    try:
        with ParserPool() as parsers:
            return parsers.run(partial(html_list.read, document), len(page.body)).entries
    except ParseError:
        return []


def _try_sitemaps_and_wordpress(source: Source, page: http.Response) -> Iterator[DiscoveredSource]:
    try:
        posts_url = feedless_sites.find_wordpress_posts_url(_parse_response(page), page.url)
        robots = _get(source, urljoin(page.url, "/robots.txt"))
    except http.HttpError, ParseError:
        return
    for url, options in feedless_sites.list_sitemaps(page.url, robots.text if robots.ok else ""):
        tried = preview(_copy_source(source, url, sitemap.ADAPTER.kind, options=options))
        if feedless_sites.is_usable_sitemap(tried.entries, is_filtered=bool(options)):
            yield tried
    if posts_url:
        yield preview(_copy_source(source, posts_url, json_api.ADAPTER.kind, options=feedless_sites.WORDPRESS_MAPPING))


def _get(source: Source, url: str) -> http.Response:
    return http.get(url, secret_headers=secret_headers(source, url), proxy=source.proxy, seconds=SECONDS)


def _copy_source(source: Source, url: str, kind: str, **fields: Any) -> Source:
    other = copy.copy(source)
    other.url, other.kind, other.secret = url, kind, source.secret if same_origin(source.url, url) else ""
    for name, value in fields.items():
        setattr(other, name, value)
    return other


def _read(source: Source, url: str, reply: http.Response) -> DiscoveredSource:
    if not reply.ok:
        return DiscoveredSource(source, error=errors.describe_http_error(reply))
    found = _copy_source(source, reply.moved_to or url, feed.ADAPTER.kind)
    try:
        body = gunzip_if_needed(reply.body)
        if re.search(rb"<(urlset|sitemapindex)\b", body[:2000]):
            return preview(_copy_source(source, found.url, sitemap.ADAPTER.kind))
        if (data := reply.json()) is not None and "jsonfeed.org" not in text_at(data, "version"):
            found.kind, found.options = json_api.ADAPTER.kind, guess_mapping(data)
        document = FetchedDocument(
            body, reply.url, timezone.now(), found.time_zone, reply.charset, options=found.options
        )
        with ParserPool() as parsers:
            parsed = parsers.run(partial(parse_response, found.kind, document, 0, False), len(body))
    except ParseError as fault:
        return DiscoveredSource(found, error=fault.note)
    found.name = found.name or parsed.page.title[:200]
    return DiscoveredSource(found, parsed.records)


def _advertised_feeds(reply: http.Response) -> list[tuple[str, str]]:
    try:
        root = _parse_response(reply)
    except ParseError:
        return []
    feeds = [
        (link.get("title", ""), clean_url(link.get("href", ""), base_url_of(root, reply.url)))
        for link in root.iter("link")
        if {"alternate", "feed"} & set(link.get("rel", "").lower().split())
        and re.search(r"(rss|atom|rdf)\+xml|feed\+json|(text|application)/xml", link.get("type", "").lower())
    ]
    # WordPress also advertises comment feeds, so those are sorted last.
    feeds = sorted((pair for pair in feeds if pair[1]), key=lambda pair: "comment" in "".join(pair).lower())
    return feeds[:MAX_ADVERTISED_FEEDS]


def _discover_service(source: Source, page: http.Response) -> DiscoveredSource | None:
    """Try the page's URL against each service that any host may run."""
    for adapter in all_adapters():
        try:
            preset = adapter.discover and adapter.discover(page.url, lambda url: _get(source, url).json())
        except http.HttpError:
            continue
        if preset:
            found = preview(_copy_source(source, preset.url, adapter.kind, name=preset.name[:200]))
            if not found.error:
                return found
    return None
