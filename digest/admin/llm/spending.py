"""The admin screen and dashboard cards for spending by day, purpose and issue."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import pairwise
from typing import Any

from django.conf import settings
from django.db.models import Count, F, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext

from aggregator.jobs.models import Alert
from aggregator.spending.budgets import SPENDING_PAGE, period_bounds, used
from aggregator.spending.models import Account, Budget, Meter, Period, Price, Receipt
from aggregator.text.messages import render_message
from digest.admin.cards import DashboardCard, dashboard_card
from digest.admin.llm.receipts import PURPOSES, amount_used, format_money
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site, render
from digest.editorial.roles import Role, role_of
from digest.models import MAIN_EDITION, Digest, Publication

DAYS, ISSUES = 30, 10
TOTALS: dict[str, Any] = {
    "calls": Count("id"),
    "tokens": Sum(F("input_tokens") + F("output_tokens"), default=0),
    "spent": Sum("cost", default=0),
}

add_sidebar_link("logs", 30, gettext_lazy("Spending"), "payments", "admin:spending")


@dataclass(frozen=True)
class SpendingBar:
    label: str
    cost: str
    calls: int
    tokens: int
    # As a percentage of the longest bar.
    length: int


def _bars(rows: Sequence[tuple[object, dict[str, int]]], by: str) -> list[SpendingBar]:
    longest = max((row[by] for _label, row in rows), default=0) or 1
    return [
        SpendingBar(str(label), format_money(row["spent"]), row["calls"], row["tokens"], -(-100 * row[by] // longest))
        for label, row in rows
    ]


def _totals_between(start: datetime, end: datetime) -> dict[str, int]:
    return Receipt.objects.filter(sent_at__gte=start, sent_at__lt=end).aggregate(**TOTALS)


def _by_issue(since: datetime) -> list[tuple[object, dict[str, int]]]:
    """An issue's cost is everything spent between the previous issue's publication and its own."""
    issues = Digest.objects.filter(edition__slug=MAIN_EDITION, published_at__gte=since).order_by("-published_at")
    ends = [(_("The next issue"), timezone.now())]
    ends += [(date_format(day), at) for day, at in issues.values_list("date", "published_at")[: ISSUES + 1] if at]
    spans = list(pairwise([*ends, ("", since)]))[: ISSUES + 1]
    return [(label, _totals_between(start, end)) for (label, end), (_before, start) in spans]


def _alerts() -> QuerySet[Alert]:
    return Alert.objects.filter(link=SPENDING_PAGE, resolved_at=None).order_by("-raised_at")


def _unknown_receipts() -> QuerySet[Receipt]:
    return Receipt.objects.filter(state=Receipt.State.UNKNOWN, sent_at__gte=timezone.now() - timedelta(days=1))


@admin_site.page("spending/", "spending")
def spending(request: HttpRequest) -> HttpResponse:
    zone = Publication.current().zone
    today = timezone.localdate(timezone=zone)
    midnights = [datetime.combine(today + timedelta(days=day), time(), zone) for day in range(1 - DAYS, 2)]
    day_format = pgettext("date format", "F j")
    days = [(date_format(start, day_format), _totals_between(start, end)) for start, end in pairwise(midnights)]
    purposes: list[Any] = list(Receipt.objects.filter(sent_at__gte=midnights[0]).values("purpose").annotate(**TOTALS))
    total = {name: sum(row[name] for row in purposes) for name in TOTALS}
    by = "spent" if total["spent"] else "tokens"
    purposes.sort(key=lambda row: -row[by])
    models = {model for each in settings.LLM_PROVIDERS for model in (each.cheap_model, each.strong_model)}
    context = {
        "total": _bars([("", total)], by)[0],
        "today": _bars(days[-1:], by)[0],
        "priced": by == "spent",
        "days": _bars(days, by),
        "peak": _bars([max(days, key=lambda day: day[1][by])], by)[0],
        "charts": [
            (_("By purpose"), _bars([(PURPOSES.get(row["purpose"], row["purpose"]), row) for row in purposes], by)),
            (_("By issue"), _bars(_by_issue(midnights[0]), by)),
        ],
        "budgets": [
            (each, amount_used(each), min(100, 100 * used(each) // max(each.ceiling, 1)))
            for each in Budget.objects.all()
        ],
        "unpriced": sorted(models - set(Price.objects.values_list("model", flat=True))),
        "alerts": _alerts(),
        "unknown": _unknown_receipts().count(),
        "may_change": role_of(request.user) >= Role.ADMINISTRATOR,
    }
    return render(request, "desk/llm/spending.html", _("Spending"), context)


@dashboard_card
def spending_card(request: HttpRequest) -> DashboardCard | None:
    if alert := _alerts().first():
        return DashboardCard(
            _("Paid calls have stopped"), render_message(alert.message), reverse("admin:spending"), "bad"
        )
    meters = list(
        Meter.objects.filter(period=Period.DAY, starts_at=period_bounds(Period.DAY, timezone.now())[0], calls__gt=0)
    )
    if not meters:
        return None
    tokens = sum(meter.tokens for meter in meters if meter.account == Account.MODEL)
    values = {"calls": f"{sum(meter.calls for meter in meters):,}", "tokens": f"{tokens:,}"}
    cost = sum(meter.cost for meter in meters)
    text = _("Since midnight UTC: %(calls)s calls and %(tokens)s tokens.") % values
    return DashboardCard(_("Spending"), text, reverse("admin:spending"), figure=format_money(cost) if cost else "")


@dashboard_card
def unknown_card(request: HttpRequest) -> DashboardCard | None:
    if not (count := _unknown_receipts().count()):
        return None
    text = _("No answer came, but they may have been billed. Each is tried once more after 30 minutes.")
    url = f"{reverse('admin:aggregator_receipt_changelist')}?state__exact=unknown"
    return DashboardCard(_("Calls with an unknown result"), text, url, "warn", str(count))
