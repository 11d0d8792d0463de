"""Finds the list of articles on a web page without selectors, from links that repeat in one layout. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from urllib.parse import unquote, urlsplit

from lxml import etree
from lxml.html import HtmlElement

from aggregator.text.language import length_in_words
from aggregator.text.normalize import one_line
from sources.adapters.base import FeedEntry, FetchedDocument
from sources.parsing.css_selectors import base_url_of, select
from sources.parsing.url_utils import clean_url, is_home_page, site_domain, url_key

MAX_LINKS = 3000
MAX_CARD_DEPTH = 6
MAX_CARD_TEXTS, MAX_CARD_ELEMENTS = 60, 300
MIN_HEADLINE_WORDS, MAX_HEADLINE_WORDS = 3, 40
MIN_SUMMARY_WORDS = 8
MAX_DATE_LENGTH = 60
# Without dates, a list must be this long and have headlines of this mean length, or it may be a menu.
MIN_UNDATED_COUNT, MIN_UNDATED_MEAN_WORDS = 3, 4

_NOT_CONTENT = "nav, [role=navigation], [role=contentinfo], [role=banner], footer, aside, #footer, #sidebar, .sidebar"
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_TITLES = "[class*=title], [class*=Title], [class*=headline]"
_INLINE_TAGS = ("b", "i", "em", "strong", "code", "mark", "sub", "sup", "font", "abbr", "wbr")
_INDEX_PATH = re.compile(
    r"/(?:tags?|categor(?:y|ies)|topics?|authors?|people|team|page|search|careers|jobs|legal)(?:/|$)"
    r"|/20\d\d(?:/\d\d)?/?$|\.(?:png|jpe?g|gif|webp|svg|xml|rss|zip)$",
    re.IGNORECASE,
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]{0,2}(?:uary|ch|il|e|y|ust|t|mber|ber)?)\.?"
_DATE = re.compile(
    rf"""(?:(?<!\d)20\d\d\ ?[-/.年]\ ?\d\d?\ ?[-/.月]\ ?\d\d?日? | (?<![\d.])\d\d?[-/.]\d\d?[-/.]20\d\d
        | \b{_MONTH}\ \d\d?(?:st|nd|rd|th)?,?\ 20\d\d
        | \b\d\d?(?:st|nd|rd|th|\.)?\ (?:{_MONTH}|[^\W\d]{{3,9}}),?\ 20\d\d
        | ^\W?(?:\d\d-\d\d|\d\d?月\d\d?日)(?=\W?$|\ \d\d?:) | ^(?:today|yesterday|今天|昨天)(?=$|\ ?\d\d?:)
        | \d+\ ?(?:min(?:ute)?s?|h(?:ours?)?|d(?:ays?)?)\ ago | \d+\ ?(?:分钟|小时|天)前
        )(?:,?\ ?\d\d?:\d\d(?::\d\d)?(?:\ ?[ap]m)?)?""",
    re.VERBOSE | re.IGNORECASE,
)
_URL_DATE = re.compile(r"/(20\d\d)[-/]?(0[1-9]|1[0-2])[-/]?([0-2]\d|3[01])(?=[/_-]|$)")
_LABEL = re.compile(
    r"\W*(?:(?:read|learn|continue|view|see)\b(?: \w+){0,3}|more|\d+ ?(?:min(?:ute)?s?(?: read)?|comments?)"
    r"|featured|title:|(?:阅读|查看|了解)?(?:全文|更多|详情|详细))\W*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Link:
    anchor: HtmlElement
    url: str
    # The site and first directory of `url`, which the articles of one list usually share.
    section: str


@dataclass(frozen=True)
class _Group:
    """The articles whose links have one section and one position in the page's markup."""

    section: str
    tags: list[str]
    entries: list[FeedEntry]

    @property
    def is_dated(self) -> bool:
        return 2 * sum(bool(entry.published) for entry in self.entries) > len(self.entries)

    @property
    def has_headlines(self) -> bool:
        return sum(length_in_words(entry.title) for entry in self.entries) >= MIN_UNDATED_MEAN_WORDS * len(self.entries)


def is_index_page(url: str) -> bool:
    """Return whether `url` is a home page, an archive, a profile or a file, and so no article."""
    return is_home_page(url) or bool(_INDEX_PATH.search(urlsplit(url).path))


