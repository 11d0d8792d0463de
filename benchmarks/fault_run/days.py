"""The fault run's scenario: several days of news around a daylight saving change, with faults injected at busy
moments.
"""

import math
import random
import sys
import time
from datetime import UTC, date, datetime, timedelta
from datetime import time as clock_time
from zoneinfo import ZoneInfo

from django.contrib.auth.models import User

from digest.models import Delivery, Digest, Edition, Publication
from fault_run import verdict
from fault_run.poisoned import MARK
from fault_run.world import SERVICE_FAULTS, ServiceFault
from sources.models import Source
from tests.support.platforms import FakeWordPress
from tests.support.readers import make_readers
from tests.support.web import FakeResponse

ZONE = ZoneInfo("America/New_York")
READERS = 40
# Long enough for a dead worker's leases to run out, and for every feed to be due.
CLOCK_STEP = timedelta(minutes=16)
# The minutes from the send time at which the clock stops, and the activities to interrupt at each stop.
COLLECTING = ["feed", "feed", "model", "model", "read", "group", ""]
DRAFTING, SENDING = ["schedule", "schedule", "model", ""], ["schedule", "mail", "mail", "mail"]
FULL_DAY = {-400: COLLECTING, -119: COLLECTING, -59: DRAFTING, 1: SENDING, 20: ["mail", ""], 300: COLLECTING}
# It stops at the draft time, because the LLM is asked only about drafts.
SHORT_DAY = {-90: COLLECTING, -59: DRAFTING, 1: SENDING}
FAULT_WEIGHTS = {"worker killed": 6, "cluster killed": 2, "server killed": 2, "disk full": 3, "PostgreSQL restarted": 2}


def send_times(seed, days):
    """Odd seeds send at 02:30 through the night that skips it, even ones at 01:30 through the night that repeats it."""
    year = datetime.now(UTC).year + 1
    month, first_day, hour = (3, 8, 2) if seed % 2 else (11, 1, 1)
    sunday = next(day for n in range(7) if (day := date(year, month, first_day + n)).weekday() == 6)
    dates = [sunday + timedelta(days=n - days // 2) for n in range(days)]
    at = clock_time(hour, 30)
    return at, {day: datetime.combine(day, at, ZONE).astimezone(UTC) for day in dates}


class FaultScenario:
    def __init__(self, machine, world, seed, days, faults, stops):
        self.machine, self.world, self.seed, self.faults, self.stops = machine, world, seed, faults, stops
        at, self.send_times = send_times(seed, days)
        machine.set_clock(min(self.send_times.values()) - timedelta(hours=8))
        Publication.current()
        Publication.objects.update(time_zone=ZONE.key)
        Edition.objects.update(send_time=at, unattended=True, created_at=machine.now())
        for url in world.feeds:
            Source.objects.create(url=url, tier="core", poll_minutes=5, created_at=machine.now())
        User.objects.create_superuser("editor", "editor@news.example")
        self.readers, self.rounds = make_readers(READERS), 0
        self.platform = world.enter_context(FakeWordPress())
        self.platform.create_channel(publishes=True, created_at=machine.now())
        self.platform.intercept = self.drop_some_responses

    def drop_some_responses(self, request, handle):
        response = handle()
        return response if len(self.platform.visits) % 7 else FakeResponse(status=0)

    def made(self):
        return self.strikes.made + self.world.met

    def run(self, watch, strikes):
        self.watch, self.strikes = watch, strikes
        kinds = {kind: weight for kind, weight in FAULT_WEIGHTS.items() if strikes.postgres or "PostgreSQL" not in kind}
        self.kinds = _shuffled_cycle(kinds, random.Random(self.seed))
        self.mishaps = {
            name: _shuffled_cycle(dict.fromkeys(all, 1), random.Random(self.seed))
            for name, all in SERVICE_FAULTS.items()
        }
        self.world.publish(1, MARK)
        watch.until()
        left = len(self.send_times) * len(self.stops)
        for day, send_at in self.send_times.items():
            for minutes, cues in self.stops.items():
                share = math.ceil((self.faults - self.made().total()) / left)
                self.round(send_at + timedelta(minutes=minutes), cues, share)
                left -= 1
                if minutes == max(stop for stop in self.stops if stop < 60):
                    self.calm(lambda day=day: is_published_and_posted(day), 10)
        while (share := self.faults - self.made().total()) > 0:
            self.round(self.machine.now(), COLLECTING, share)
        self.calm(lambda: False, 1)
        self.calm(lambda: not any(verdict.nothing_is_stuck()) and len(self.world.served) >= self.world.events, 24)

    def round(self, moment, cues, faults):
        self.rounds += 1
        rng, world = random.Random(f"{self.seed} {self.rounds}"), self.world
        world.publish(10 if self.stops is SHORT_DAY else 5)
        services = ["mail", "mail", "model"] if "mail" in cues else ["feed", "model"]
        mishaps = int(0.4 * faults + rng.random())
        for service in rng.choices(services, k=mishaps):
            world.mishaps[service].append(ServiceFault(next(self.mishaps[service]), rng.randint(1, 4)))
        self.move_clock(max(moment, self.machine.now() + CLOCK_STEP))
        for number in range(faults - mishaps):
            cue = rng.choice(cues if number == 0 else [*(cue for cue in cues if cue in ("mail", "model")), ""])
            if not self.strikes.make(next(self.kinds), cue, rng):
                break
        self.watch.until()
        with world.lock:
            for waiting in world.mishaps.values():
                waiting.clear()
        local = f"{self.machine.now().astimezone(ZONE):%a %H:%M %Z}"
        print(f"{time.strftime('%X')}  {local}  {self.made().total()} faults", file=sys.stderr, flush=True)

    def move_clock(self, moment):
        """Call only while the product is idle, or running workers would find their leases expired."""
        self.machine.set_clock(moment)
        self.watch.expect_a_tick()

    def calm(self, enough, most):
        for _ in range(most):
            if enough():
                return
            self.move_clock(self.machine.now() + CLOCK_STEP)
            self.watch.until()


def is_published_and_posted(day):
    """A post whose response was dropped is tried again after a delay, which a jump to the next day would overrun."""
    pending = Delivery.objects.filter(channel__isnull=False, state__in=["waiting", "sending", "unknown"])
    return Digest.objects.filter(date=day, state="published").exists() and not pending.exists()


def _shuffled_cycle(weights, rng):
    """Yields kinds in shuffled rounds, so that even a short run has some of each."""
    while True:
        rest = [kind for kind, weight in weights.items() for _ in range(weight - 1)]
        yield from rng.sample(list(weights), len(weights)) + rng.sample(rest, len(rest))
