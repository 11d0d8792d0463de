"""Makes single commits survive a power cut."""

import os

from django.db import connection, transaction


def flush_on_commit() -> None:
    """Flush SQLite's write-ahead log to disk when the current transaction commits, or now if there is none.

    SQLite runs with synchronous=NORMAL, since FULL took a collection round from 16 flushes to 179. That pragma cannot
    be changed inside a transaction. PostgreSQL flushes every commit itself.
    """
    if connection.vendor == "sqlite":
        transaction.on_commit(_flush_write_ahead_log)


def _flush_write_ahead_log() -> None:
    # SQLite holds no POSIX lock on this file, so closing it releases none.
    with open(f"{os.path.realpath(connection.settings_dict['NAME'])}-wal", "rb") as log:
        os.fsync(log.fileno())
