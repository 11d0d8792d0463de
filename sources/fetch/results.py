"""Saves the results of fetches: their items, the fetch log, and each source's state and next poll time."""

import logging
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db import OperationalError

from aggregator.db.bulk import insert_rows, update_rows
from aggregator.db.locks import retry_on_conflict
from aggregator.text.messages import stored_message
from sources import search
from sources.fetch import schedule
from sources.fetch.fetcher import FetchResult, describe_unexpected_error
from sources.health.monitor import alert_about, clear_alert
from sources.ingest.store import IngestResult, store_entries
from sources.models import FetchRun, Sighting, Source
lazy from sources.newsletters.mailbox import store_mail

MAX_TRIES = 4
logger = logging.getLogger(__name__)


@dataclass
class CompletedFetch:
    source: Source
    cause: str
    outcome: FetchResult


def save_results(visits: Sequence[CompletedFetch], tries: int = 1) -> list[dict[str, Any]]:
    """Save the fetches, in one transaction, and return their log rows."""
    try:
        return _write(visits)
    except OperationalError:
        raise
    except Exception as fault:
        # Retry each fetch alone. This isolates a bad one, or resolves a race with other machines storing the same
        # items.
        if tries < MAX_TRIES:
            return [run for visited in visits for run in save_results([visited], tries + 1)]
        (visited,) = visits
        logger.exception("Storing source %s failed.", visited.source.pk)
        failed = FetchResult(visited.outcome.at, error=describe_unexpected_error(fault), memo=visited.source.memo)
        return _write([replace(visited, outcome=failed)])


@retry_on_conflict
@search.adding_together()
def _write(visits: Sequence[CompletedFetch]) -> list[dict[str, Any]]:
    # Skip a source that was deleted meanwhile, or whose lease has changed hands.
    sources = Source.objects.filter(pk__in=[each.source.pk for each in visits])
    leases = dict(sources.select_for_update(nowait=True, no_key=True).order_by().values_list("pk", "lease"))
    states, runs, names = [], [], list[dict[str, Any]]()
    for visited in visits:
        source, outcome = visited.source, visited.outcome
        if leases.get(source.pk) != source.lease:
            continue
        stored = _store(source, outcome)
        states.append(_source_row(source, outcome, stored))
        runs.append(_fetch_run_row(visited, stored))
        if outcome.title and not source.name:
            names.append({"id": source.pk, "name": outcome.title})
    update_rows(Source, states)
    unnamed = set(Source.objects.filter(pk__in=[row["id"] for row in names], name="").values_list("pk", flat=True))
    update_rows(Source, [row for row in names if row["id"] in unnamed])
    insert_rows(FetchRun, runs)
    for visited in visits:
        _apply_status_changes(visited.source, visited.outcome)
    return runs


def _store(source: Source, outcome: FetchResult) -> IngestResult:
    if not outcome.mail:
        return store_entries(source, outcome.records, outcome.at)

    return IngestResult(store_mail(source, outcome.mail))


def _fetch_run_row(visited: CompletedFetch, stored: IngestResult) -> dict[str, Any]:
    outcome = visited.outcome
    return {
        "source_id": visited.source.pk,
        "at": outcome.at,
        "cause": visited.cause,
        "ok": outcome.postponed or not outcome.error,
        "status": outcome.status,
        "error": outcome.error,
        "seconds": outcome.seconds,
        "entries": len(outcome.records) + len(outcome.mail),
        "new": len(stored.new),
        "updated": stored.updated,
    }


def _source_row(source: Source, outcome: FetchResult, stored: IngestResult) -> dict[str, Any]:
    now, succeeded = outcome.at, not outcome.error
    failures = 0 if succeeded else source.failures + (not outcome.postponed)
    gap = source.typical_gap
    if stored.new:
        moments = [record.entry.published for record in outcome.records if record.entry.published]
        gap = schedule.typical_gap(moments) or schedule.typical_gap(_first_seen_times(source)) or gap
    paused = source.paused and not (succeeded and source.failures)
    history = schedule.PollHistory(source.tier, source.poll_minutes, gap, failures, outcome.not_before, paused)
    next_poll = now if outcome.has_more else schedule.next_poll(history, now, random.random())
    skipped = outcome.postponed and not outcome.records
    return {
        "id": source.pk,
        "lease": "",
        "leased_until": None,
        "attempts": 0,
        "next_try_at": outcome.not_before,
        "next_poll_at": outcome.not_before if skipped else next_poll,
        "failures": failures,
        "memo": outcome.memo,
        "last_error": outcome.error,
        "last_fetch_at": source.last_fetch_at if skipped else now,
        "last_success_at": now if succeeded else source.last_success_at,
        "first_read_at": source.first_read_at or (now if succeeded or outcome.records else None),
        "last_entry_at": max(filter(None, [source.last_entry_at, *stored.new]), default=None),
        "typical_gap": gap,
        "site_url": outcome.site_url or source.site_url,
        "suggested_url": None if succeeded else source.suggested_url,
    }


def _first_seen_times(source: Source) -> Iterable[datetime]:
    return Sighting.objects.filter(source=source).order_by("-id").values_list("first_seen_at", flat=True)[:200]


def _apply_status_changes(source: Source, outcome: FetchResult) -> None:
    """Resume a paused source that works again, follow a permanent redirect, or disable a source that returned 410.

    The last two are skipped if an editor has changed the URL meanwhile.
    """
    if source.failures and not outcome.error:
        if source.paused:
            Source.objects.filter(pk=source.pk).update(paused=False, watched_since=outcome.at)
        if source.watched_since:
            clear_alert(source)
    if outcome.status != 410 and outcome.moved_to in ("", source.url):
        return
    row = Source.objects.filter(pk=source.pk, url=source.url)
    if outcome.status == 410:
        if row.update(enabled=False):
            message = stored_message(
                "%(source)s is permanently gone (410), and has been switched off.", source=str(source)
            )
            alert_about(source, message)
    elif twin := Source.objects.filter(url=outcome.moved_to).first():
        reason = stored_message(
            "It has moved to the address of “%(source)s”, so this copy is switched off.", source=str(twin)
        )
        row.update(enabled=False, last_error=reason)
    else:
        row.update(url=outcome.moved_to, moved_from=source.moved_from or source.url)
