"""The process supervisor: restarts dead or stalled children, and runs the scheduler's tick once a minute.

Children are forked, so they share Django's memory. Each leads its own process group, so that Ctrl-C reaches only the
supervisor and a stalled cluster can be killed as a whole.
"""

import gc
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess

from django.conf import settings
from django.db import Error, close_old_connections, connections
from django.utils import timezone

from aggregator.jobs import cluster_ids, sweeps
from aggregator.jobs.models import Heartbeat, SweepState

STALLED_AFTER = 200
RESTART_PAUSE = 3
SHUTDOWN_GRACE_SECONDS = 15
RETRY_TICK = 5
logger = logging.getLogger(__name__)


def fork(work: Callable[[], object]) -> BaseProcess:
    parent = os.getpid()

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os.killpg(0, signal.SIGKILL)

    def child() -> None:
        os.setpgid(0, 0)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        # Outside the terminal's foreground group, a write would otherwise stop us where `tostop` is set.
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        threading.Thread(target=end_with_parent, daemon=True).start()
        work()

    connections.close_all()
    # Without this, each child's garbage collector writes to every inherited object and so copies its page.
    gc.freeze()
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    return process


@dataclass
class ChildProcess:
    """A supervised process. `pulse` returns a value that keeps changing while the process is working."""

    name: str
    work: Callable[[], object]
    pulse: Callable[[], object]
    process: BaseProcess = field(init=False)
    started: float = 0
    last_pulse: object = None
    last_sign: float = 0

    def start(self) -> None:
        self.process = fork(self.work)
        self.started = self.last_sign = time.monotonic()

    def check_heartbeat(self) -> None:
        if (pulse := self.pulse()) and pulse != self.last_pulse:
            self.last_pulse, self.last_sign = pulse, time.monotonic()

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid or 0, signal.SIGKILL)
        self.process.kill()
        self.process.join()

    def needs_restart(self) -> bool:
        now = time.monotonic()
        return now - self.last_sign > STALLED_AFTER if self.process.is_alive() else now - self.started > RESTART_PAUSE


def last_heartbeat(name: str) -> object:
    return Heartbeat.objects.filter(process=name, host=cluster_ids.own_id(name)).values_list("at", flat=True).first()


def supervise(children: list[ChildProcess], started: Callable[[], object]) -> None:
    """Returns when a signal has asked us to stop and every child has ended."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sweeps.request_stop())
    for name in _clusters(children):
        cluster_ids.acquire_id(name)
    for child in children:
        child.start()
    try:
        started()
        _watch(children)
    finally:
        _stop(children)


def _clusters(children: list[ChildProcess]) -> list[str]:
    return [child.name for child in children if child.name in settings.CLUSTER_WORKERS]


def _watch(children: list[ChildProcess]) -> None:
    ticked, pause, fresh = 0.0, 0.0, True
    while not sweeps.stopping():
        # Uses the wall clock, so that a machine which wakes from sleep, or has its clock set, looks for work at once.
        if abs(time.time() - ticked) >= pause:
            ticked, worked = time.time(), _tick(children, fresh)
            pause, fresh = (sweeps.TICK.total_seconds(), False) if worked else (RETRY_TICK, True)
        for child in children:
            if child.needs_restart():
                logger.warning("The %s process has stopped working; starting it again.", child.name)
                child.kill()
                child.start()
                pause, fresh = 0.0, True
        time.sleep(0.2)


def _tick(children: list[ChildProcess], fresh: bool) -> bool:
    try:
        close_old_connections()
        cluster_ids.renew_ids()
        if fresh:
            # A cluster that has just exited may have lost queued tasks, so let every sweep be queued again.
            SweepState.objects.exclude(queued_at=None).update(queued_at=timezone.now() - 2 * sweeps.LOST_AFTER)
        sweeps.tick()
        for name in _clusters(children):
            sweeps.request_heartbeat(name)
        for child in children:
            child.check_heartbeat()
    except Error as fault:
        logger.warning("The database did not answer; the next tick tries again: %s", fault)
        connections.close_all()
        # Without the database no heartbeat can be written, and a restart would only lose the work in progress.
        for child in children:
            child.last_sign = time.monotonic()
        return False
    return True


def _stop(children: list[ChildProcess]) -> None:
    sweeps.request_stop()
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + SHUTDOWN_GRACE_SECONDS
    for child in children:
        child.process.join(max(0, deadline - time.monotonic()))
        child.kill()
    with suppress(Error):
        close_old_connections()
        cluster_ids.release_ids()
