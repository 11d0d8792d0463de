"""Several clusters on one database, and sweeps that were cut short."""

import multiprocessing
import os
import socket
import time
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone
from django_q.models import OrmQ

from aggregator.db.retry import retry_on_db_outage
from aggregator.jobs import cluster_ids, leases, sweeps
from aggregator.jobs.django_q_patches import ClusterBroker, CrashSafeQueue, crash_safe_value
from aggregator.jobs.models import Heartbeat, Lease, SweepState

HERE = socket.gethostname()
HOURLY = timedelta(hours=1)
pytestmark = pytest.mark.django_db


@pytest.fixture
def only(monkeypatch):
    """Leaves one sweep, which does nothing."""
    return lambda **options: monkeypatch.setattr(
        sweeps, "SWEEPS", {"idle": sweeps.Sweep("idle", "builtins.bool", **options)}
    )


def queued():
    return [(row.key, row.args()) for row in OrmQ.objects.order_by("id")]


def test_a_second_cluster_on_a_host_has_a_seat_and_a_heartbeat_of_its_own():
    leases.acquire_lease(cluster_ids.queue_of("io", HERE), "the first")
    sweeps.beat("io")
    cluster_ids.acquire_id("io")
    sweeps.beat("io")
    assert (cluster_ids.own_id("io"), cluster_ids.other_ids("io")) == (f"{HERE}/2", [HERE])
    cluster_ids.release_ids()
    assert [beat.host for beat in Heartbeat.objects.all()] == [HERE]
    assert leases.acquire_lease(cluster_ids.queue_of("io", f"{HERE}/2"), "the next")


def test_a_shared_sweep_invites_each_working_cluster_once(only):
    only(shared=True)
    for host, age in [("working", 0), ("silent", 10)]:
        Heartbeat.objects.create(process="io", host=host, at=timezone.now() - timedelta(minutes=age))
    sweeps.run("idle")
    sweeps.run("idle", invited=True)
    assert queued() == [("io on working", ("idle", True))]
    assert len(ClusterBroker("io", "io on working").dequeue()) == 1


@pytest.mark.parametrize(("shared", "lease", "runs"), [(False, "sweep idle", False), (True, "sweep idle on far", True)])
def test_only_a_shared_sweep_runs_while_another_machine_is_at_it(only, shared, lease, runs):
    only(shared=shared)
    SweepState.objects.create(name="idle")
    Lease.objects.create(name=lease, token="x", host="far", expires_at=timezone.now() + HOURLY)
    sweeps.run("idle")
    assert bool(SweepState.objects.get().finished_at) == runs


def test_a_process_id_in_another_container_of_the_same_name_is_not_taken_for_dead():
    Lease.objects.create(name="job", token="x", host=f"{HERE} pid:[1]", pid=2**30, expires_at=timezone.now() + HOURLY)
    assert not leases.acquire_lease("job", "ours")


@pytest.mark.parametrize(
    ("state", "woken"),
    [
        ({}, False),
        ({"finished_at": None}, True),
        ({"error": "OperationalError: database or disk is full"}, True),
        ({"queued_at": timezone.now() - timedelta(minutes=3)}, True),
    ],
)
def test_an_hourly_sweep_that_was_cut_short_does_not_wait_an_hour(
    only, state, woken, django_capture_on_commit_callbacks
):
    only(every=HOURLY)
    lately = timezone.now() - timedelta(minutes=6)
    SweepState.objects.create(name="idle", **{"started_at": lately, "finished_at": lately} | state)
    with django_capture_on_commit_callbacks(execute=True):
        sweeps.tick()
    assert bool(queued()) == woken


def test_killing_the_idle_worker_leaves_the_queue_to_the_others():
    tasks, fork = CrashSafeQueue(), multiprocessing.get_context("fork")
    first, second = (fork.Process(target=lambda: os._exit(tasks.get()), daemon=True) for _ in range(2))
    first.start()
    time.sleep(0.3)
    first.kill()
    first.join()
    second.start()
    tasks.put(7)
    second.join(30)
    assert second.exitcode == 7


def test_a_worker_that_dies_handing_in_a_result_leaves_its_timer_to_the_guard():
    timer, fork = crash_safe_value("f", -1), multiprocessing.get_context("fork")

    def work():
        with timer.get_lock():
            timer.value = 7
            os._exit(0)

    for target in (work, lambda: os._exit(int(timer.value))):
        (process := fork.Process(target=target, daemon=True)).start()
        process.join(30)
    assert process.exitcode == 7


@pytest.mark.django_db(transaction=True)
def test_a_patient_write_is_repeated_after_an_outage_but_not_after_a_mistake():
    faults = [OperationalError("database or disk is full"), None, ValueError()]

    @retry_on_db_outage
    def write():
        if fault := faults.pop(0):
            raise fault
        return "written"

    assert write() == "written"
    with pytest.raises(ValueError):
        write()
