"""Recognises a service from the URL that an editor sees in their browser, using each adapter's patterns."""

import re
from urllib.parse import parse_qs, unquote, urlsplit

from sources.adapters import all_adapters
from sources.adapters.adapter import SourcePreset
from sources.parsing.url_utils import site_domain

_FEED_PATH = re.compile(r"(\.(rss|atom|xml)|/rss|/feed)/?$|^/(rss|feeds?)/|/raw/")


def recognise_url(url: str) -> tuple[str, SourcePreset] | None:
    """Return the kind of source and what to fetch, or None if the URL is no known service's."""
    # APIs come first, because a search on one may be for a word such as "sitemap.xml".
    adapters = sorted(all_adapters(), key=lambda adapter: not adapter.is_api)
    for adapter in adapters:
        if adapter.url_pattern and re.search(adapter.url_pattern, url):
            return adapter.kind, SourcePreset(url)
    parts, domain = urlsplit(url), site_domain(url).removeprefix("old.")
    if _FEED_PATH.search(parts.path):
        return None
    path = [unquote(step) for step in parts.path.split("/") if step]
    query = {name: values[0] for name, values in parse_qs(parts.query).items()}
    for adapter in adapters:
        if domain in adapter.sites and adapter.from_site_url and (preset := adapter.from_site_url(path, query)):
            return adapter.kind, preset
    return None
