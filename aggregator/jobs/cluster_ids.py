"""Ids for the clusters that share a database. An id is the host name, or name/2 for a second cluster on that host."""

import socket
import uuid
from datetime import timedelta
from itertools import count

from django.utils import timezone

from aggregator.jobs import leases
from aggregator.jobs.models import Heartbeat

SILENT_AFTER = timedelta(minutes=3)
# For each kind of cluster, its id and lease token. Filled before the clusters are forked, so that they inherit it.
_taken: dict[str, tuple[str, str]] = {}


def own_id(cluster: str) -> str:
    return _taken[cluster][0] if cluster in _taken else socket.gethostname()


def queue_of(cluster: str, seat: str) -> str:
    """Return the name of a cluster's private queue. It also reads the queue shared by all clusters of its kind."""
    return f"{cluster} on {seat}"


def other_ids(cluster: str) -> list[str]:
    working = Heartbeat.objects.filter(process=cluster, at__gte=timezone.now() - SILENT_AFTER)
    return list(working.exclude(host=own_id(cluster)).values_list("host", flat=True))


def acquire_id(cluster: str) -> None:
    token = uuid.uuid4().hex
    for number in count(1):
        seat = socket.gethostname() + (f"/{number}" if number > 1 else "")
        if leases.acquire_lease(queue_of(cluster, seat), token):
            _taken[cluster] = seat, token
            return


def renew_ids() -> None:
    for cluster, (seat, token) in _taken.items():
        leases.acquire_lease(queue_of(cluster, seat), token)


def release_ids() -> None:
    """Release our ids and delete their heartbeats, so that a cluster stopped on purpose is not counted as silent."""
    while _taken:
        cluster, (seat, token) = _taken.popitem()
        Heartbeat.objects.filter(process=cluster, host=seat).delete()
        leases.release_lease(queue_of(cluster, seat), token)
