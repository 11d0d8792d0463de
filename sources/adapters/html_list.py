"""A list of articles on a web page, found by its layout or by CSS selectors that an editor gives."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from django.utils.translation import gettext_lazy as _
lazy from lxml.html import HtmlElement

from aggregator.text.messages import render_message, stored_message
from aggregator.text.normalize import one_line
from sources.adapters.adapter import Adapter, Option
from sources.adapters.base import FeedEntry, FeedPage, FetchedDocument, ParseError, refuse_too_many
from sources.fetch.clients import SourceClient
from sources.fetch.politeness import check_robots_txt
from sources.parsing.url_utils import clean_url
lazy from sources.parsing.article_list import find_articles
lazy from sources.parsing.css_selectors import (
    base_url_of,
    compile_selector,
    load_page,
    plain_text,
    select,
    split_attribute,
    text_in,
    value_in,
)

_HEADINGS = "h1, h2, h3, h4"
_NO_LIST_FOUND = stored_message("No list of articles was found on the page. Its layout may have changed.")


def read(document: FetchedDocument) -> FeedPage:
    root, selector = load_page(document), document.options.get("items", "")
    title = one_line(root.findtext(".//title") or "")
    if not selector:
        if not (entries := find_articles(root, document)):
            raise ParseError(_NO_LIST_FOUND)
        for article in entries:
            article.published = article.published and _estimate_time_of_day(article.published, document)
        return FeedPage(entries, title)
    rows, base = compile_selector(selector)(root), base_url_of(root, document.url)
    refuse_too_many(rows)
    entries = [entry for row in rows if (entry := _parse_entry(row, document, base))]
    if not entries:
        raise ParseError(
            stored_message(
                "“%(selector)s” matches no linked headline on the page. Its layout may have changed.", selector=selector
            )
        )
    # A picture, a headline and "read more" often link to the same article. The longest text is the headline.
    best = {entry.url: entry for entry in sorted(entries, key=lambda entry: len(entry.title))}
    return FeedPage([entry for entry in entries if best[entry.url] is entry], title)


def _estimate_time_of_day(published: datetime, document: FetchedDocument) -> datetime:
    """Move a recent date with no time to the end of its day, or to now. As midnight, new news would be a day old."""
    is_date_only = published.astimezone(ZoneInfo(document.zone)).time() == time.min
    is_recent = timedelta() < document.now - published < timedelta(days=2)
    return min(document.now, published + timedelta(hours=23, minutes=59)) if is_date_only and is_recent else published


def _parse_entry(row: HtmlElement, document: FetchedDocument, base: str) -> FeedEntry | None:
    options = document.options
    anchors = [*row.iter("a"), *row.iterancestors("a")]
    heading = next(iter(select(row, split_attribute(options.get("title") or _HEADINGS)[0] or "*")), None)
    named = [] if heading is None else [*heading.iter("a"), *heading.iterancestors("a")]
    anchors = named + sorted(anchors, key=lambda anchor: -len(anchor.text_content().strip()))
    anchor = next((a for a in anchors if not a.get("href", "#").startswith(("#", "javascript:"))), None)
    if options.get("link"):
        link = value_in(row, options["link"], ("href",))
    else:
        link = "" if anchor is None else anchor.get("href")
    title = value_in(row, options.get("title") or _HEADINGS)
    if not title and not options.get("title") and anchor is not None:
        title = plain_text(anchor) or one_line(anchor.get("title", ""))
    url = clean_url(link, base)
    if not (url and title):
        return None
    return FeedEntry(
        url=url,
        title=title,
        text=text_in(row, options.get("text", "")),
        published=document.date(value_in(row, options.get("date") or "time", ("datetime", "content")), title),
    )


class WebPageClient(SourceClient):
    accept = "text/html, */*;q=0.5"

    @cached_property
    def kept_entries(self) -> list[FeedEntry]:
        return []

    def wait_turn(self, url: str) -> None:
        self.pacer.wait_turn(url, check_robots_txt(url, self.source.proxy))

    def before_redirect(self, url: str) -> None:
        if delay := check_robots_txt(url, self.source.proxy):
            self.pacer.wait_turn(url, delay)

    def keeps(self, entry: FeedEntry) -> bool:
        """After a redesign, detection may find a menu instead, whose links have no dates and lead elsewhere."""
        directories = None if self.source.options.get("items") else self.memo.get("dated_directories")
        is_kept = bool(entry.published) or not directories or _get_directory(entry.url) in directories
        self.kept_entries += [entry] * is_kept
        return is_kept

    def page_parsed(self, page: FeedPage) -> None:
        if not self.kept_entries:
            raise ParseError(_NO_LIST_FOUND)
        if dated := [entry for entry in self.kept_entries if entry.published]:
            self.memo["dated_directories"] = sorted({_get_directory(entry.url) for entry in dated})[:20]


def _get_directory(url: str) -> str:
    return re.sub(r"\d+", "0", url.rstrip("/").rpartition("/")[0])


def check_options(options: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    if "items" not in options and any(not name.startswith("detail_") for name in options):
        yield "items", str(_("A list needs a selector for its articles."))
    for name, selector in options.items():
        try:
            compile_selector(selector if name == "items" else split_attribute(selector)[0].removeprefix("+") or "*")
        except ParseError as fault:
            yield name, render_message(fault.note)


ADAPTER = Adapter(
    kind="list",
    parse=read,
    client=WebPageClient,
    options=(
        Option(
            "items",
            _("Articles"),
            _("A CSS selector for each article in the list, such as ul.news li. Leave empty to detect the list."),
        ),
        Option(
            "title",
            _("Headline"),
            _("Inside one article of the list. Write selector@attribute to take an attribute, as in a@title."),
        ),
        Option("link", _("Link")),
        Option("date", _("Date")),
        Option("text", _("Text")),
        Option("detail_title", _("Headline on its page")),
        Option("detail_text", _("Text on its page"), _("Only if the article is not found well without it.")),
        Option("detail_date", _("Date on its page")),
    ),
    check_options=check_options,
    is_api=False,
    is_web_page=True,
    encoding_applies_to_articles=True,
)
