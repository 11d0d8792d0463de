"""Extracts the outbound links of a feed entry or a web page. Pure functions."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from lxml import etree

from aggregator.text.normalize import one_line
from sources.adapters.base import FeedEntry
from sources.discovery.urls import is_same_site, normalize_link
from sources.parsing.url_utils import clean_url

MAX_LINKS_PER_ITEM = 50
MAX_EXAMINED_LINKS = 500
MAX_HTML_LENGTH = 500_000
# A paragraph is looked up in the extracted text by this many of its first characters.
PARAGRAPH_PREFIX_LENGTH = 40

_BARE_URL = re.compile(r"https?://[^\s<>\"“”‘’\u3000-\u303f\uff00-\uffef]+")
_BLOCK_TAGS = ("p", "li", "dd", "td", "blockquote", "h2", "h3", "h4", "div")
_LAYOUT_TAGS = frozenset({"nav", "aside", "footer", "form", "figcaption"})
_LAYOUT_CLASS = re.compile(
    r"(?:^|[\s_-])(?:ads?|advert\w*|sponsor\w*|promo|affiliate|share|sharing|related|feedflare|author-bio)(?:$|[\s_-])",
    re.IGNORECASE,
)
_SPONSOR_LABEL = re.compile(
    r"^\W*(?:(?:sponsor(?:ed)?|advertisement|ad)\s*[:|\])–—]|sponsored by|brought to you by"
    r"|(?:广告|赞助|推广)[:：】\]|])"
    r"|[(\[]sponsor(?:ed)?[)\]]|#(?:ad|sponsored)\b",
    re.IGNORECASE,
)


def extract_entry_links(entry: FeedEntry) -> list[str]:
    """Return the outbound links in the entry's HTML, and the URLs that its text spells out."""
    anchors = []
    if "href" in entry.html:
        root = etree.HTML(entry.html[:MAX_HTML_LENGTH].encode(errors="replace"), etree.HTMLParser(encoding="utf-8"))
        anchors = [] if root is None else list(islice(root.iter("a"), MAX_EXAMINED_LINKS))
    if not (anchors or entry.outbound_urls or "://" in entry.text):
        return []
    # An anchor's text is often its own URL, truncated.
    labels = {_get_text(anchor) for anchor in anchors}
    bare_urls = (url for url in _find_bare_urls(entry.text) if url not in labels)
    hrefs = (anchor.get("href", "") for anchor in anchors if _is_editorial(anchor))
    return _select_outbound_links(chain(entry.outbound_urls, hrefs, bare_urls), entry.url)


def extract_page_links(root: etree._Element, page_url: str, article_text: str) -> list[str]:
    """Return the outbound links in those paragraphs of the page `root` that are part of `article_text`."""
    anchors = (a for a in root.iter("a") if (url := clean_url(a.get("href", ""))) and not is_same_site(url, page_url))
    hrefs = []
    for anchor in islice(anchors, MAX_EXAMINED_LINKS):
        prefix = _get_paragraph_text(anchor)[:PARAGRAPH_PREFIX_LENGTH]
        if prefix and prefix in article_text and _is_editorial(anchor):
            hrefs.append(anchor.get("href", ""))
    return _select_outbound_links(hrefs, page_url)


def _find_bare_urls(text: str) -> Iterator[str]:
    for line in text.split("\n"):
        if "://" in line and not _SPONSOR_LABEL.search(line):
            for url in _BARE_URL.findall(line):
                if not url.endswith(("…", "...")):
                    yield url.rstrip(".,;:!?'" if "(" in url else ".,;:!?')]")


def _get_text(element: etree._Element) -> str:
    return one_line("".join(map(str, islice(element.itertext(), 100))))


def _get_paragraph_text(anchor: etree._Element) -> str:
    return _get_text(next(anchor.iterancestors(*_BLOCK_TAGS), anchor))


def _is_editorial(anchor: etree._Element) -> bool:
    """Return False for a link in the page's layout, a paid link, an image, a hashtag and a user mention."""
    text = _get_text(anchor)
    if not text or text[0] in "@#" or {"sponsored", "author", "me", "tag"} & set(anchor.get("rel", "").split()):
        return False
    for element in (anchor, *anchor.iterancestors()):
        # The classes of these containers describe the whole page, as "has-ads" does.
        if element.tag in ("article", "main", "body"):
            break
        if element.tag in _LAYOUT_TAGS or _LAYOUT_CLASS.search(element.get("class", "")):
            return False
    return not _SPONSOR_LABEL.search(_get_paragraph_text(anchor))


def _select_outbound_links(links: Iterable[str], own_url: str) -> list[str]:
    urls = (normalize_link(link, own_url) for link in islice(links, MAX_EXAMINED_LINKS))
    return list(dict.fromkeys(url for url in urls if url and not is_same_site(url, own_url)))[:MAX_LINKS_PER_ITEM]
