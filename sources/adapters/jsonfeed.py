"""Parses JSON Feed 1 and 1.1."""

import html
from typing import Any

from aggregator.text.messages import stored_message
from aggregator.text.normalize import one_line
from sources.adapters.base import FeedEntry, FeedPage, FetchedDocument, ParseError, refuse_too_many
from sources.adapters.json_path import load_json, text_at
from sources.parsing.html_text import ParsedHtml, paragraphs, parse_html
from sources.parsing.url_utils import base_for_links, clean_url


def read(document: FetchedDocument) -> FeedPage:
    feed = load_json(document)
    if not isinstance(feed.get("items"), list):
        raise ParseError(
            stored_message("The reply is JSON but not a JSON Feed. Add it as a JSON API and map its fields.")
        )
    refuse_too_many(feed["items"])
    site_url = clean_url(text_at(feed, "home_page_url"), document.url)
    base = base_for_links(document.url, site_url)
    entries = [_entry(item, document, base) for item in feed["items"] if isinstance(item, dict)]
    entries = [entry for entry in entries if entry.url or entry.title or entry.text]
    if feed["items"] and not entries:
        raise ParseError(
            stored_message("The reply is JSON but not a JSON Feed. Add it as a JSON API and map its fields.")
        )
    return FeedPage(entries, one_line(text_at(feed, "title")), site_url)


def _entry(item: dict[str, Any], document: FetchedDocument, base: str) -> FeedEntry:
    guid, title = text_at(item, "id"), one_line(html.unescape(text_at(item, "title")))
    url = clean_url(text_at(item, "url|external_url"), base) or clean_url(guid)
    prose = parse_html(text_at(item, "content_html"), url or base)
    if not prose.text:
        prose = ParsedHtml(paragraphs(text_at(item, "content_text|summary")), image=prose.image)
    return FeedEntry(
        url=url,
        title=title,
        text=prose.text,
        guid=one_line(guid),
        author=one_line(text_at(item, "authors.0.name|author.name")),
        published=document.date(text_at(item, "date_published|date_modified"), title),
        image=clean_url(text_at(item, "image|banner_image"), base) or prose.image,
        html=prose.html,
        original=prose.original,
        whole=len(prose.text) > 400 or not title,
    )
