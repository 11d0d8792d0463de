"""Entry points for fetching, shared by management commands and background workers."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django.db import connection
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from aggregator.db.locks import lock_rows, retry_on_conflict
from aggregator.jobs.leases import CLOCK_TOLERANCE, claimable
from aggregator.jobs.sweeps import TICK, stopping, wake
from sources import item_queue
from sources.adapters import polled_kinds
from sources.fetch import schedule
from sources.fetch.batch import BatchSummary, FetchBatch
from sources.models import FetchRun, Item, Source
lazy from sources.fulltext.fetch import fetch_full_text

SWEEP_SECONDS = 120
MAX_REQUEUED = 500


def pollable_sources() -> QuerySet[Source]:
    """Return the sources that can be polled, least recently fetched first."""
    sources = Source.objects.filter(enabled=True, is_sample=False, kind__in=polled_kinds())
    return sources.order_by(F("last_fetch_at").asc(nulls_first=True), "id")


def due_sources() -> QuerySet[Source]:
    """Return every source that is due, but at most twenty trial sources."""
    sources = pollable_sources().filter(next_poll_at__lte=timezone.now())
    turn = list(
        claimable(sources.filter(in_discovery=True)).values_list("pk", flat=True)[
            : schedule.DISCOVERY_SOURCES_PER_BATCH
        ]
    )
    return sources.filter(Q(in_discovery=False) | Q(pk__in=turn))


def _reset_future_times() -> None:
    """Makes sources due again whose times were stored while the clock was fast."""
    now = timezone.now()
    for column in ("last_fetch_at", "last_success_at", "created_at"):
        ahead = Source.objects.filter(**{f"{column}__gt": now + CLOCK_TOLERANCE})
        if ahead.exists():
            ahead.update(next_poll_at=now, next_try_at=None, **{column: now})
    # A postponed visit, or an editor's change, stores only the next time.
    limit = now + schedule.FURTHEST_POLL
    ahead = Source.objects.filter(Q(next_poll_at__gt=limit) | Q(next_try_at__gt=limit))
    if ahead.exists():
        ahead.update(next_poll_at=now, next_try_at=None)


def fetch_sources(everything: bool = False, progress: Callable[[int, int], None] | None = None) -> BatchSummary:
    """Fetch the sources that are due, or all of them. A wait that a server asked for is always obeyed."""
    _reset_future_times()
    return (FetchBatch(pollable_sources(), FetchRun.Cause.EVERYTHING) if everything else FetchBatch(due_sources())).run(
        progress
    )


def fetch_now(source: Source) -> BatchSummary:
    """Fetch one source at once, for an editor who is waiting for the result."""
    report = FetchBatch(pollable_sources().filter(pk=source.pk), FetchRun.Cause.EDITOR).run()
    wake("read")
    return report


def fetch_sweep() -> bool:
    _reset_future_times()
    report = FetchBatch(due_sources()).run(seconds=SWEEP_SECONDS)
    if report.sources:
        wake("read")
    now = timezone.now()
    retries = pollable_sources().filter(failures__gt=0, next_poll_at__range=(now, now + TICK)).order_by("next_poll_at")
    if soonest := retries.values_list("next_poll_at", flat=True).first():
        _wake_after(soonest - now)
    return report.unfinished


def _wake_after(delay: timedelta) -> None:
    """Queue the fetch sweep after a delay. A core source is retried after 30 seconds, which is before the next tick."""
    at = time.monotonic() + delay.total_seconds()

    def ring() -> None:
        while time.monotonic() < at and not stopping():
            time.sleep(0.2)
        wake("fetch")
        connection.close()

    # A cluster's worker may be replaced when this task ends, so there the thread is not a daemon and finishes first.
    threading.Thread(target=ring, daemon=not multiprocessing.parent_process()).start()


def read_waiting(limit: int) -> int:
    """Apply the rules and fetch full text for up to `limit` new items. Returns how many were processed."""
    return fetch_full_text(limit)


@retry_on_conflict
def requeue_postponed_pages() -> None:
    """Send the items whose page may be asked for again back to the first stage."""
    due = Item.objects.filter(page_retry_at__lte=timezone.now())
    if ids := list(due.values_list("pk", flat=True)[:MAX_REQUEUED]):
        locked = Item.objects.filter(pk__in=lock_rows(due.filter(pk__in=ids), wait=False))
        item_queue.restart(locked.filter(page_due=True))
        locked.update(page_retry_at=None)
        wake("read")
