"""Raises and resolves alerts. They are stored as rows, and `digest.delivery` sends them."""

from django.utils import timezone

from aggregator.jobs.models import Alert
from aggregator.jobs.sweeps import wake
from aggregator.text.messages import StoredMessage


def raise_alert(cause: str, message: StoredMessage, link: str = "") -> None:
    """Open an alert, or only update its text if one with this cause is already open. `link` is a path in the admin."""
    _, new = Alert.objects.update_or_create(cause=cause, resolved_at=None, defaults={"message": message, "link": link})
    if new:
        wake("deliver")


def resolve_alert(cause: str) -> None:
    Alert.objects.filter(cause=cause, resolved_at=None).update(resolved_at=timezone.now())
