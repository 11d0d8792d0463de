"""File and advisory locks for serving, restoring and migrating. They must work before the lease table exists."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils.translation import gettext as _

from digest.editorial.audit import ActionRefused

MIGRATING = 0x436F7079


@contextmanager
def _file_lock(name: str, how: int) -> Iterator[None]:
    with Path(settings.DATA_DIR, name).open("a+") as file:
        fcntl.flock(file, how)
        yield


@contextmanager
def serving() -> Iterator[None]:
    """Hold the shared lock for a running server, waiting for any restore to end."""
    with _file_lock("serve.lock", fcntl.LOCK_SH):
        yield


@contextmanager
def not_serving() -> Iterator[None]:
    try:
        with _file_lock("serve.lock", fcntl.LOCK_EX | fcntl.LOCK_NB):
            yield
    except BlockingIOError:
        raise ActionRefused(_("Copydesk is running on this data folder. Stop it, and then restore.")) from None


@contextmanager
def migrating() -> Iterator[None]:
    """Hold the migration lock. Every `serve` migrates, and several may start at once."""
    if connection.vendor == "sqlite":
        with _file_lock("migrate.lock", fcntl.LOCK_EX):
            yield
        return
    # Use a separate connection, so that closing it releases the lock whatever happened to the migration's connection.
    holder = connection.copy()
    try:
        with holder.cursor() as cursor:
            cursor.execute("SET statement_timeout = 0; SET lock_timeout = 0")
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATING])
        yield
    finally:
        holder.close()
