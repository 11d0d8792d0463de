"""An item's first stage: applies the rules, and fetches the full text from its page if the source gave only a
teaser.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from django.utils import timezone

from aggregator import http
from aggregator.db.locks import lock_rows, retry_on_conflict
from aggregator.jobs.leases import RELEASED
from aggregator.text.language import language_of
from aggregator.text.messages import stored_message
from sources import item_queue, search
from sources.adapters.base import FeedEntry, FetchedDocument, ParseError
from sources.discovery.store import store_outbound_links
from sources.fetch import errors
from sources.fetch.clients import has_untrusted_urls, secret_headers
from sources.fetch.parser_pool import ParserPool
from sources.fetch.politeness import HostBusy, HostThrottle, check_robots_txt
from sources.fulltext import extract
from sources.fulltext.repeated_text import Removals, find_repeated_text, remove_repeated_text
from sources.fulltext.topic import share, terms
from sources.ingest.parse import MAX_HEADLINE_LENGTH, headline_from_url, prepare_entries
from sources.ingest.store import BACK_CATALOGUE_AGE, store_votes
from sources.ingest.update import text_columns
from sources.models import Alias, Body, Item, Source, Stage, Verdict
from sources.newsletters import roundups
from sources.newsletters.titles import has_roundup_title
from sources.parsing.url_utils import clean_url, is_home_page, site_domain, url_key
from sources.rules.apply import evaluate_rules, save_rule_results

THREADS = 16
MIN_ITEMS_FOR_PROCESSES = 16
PAGE_SECONDS = 30
BATCH = timedelta(seconds=90)
MAX_FAILURES_PER_HOST = 2
LONGEST_WAIT_IN_BATCH = timedelta(seconds=5)
SHORTEST_RETRY, LONGEST_RETRY = timedelta(minutes=1), timedelta(hours=1)
GIVE_UP_AFTER = timedelta(hours=12)
_NOT_PAGES = (".pdf", ".mp3", ".m4a", ".mp4", ".zip", ".png", ".jpg", ".jpeg", ".gif")
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FetchedArticle:
    article: extract.ExtractedArticle
    url: str = ""  # The final URL after redirects.
    links: Sequence[FeedEntry] = ()  # If it is a roundup, the stories that it links to.


@dataclass
class _Pages:
    """By item: what was read, and when to ask again. An item in neither was not reached before the deadline."""

    read: dict[int, FetchedArticle] = field(default_factory=dict)
    postponed: dict[int, datetime] = field(default_factory=dict)


def fetch_full_text(limit: int) -> int:
    items = item_queue.claim_items(Stage.NEW, limit)
    if not items:
        return 0
    sources = Source.objects.in_bulk({item.source_id for item in items})
    for item in items:
        item.source = sources[item.source_id]
    rulings = evaluate_rules([item.pk for item in items])
    wanting = [item for item in items if _needs_full_text(item, item.pk in rulings and rulings[item.pk].verdict)]
    pages = _fetch_articles(wanting) if wanting else _Pages()
    put_off = {item.pk for item in wanting} - pages.read.keys() - pages.postponed.keys()
    repeated = _find_boilerplate([item for item in items if item.pk not in put_off], pages)

    @retry_on_conflict
    def save() -> None:
        # An item that was edited meanwhile has lost its lease, and starts again.
        held = Item.objects.filter(pk__in=[item.pk for item in items], lease=items[0].lease)
        ours = lock_rows(held, wait=False)
        _save_pages([item for item in wanting if item.pk in ours], pages)
        rulings.update(evaluate_rules(list(pages.read)))
        remove_repeated_text(repeated, ours)
        save_rule_results({pk: ruling for pk, ruling in rulings.items() if pk in ours})
        held.filter(pk__in=put_off).update(attempts=0, **RELEASED)
        item_queue.advance(items, Stage.READ)

    save()
    return len(items) - len(put_off)


def _find_boilerplate(items: list[Item], pages: _Pages) -> Removals:
    """A page that has no more than the teaser once its boilerplate is gone loses its text."""
    texts = {item.pk: _better_text(item, pages.read[item.pk]) for item in items if item.pk in pages.read}
    repeated = find_repeated_text(items, texts)
    for item in items:
        if texts.get(item.pk) and item.pk in repeated.texts and len(repeated.texts[item.pk]) <= item.text_length:
            del repeated.texts[item.pk]
            read = pages.read[item.pk]
            pages.read[item.pk] = replace(read, article=replace(read.article, text=""))
    return repeated


def _save_pages(items: list[Item], pages: _Pages) -> None:
    """A postponed item goes on with its teaser meanwhile, so that a busy host never delays the news."""
    for item in items:
        if item.pk in pages.read:
            save_article(item, pages.read[item.pk])
        elif until := pages.postponed.get(item.pk):
            in_time = until < item.first_seen_at + GIVE_UP_AFTER
            Item.objects.filter(pk=item.pk).update(page_retry_at=until if in_time else None, page_due=in_time)


def _needs_full_text(item: Item, verdict: object) -> bool:
    source = item.source
    return (
        item.page_due
        and source.full_text == Source.FullText.AUTO
        and not (source.is_sample or item.back_catalogue or item.url.lower().endswith(_NOT_PAGES))
        and (verdict != Verdict.BLOCKED or item.title == headline_from_url(item.url))
        # An item that has crashed its worker twice continues without its full text.
        and item.attempts < item_queue.MAX_ATTEMPTS
    )


def _fetch_articles(items: list[Item]) -> _Pages:
    """Fetch pages with one thread per host."""
    waiting = Item.objects.filter(page_retry_at__gt=timezone.now()).order_by("page_retry_at")
    busy_until = {http.host_of(url): until for url, until in waiting.values_list("url", "page_retry_at")}
    by_host, pages = defaultdict(list), _Pages()
    # Newest first, so that one page which always fails does not keep the host's later pages waiting.
    for item in sorted(items, key=lambda item: item.first_seen_at, reverse=True):
        if until := busy_until.get(host := http.host_of(item.url)):
            pages.postponed[item.pk] = until
        else:
            by_host[host].append(item)
    with (
        ParserPool(small_job=len(items) < MIN_ITEMS_FOR_PROCESSES) as parsers,
        ThreadPoolExecutor(THREADS) as threads,
    ):
        reader = _HostReader(pages, HostThrottle(), parsers, time.monotonic() + BATCH.total_seconds())
        list(threads.map(reader.read_all, by_host.values()))
    return pages


@dataclass
class _HostReader:
    pages: _Pages
    pacer: HostThrottle
    parsers: ParserPool
    deadline: float

    def read_all(self, queue: list[Item]) -> None:
        failures = 0
        for place, item in enumerate(queue):
            if time.monotonic() > self.deadline:
                return
            if failures >= MAX_FAILURES_PER_HOST:
                self._postpone(queue[place:], None)
                return
            read = FetchedArticle(extract.ExtractedArticle())
            try:
                read, failures = self._read(item), 0
            except HostBusy as busy:
                self._postpone(queue[place:], busy.until)
                return
            except http.HttpError as fault:
                failures += not fault.refused
            except ParseError:
                pass
            except Exception:
                logger.exception("Reading the page of item %s failed; it keeps its teaser.", item.pk)
            self.pages.read[item.pk] = read

    def _read(self, item: Item) -> FetchedArticle:
        read = partial(fetch_article, item.source, item.url, item.title, self.pacer, self.parsers, teaser=item.lead)
        try:
            return read()
        except HostBusy as busy:
            if not busy.until or (wait := busy.until - timezone.now()) > LONGEST_WAIT_IN_BATCH:
                raise
        time.sleep(max(wait.total_seconds(), 0))
        return read()

    def _postpone(self, items: list[Item], asked: datetime | None) -> None:
        """Without Retry-After, wait as long as the newest item is old, which doubles the wait each time."""
        now = timezone.now()
        until = asked or now + min(max(now - items[0].first_seen_at, SHORTEST_RETRY), LONGEST_RETRY)
        self.pages.postponed.update(dict.fromkeys((item.pk for item in items), until))


def fetch_page(source: Source, url: str, pacer: HostThrottle | None = None) -> FetchedDocument:
    """Fetch a web page that the source links to. Raises HttpError or ParseError."""
    is_untrusted = has_untrusted_urls(source)
    (pacer or HostThrottle()).wait_turn(url, check_robots_txt(url, source.proxy, is_untrusted=is_untrusted))
    reply = http.get(
        url,
        headers={"Accept": "text/html, application/xhtml+xml, */*;q=0.1"},
        secret_headers=secret_headers(source, url) if source.adapter.secret_applies_to_articles else {},
        proxy=source.proxy,
        max_bytes=extract.MAX_PAGE_BYTES,
        seconds=PAGE_SECONDS,
        before_redirect=lambda target: check_robots_txt(target, source.proxy, is_untrusted=is_untrusted),
        is_untrusted=is_untrusted,
    )
    if reply.status in (429, 503):
        raise HostBusy(errors.describe_http_error(reply), reply)
    if not reply.ok:
        raise ParseError(errors.describe_http_error(reply))
    # A withdrawn article often redirects to the front page.
    if "ml" not in (reply.content_type or "html") or (is_home_page(reply.url) and not is_home_page(url)):
        raise ParseError(stored_message("The reply is not a web page."))
    encoding = source.encoding if source.adapter.encoding_applies_to_articles else ""
    return FetchedDocument(
        reply.body, reply.url, timezone.now(), source.time_zone, reply.charset, encoding, source.options
    )


def fetch_article(
    source: Source,
    url: str,
    title: str = "",
    pacer: HostThrottle | None = None,
    parsers: ParserPool | None = None,
    teaser: str = "",
) -> FetchedArticle:
    """Fetch one article's page and extract its text, which is empty if it is about something else.

    Raises HttpError or ParseError.
    """
    document = fetch_page(source, url, pacer)
    size = len(document.body)
    with nullcontext(parsers) if parsers else ParserPool() as pool:
        article = pool.run(partial(extract.extract_article, document, title), size)
        links = pool.run(partial(roundups.entries_on_page, document, title), size) if has_roundup_title(title) else []
    has_headline = title not in ("", headline_from_url(url))
    if (
        document.url != url
        and has_headline
        and share(terms(title), terms(article.title)) < 1 / 3
        and not extract.is_about(article, title, teaser)
    ):
        raise ParseError(stored_message("The address redirects to a page about something else."))
    if not source.options.get("detail_text"):
        # An editor who adds a link may give it a headline in other words, or in another language.
        headline = title if has_headline and not source.adapter.is_manual else article.title
        is_about = extract.is_about(article, headline, teaser)
        article = replace(article, text=extract.without_appeals(article.text, headline, teaser) if is_about else "")
    return FetchedArticle(article, clean_url(document.url), links)


def _better_text(item: Item, read: FetchedArticle) -> str:
    """The page's text, if it should replace the item's."""
    text = read.article.text
    return text if len(text) > item.text_length or item.source.options.get("detail_text") else ""


def save_article(item: Item, read: FetchedArticle) -> None:
    article, source = read.article, item.source
    changes: dict[str, object] = {"page_due": False, "image_url": item.image_url or article.image}
    title, text = item.title, Body.objects.filter(item=item).values_list("text", flat=True).first() or ""
    if article.title and (title == headline_from_url(item.url) or source.options.get("detail_title")):
        title = article.title[:MAX_HEADLINE_LENGTH]
    if _better_text(item, read):
        text = article.text
        Body(item=item, text=text).save()
        changes |= text_columns(text) | {"is_teaser": False, "text_is_borrowed": True}
    # A sitemap gives the date of the last change, which may be recent for an old page, so the page's own date wins.
    if (
        article.published
        and not source.adapter.is_manual
        and (not item.published_at or source.adapter.lists_whole_site)
    ):
        old = article.published < (source.first_read_at or item.first_seen_at) - BACK_CATALOGUE_AGE
        changes |= {"published_at": article.published, "back_catalogue": old}
        changes["news_at"] = min(article.published, item.first_seen_at)
    if article.text:
        changes |= _url_changes(item, read)
        store_outbound_links({item.pk: article.outbound_urls}, timezone.now())
    Item.objects.filter(pk=item.pk).update(title=title, language=language_of(f"{title} {text[:200]}"), **changes)
    search.reindex({item.pk: (title, text)})
    if read.links and (article.published or item.news_at) > timezone.now() - roundups.MAX_AGE:
        store_votes(source, prepare_entries(list(read.links), source.pk), timezone.now())


def _url_changes(item: Item, read: FetchedArticle) -> dict[str, object]:
    """Make the redirect's target the item's URL. If another item already has that URL, store it as the original URL."""
    changes: dict[str, object] = {}
    own = url_key(item.url)
    if read.url and url_key(read.url) != own:
        alias = Alias.objects.get_or_create(key=url_key(read.url), defaults={"item": item})[0]
        changes["url" if alias.item_id == item.pk else "original_url"] = read.url
    # Only a canonical URL on another site counts. Within one site, it is too often the same on every page.
    canonical = read.article.canonical
    if canonical and not is_home_page(canonical) and site_domain(canonical) != site_domain(read.url or item.url):
        changes["original_url"] = canonical
    return changes
