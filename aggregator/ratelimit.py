"""Rate limits. Those on forms are counted in the database, for all machines, and those on reading in memory."""

import hashlib
import ipaddress
from datetime import timedelta

from django.conf import settings
from django.core.cache import caches
from django.db import models
from django.http import HttpRequest
from django.utils import timezone


class Tally(models.Model):
    key = models.CharField(max_length=64, primary_key=True)
    count = models.PositiveIntegerField(default=0)
    expires_at = models.DateTimeField(db_index=True)


def within_rate_limit(what: str, who: str, limit: int, period: timedelta) -> bool:
    """Count one use and return True, unless `who` has reached `limit` in this period.

    Only a hash of `who` is stored.
    """
    now = timezone.now()
    key = _key(what, who, period)
    with_room = Tally.objects.filter(key=key, count__lt=limit)
    if with_room.update(count=models.F("count") + 1):
        return True
    if Tally.objects.get_or_create(key=key, defaults={"expires_at": now + period})[1]:
        Tally.objects.filter(expires_at__lt=now).delete()
    return bool(with_room.update(count=models.F("count") + 1))


def within_reading_limit(what: str, who: str, limit: int, period: timedelta) -> bool:
    """Like `within_rate_limit`, but counted in this process, so that a reader never waits for the database."""
    counts, key = caches["rate limits"], _key(what, who, period)
    counts.add(key, 0, period.total_seconds())
    return counts.incr(key) <= limit


def _key(what: str, who: str, period: timedelta) -> str:
    return hashlib.sha256(ascii((what, who, timezone.now().timestamp() // period.total_seconds())).encode()).hexdigest()


def client_ip(request: HttpRequest) -> str:
    """Return the client's IP address as our trusted proxies saw it. For IPv6, return its /64 network."""
    hops = [*request.headers.get("X-Forwarded-For", "").replace(",", " ").split(), request.META.get("REMOTE_ADDR", "")]
    seen = hops[max(0, len(hops) - 1 - settings.TRUSTED_PROXIES)]
    try:
        address = ipaddress.IPv6Address(seen)
    except ValueError:
        return str(seen)
    return str(address.ipv4_mapped or ipaddress.ip_network((int(address), 64), strict=False))


def axes_client_ip(request: HttpRequest) -> str | None:
    """Return the client's IP address in a form that django-axes can store in its IP address column."""
    try:
        return str(ipaddress.ip_network(client_ip(request)).network_address)
    except ValueError:
        return None


def axes_username(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """Return the username that was tried, cut to the longest valid length because django-axes stores it."""
    return (credentials or request.POST).get("username", "")[:150]
