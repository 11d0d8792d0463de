"""Runs parsers in other processes, which uses every core and lets a parser be stopped at its deadline."""

import gc
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor
from functools import partial
from importlib import import_module
from typing import Self
lazy from concurrent.futures import ProcessPoolExecutor
lazy from multiprocessing import get_context, parent_process

from aggregator.text.messages import stored_message
from sources.adapters.base import ParseError

# At least two, so that one slow reply never holds up the others.
PROCESSES = min(max(os.cpu_count() or 2, 2), 4)
# The deadline counts processor time, so a busy machine fails no healthy source.
SECONDS, SECONDS_PER_MEGABYTE = 8, 2
# No input this small is slow, even where time grows with the square of its length.
MAX_BYTES_IN_THREAD = 16_000


class _OutOfTime(BaseException):
    """Not an Exception, which a parser might catch and carry on."""


class ParserPool:
    """Starts its processes when first used.

    With `small_job`, short replies are parsed in the calling thread, since starting processes would only delay them.
    """

    def __init__(self, *, small_job: bool = True) -> None:
        self._small_job, self._lock = small_job, threading.Lock()
        self._pool: Executor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def _started(self) -> Executor:
        with self._lock:
            self._pool = self._pool or _start(PROCESSES)
            return self._pool

    def warm_up(self) -> None:
        """Start the processes, so that they load while the first requests are in flight."""
        for _ in range(0 if self._small_job else PROCESSES):
            self._started().submit(_load_parsers)

    def run[Result](self, work: Callable[[], Result], size: int) -> Result:
        """Call `work`, which parses `size` bytes. Raises ParseError if it crashes or takes too long."""
        if self._small_job and size <= MAX_BYTES_IN_THREAD:
            return work()
        pool = self._started()
        job = partial(_run_with_deadline, work, SECONDS + SECONDS_PER_MEGABYTE * size / 1e6)
        try:
            return pool.submit(job).result()
        except BrokenExecutor:
            # A process died and broke the pool. Each job is retried in a process of its own, so only the bad one fails.
            with self._lock, _start(1) as alone:
                self._pool = None if self._pool is pool else self._pool
                try:
                    return alone.submit(job).result()
                except BrokenExecutor:
                    raise ParseError(stored_message("Reading the reply crashed the parser.")) from None


def _run_with_deadline[Result](work: Callable[[], Result], seconds: float) -> Result:
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    # A library's C code may never let the first signal's handler run. The second signal ends the process.
    signal.setitimer(signal.ITIMER_PROF, 2 * seconds + 1)
    try:
        return work()
    except _OutOfTime:
        raise ParseError(
            stored_message(
                "Reading the reply took more than %(seconds)s seconds, so it was stopped.", seconds=round(seconds)
            )
        ) from None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)


def _stop_parsing(*_: object) -> None:
    raise _OutOfTime


def _start(processes: int) -> Executor:
    # Spawned, because a fork would copy the other threads' locks and the database connection.
    return ProcessPoolExecutor(processes, get_context("spawn"), initializer=_init_parser_process)


def _load_parsers() -> None:
    import_module("sources.ingest.parse")
    import_module("sources.adapters.simple_feed")


def _init_parser_process() -> None:
    """Ignore Ctrl-C, which the parent handles, and exit when the parent does, even if it is killed."""

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    # Parsing makes millions of short-lived containers, which the garbage collector would scan again and again.
    gc.set_threshold(50_000)
    # The one thread that stores the results sets the pace of a round, and readers' pages matter more than both.
    os.nice(10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGVTALRM, _stop_parsing)
    threading.Thread(target=watch, daemon=True).start()
