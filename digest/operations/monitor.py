"""Raises alerts for problems that persist, and pings the external heartbeat URL."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from aggregator import http
from aggregator.jobs.alerts import raise_alert, resolve_alert
from aggregator.jobs.models import Alert
from aggregator.text.messages import StoredMessage, stored_message
from digest.models import Housekeeping
from digest.operations.problems import PREFIX, SystemProblem, find_problems


def check_and_alert(now: datetime | None = None) -> None:
    """The "watch" sweep. That it runs at all shows that the tick, the database and the `io` cluster work."""
    now = now or timezone.now()
    found = find_problems(now)
    if settings.HEARTBEAT_URL and (fault := send_heartbeat()):
        found.append(SystemProblem("heartbeat", fault, patience=timedelta(hours=1)))
    _reconcile(found, now)


def send_heartbeat() -> StoredMessage | None:
    try:
        reply = http.get(settings.HEARTBEAT_URL, seconds=15, max_bytes=100_000)
    except http.HttpError as fault:
        return stored_message("The heartbeat did not arrive. %(why)s Check COPYDESK_HEARTBEAT_URL.", why=fault.note)
    if reply.ok:
        return None
    return stored_message(
        "The heartbeat address answered %(status)s. Check COPYDESK_HEARTBEAT_URL.", status=reply.status
    )


@transaction.atomic
def _reconcile(found: list[SystemProblem], now: datetime) -> None:
    before = Housekeeping.current().suspected
    since = {each.cause: min(before.get(each.cause, now.timestamp()), now.timestamp()) for each in found}
    if since != before:
        Housekeeping.objects.update(suspected=since)
    for trouble in found:
        if now.timestamp() - since[trouble.cause] >= trouble.patience.total_seconds():
            raise_alert(PREFIX + trouble.cause, trouble.message, trouble.link)
    for cause in Alert.objects.filter(cause__startswith=PREFIX, resolved_at=None).values_list("cause", flat=True):
        if cause.removeprefix(PREFIX) not in since:
            resolve_alert(cause)
