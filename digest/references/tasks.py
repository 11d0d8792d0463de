"""The background work for references. It runs in the worker that holds the embedding model."""

from datetime import datetime

from django.utils import timezone

from aggregator.jobs.leases import hold_lease
from digest.references import comparison, examples

LEASE, WAIT_FOR_LEASE = "references", 120


def sweep() -> bool:
    """Does one short step at a time, because grouping shares this worker."""
    with hold_lease(LEASE) as held:
        return held and _step(timezone.now())


def compare_and_teach(now: datetime | None = None) -> None:
    """Does all that is due, in the foreground."""
    with hold_lease(LEASE, WAIT_FOR_LEASE) as held:
        while held and _step(now or timezone.now()):
            pass


def _step(now: datetime) -> bool:
    examples.forget_former_references()
    return comparison.compare_next(now) or examples.teach_next(now)
