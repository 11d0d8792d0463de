"""A source's status in words, its chart of the last thirty days, and the dashboard card for sources."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.db.models import Count, Q, Sum
from django.db.models.functions import TruncDate
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.text.messages import render_message
from digest.admin.cards import DashboardCard, dashboard_card
from sources.adapters import kinds_where
from sources.fetch import schedule
from sources.health import score as health_score
from sources.health.monitor import weakest_part
from sources.models import Source

DAYS = 30
BAR_HEIGHT = 60
STATES = {
    "failing": (gettext_lazy("Failing"), Q(enabled=True, failures__gt=0)),
    "watched": (gettext_lazy("In poor health"), Q(enabled=True, watched_since__isnull=False)),
    "paused": (gettext_lazy("Paused"), Q(enabled=True, paused=True)),
    "off": (gettext_lazy("Switched off"), Q(enabled=False)),
}
HEALTH_PART_LABELS = {
    "success": gettext_lazy("Successful fetches"),
    "rhythm": gettext_lazy("Publishes as often as usual"),
    "quality": gettext_lazy("Quality of its articles"),
    "rating": gettext_lazy("Editors' rating"),
}


@dataclass(frozen=True)
class SourceStatus:
    tone: str
    word: str
    sentence: str = ""


@dataclass(frozen=True)
class FetchDayBar:
    date: date
    new: int
    runs: int
    failed: int
    x: int
    height: int

    @property
    def y(self) -> int:
        return BAR_HEIGHT - self.height

    @property
    def tone(self) -> str:
        return "" if not self.runs else "good" if not self.failed else "bad" if self.failed == self.runs else "warn"


def status_of(source: Source) -> SourceStatus:
    error, why = render_message(source.last_error), {"why": render_message(weakest_part(source))}
    if not source.enabled:
        return SourceStatus("", _("Switched off"), error)
    if source.paused:
        return SourceStatus("bad", _("Paused"), error or _("Tried again once a day: %(why)s.") % why)
    if source.failures:
        return SourceStatus("bad" if source.failures >= schedule.FAILURES_TO_PAUSE else "warn", _("Failing"), error)
    if source.watched_since:
        return SourceStatus("warn", _("In poor health"), _("It will be paused if this lasts a week: %(why)s.") % why)
    if error:
        return SourceStatus("warn", _("Waiting"), error)
    if source.is_sample:
        return SourceStatus("", _("Sample"))
    if source.last_success_at or source.adapter.is_manual or source.adapter.is_mailed:
        return SourceStatus("good", _("Working"))
    return SourceStatus("", _("Not fetched yet"))


def health_tone(score: int) -> str:
    return "bad" if score < health_score.POOR else "warn" if score < 75 else "good"


def daily_fetch_bars(source: Source) -> list[FetchDayBar]:
    runs = source.runs.filter(at__gte=timezone.now() - timedelta(days=DAYS)).values(day=TruncDate("at"))
    rows = {
        row["day"]: (row["items"], row["runs"], row["failed"])
        for row in runs.annotate(items=Sum("new"), runs=Count("id"), failed=Count("id", filter=Q(ok=False)))
    }
    most = max((row[0] for row in rows.values()), default=0) or 1
    days = (timezone.localdate() - timedelta(days=ago) for ago in reversed(range(DAYS)))
    counted = ((day, *rows.get(day, (0, 0, 0))) for day in days)
    return [
        FetchDayBar(day, new, runs, failed, 10 * place, -(-BAR_HEIGHT * new // most))
        for place, (day, new, runs, failed) in enumerate(counted)
    ]


def overview(source: Source) -> dict[str, Any]:
    known = source.health_parts
    return {
        "status": status_of(source),
        "parts": [
            (label, round(100 * known[name]) if name in known else None) for name, label in HEALTH_PART_LABELS.items()
        ],
        "days": daily_fetch_bars(source),
        "next": max(source.next_poll_at, source.next_try_at or source.next_poll_at),
    }


@dashboard_card
def sources_card(request: HttpRequest) -> DashboardCard:
    url, real = reverse("admin:sources_source_changelist"), Source.objects.filter(is_sample=False, enabled=True)
    total = real.exclude(kind__in=kinds_where(lambda adapter: adapter.is_manual)).count()
    if not total:
        return DashboardCard(
            _("Sources"), _("Nothing is being collected yet. Paste a site's address to begin."), f"{url}add/", "warn"
        )
    for state, sentence in (
        ("failing", _("Failing: %(names)s.")),
        ("watched", _("In poor health: %(names)s.")),
    ):
        sick = real.filter(STATES[state][1]).order_by("tier", "-failures")
        if count := sick.count():
            names = ", ".join(map(str, sick[:3])) + ("…" if count > 3 else "")
            tone: Any = "bad" if count * 2 > total else "warn"
            return DashboardCard(
                _("Sources"), sentence % {"names": names}, f"{url}?state={state}", tone, f"{count} / {total}"
            )
    return DashboardCard(_("Sources"), _("None is failing."), url, "good", str(total))
