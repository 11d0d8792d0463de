"""Expiring leases on rows of work and on named jobs."""

import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.db import DatabaseError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
lazy import psutil

from aggregator.db.retry import DB_OUTAGE_ERRORS, retry_on_db_outage
from aggregator.jobs.models import Lease, Leased

RELEASED: dict[str, Any] = {"lease": "", "leased_until": None}
_PIDS = Path("/proc/self/ns/pid")
# Identifies our PID namespace. Containers may share a host name and still not see each other's processes.
HOST = f"{socket.gethostname()} {_PIDS.readlink()}" if _PIDS.is_symlink() else socket.gethostname()
LEASE_DURATION = timedelta(seconds=90)
# Longer than any lease. One that ends later than this from now was taken while the clock was fast.
CLOCK_TOLERANCE = timedelta(hours=1)
logger = logging.getLogger(__name__)


@dataclass
class _HeldLease:
    name: str
    token: str
    expires_at: datetime
    lost: bool = False

    def renew(self) -> None:
        expires_at = timezone.now() + LEASE_DURATION
        if Lease.objects.filter(name=self.name, token=self.token).update(expires_at=expires_at):
            self.expires_at = expires_at
        else:
            self.lost = True

    def is_lost(self) -> bool:
        """Asks the database only if renewals are overdue, as after the process was suspended."""
        if not self.lost and timezone.now() >= self.expires_at:
            try:
                self.renew()
            except DB_OUTAGE_ERRORS:
                return True
        return self.lost


_HELD: ContextVar[tuple[_HeldLease, ...]] = ContextVar("held_leases", default=())


def claimable[Row: Leased](rows: QuerySet[Row]) -> QuerySet[Row]:
    """Filter to the rows that are not leased and whose next attempt is due."""
    now = timezone.now()
    expired = Q(leased_until__lte=now) | Q(leased_until__gt=now + CLOCK_TOLERANCE)
    return rows.filter(Q(leased_until=None) | expired, Q(next_try_at=None) | Q(next_try_at__lte=now))


def claim[Row: Leased](rows: QuerySet[Row], limit: int, term: timedelta) -> list[Row]:
    """Lease up to `limit` claimable rows, in the queryset's order.

    Finish each with an update filtered by its `lease`.
    """
    # Asked first, so that an idle worker does not take SQLite's write lock.
    if not claimable(rows).exists():
        return []
    with transaction.atomic():
        free = claimable(rows).select_for_update(skip_locked=True, no_key=True, of=["self"])
        ids = list(free.values_list("pk", flat=True)[:limit])
        ours = rows.model._default_manager.filter(pk__in=ids)
        # The attempt is counted first, so that a row which crashes its worker is not retried for ever.
        ours.update(lease=(lease := uuid.uuid4().hex), leased_until=timezone.now() + term, attempts=F("attempts") + 1)
    # Loaded after the commit, so that a crash while loading a row does not undo the count.
    taken = ours.filter(lease=lease).in_bulk()
    return [taken[pk] for pk in ids if pk in taken]


@contextmanager
def hold_lease(name: str, wait: float = 0) -> Iterator[bool]:
    """Yields whether this process got the named lease within `wait` seconds. It is renewed until the block ends.

    A process that stalls can lose it to another. `sweeps.stopping` is then true for the rest of the block.
    """
    token, deadline = uuid.uuid4().hex, time.monotonic() + wait
    while not acquire_lease(name, token):
        if time.monotonic() >= deadline:
            yield False
            return
        time.sleep(0.2)
    held = _HeldLease(name, token, timezone.now() + LEASE_DURATION)
    outer = _HELD.set((*_HELD.get(), held))
    try:
        with repeat_in_background(held.renew, LEASE_DURATION / 3):
            yield True
    finally:
        _HELD.reset(outer)
        if held.lost:
            logger.warning("Another process took over the lease “%s”, so this one stopped its work.", name)
        release_lease(name, token)


def lease_lost() -> bool:
    """Whether this thread is inside a `hold_lease` whose lease it can no longer count on."""
    return any(held.is_lost() for held in _HELD.get())


def release_lease(name: str, token: str) -> None:
    """Release a named lease. If the database stays unavailable, the lease expires by itself."""
    try:
        retry_on_db_outage(Lease.objects.filter(name=name, token=token).update, 15)(token="", expires_at=timezone.now())
    except DB_OUTAGE_ERRORS as fault:
        logger.warning("Could not give back the lease “%s”: %s", name, fault)


def acquire_lease(name: str, token: str) -> bool:
    """Acquire the named lease for LEASE_DURATION, or renew it if `token` already holds it."""
    lease, now = Lease.objects.get_or_create(name=name)[0], timezone.now()
    running = now < lease.expires_at <= now + CLOCK_TOLERANCE
    if lease.token not in ("", token) and running and not (lease.host == HOST and _has_died(lease.pid)):
        return False
    unchanged = Lease.objects.filter(name=name, token=lease.token, expires_at=lease.expires_at)
    return bool(unchanged.update(token=token, host=HOST, pid=os.getpid(), expires_at=now + LEASE_DURATION))


def _has_died(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True


@contextmanager
def repeat_in_background(write: Callable[[], object], every: timedelta) -> Iterator[None]:
    """Repeat a small database write on a background thread while the block runs."""
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(every.total_seconds()):
            try:
                write()
            except DatabaseError as fault:
                logger.warning("Could not renew a lease or heartbeat: %s", fault)
            connection.close()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        over.set()
