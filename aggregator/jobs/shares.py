"""Divides a job among the `io` clusters, so that its limits on connections and rates remain totals.

The job has one numbered share for each running cluster, and each share is a lease. Any cluster takes any free share.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from aggregator.jobs import cluster_ids
from aggregator.jobs.leases import hold_lease
from aggregator.jobs.models import Lease


@dataclass(frozen=True)
class Share:
    """Share `number`, from 0, of `count`."""

    number: int
    count: int

    def of(self, total: int) -> int:
        """This share's part of `total`. The parts of all the shares add up to it."""
        return total // self.count + (self.number < total % self.count)


WHOLE = Share(0, 1)


@dataclass(frozen=True)
class SharedJob:
    """`slots` is the number of connections or calls that the job may have at once, and so the most shares."""

    name: str
    slots: int

    def count_shares(self) -> int:
        return min(1 + len(cluster_ids.other_ids("io")), self.slots)

    @contextmanager
    def hold_any(self) -> Iterator[Share | None]:
        """Yields the first free share, or None if every one is taken."""
        count = self.count_shares()
        for number in range(count):
            with hold_lease(self._lease(number)) as held:
                if held:
                    yield Share(number, count)
                    return
        yield None

    @contextmanager
    def hold_all(self, wait: float) -> Iterator[bool]:
        """Yields whether this process got every share, and so may use the whole of each limit."""
        with ExitStack() as leases:
            yield all(leases.enter_context(hold_lease(self._lease(n), wait)) for n in range(self.count_shares()))

    def others_are_working(self, share: Share) -> bool:
        """Whether a process that does not hold `share` is at this job."""
        held = Lease.objects.filter(Q(name=self.name) | Q(name__startswith=f"{self.name}, share "))
        held = held.filter(expires_at__gt=timezone.now()).exclude(token="")
        ours = held.filter(name=self._lease(share.number)).values_list("host", "pid").first()
        return any(holder != ours for holder in held.values_list("host", "pid"))

    def _lease(self, number: int) -> str:
        return f"{self.name}, share {number}" if number else self.name


def mail_job() -> SharedJob:
    return SharedJob("send mail", settings.EMAIL_CONNECTIONS)


def model_job() -> SharedJob:
    return SharedJob("chat model", settings.LLM_CONCURRENCY)
