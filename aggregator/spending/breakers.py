"""Circuit breakers: stop calling a service while it refuses our key, asks us to slow down or keeps failing."""

import hashlib
from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import F
from django.utils import timezone

from aggregator.jobs.alerts import raise_alert, resolve_alert
from aggregator.spending.budgets import SPENDING_PAGE
from aggregator.spending.errors import DenialCause, SpendingDenied
from aggregator.spending.models import Breaker
from aggregator.text.messages import StoredMessage, stored_message

MAX_FAILURES = 10
COOLDOWN = timedelta(minutes=10)
MAX_COOLDOWN = timedelta(hours=6)


def check_breaker(account: str, service: str, credential: str) -> SpendingDenied | None:
    mark = hashlib.sha256(credential.encode()).hexdigest()[:16]
    breaker = Breaker.objects.get_or_create(service=service, defaults={"account": account, "credential": mark})[0]
    if breaker.credential != mark:
        Breaker(service=service, account=account, credential=mark).save()
    # A pause longer than any that we set was stored while the clock was fast.
    elif breaker.open_until and timedelta() < breaker.open_until - timezone.now() <= MAX_COOLDOWN:
        return SpendingDenied(DenialCause.BREAKER, breaker.reason, breaker.open_until)
    return None


def start_call(service: str) -> None:
    """After a cooldown, let one trial call through and keep the breaker open for the others until it has a result."""
    Breaker.objects.filter(service=service, failures__gte=MAX_FAILURES).update(open_until=timezone.now() + COOLDOWN)


def record_success(service: str) -> None:
    # A call that was already under way does not cancel a pause that the service asked for.
    Breaker.objects.filter(service=service, failures__gte=MAX_FAILURES).update(open_until=None, reason={})
    Breaker.objects.filter(service=service).update(failures=0)
    resolve_alert(f"breaker {service}"[:200])


def delete_unused_breakers(account: str, in_use: Collection[str]) -> None:
    """Delete the breakers of services that are no longer configured, and resolve their alerts."""
    for breaker in Breaker.objects.filter(account=account).exclude(service__in=in_use):
        record_success(breaker.service)
        breaker.delete()


def record_failure(service: str, why: StoredMessage, hopeless: bool = False, retry_at: datetime | None = None) -> None:
    """Count a failure. `hopeless` opens the breaker at once, for an error that every call would get, such as a bad
    key.
    """
    row, now = Breaker.objects.filter(service=service), timezone.now()
    row.update(failures=MAX_FAILURES if hopeless else F("failures") + 1)
    until = min(retry_at or now, now + MAX_COOLDOWN)
    if row.filter(failures__gte=MAX_FAILURES).exists():
        reason = stored_message("Calls to %(service)s are paused. %(why)s", service=service, why=why)
        row.update(open_until=max(until, now + COOLDOWN), reason=reason)
        raise_alert(f"breaker {service}"[:200], reason, SPENDING_PAGE)
    elif retry_at:
        row.update(open_until=until, reason=why)
