"""Runs a round of link following: resolves short links, and stores widely linked pages as items."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from aggregator import http
from aggregator.db.locks import editorial_transaction
from aggregator.jobs.leases import hold_lease
from aggregator.jobs.pause import Switch, paused
from aggregator.jobs.sweeps import stopping, wake
from sources import item_queue
from sources.adapters import links
from sources.adapters.base import FeedEntry, ParseError
from sources.discovery.candidates import LINK_WINDOW, Level, LinkCandidate, find_keys_linked_before, list_candidates
from sources.fetch.clients import LINKED_SOURCE_PREFIX
from sources.fetch.parser_pool import ParserPool
from sources.fetch.politeness import HostThrottle
from sources.ingest.parse import prepare_entries
from sources.ingest.store import BACK_CATALOGUE_AGE, store_entries
from sources.models import Alias, Item, LinkedPage, OutboundLink, Source, Stage
from sources.parsing.url_utils import site_domain, url_key
lazy from sources.discovery.pages import DeadlineExceeded, PageResult, request_page

MAX_PAGES_PER_ROUND, MAX_PAGES_PER_HOST = 40, 5
MAX_SHORT_LINKS_PER_ROUND, MAX_SHORT_LINKS_PER_HOST = 40, 15
ROUND_TIMEOUT_SECONDS = 45
# Each pass after the first requests the targets of the redirects that the previous pass found.
MAX_PASSES = 3
THREAD_COUNT = 8
RECORD_RETENTION = timedelta(days=30)
logger = logging.getLogger(__name__)


def follow_links() -> None:
    """Run one round. URLs beyond its limits are left for the next one."""
    now = timezone.now()
    if (expired := LinkedPage.objects.filter(attempted_at__lt=now - RECORD_RETENTION)).exists():
        expired.delete()
    if paused(Switch.COLLECTION) or not OutboundLink.objects.filter(stored_at__gte=now - LINK_WINDOW).exists():
        return
    with hold_lease("follow links") as is_held, ParserPool() as parsers:
        if is_held:
            _Round(parsers).run()


class _Round:
    def __init__(self, parsers: ParserPool) -> None:
        self.parsers, self.throttle = parsers, HostThrottle()
        self.deadline = time.monotonic() + ROUND_TIMEOUT_SECONDS
        # By whether the request only resolves a short link, and by host. The host None counts all of them.
        self.request_counts: Counter[tuple[bool, str | None]] = Counter()
        self.failed_hosts: set[str] = set()
        disabled = Source.objects.filter(url__startswith=LINKED_SOURCE_PREFIX, enabled=False)
        self.disabled_hosts = {url.removeprefix(LINKED_SOURCE_PREFIX) for url in disabled.values_list("url", flat=True)}
        # By key. None stands for a request that was not sent.
        self.results: dict[str, PageResult | None] = {}

    def run(self) -> None:
        _apply_redirects()
        for _ in range(MAX_PASSES):
            if stopping() or time.monotonic() >= self.deadline:
                return
            if not (selected := [each for each in list_candidates(timezone.now()) if self._reserve_request(each)]):
                return
            _record_attempts(selected)
            by_host = defaultdict(list)
            for candidate in selected:
                by_host[site_domain(candidate.url)].append(candidate)
            self.results.clear()
            with ThreadPoolExecutor(THREAD_COUNT) as threads:
                list(threads.map(self._request_all, by_host.values()))
            for candidate in selected:
                if candidate.key in self.results:
                    _save_result(candidate, self.results[candidate.key])
            _apply_redirects()

    def _reserve_request(self, candidate: LinkCandidate) -> bool:
        host, is_short = site_domain(candidate.url), candidate.level == Level.RESOLVE
        limits = {
            (is_short, None): MAX_SHORT_LINKS_PER_ROUND if is_short else MAX_PAGES_PER_ROUND,
            (is_short, host): MAX_SHORT_LINKS_PER_HOST if is_short else MAX_PAGES_PER_HOST,
        }
        is_exhausted = any(self.request_counts[name] >= limit for name, limit in limits.items())
        if is_exhausted or host in self.failed_hosts or host in self.disabled_hosts:
            return False
        self.request_counts.update(limits.keys())
        return True

    def _request_all(self, candidates: Sequence[LinkCandidate]) -> None:
        """Request the URLs of one host in turn. One that fails temporarily gets no entry in `results`."""
        for candidate in candidates:
            host, parsers = site_domain(candidate.url), None if candidate.level == Level.RESOLVE else self.parsers
            try:
                deadline = 0 if host in self.failed_hosts or stopping() else self.deadline
                self.results[candidate.key] = request_page(candidate.url, self.throttle, parsers, deadline)
            except DeadlineExceeded:
                self.results[candidate.key] = None
            except ParseError:
                self.results[candidate.key] = PageResult()
            except http.HttpError as error:
                logger.info("A link was not followed: %s", error)
                if error.refused:
                    self.results[candidate.key] = PageResult()
                else:
                    self.failed_hosts.add(host)
            except Exception:
                logger.exception("Reading a linked page on %s failed.", host)


@editorial_transaction()
def _record_attempts(candidates: Sequence[LinkCandidate]) -> None:
    """Attempts are counted before the requests, so that a page which crashes the worker is not retried indefinitely."""
    keys = [candidate.key for candidate in candidates]
    LinkedPage.objects.bulk_create((LinkedPage(key=key) for key in keys), ignore_conflicts=True)
    LinkedPage.objects.filter(key__in=keys).update(attempt_count=F("attempt_count") + 1, attempted_at=timezone.now())


@editorial_transaction()
def _save_result(candidate: LinkCandidate, result: PageResult | None) -> None:
    page = LinkedPage.objects.filter(key=candidate.key)
    if result is None:
        page.update(attempt_count=F("attempt_count") - 1)
        return
    entry, redirect_url = result.entry, result.redirect_url
    if entry:
        is_new = candidate.level == Level.COLLECT and not find_keys_linked_before([candidate.key], timezone.now())
        if entry.published or is_new:
            _store_article(entry)
        redirect_url = entry.url if url_key(entry.url) != candidate.key else ""
    may_need_retry = not redirect_url and (entry or candidate.level == Level.RESOLVE)
    level = candidate.level if may_need_retry else Level.COLLECT
    page.update(completed_level=level, redirect_url=redirect_url, attempt_count=0)


def _store_article(entry: FeedEntry) -> None:
    """Store `entry` under one source for its site. That source follows no links, so that following never recurses."""
    key, domain, now = url_key(entry.url), site_domain(entry.url), timezone.now()
    if Alias.objects.filter(key=key).exists():
        return
    defaults = {"name": domain[:200], "kind": links.ADAPTER.kind, "full_text": Source.FullText.NEVER}
    source = Source.objects.get_or_create(url=LINKED_SOURCE_PREFIX + domain, defaults=defaults)[0]
    store_entries(source, prepare_entries([entry], source.pk), now)
    is_old = bool(entry.published and entry.published < now - BACK_CATALOGUE_AGE)
    Item.objects.filter(key=key).update(back_catalogue=is_old, page_due=False)
    wake("read")


def _apply_redirects() -> None:
    """Replace each link that is known to redirect with its target, and group its item again."""
    now = timezone.now()
    recent = OutboundLink.objects.filter(stored_at__gte=now - LINK_WINDOW)
    redirects = LinkedPage.objects.exclude(redirect_url="")
    for key, url in list(redirects.filter(key__in=recent.values("key")).values_list("key", "redirect_url")):
        for _ in range(http.MAX_REDIRECTS):
            if not (next_url := redirects.filter(key=url_key(url)).values_list("redirect_url", flat=True).first()):
                break
            url = next_url
        with editorial_transaction():
            redirected = recent.filter(key=key)
            if next_url:  # A redirect loop.
                redirected.delete()
                continue
            grouped = Item.objects.filter(pk__in=redirected.values("item"), stage=Stage.GROUPED)
            if item_queue.restart(grouped, Stage.ASSESSED):
                wake("group")
            redirected.update(key=url_key(url), url=url, stored_at=now)
