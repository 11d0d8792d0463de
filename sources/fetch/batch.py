"""Fetches a batch of sources: threads wait on the network, processes parse, and only the calling thread saves
results.
"""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from aggregator.http import host_of
from aggregator.jobs.leases import RELEASED, claim, claimable
from aggregator.jobs.pause import Switch, paused
from aggregator.text.messages import StoredMessage
from sources.fetch.fetcher import FetchResult, fetch_source
from sources.fetch.parser_pool import ParserPool
from sources.fetch.politeness import HostThrottle
from sources.fetch.results import CompletedFetch, save_results
from sources.models import FetchRun, Source

THREADS = 48
IN_FLIGHT = 2 * THREADS
MAX_PER_HOST = 2
# Each write costs a claim, a commit and a segment of the search index, so a small batch waits this long for more.
MIN_BATCH, BATCH_SECONDS = 24, 0.15
MIN_SOURCES_FOR_PROCESSES = 24
LEASE_DURATION = timedelta(minutes=10)


@dataclass
class BatchSummary:
    sources: int = 0
    new: int = 0
    updated: int = 0
    failures: list[tuple[str, StoredMessage]] = field(default_factory=list)
    unfinished: bool = False


class _HostQueue:
    """Queues sources by host, so that a host with hundreds of feeds does not hold up the others."""

    def __init__(self, due: Sequence[tuple[int, str]]) -> None:
        self.hosts = {pk: host_of(url) for pk, url in due}
        self.behind: defaultdict[str, deque[int]] = defaultdict(deque)
        self.ready: deque[int] = deque()
        started: Counter[str] = Counter()
        for pk, host in self.hosts.items():
            started[host] += 1
            (self.ready if started[host] <= MAX_PER_HOST else self.behind[host]).append(pk)

    def take(self, count: int) -> list[int]:
        return [self.ready.popleft() for _ in range(min(count, len(self.ready)))]

    def finish(self, pk: int) -> None:
        if behind := self.behind[self.hosts[pk]]:
            self.ready.append(behind.popleft())


class FetchBatch:
    def __init__(self, sources: QuerySet[Source], cause: str = "") -> None:
        """Without a `cause`, each fetch is logged with the reason for which its source is due."""
        self.sources, self.cause, self.report = sources, cause, BatchSummary()
        self.queue = _HostQueue([] if paused(Switch.COLLECTION) else list(claimable(sources).values_list("pk", "url")))
        self.running: dict[Future[FetchResult], Source] = {}
        self.pacer, self.parsers = (
            HostThrottle(),
            ParserPool(small_job=len(self.queue.hosts) < MIN_SOURCES_FOR_PROCESSES),
        )
        self.unwritten: list[CompletedFetch] = []
        self.done = 0

    def run(self, progress: Callable[[int, int], None] | None = None, seconds: float = float("inf")) -> BatchSummary:
        """Fetch the sources and return a summary. No new fetch is started after `seconds`."""
        deadline, threads = time.monotonic() + seconds, ThreadPoolExecutor(THREADS)
        with self.parsers:
            if self.queue.ready and self.sources.filter(last_fetch_at=None).exists():
                self.parsers.warm_up()
            try:
                while self.running or self.unwritten or (self.queue.ready and time.monotonic() < deadline):
                    # Start new fetches before saving the finished ones, so that the parsers have work meanwhile.
                    if time.monotonic() < deadline:
                        self._start(threads)
                    self._write()
                    if progress:
                        progress(self.done, len(self.queue.hosts))
                    self._collect()
            finally:
                threads.shutdown(wait=False, cancel_futures=True)
                for source in [*self.running.values(), *(fetch.source for fetch in self.unwritten)]:
                    Source.objects.filter(pk=source.pk, lease=source.lease).update(**RELEASED)
        self.report.unfinished = bool(self.queue.ready)
        return self.report

    def _start(self, threads: ThreadPoolExecutor) -> None:
        """Start more fetches. Sources are leased only now, so that a crash delays only those in flight."""
        ids = self.queue.take(IN_FLIGHT - len(self.running))
        claimed = claim(self.sources.filter(pk__in=ids), len(ids), LEASE_DURATION) if ids else []
        for source in claimed:
            self.running[threads.submit(self._fetch, source)] = source
        for pk in set(ids) - {source.pk for source in claimed}:
            self.queue.finish(pk)
            self.done += 1

    def _fetch(self, source: Source) -> FetchResult:
        try:
            return fetch_source(source, self.pacer, self.parsers)
        finally:
            if source.adapter.client.uses_database:
                connection.close()

    def _collect(self) -> None:
        if not self.running:
            return
        finished = wait(self.running, return_when=FIRST_COMPLETED).done
        if len(finished) < MIN_BATCH:
            finished = wait(self.running, BATCH_SECONDS).done
        for future in [future for future in self.running if future in finished]:
            source, outcome = self.running.pop(future), future.result()
            self.unwritten.append(CompletedFetch(source, self.cause or _cause(source), outcome))
            self.queue.finish(source.pk)
            _defer_same_account(source, outcome)

    def _write(self) -> None:
        names = {fetch.source.pk: str(fetch.source) for fetch in self.unwritten}
        for run in save_results(self.unwritten) if names else ():
            self.report.sources += 1
            self.report.new += run["new"]
            self.report.updated += run["updated"]
            if run["error"]:
                self.report.failures.append((names[run["source_id"]], run["error"]))
        self.done, self.unwritten = self.done + len(names), []


def _cause(source: Source) -> str:
    return (
        FetchRun.Cause.PROBE if source.paused else FetchRun.Cause.RETRY if source.failures else FetchRun.Cause.SCHEDULE
    )


def _defer_same_account(source: Source, outcome: FetchResult) -> None:
    """When a rate limit is reached, also defer the other sources that use that service with the same credentials."""
    host, until = host_of(source.url), outcome.not_before if outcome.limit_reached else None
    if spacing := source.adapter.client.account_spacing(source.url, source.secret):
        until = until or timezone.now() + spacing
    if until and source.adapter.is_api:
        same_service = Source.objects.filter(kind=source.kind, url__contains=f"//{host}").values_list("pk", "secret")
        same_account = Source.objects.filter(pk__in=[pk for pk, secret in same_service if secret == source.secret])
        same_account.exclude(next_try_at__gt=until).update(next_try_at=until)
