"""A broker for django-q2, and the project's one patch of a library: locks that survive a killed worker.

django-q2's workers share semaphores, and an idle worker holds one. If the kernel kills that worker for memory, the
cluster stalls, and no setting prevents it. The supervisor would recover, but only after minutes, and by killing the
other workers in the middle of a send or a paid call. So django-q2 is pinned; tests/faults/test_clusters.py tests this.
"""

import fcntl
import multiprocessing
import tempfile
import time
from contextlib import suppress
from functools import cache
from itertools import count
from typing import IO, Any, cast

from django_q.brokers.orm import ORM
from django_q.queues import Queue

from aggregator.db.retry import DB_OUTAGE_ERRORS


class ClusterBroker(ORM):
    """Reads this cluster's private queue first, and then the queue shared by all clusters of its kind."""

    def __init__(self, shared: str, own: str) -> None:
        super().__init__(shared)
        self.own = ORM(own)

    def dequeue(self) -> Any:
        try:
            return self.own.dequeue() if self.own.queue_size() else super().dequeue()
        except DB_OUTAGE_ERRORS:
            # The supervisor's tick logs the outage.
            time.sleep(1)
            return None

    def acknowledge(self, task_id: int) -> None:
        """Ignore a database outage. An unacknowledged task runs again hours later, which is harmless for a sweep."""
        with suppress(*DB_OUTAGE_ERRORS):
            super().acknowledge(task_id)


@cache
def _lock_file() -> IO[bytes]:
    return tempfile.TemporaryFile()


class _FileLock:
    """A lock between processes that the kernel releases when its holder dies.

    A semaphore would stay locked for ever.
    """

    _bytes = count()

    def __init__(self) -> None:
        self._file, self._byte, self._depth = _lock_file(), next(self._bytes), 0

    def acquire(self) -> None:
        fcntl.lockf(self._file, fcntl.LOCK_EX, 1, self._byte)
        self._depth += 1

    def release(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            fcntl.lockf(self._file, fcntl.LOCK_UN, 1, self._byte)

    __enter__, __exit__ = acquire, release


def crash_safe_value(kind: str, first: float) -> Any:
    """A shared value whose lock is released if its holder is killed.

    A worker holds its timer's lock while it returns a result, and django-q2's guard needs that lock to replace it.
    """
    return multiprocessing.Value(kind, first, lock=cast(Any, _FileLock()))


class CrashSafeQueue(Queue):
    """A queue whose locks are released if a worker is killed. An idle worker holds the read lock while it waits."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._rlock, self.size.count = _FileLock(), crash_safe_value("i", 0)
