"""Small writes that a reader's request causes and must not wait for."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from aggregator.db.retry import retry_on_db_outage

# Its thread starts with the first write. Python finishes what is queued before the process exits.
_WRITER = ThreadPoolExecutor(1, "deferred-writes")
logger = logging.getLogger(__name__)


def write_later(write: Callable[[], object]) -> None:
    """Run `write` on a background thread, retrying while the database is busy or away. It must be safe to repeat."""
    if connection.in_atomic_block:
        # The caller is a writer already, and the thread would only wait for it.
        write()
    else:
        _WRITER.submit(_run, write)


def _run(write: Callable[[], object]) -> None:
    try:
        retry_on_db_outage(write)()
    except Exception:
        logger.exception("A deferred write failed.")
    finally:
        connection.close()
