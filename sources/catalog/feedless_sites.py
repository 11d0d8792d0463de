"""Lists the ways to read a news page that has no feed, and tests whether one gives that page's articles. Pure."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from urllib.parse import urljoin, urlsplit

lazy from lxml.html import HtmlElement

from sources.adapters.base import FeedEntry
from sources.ingest.parse import headline_from_url
from sources.parsing.url_utils import clean_url, url_key, with_query
lazy from sources.parsing.css_selectors import value_in

MAX_SITEMAPS = 3
MIN_SITEMAP_ENTRIES = 3
# A feed whose newest article is this much older than the page's has been abandoned.
MAX_FEED_LAG = timedelta(days=30)
WORDPRESS_MAPPING = {
    "title": "title.rendered",
    "link": "link",
    "date": "{date_gmt}Z",
    "html": "content.rendered|excerpt.rendered",
    "id": "id",
}
_WORDPRESS_TERM = re.compile(r"/wp/v2/(categories|tags)/(\d+)")


def list_sitemaps(page_url: str, robots_txt: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each sitemap's URL, with the options that keep only the pages under the path of `page_url`."""
    parts = urlsplit(page_url)
    path = re.sub(r"/(?:index\.\w+)?$", "", parts.path)
    declared = [clean_url(url, page_url) for url in re.findall(r"(?im)^sitemap:\s*(\S+)", robots_txt)]
    urls = sorted(filter(None, declared), key=lambda url: not (path and path in url) and "news" not in url)
    for url in list(dict.fromkeys([*urls, urljoin(page_url, "/sitemap.xml")]))[:MAX_SITEMAPS]:
        yield url, {"contains": f"{parts.netloc.rpartition('@')[2].removeprefix('www.')}{path}/"} if path else {}


def find_wordpress_posts_url(root: HtmlElement, page_url: str) -> str:
    """Return the API URL for the posts of the page's category, tag or site; "" if the page names no such API."""
    if not (api_url := clean_url(value_in(root, "link[rel='https://api.w.org/']@href"), page_url)):
        return ""
    term = _WORDPRESS_TERM.search(value_in(root, "link[rel=alternate][type='application/json']@href"))
    # `api_url` ends in "/wp-json/" or in "?rest_route=/".
    return with_query(f"{api_url.rstrip('/')}/wp/v2/posts", per_page=20, **({term[1]: term[2]} if term else {}))


def is_stale(entries: Sequence[FeedEntry], listed: Sequence[FeedEntry]) -> bool:
    """Return whether a feed's `entries` are missing or much older than those `listed` on the page."""
    newest, newest_listed = (
        max((e.published for e in each if e.published), default=None) for each in (entries, listed)
    )
    return bool(listed) and (not entries or bool(newest and newest_listed and newest_listed - newest > MAX_FEED_LAG))


def covers_page(entries: Sequence[FeedEntry], listed: Sequence[FeedEntry]) -> bool:
    """Return whether `entries` hold most of the first articles `listed` on the page."""
    keys, first = {url_key(entry.url) for entry in entries if entry.url}, listed[:5]
    return bool(entries) and sum(url_key(entry.url) in keys for entry in first) >= 0.8 * len(first)


def is_usable_sitemap(entries: Sequence[FeedEntry], is_filtered: bool) -> bool:
    """A whole site's sitemap also lists its product pages, and many give every page the date of the last build."""
    day_counts = Counter(entry.published.date() for entry in entries if entry.published)
    # Only a news sitemap gives headlines.
    is_news_sitemap = bool(entries) and all(entry.title != headline_from_url(entry.url) for entry in entries)
    has_build_dates = 2 * max(day_counts.values(), default=0) > len(entries)
    return is_news_sitemap or (is_filtered and len(entries) >= MIN_SITEMAP_ENTRIES and not has_build_dates)
