"""Prometheus metrics. They are read from the database, so every web process reports the same totals."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from django.db.models import Count, Max
from django.utils import timezone
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily

from aggregator.jobs.models import Alert, SweepState
from aggregator.jobs.pause import Switch, paused
from aggregator.jobs.sweeps import SWEEPS
from aggregator.spending.models import MILLION, Account, Meter, Period
from digest.models import Delivery, Edition, Housekeeping, Subscriber
from digest.operations import system_status
from digest.operations.backlogs import Backlog, backlogs, recent_issues


def _gauge(name: str, text: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"copydesk_{name}", text, labels=[label])
    for key, value in values.items():
        family.add_metric([str(key)], value)
    return family


def _stamp(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0


def _system_metrics() -> Iterator[GaugeMetricFamily]:
    queues: dict[str, Backlog] = {each.step: each for each in backlogs()}
    yield _gauge("waiting", "What waits at each stage.", "stage", {k: v.waiting for k, v in queues.items()})
    ages = {step: each.age.total_seconds() for step, each in queues.items()}
    yield _gauge("oldest_waiting_seconds", "How long the oldest has waited.", "stage", ages)
    yield _gauge("failed", "What has failed at each stage.", "stage", {k: v.failed for k, v in queues.items()})
    beats = {name: _stamp(at) for name, at in system_status.last_heartbeats().items()}
    yield _gauge("cluster_timestamp_seconds", "When each cluster last worked.", "cluster", beats)
    failing = set(SweepState.objects.exclude(error="").values_list("name", flat=True))
    yield _gauge("sweep_failing", "1 if its last run failed.", "sweep", {name: name in failing for name in SWEEPS})
    yield _gauge("paused", "1 while paused.", "switch", {switch: paused(switch) for switch in Switch})
    free = {str(folder): size for folder, size in system_status.free_bytes().items()}
    yield _gauge("disk_free_bytes", "Room left on this machine.", "folder", free)
    yield GaugeMetricFamily("copydesk_open_alerts", "Open alerts.", Alert.objects.filter(resolved_at=None).count())
    backed_up = _stamp(Housekeeping.current().backed_up_at)
    yield GaugeMetricFamily("copydesk_backup_timestamp_seconds", "When the last automatic backup began.", backed_up)


def _publication_metrics() -> Iterator[GaugeMetricFamily]:
    editions = Edition.objects.filter(is_sample=False).values_list("slug").annotate(Max("issues__published_at"))
    published = {slug: _stamp(at) for slug, at in editions}
    yield _gauge("issue_timestamp_seconds", "When the last issue was published.", "edition", published)
    readers = dict(Subscriber.objects.values_list("state").annotate(Count("pk")))
    yield _gauge("subscribers", "Subscribers.", "state", dict.fromkeys(Subscriber.State.values, 0) | readers)
    sent = dict(Delivery.objects.filter(digest__in=recent_issues()).values_list("state").annotate(Count("pk")))
    outcomes = dict.fromkeys(Delivery.State.values, 0) | sent
    yield _gauge("deliveries", "Deliveries of the last three days' issues.", "state", outcomes)
    today = Meter.objects.filter(period=Period.DAY, starts_at__gt=timezone.now() - timedelta(days=1))
    spent = dict.fromkeys(Account.values, 0.0) | {meter.account: meter.cost / MILLION for meter in today}
    yield _gauge("spent_today", "Money spent or reserved since midnight UTC.", "account", spent)


class DatabaseCollector:
    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield from _system_metrics()
        yield from _publication_metrics()


def exposition() -> bytes:
    registry = CollectorRegistry()
    registry.register(DatabaseCollector())
    return generate_latest(registry)
