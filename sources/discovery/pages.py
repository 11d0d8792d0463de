"""Requests one linked URL, and extracts its article. It does not use the database."""

import time
from dataclasses import dataclass
from functools import partial

from django.utils import timezone
lazy import trafilatura

from aggregator import http
from sources.adapters.base import FeedEntry, FetchedDocument
from sources.discovery.urls import is_same_site, normalize_link
from sources.fetch.errors import describe_http_error
from sources.fetch.parser_pool import ParserPool
from sources.fetch.politeness import HostBusy, HostThrottle, check_robots_txt
from sources.fulltext import extract
from sources.parsing.css_selectors import load_page, value_in
from sources.parsing.url_utils import is_home_page

REQUEST_TIMEOUT_SECONDS = 15
_EXCLUDED_PAGE_TYPES = ("product", "og:product", "profile")


@dataclass(frozen=True)
class PageResult:
    """With neither field set, the URL leads to no article."""

    entry: FeedEntry | None = None
    redirect_url: str = ""


class DeadlineExceeded(Exception):
    """The round ended before the request was sent."""


class _RedirectStopped(Exception):
    def __init__(self, url: str) -> None:
        self.url = url


def request_page(url: str, throttle: HostThrottle, parsers: ParserPool | None, deadline: float) -> PageResult:
    """Without `parsers`, only a redirect is looked for. `deadline` is in `time.monotonic` seconds.

    A redirect to another site is returned and not followed, so that its target counts against that host's limit.
    Raises HttpError, ParseError or DeadlineExceeded.
    """

    def check_redirect(target: str) -> None:
        if not (is_same_site(target, url) and normalize_link(target)):
            raise _RedirectStopped(target)
        check_robots_txt(target, is_untrusted=True)

    if time.monotonic() < deadline:
        throttle.wait_turn(url, check_robots_txt(url, is_untrusted=True))
    if time.monotonic() >= deadline:
        raise DeadlineExceeded
    try:
        response = http.get(
            url,
            headers={"Accept": "text/html, application/xhtml+xml, */*;q=0.1"},
            max_bytes=extract.MAX_PAGE_BYTES,
            seconds=REQUEST_TIMEOUT_SECONDS,
            before_redirect=check_redirect,
            is_untrusted=True,
        )
    except _RedirectStopped as redirect:
        return PageResult(redirect_url=normalize_link(redirect.url))
    if response.status == 429 or response.status >= 500:
        raise HostBusy(describe_http_error(response), response)
    if not (parsers and response.ok and "html" in response.content_type):
        return PageResult()
    document = FetchedDocument(response.body, response.url, timezone.now(), charset=response.charset)
    return PageResult(parsers.run(partial(parse_page, document), len(response.body)))


def parse_page(document: FetchedDocument) -> FeedEntry | None:
    """Return the page's article, or None for a product, a profile or a page without prose."""
    root = load_page(document)
    if value_in(root, "meta[property='og:type']@content").lower().startswith(_EXCLUDED_PAGE_TYPES):
        return None
    article = extract.extract_article(document)
    if not (article.title and article.text and extract.is_about(article, article.title)):
        return None
    # A page's title often appends the site's name to its headline.
    heading = value_in(root, "h1")
    title = heading if article.title.startswith(heading) and 2 * len(heading) > len(article.title) else article.title
    # trafilatura also finds a date in the URL or the byline.
    published = article.published or document.date(
        trafilatura.extract_metadata(root, document.url, extensive=False).date or ""
    )
    text = extract.without_appeals(article.text, title, "").removeprefix(f"{title}\n")
    is_reprint = article.canonical and not (
        is_home_page(article.canonical) or is_same_site(article.canonical, document.url)
    )
    return FeedEntry(
        normalize_link(document.url),
        title,
        text,
        published=published,
        image=article.image,
        original=article.canonical if is_reprint else "",
        whole=True,
        outbound_urls=article.outbound_urls,
    )
