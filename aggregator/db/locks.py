"""Locks for transactions that read and then write.

On SQLite every transaction is the only writer, so these add nothing there. On PostgreSQL writers work side by side:
- Work on single rows, such as a source, an article or a subscriber, locks those rows with `lock_rows`.
- Stories, drafts, scores and settings depend on each other across many rows. Changes to them take turns, through
  `editorial_transaction`. Fetching, sending, sign-ups and the spending ledger never take that lock.
"""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from random import uniform
from typing import Any

from django.db import OperationalError, models, transaction
from django.db.models import QuerySet

RETRY_SECONDS = 60
_HAS_EDITORIAL_LOCK = ContextVar("has_editorial_lock", default=False)
_CONFLICTS = ("40P01", "55P03")  # deadlock_detected, lock_not_available


class EditorialVersion(models.Model):
    """One row. Changing it takes the editorial lock, and tells the web servers that the pages they keep are old."""

    value = models.CharField(max_length=32)


def editorial_version() -> str:
    return EditorialVersion.objects.values_list("value", flat=True).first() or ""


@contextmanager
def editorial_transaction() -> Iterator[None]:
    """A transaction, as a block or a decorator, in which nobody else changes stories, drafts, scores or settings.

    Enter it before locking or changing any row, or two transactions may wait for each other.
    """
    with transaction.atomic():
        if not _HAS_EDITORIAL_LOCK.get():
            row = EditorialVersion(pk=1, value=uuid.uuid4().hex)
            EditorialVersion.objects.bulk_create(
                [row], update_conflicts=True, unique_fields=["id"], update_fields=["value"]
            )
        outer = _HAS_EDITORIAL_LOCK.set(True)
        try:
            yield
        finally:
            _HAS_EDITORIAL_LOCK.reset(outer)


def lock_rows(rows: QuerySet[Any], wait: bool = True) -> set[Any]:
    """Lock the rows until the transaction ends, and return the keys of those that still match.

    A worker passes `wait=False` and runs under `retry_on_conflict`. It then gives way to an editor who is changing
    the same rows in another order, where waiting would be a deadlock.
    """
    locking = rows.order_by("pk").select_for_update(nowait=not wait, no_key=True, of=["self"])
    return set(locking.values_list("pk", flat=True))


def retry_on_conflict[**Arguments, Result](write: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run `write` in a transaction, and start it again if another transaction holds a row that it needs."""

    @wraps(write)
    def until_written(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        deadline = time.monotonic() + RETRY_SECONDS
        while True:
            try:
                with transaction.atomic():
                    return write(*args, **options)
            except OperationalError as fault:
                if getattr(fault.__cause__, "sqlstate", "") not in _CONFLICTS or time.monotonic() > deadline:
                    raise
            time.sleep(uniform(0.02, 0.2))

    return until_written
