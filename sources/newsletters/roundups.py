"""Tells a roundup from an essay, and turns a roundup's links into entries. Pure."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from aggregator.text.language import length_in_words
from sources.adapters.base import FeedEntry, FetchedDocument
from sources.newsletters.lines import read_lines
from sources.newsletters.split import MAX_HTML_LENGTH, NewsletterLink, split_lines
from sources.newsletters.titles import has_roundup_title
from sources.parsing.url_utils import is_home_page, site_domain, url_key

# An older roundup is not split, because its links carry no dates and would arrive as today's news.
MAX_AGE = timedelta(hours=48)
MAX_ROUNDUPS_PER_FETCH = 10
# Each link of a roundup causes a page fetch. A reference's links cause none, and have no limit.
MAX_FETCHED_LINKS = 200
MIN_STORIES, MIN_STORIES_WITH_TITLE, MIN_SITES = 5, 2, 3
# With more words than this for each story, or with most of them before the first, it is an essay with further reading.
MAX_WORDS_PER_STORY = 300

_HEADING_OR_ITEM = re.compile(r"<(?:h[1-6]|li|strong|b)[ >]")
_ISSUE_TITLE = re.compile(
    r"\b(?:issue #?\d|weekly|newsletter|digest|briefing|links|reading list)|周刊|周报|日报|第\s*\d+\s*期", re.IGNORECASE
)


def listed_stories(html: str, base: str = "") -> list[NewsletterLink]:
    return [link for link in split_lines(read_lines(html[:MAX_HTML_LENGTH]), base) if link.is_listed]


def stories_if_roundup(title: str, html: str, base: str = "") -> list[NewsletterLink]:
    """Nothing if it is an essay."""
    lines = read_lines(html[:MAX_HTML_LENGTH])
    stories = [link for link in split_lines(lines, base) if link.is_listed]
    linked = [link for link in stories if link.url or link.tracker]
    if has_roundup_title(title):
        return stories if len(linked) >= MIN_STORIES_WITH_TITLE else []
    if len(linked) < MIN_STORIES or not (_is_set_as_news(linked) or _links_widely(linked)):
        return []
    words = [length_in_words(line.text) for line in lines]
    first = next((number for number, line in enumerate(lines) if stories[0].title in line.text), 0)
    return stories if 2 * sum(words[:first]) < sum(words) <= MAX_WORDS_PER_STORY * len(stories) else []


def as_entries(links: Sequence[NewsletterLink]) -> list[FeedEntry]:
    """An entry for each story that has an address. It has no date, so that its page's own is taken."""
    entries: dict[str, FeedEntry] = {}
    for link in links:
        if link.url and not is_home_page(link.url):
            entries.setdefault(url_key(link.url), FeedEntry(link.url, link.title, link.text))
    return list(entries.values())[:MAX_FETCHED_LINKS]


def entries_in_feed_roundups(entries: Sequence[FeedEntry], now: datetime) -> dict[int, list[FeedEntry]]:
    """The links of each recent roundup among a feed's entries, by the entry's `id()`."""
    likely = [entry for entry in entries if _may_be_roundup(entry, now)][:MAX_ROUNDUPS_PER_FETCH]
    return {id(entry): _links_of_article(entry.title, entry.html, entry.url) for entry in likely}


def _may_be_roundup(entry: FeedEntry, now: datetime) -> bool:
    """A quick test, because every entry of every fetch goes through it."""
    if not entry.published or entry.published < now - MAX_AGE or entry.html.count("<a ") < MIN_STORIES_WITH_TITLE:
        return False
    html = entry.html[:MAX_HTML_LENGTH]
    return len(_HEADING_OR_ITEM.findall(html)) >= MIN_STORIES or has_roundup_title(entry.title)


def entries_on_page(page: FetchedDocument, title: str) -> list[FeedEntry]:
    return _links_of_article(title, page.text(), page.url)


def _links_of_article(title: str, html: str, url: str) -> list[FeedEntry]:
    """Links within the site are left out, because they are its promotions and its older articles."""
    stories = stories_if_roundup(title, html, url)
    links = [link for link in stories if link.url and site_domain(link.url) != site_domain(url)]
    # Tutorials, release notes and a podcast's notes also list links, and a list of products also has headlines.
    is_news = _is_set_as_news(links) or bool(_ISSUE_TITLE.search(title))
    return as_entries(links) if has_roundup_title(title) or (is_news and _links_widely(links)) else []


def _is_set_as_news(links: Sequence[NewsletterLink]) -> bool:
    return sum(link.is_set_as_news for link in links) >= max(MIN_STORIES, len(links) / 2)


def _links_widely(links: Sequence[NewsletterLink]) -> bool:
    sites = {site_domain(link.url) if link.url else link.tracker for link in links}
    return len(sites) >= max(MIN_SITES, len(links) / 3)
