"""Checks every source's health, raises its alerts, and pauses sources that stay unhealthy."""

from datetime import datetime, timedelta

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from aggregator.db.bulk import update_rows
from aggregator.db.locks import editorial_transaction
from aggregator.jobs.alerts import raise_alert, resolve_alert
from aggregator.jobs.models import Alert
from aggregator.jobs.pause import Switch, paused
from aggregator.text.messages import StoredMessage, stored_message
from sources.adapters import kinds_where
from sources.fetch import schedule
from sources.health import score
from sources.models import FetchRun, Source
from sources.parsing.url_utils import clean_url
lazy from sources.catalog.autodiscovery import find_source

RECENT = timedelta(days=7)
MAX_ALERTS = 5
MAX_FEED_LOOKUPS = 5
LAYOUT_FAILURES_TO_ALERT = 2
MANY_SOURCES_ALERT = "sources on the watch list"
_WEAKEST = {
    "success": stored_message("it keeps failing"),
    "rhythm": stored_message("it has published nothing for much longer than usual"),
    "quality": stored_message("its articles score badly"),
    "rating": stored_message("editors rate it low"),
}


def alert_about(source: Source, message: StoredMessage) -> None:
    raise_alert(f"source {source.pk}", message, f"/admin/sources/source/{source.pk}/change/")


def clear_alert(source: Source) -> None:
    """Resolve the alert if `source` has recovered. While it is still in poor health, only update the alert's text."""
    current = Source.objects.get(pk=source.pk)
    if current.watched_since:
        _get_open_alerts(source).update(message=_describe_poor_health(current))
    elif not current.failures:
        resolve_alert(f"source {source.pk}")


def dismiss_alert(source: Source) -> None:
    """Close the alert without a recovery notice, because `source` was enabled, disabled or deleted and not repaired."""
    _get_open_alerts(source).update(resolved_at=timezone.now(), recovery_told_at=timezone.now())


def _get_open_alerts(source: Source) -> QuerySet[Alert]:
    return Alert.objects.filter(cause=f"source {source.pk}", resolved_at=None)


def _describe_poor_health(source: Source) -> StoredMessage:
    facts = {"source": str(source), "why": weakest_part(source)}
    if source.paused:
        return stored_message("%(source)s is paused, and tried again once a day: %(why)s.", **facts)
    return stored_message("%(source)s is in poor health: %(why)s.", **facts)


def weakest_part(source: Source) -> StoredMessage:
    weakest = min(source.health_parts, key=source.health_parts.get, default="")
    if weakest == "success" and not source.failures:
        return stored_message("it works again, but failed often in the last week")
    return _WEAKEST.get(weakest, {})


def check_all_sources() -> None:
    if paused(Switch.COLLECTION):
        return
    now, manual = timezone.now(), kinds_where(lambda adapter: adapter.is_manual)
    sources = Source.objects.filter(enabled=True, is_sample=False).exclude(kind__in=manual)
    update_health(sources, now)
    _update_layout_alerts(sources)
    feeds = sources.filter(kind__in=kinds_where(lambda adapter: adapter.is_feed))
    lost = feeds.filter(failures__gte=schedule.FAILURES_TO_PAUSE, suggested_url=None)
    for source in lost[:MAX_FEED_LOOKUPS]:
        Source.objects.filter(pk=source.pk).update(suggested_url=_find_replacement_feed(source))


def _update_layout_alerts(sources: QuerySet[Source]) -> None:
    """Alert about each site that answers but no longer gives articles, days before its health score would."""
    last_status = FetchRun.objects.filter(source=OuterRef("pk")).order_by("-at", "-pk").values("status")[:1]
    failing = sources.filter(
        kind__in=kinds_where(lambda adapter: adapter.options), failures__gte=LAYOUT_FAILURES_TO_ALERT
    ).exclude(last_success_at=None)
    broken = {
        f"layout {source.pk}": source for source in failing.alias(status=Subquery(last_status)).filter(status=200)
    }
    for cause, source in broken.items():
        message = stored_message(
            "%(source)s still answers, but its articles are no longer found. The site may have been redesigned.",
            source=str(source),
        )
        raise_alert(cause, message, f"/admin/sources/source/{source.pk}/change/")
    for alert in Alert.objects.filter(cause__startswith="layout ", resolved_at=None):
        if not failing.filter(pk=alert.cause.removeprefix("layout ")).exists():
            resolve_alert(alert.cause)


@editorial_transaction()
def update_health(sources: QuerySet[Source], now: datetime) -> None:
    recent = FetchRun.objects.filter(source__in=sources, at__gte=now - RECENT).values("source")
    runs = {row["source"]: row for row in recent.annotate(all=Count("id"), good=Count("id", filter=Q(ok=True)))}
    rows, worse, recovered = [], [], []
    for source in sources:
        before = source.watched_since, source.paused
        counts = runs.get(source.pk, {"all": 0, "good": 0})
        _score_source(source, counts["all"], counts["good"], now)
        rows.append(
            {name: getattr(source, name) for name in ("id", "health", "health_parts", "watched_since", "paused")}
        )
        if before[0] and not source.watched_since:
            recovered.append(source)
        elif (source.watched_since, source.paused) != before:
            worse.append(source)
    update_rows(Source, rows)
    for source in recovered:
        clear_alert(source)
    _raise_alerts(worse)


def _score_source(source: Source, runs: int, good_runs: int, now: datetime) -> None:
    failing_since = (source.last_success_at or source.created_at) if source.failures else None
    last_entry_at = source.last_entry_at or source.first_read_at
    evidence = score.HealthInputs(
        runs, good_runs, failing_since, source.typical_gap, last_entry_at, source.quality, source.rating
    )
    source.health_parts = score.component_scores(evidence, now)
    source.health = score.score(source.health_parts)
    if source.health is None or source.health >= score.RECOVERED:
        # The score can rise while fetches still fail, as when old runs leave the window or an editor rates the source.
        if not source.failures:
            source.watched_since, source.paused = None, False
    elif source.health < score.POOR:
        source.watched_since = source.watched_since or now
        source.paused = now - source.watched_since >= score.WATCH_BEFORE_PAUSE


def _raise_alerts(worse: list[Source]) -> None:
    """Raise an alert for each source, or one for all if there are many, as when an imported list holds hundreds of dead
    feeds.
    """
    if len(worse) > MAX_ALERTS:
        message = stored_message("%(count)s more sources are in poor health or paused.", count=len(worse))
        raise_alert(MANY_SOURCES_ALERT, message, "/admin/sources/source/?state=watched")
        return
    for source in worse:
        alert_about(source, _describe_poor_health(source))
    if not Source.objects.filter(enabled=True).exclude(watched_since=None).exists():
        resolve_alert(MANY_SOURCES_ALERT)


def _find_replacement_feed(source: Source) -> str:
    """Return the feed that the source's site now advertises, if the server responds but the source's URL no longer
    works.
    """
    if source.runs.order_by("-at").values_list("status", flat=True).first() not in (200, 404):
        return ""
    found = find_source(Source(url=source.site_url or clean_url("/", source.url), proxy=source.proxy))
    return found.source.url if found.records and found.source.adapter.is_feed and found.source.url != source.url else ""