def find_articles(root: HtmlElement, document: FetchedDocument) -> list[FeedEntry]:
    """Return the articles that the page lists, in its order. Changes the tree of `root`."""
    base_url = base_url_of(root, document.url)
    _remove_navigation(root)
    links = list(_find_links(root, base_url, document.url))[:MAX_LINKS]
    by_layout, by_section = defaultdict(list), defaultdict(list)
    for link in links:
        by_layout[link.section, *(element.tag for element in link.anchor.iterancestors())].append(link)
        by_section[link.section].append(link)
    section_urls = {section: _map_urls_by_ancestor(members) for section, members in by_section.items()}
    groups = []
    for (section, *tags), members in by_layout.items():
        is_repeated = len({link.url for link in members}) > 1
        urls = _map_urls_by_ancestor(members) if is_repeated else section_urls[section]
        members.sort(key=lambda link: not link.anchor.text_content().strip())
        entries = (_read_card(link, _find_card(link, urls), document) for link in members)
        if distinct := _merge_duplicates([entry for entry in entries if entry.title]):
            groups.append(_Group(section, tags, distinct))
    chosen = {entry.url: entry for entry in _choose_entries(groups, document.url)}
    # A row may link to several formats of one article.
    distinct_titles: dict[tuple[str, object], FeedEntry] = {}
    for entry in (chosen[link.url] for link in links if link.url in chosen):
        distinct_titles.setdefault((entry.title, entry.published), entry)
    return list(distinct_titles.values())


def _remove_navigation(root: HtmlElement) -> None:
    etree.strip_elements(root, "script", "style", "svg", "template", "button", "select", with_tail=False)
    etree.strip_tags(root, *_INLINE_TAGS)
    for element in select(root, _NOT_CONTENT):
        # A card may have a footer of its own, which holds its date.
        if element.getparent() is not None and next(element.iterancestors("article", "li", "a"), None) is None:
            element.drop_tree()
    # In a definition list, one article is a term with the description that follows it.
    for description in select(root, "dt + dd"):
        if (term := description.getprevious()).tag == "dt":
            term.append(description)


def _find_links(root: HtmlElement, base_url: str, page_url: str) -> Iterator[_Link]:
    page_key = url_key(page_url)
    for anchor in root.iter("a"):
        href = anchor.get("href", "#").strip()
        url = "" if href.startswith("#") else clean_url(href, base_url).partition("#")[0]
        if url and not is_index_page(url) and url_key(url) != page_key:
            yield _Link(anchor, url, _get_section(url, page_url))


def _get_section(url: str, page_url: str) -> str:
    """Return "" for a `url` on another site than `page_url`."""
    if site_domain(url).split(".")[-2:] != site_domain(page_url).split(".")[-2:]:
        return ""
    directories = urlsplit(url).path.strip("/").split("/")[:-1]
    return "/" + re.sub(r"\d+", "0", directories[0] if directories else "")


def _map_urls_by_ancestor(links: list[_Link]) -> dict[HtmlElement, set[str]]:
    """Return, for each element around `links`, up to two of the URLs inside it."""
    urls: dict[HtmlElement, set[str]] = defaultdict(set)
    for link in links:
        for ancestor in link.anchor.iterancestors():
            if len(urls[ancestor]) > 1 or link.url in urls[ancestor]:
                break
            urls[ancestor].add(link.url)
    return urls


def _find_card(link: _Link, urls_by_ancestor: dict[HtmlElement, set[str]]) -> HtmlElement:
    """Return the largest element around `link` that holds no other article of its list."""
    card = link.anchor
    for ancestor in list(card.iterancestors())[:MAX_CARD_DEPTH]:
        if len(urls_by_ancestor[ancestor]) > 1 or ancestor.tag in ("body", "main") or card.tag in ("article", "li"):
            break
        if next(islice(ancestor.iter(), MAX_CARD_ELEMENTS, None), None) is not None:
            break
        card = ancestor
    return card


def _get_texts(element: HtmlElement) -> list[str]:
    return list(islice(filter(None, map(one_line, element.itertext())), MAX_CARD_TEXTS))


def _is_date(text: str) -> bool:
    return len(text) <= MAX_DATE_LENGTH and bool(_DATE.search(text)) and length_in_words(_DATE.sub("", text)) <= 5


