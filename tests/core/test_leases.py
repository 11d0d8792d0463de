import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import time_machine
from django.db import connection
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from aggregator.jobs.leases import HOST, LEASE_DURATION, acquire_lease, hold_lease
from aggregator.jobs.models import Lease
from aggregator.jobs.shares import Share
from aggregator.jobs.sweeps import stopping
from aggregator.ratelimit import within_rate_limit
from sources import item_queue
from sources.models import Item, Stage
from tests.support.rows import make_item


def in_threads(work, count=4):
    def run(_):
        try:
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


def test_racing_workers_take_each_item_once(transactional_db):
    ids = [make_item().pk for _ in range(40)]

    def drain():
        taken = []
        while item_queue.waiting(Stage.READ).exists():
            batch = item_queue.claim_items(Stage.READ, 3)
            item_queue.advance(batch, Stage.ASSESSED)
            taken += [item.pk for item in batch]
        return taken

    assert sorted(pk for taken in in_threads(drain) for pk in taken) == ids


def test_only_the_item_that_keeps_killing_its_worker_is_set_aside(db):
    poison, *innocent = (make_item() for _ in range(3))
    for _ in range(5):
        while batch := item_queue.claim_items(Stage.READ, 10):
            if poison not in batch:
                item_queue.advance(batch, Stage.ASSESSED)
        Item.objects.exclude(leased_until=None).update(leased_until=timezone.now())
    assert list(item_queue.failed_items()) == [poison]
    assert set(Item.objects.filter(stage=Stage.ASSESSED)) == set(innocent)


def test_an_item_edited_in_flight_starts_again(db):
    make_item()
    batch = item_queue.claim_items(Stage.READ, 1)
    item_queue.restart(Item.objects.all())
    item_queue.advance(batch, Stage.ASSESSED)
    assert Item.objects.get().stage == Stage.NEW


def test_a_named_lease_is_exclusive_and_a_dead_holders_is_taken_at_once(db):
    with hold_lease("job") as first, hold_lease("job") as second:
        assert (first, second) == (True, False)
    ended = subprocess.Popen([sys.executable, "-c", ""])
    ended.wait()
    Lease.objects.update(token="x", host=HOST, pid=ended.pid, expires_at=timezone.now() + timedelta(hours=1))
    with hold_lease("job") as third:
        assert third


def test_a_rate_limit_is_exact_under_a_race(transactional_db):
    assert sum(in_threads(lambda: sum(within_rate_limit("test", "me", 7, timedelta(days=999)) for _ in range(5)))) == 7


def test_a_worker_that_stalled_is_told_to_stop_only_if_its_lease_was_taken(db):
    with time_machine.travel(timezone.now()) as clock:
        with hold_lease("job"):
            clock.shift(2 * LEASE_DURATION)
            assert not stopping() and not acquire_lease("job", "another")
            clock.shift(2 * LEASE_DURATION)
            assert acquire_lease("job", "another") and stopping()
        assert not stopping() and Lease.objects.get().token == "another"


def test_a_lease_taken_while_the_clock_was_fast_can_be_taken_over(db):
    with time_machine.travel(timezone.now() + timedelta(days=30)):
        acquire_lease("job", "first")
    assert acquire_lease("job", "second")


@given(total=st.integers(1, 200), count=st.integers(1, 20))
def test_the_shares_of_a_limit_add_up_to_it(total, count):
    parts = [Share(number, count).of(total) for number in range(count)]
    assert (sum(parts), max(parts) - min(parts) <= 1) == (total, True)
