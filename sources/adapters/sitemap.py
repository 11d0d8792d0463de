"""Parses sitemaps, news sitemaps and sitemap indexes."""

import io
from datetime import UTC, datetime
from urllib.parse import urlsplit

from django.utils.translation import gettext_lazy as _
lazy from lxml import etree
lazy from lxml.etree import _Element

from aggregator.text.messages import stored_message
from aggregator.text.normalize import one_line
from sources.adapters.adapter import Adapter, Option
from sources.adapters.base import FeedEntry, FeedPage, FetchedDocument, ParseError, refuse_entity_bomb, refuse_too_many
from sources.fetch.clients import FeedClient
from sources.parsing.url_utils import clean_url
lazy from sources.parsing.article_list import is_index_page

NEWEST_PARTS = 3


def read(document: FetchedDocument) -> FeedPage:
    body = document.text().encode()
    refuse_entity_bomb(body)
    entries: list[FeedEntry] = []
    parts: list[tuple[int, datetime, int, str]] = []
    prefix = document.options.get("contains", "")
    elements = etree.iterparse(
        io.BytesIO(body),
        tag=("{*}url", "{*}sitemap"),
        recover=True,
        resolve_entities=False,
        encoding="utf-8",
    )
    try:
        for _event, element in elements:
            if entry := _parse_entry(element, document):
                if etree.QName(element).localname == "url":
                    entries.append(entry)
                else:
                    changed = entry.published or datetime.min.replace(tzinfo=UTC)
                    parts.append((_rank_part(entry.url, prefix), changed, len(parts), entry.url))
            refuse_too_many(entries)
            element.clear()
        root = "" if elements.root is None else str(elements.root.tag).rpartition("}")[2]
    except etree.XMLSyntaxError:
        root = ""
    if root not in ("urlset", "sitemapindex"):
        raise ParseError(stored_message("The reply is not a sitemap."))
    if prefix:
        entries = [entry for entry in entries if prefix in entry.url and not _is_listing(entry.url, prefix)]
        entries.sort(key=lambda entry: entry.published or datetime.min.replace(tzinfo=UTC), reverse=True)
    return FeedPage(entries, parts=[part[-1] for part in sorted(parts, reverse=True)[:NEWEST_PARTS]])


def _rank_part(url: str, prefix: str) -> int:
    """Return a higher number for a part of an index that is named after news, or after the directory in `prefix`."""
    path, directory = urlsplit(url).path, prefix.strip("/").rpartition("/")[2]
    return 2 if "news" in path.rpartition("/")[2] else bool(directory and (directory in path or "post" in path))


def _is_listing(url: str, prefix: str) -> bool:
    """Return whether `url` is the directory `prefix` itself, or one of its archive pages."""
    remainder = url.partition(prefix)[2]
    return prefix.endswith("/") and is_index_page(f"https://site/{remainder}")


def _parse_entry(element: _Element, document: FetchedDocument) -> FeedEntry | None:
    url = clean_url(element.findtext("{*}loc") or "", document.url)
    if not url:
        return None
    title = one_line(element.findtext("{*}news/{*}title") or "")
    written = element.findtext("{*}news/{*}publication_date") or element.findtext("{*}lastmod")
    image = clean_url(element.findtext("{*}image/{*}loc") or "", url)
    return FeedEntry(url=url, title=title, published=document.date(written, title), image=image)


ADAPTER = Adapter(
    kind="sitemap",
    parse=read,
    client=FeedClient,
    url_pattern=r"sitemap[^/?]*(/[^/?]*)?\.xml(\.gz)?(\?|$)",
    options=(Option("contains", _("Only addresses with"), _("Such as /news/.")),),
    is_api=False,
    encoding_applies_to_articles=True,
    lists_whole_site=True,
)
