"""Detects when the product is idle, and injects faults into it.

Only processes that this run started are ever killed.
"""

import time
from collections import Counter
from contextlib import suppress

import psutil
from django.db import Error, connection
from django_q.models import OrmQ
from installation import kill, process_tree

from aggregator.jobs.models import Heartbeat, Lease

# Longer than the supervisor takes to notice a stalled cluster.
STUCK_AFTER = 600
LOST_AFTER = 2
AT_WORK = f"SELECT name, pid FROM {Lease._meta.db_table} WHERE name LIKE 'sweep %%' AND token > '' AND expires_at > %s"
SWEEP_OF = {"feed": "fetch", "model": "model", "mail": "deliver"}


class Stuck(Exception):
    pass


class IdleMonitor:
    def __init__(self, machine, serves, patience=STUCK_AFTER):
        self.machine, self.serves, self.patience = machine, serves, patience
        self.since, self.working = machine.now(), {}
        self._lost, self._taken, self._changed_at = set(), set(), 0

    def expect_a_tick(self):
        self.since = self.machine.now()

    def is_quiet(self):
        """Whether every cluster has sent a heartbeat since it was last expected to, and has no work left."""
        time.sleep(0.1 if self.working else 0.15)
        for serve in self.serves:
            if serve.process.poll() is not None:
                raise Stuck(f"serve ended by itself, with status {serve.process.returncode}")
        try:
            return self._look()
        except Error:
            connection.close()
            return False

    def _look(self):
        now = self.machine.now()
        # Plain SQL, as this runs ten times a second beside the product.
        with connection.cursor() as cursor:
            cursor.execute(AT_WORK, [connection.ops.adapt_datetimefield_value(now)])
            self.working = {name.split()[1]: pid for name, pid in cursor.fetchall() if _is_alive(pid)}
        if self.working:
            self._changed_at = time.monotonic()
            return False
        tasks = dict(OrmQ.objects.values_list("pk", "lock"))
        if (taken := set(tasks.items()) - self._lost) != self._taken or any(lock <= now for lock in tasks.values()):
            self._taken, self._changed_at = taken, time.monotonic()
            return False
        if time.monotonic() - self._changed_at > LOST_AFTER:
            # These tasks were lost when a process was killed.
            self._lost |= taken
        return not taken and Heartbeat.objects.filter(at__gte=self.since).count() > len(self.serves)

    def until(self, condition=lambda: False):
        """Waits, and returns True once the condition holds or False once the product is idle."""
        deadline = time.monotonic() + self.patience
        while not self.is_quiet():
            if condition():
                return True
            if time.monotonic() > deadline:
                raise Stuck(f"no rest in {self.patience} s; at work: {self.working}")
        return False


def _is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class FaultInjector:
    def __init__(self, watch, world, postgres):
        self.watch, self.world, self.postgres = watch, world, postgres
        self.made, self.in_mid_work = Counter(), 0

    def make(self, kind, cue, rng):
        """Injects a fault when the cue occurs: a request to a service, or a running sweep.

        Returns False if the product went idle first.
        """
        watch, world = self.watch, self.world
        world.await_request(cue)
        came = watch.until(lambda: world.arrived.is_set() or cue in watch.working or (not cue and watch.working))
        world.awaited = ""
        if came:
            # Half of the held requests are answered just before the fault.
            if rng.random() < 0.5:
                world.go_on.set()
            time.sleep(rng.expovariate(30))
            if cue in SWEEP_OF and SWEEP_OF[cue] not in watch.working:
                watch.is_quiet()
        worker = watch.working.get(SWEEP_OF.get(cue, cue)) or next(iter(watch.working.values()), None)
        getattr(self, f"_{kind.split()[0].lower()}")(*self._victim(worker, rng), rng)
        world.go_on.set()
        self.made[kind] += 1
        self.in_mid_work += came
        return came

    def _victim(self, pid, rng):
        """The server, child process and worker to kill: the worker with this process id, or else a random one."""
        members = [
            (serve, child, member)
            for serve in self.watch.serves
            for child in serve.process.children()
            for member in process_tree(child)
        ]
        serve = self.watch.serves[0]
        found = [each for each in members if each[2].pid == pid] or members
        return rng.choice(found) if found else (serve, serve.process, None)

    def _kill(self, processes):
        kill(processes)
        self.world.note_kill()
        self.world.go_on.set()

    def _worker(self, serve, child, member, rng):
        self._kill([member] if member else [])

    def _cluster(self, serve, child, member, rng):
        if member:
            self._kill(process_tree(child) if rng.random() < 0.5 else [child])
            self._await_end(process_tree(child))
            deadline, before = time.monotonic() + STUCK_AFTER, {each.pid for each in serve.process.children()}
            while child.is_running() and {each.pid for each in serve.process.children()} == before:
                if time.monotonic() > deadline:
                    raise Stuck("a killed process was not started again")
                time.sleep(0.1)

    def _server(self, serve, child, member, rng):
        """Kills all the server's processes at once, as in a power cut, or only the parent, whose children must then
        exit.
        """
        everyone = process_tree(serve.process)
        connection.close()
        self._kill(everyone if rng.random() < 0.5 else everyone[:1])
        serve.process.wait()
        self._await_end(everyone)
        self.world.note_kill()
        serve.start()
        deadline = time.monotonic() + STUCK_AFTER
        while len(process_tree(serve.process)) < 8 and serve.process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.2)

    def _await_end(self, processes):
        deadline = time.monotonic() + 60
        while left := [process for process in processes if _is_alive(process.pid)]:
            if time.monotonic() > deadline:
                kill(left)
                raise Stuck(f"processes outlived their server: {left}")
            time.sleep(0.1)

    def _disk(self, serve, child, member, rng):
        self.watch.machine.fill_disk(True)
        self.world.go_on.set()
        time.sleep(rng.uniform(0.3, 2))
        self.watch.machine.fill_disk(False)
        if self.postgres:
            # PostgreSQL exits when it cannot write its log, and its supervisor would start it again.
            self._await_postgres()

    def _postgresql(self, serve, child, member, rng):
        self.postgres.stop()
        self.world.go_on.set()
        time.sleep(rng.uniform(0, 1))
        self._await_postgres()

    def _await_postgres(self):
        for _ in range(STUCK_AFTER):
            connection.close()
            with suppress(Exception):
                self.postgres.start()
                connection.ensure_connection()
                return
            time.sleep(1)
        raise Stuck("PostgreSQL did not start again")
