"""Retries a write during a database outage, for results that cannot be recreated, such as a paid LLM answer."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from functools import wraps

from django.db import InterfaceError, OperationalError, connection

from aggregator.jobs.backoff import back_off

DB_OUTAGE_ERRORS = (OperationalError, InterfaceError)
FIRST_WAIT, LONGEST_WAIT = timedelta(seconds=0.5), timedelta(seconds=5)
logger = logging.getLogger(__name__)


def reconnect() -> None:
    """Close the connection if an error has broken it, so that the next query opens a new one."""
    if connection.errors_occurred and not connection.in_atomic_block:
        connection.close_if_unusable_or_obsolete()


def retry_on_db_outage[**Arguments, Result](
    write: Callable[Arguments, Result], seconds: float = 120
) -> Callable[Arguments, Result]:
    """Retry `write` for up to `seconds` while the database is restarting or its disk is full.

    `write` must be one transaction and safe to repeat.
    """

    @wraps(write)
    def until_written(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        deadline, failures = time.monotonic() + seconds, 0
        while True:
            try:
                return write(*args, **options)
            except DB_OUTAGE_ERRORS as fault:
                if connection.in_atomic_block or time.monotonic() > deadline:
                    raise
                logger.warning("The database did not take a result, which is kept for another try: %s", fault)
            failures += 1
            time.sleep(back_off(failures, FIRST_WAIT, LONGEST_WAIT).total_seconds())
            reconnect()

    return until_written
