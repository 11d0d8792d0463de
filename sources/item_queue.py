"""The item queue: claims the items that wait at one stage, and moves them to the next."""

from collections.abc import Sequence
from datetime import timedelta

from django.db.models import QuerySet

from aggregator.jobs.leases import RELEASED, claim, claimable
from sources.models import Item, Stage

MAX_ATTEMPTS = 3
LEASE_DURATION = timedelta(minutes=10)


def waiting(stage: Stage) -> QuerySet[Item]:
    return Item.objects.filter(stage=stage, attempts__lt=MAX_ATTEMPTS)


def failed_items() -> QuerySet[Item]:
    """Items whose work never finished in three tries."""
    return claimable(Item.objects.filter(stage__in=[Stage.NEW, Stage.READ, Stage.ASSESSED], attempts__gte=MAX_ATTEMPTS))


def claim_items(stage: Stage, limit: int, among: QuerySet[Item] | None = None) -> list[Item]:
    """Claim items, oldest first. After a batch fails, its items are claimed one at a time, so only the bad one keeps
    failing.
    """
    rows = (waiting(stage) if among is None else waiting(stage) & among).order_by("news_at", "id")
    return claim(rows.filter(attempts=0), limit, LEASE_DURATION) or claim(rows, 1, LEASE_DURATION)


def advance(items: Sequence[Item], stage: Stage) -> None:
    """Advance the items whose lease we still hold.

    An item that was edited meanwhile has lost its lease and starts again.
    """
    ours = Item.objects.filter(pk__in=[item.pk for item in items], lease__in={item.lease for item in items})
    ours.update(stage=stage, attempts=0, next_try_at=None, **RELEASED)


def restart(items: QuerySet[Item], stage: Stage = Stage.NEW) -> int:
    return items.update(stage=stage, attempts=0, next_try_at=None, **RELEASED)
