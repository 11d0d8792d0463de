"""Sweeps are periodic background jobs that look for due rows and process them.

The tick queues each one on its schedule, and any code may queue one sooner with `wake`.
"""

import logging
import mmap
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.module_loading import import_string
lazy from django_q.brokers import get_broker
lazy from django_q.models import OrmQ
lazy from django_q.tasks import async_task

from aggregator.config.logs import redact_secrets
from aggregator.db.retry import DB_OUTAGE_ERRORS, reconnect
from aggregator.jobs import cluster_ids
from aggregator.jobs.leases import hold_lease, lease_lost, repeat_in_background
from aggregator.jobs.models import Heartbeat, Lease, SweepState

TICK = timedelta(minutes=1)
LOST_AFTER = timedelta(minutes=2)
RETRY_AFTER = timedelta(minutes=5)
FORGOTTEN_AFTER = timedelta(days=1)
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sweep:
    """A periodic job. `work` is the dotted path of a function with no arguments, imported only in the worker.

    The function should return within a few minutes, with a true value if there is more to do at once. A sweep runs in
    one worker at a time unless it is `shared`: then every cluster runs it, so it must claim its rows.
    """

    name: str
    work: str
    cluster: Literal["io", "think"] = "io"
    every: timedelta = TICK
    shared: bool = False


SWEEPS: dict[str, Sweep] = {}


# The stop flag: one byte of memory that forked processes share.
_STOP = mmap.mmap(-1, 1)


def request_stop() -> None:
    _STOP[0] = 1


def stopping() -> bool:
    """True once `serve` is shutting down or our lease is lost: long work should finish what is in flight and return."""
    return bool(_STOP[0]) or lease_lost()


def register(sweep: Sweep) -> None:
    if SWEEPS.setdefault(sweep.name, sweep) != sweep:
        raise ValueError(f"Two sweeps are named {sweep.name}.")


def wake(name: str) -> None:
    """Asks a cluster to run the sweep soon, once the current transaction has committed. Cheap to repeat."""
    if name in SWEEPS:
        transaction.on_commit(lambda: _enqueue(SWEEPS[name]))


def _send(queue: str, task: str, *arguments: object) -> None:
    async_task(f"aggregator.jobs.sweeps.{task}", *arguments, broker=get_broker(queue))


def _enqueue(sweep: Sweep) -> None:
    now = timezone.now()
    SweepState.objects.get_or_create(name=sweep.name)
    # A time in the future means that the clock was set back.
    not_waiting = Q(queued_at=None) | Q(queued_at__lt=now - LOST_AFTER) | Q(queued_at__gt=now + TICK)
    if SweepState.objects.filter(not_waiting, name=sweep.name).update(queued_at=now):
        _send(sweep.cluster, "run", sweep.name)


def tick() -> None:
    now, states = timezone.now(), SweepState.objects.in_bulk()
    for sweep in SWEEPS.values():
        if sweep.every <= TICK or _is_due(sweep, states.get(sweep.name, SweepState()), now):
            wake(sweep.name)


def _is_due(sweep: Sweep, state: SweepState, now: datetime) -> bool:
    """Whether to queue the sweep.

    One that failed, or whose worker or task was lost, is retried before its interval ends.
    """
    if state.queued_at or not state.started_at or (since := abs(now - state.started_at)) >= sweep.every:
        return True
    ran_through = state.finished_at and state.finished_at >= state.started_at and not state.error
    at_work = Lease.objects.filter(name=f"sweep {sweep.name}", expires_at__gt=now)
    return not ran_through and since >= RETRY_AFTER and not at_work.exists()


def request_heartbeat(cluster: str) -> None:
    """Queue a heartbeat task for our own cluster. Where there are several, the others may be taking every sweep."""
    OrmQ.objects.filter(lock__lt=timezone.now() - FORGOTTEN_AFTER).delete()
    Heartbeat.objects.filter(process=cluster, at__lt=timezone.now() - FORGOTTEN_AFTER).delete()
    _send(cluster_ids.queue_of(cluster, cluster_ids.own_id(cluster)), "beat", cluster)


def beat(process: str) -> None:
    """Record a heartbeat. This is a django-q2 task whose path is stored in the queue, so it must not move."""
    Heartbeat.objects.update_or_create(
        process=process, host=cluster_ids.own_id(process), defaults={"at": timezone.now()}
    )


def run(name: str, invited: bool = False) -> None:
    """Run one sweep. This is a django-q2 task whose path is stored in the queue, so it must not move."""
    if stopping() or name not in SWEEPS:
        return
    sweep = SWEEPS[name]
    try:
        beat(sweep.cluster)
        for seat in cluster_ids.other_ids(sweep.cluster) if sweep.shared and not invited else ():
            _send(cluster_ids.queue_of(sweep.cluster, seat), "run", name, True)
        _work(sweep)
    except DB_OUTAGE_ERRORS as fault:
        logger.warning("The database failed during the %s sweep; the next tick tries again: %s", name, fault)


def _work(sweep: Sweep) -> None:
    name, state = sweep.name, SweepState.objects.filter(name=sweep.name)
    lease = f"sweep {name} on {cluster_ids.own_id(sweep.cluster)}" if sweep.shared else f"sweep {name}"
    more, error = False, ""
    with hold_lease(lease) as held, repeat_in_background(lambda: beat(sweep.cluster), TICK / 2):
        if not held:
            return
        state.update(queued_at=None, started_at=timezone.now())
        try:
            more = import_string(sweep.work)()
        except Exception as fault:
            logger.exception("The %s sweep failed; the next tick tries again.", name)
            error = redact_secrets(f"{type(fault).__name__}: {fault}")[:500]
            reconnect()
        state.update(finished_at=timezone.now(), error=error)
    # A task queued while we worked found the lease taken and did nothing, so we queue the sweep again.
    if state.exclude(queued_at=None).update(queued_at=None) or more:
        wake(name)