def _read_card(link: _Link, card: HtmlElement, document: FetchedDocument) -> FeedEntry:
    texts, title = _get_texts(card), _find_title(link, card)
    written_dates = [
        *(element.get("datetime") or element.text_content() for element in card.iter("time")),
        *(match[0] for text in texts if text != title and _is_date(text) and (match := _DATE.search(text))),
        *("-".join(parts) for parts in _URL_DATE.findall(urlsplit(link.url).path)),
    ]
    summaries = (text for text in texts if text not in title and title not in text and not _is_date(text))
    return FeedEntry(
        url=link.url,
        title=title,
        text=next((text for text in summaries if length_in_words(text) >= MIN_SUMMARY_WORDS), ""),
        published=next(filter(None, (document.date(written, title) for written in written_dates[:3])), None),
    )


def _find_title(link: _Link, card: HtmlElement) -> str:
    anchor = link.anchor
    texts = [text for text in _get_texts(anchor) if not _is_date(text) and not _LABEL.fullmatch(text)]
    if texts and (tooltip := one_line(anchor.get("title", ""))).startswith(texts[0].rstrip(".…")):
        return tooltip
    if next(anchor.iterancestors("h1", "h2", "h3", "h4"), None) is not None and texts:
        return " ".join(texts)
    scope = anchor if length_in_words(" ".join(texts)) >= MIN_HEADLINE_WORDS and card.tag != "dt" else card
    for heading in (*select(scope, _HEADINGS), *select(scope, _TITLES)):
        title = " ".join(text for text in _get_texts(heading) if not _is_date(text) and not _LABEL.fullmatch(text))
        # A category or an author in the card has a link of its own, and must not take the article's headline.
        hrefs = {other.get("href") for other in (*heading.iter("a"), *heading.iterancestors("a"))}
        if title and length_in_words(title) <= MAX_HEADLINE_WORDS and hrefs <= {anchor.get("href")}:
            return title
    candidates = [text for text in texts or _get_texts(card) if length_in_words(text) <= MAX_HEADLINE_WORDS]
    slug_words = set(re.findall(r"[a-z]{3,}", unquote(link.url).rstrip("/").rpartition("/")[2].lower()))

    def rank(text: str) -> tuple[bool, bool]:
        words = re.findall(r"[a-z]{3,}", text.lower())
        return 2 * sum(word in slug_words for word in words) > len(words), length_in_words(text) >= MIN_HEADLINE_WORDS

    title = max(
        (text for text in candidates if not _is_date(text) and not _LABEL.fullmatch(text)), key=rank, default=""
    )
    return title if texts or rank(title)[0] else one_line(anchor.get("aria-label", ""))


def _merge_duplicates(entries: list[FeedEntry]) -> list[FeedEntry]:
    """A picture, a headline and a button often link to one article."""
    merged: dict[str, FeedEntry] = {}
    for entry in entries:
        first = merged.setdefault(entry.url, entry)
        first.published, first.text = first.published or entry.published, first.text or entry.text
    return list(merged.values())


def _choose_entries(groups: list[_Group], page_url: str) -> list[FeedEntry]:
    """Return the entries of the groups that list articles: dated ones if there are any, and else long headlines."""
    own_section = _get_section(f"{page_url.partition('?')[0].rstrip('/')}/article", page_url)
    is_own = {group.section: group.section == own_section != "/" for group in groups}
    dated = [group for group in groups if group.is_dated and (is_own[group.section] or group.has_headlines)]
    lists = [group for group in dated if is_own[group.section] or len(group.entries) > 1]
    undated = [group for group in groups if group.has_headlines and len(group.entries) >= MIN_UNDATED_COUNT]
    # A few dated links beside a long undated list are a side panel.
    if 4 * _count_entries(lists) < _count_entries([group for group in undated if group.section and not group.is_dated]):
        lists += undated
    if not lists:
        return []
    sections = {group.section for group in lists}
    sizes = {section: _count_entries([group for group in lists if group.section == section]) for section in sections}
    main = max(
        sorted(sections), key=lambda section: sizes[section] * (4 if is_own[section] else 1 if section else 0.25)
    )
    kept = [
        group
        for group in (*lists, *dated)
        if group.section == main or (group.section in sections - {""} and (group.is_dated or not is_own[main]))
    ]
    # A link blog sets other sites' articles as it does its own.
    kept += [group for group in dated if not group.section and any(group.tags == other.tags for other in kept)]
    kept.sort(key=lambda group: (not group.has_headlines, -len(group.entries)))
    return _merge_duplicates([entry for group in kept for entry in group.entries])


def _count_entries(groups: list[_Group]) -> int:
    return len({entry.url for group in groups for entry in group.entries})
