"""Parses a response's bytes into entries that are ready to store. This runs in the parser processes."""

import re
from dataclasses import dataclass, field, replace
from urllib.parse import unquote, urlsplit

from aggregator.text.language import language_of
from aggregator.text.sentences import sentences
from sources.adapters import adapter_for
from sources.adapters.base import FeedEntry, FeedPage, FetchedDocument
from sources.address_secrets import AddressSecrets
from sources.ingest.identity import EntryKeys, compute_entry_keys
from sources.search.tokenize import tokenize_for_index
lazy from sources.discovery.extract import extract_entry_links
lazy from sources.fulltext.extract import is_teaser
lazy from sources.newsletters.roundups import entries_in_feed_roundups
lazy from sources.parsing.html_text import sanitise_html

MAX_HEADLINE_LENGTH = 500


@dataclass(slots=True)
class ParsedEntry:
    entry: FeedEntry
    names: EntryKeys
    language: str
    is_teaser: bool
    indexed_title: str
    indexed_text: str
    outbound_urls: list[str]
    # If it is a roundup, the stories that it links to.
    links: list[ParsedEntry] = field(default_factory=list)


@dataclass(slots=True)
class ParsedResponse:
    records: list[ParsedEntry] = field(default_factory=list)
    page: FeedPage = field(default_factory=lambda: FeedPage([]))  # Its entries are in `records`.


def parse_response(
    kind: str, document: FetchedDocument, source_id: int, keep_html: bool, source_url: str = ""
) -> ParsedResponse:
    """`source_url` is the address that was asked for, which a redirect or paging makes differ from the document's."""
    # Imported here, because it loads lxml.

    adapter = adapter_for(kind)
    if adapter.parse is None:
        raise ValueError(f"Sources of the kind {kind} are not fetched.")
    page = adapter.parse(document)
    secrets = AddressSecrets(source_url, document.url, is_feed=not adapter.is_web_page)
    roundups = entries_in_feed_roundups(page.entries, document.now)
    records = prepare_entries(page.entries, source_id, page.site_url, keep_html, secrets)
    for record in records:
        if links := roundups.get(id(record.entry)):
            record.links = prepare_entries(links, source_id, secrets=secrets)
    return ParsedResponse(
        records, replace(page, entries=[], title=secrets.text(page.title), site_url=secrets.link(page.site_url))
    )


def prepare_entries(
    entries: list[FeedEntry],
    source_id: int,
    site_url: str = "",
    keep_html: bool = False,
    secrets: AddressSecrets | None = None,
) -> list[ParsedEntry]:
    # Imported here, because a batch in which nothing has changed never needs lxml.
    for entry in entries:
        entry.title = (
            entry.title[:MAX_HEADLINE_LENGTH] or _headline_from_text(entry.text) or headline_from_url(entry.url)
        )
        entry.author = entry.author[:200]
    # Named before secrets are removed, so that links which differ only in those still name different articles.
    named = compute_entry_keys(entries, source_id, site_url)
    outbound_urls = {}
    for entry, _names in named:
        urls = extract_entry_links(entry)
        outbound_urls[id(entry)] = [url for url in urls if not secrets or secrets.link(url) == url]
        if secrets:
            _remove_secrets(entry, secrets)
        entry.html = sanitise_html(entry.html, entry.url) if keep_html and entry.html else ""
    return [
        ParsedEntry(
            entry,
            names,
            language_of(f"{entry.title} {entry.text[:200]}"),
            is_teaser(entry.text, whole=entry.whole),
            tokenize_for_index(entry.title),
            tokenize_for_index(entry.text),
            outbound_urls[id(entry)],
        )
        for entry, names in named
    ]


def _remove_secrets(entry: FeedEntry, secrets: AddressSecrets) -> None:
    if (url := secrets.link(entry.url)) != entry.url and entry.title == headline_from_url(entry.url):
        entry.title = headline_from_url(url)
    entry.url, entry.image, entry.original = url, secrets.link(entry.image), secrets.link(entry.original)
    entry.title, entry.text, entry.html = secrets.text(entry.title), secrets.text(entry.text), secrets.text(entry.html)
    entry.author = secrets.text(entry.author)


def _headline_from_text(text: str) -> str:
    """Make a headline for a post that has none from its first sentences, using enough of them to be meaningful."""
    words = ""
    for sentence in sentences(re.sub(r"https?://\S+", "", text[:600])):
        words = f"{words} {sentence}".strip()
        if len(words.encode()) >= 40:
            break
    longest = 60 if language_of(words) in ("zh", "ja") else 140
    if len(words) <= longest:
        return words
    return re.sub(r" [^ ]{0,20}$", "", words[:longest]) + "…"


def headline_from_url(url: str) -> str:
    """Make a placeholder headline from the URL, for use until the page has been fetched."""
    parts = urlsplit(url)
    slug = re.sub(r"\.\w{2,5}$", "", unquote(parts.path).rstrip("/").rpartition("/")[2])
    words = " ".join(re.findall(r"[^\W_]+", slug))
    return (
        words[:1].upper() + words[1:MAX_HEADLINE_LENGTH]
        if " " in words
        else url.partition("//")[2][:MAX_HEADLINE_LENGTH]
    )
