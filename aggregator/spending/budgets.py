"""Counts usage and checks it against budgets."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from aggregator.jobs.alerts import raise_alert, resolve_alert
from aggregator.spending.errors import DenialCause, SpendingDenied
from aggregator.spending.models import Account, Budget, Meter, Period, Price, Receipt
from aggregator.text.messages import stored_message

SPENDING_PAGE = "/admin/spending/"
PRICE_RETRY_DELAY = timedelta(minutes=5)
Usage = Mapping[str, int]


def period_bounds(period: str, moment: datetime) -> tuple[datetime, datetime]:
    start = moment.astimezone(UTC).replace(second=0, microsecond=0)
    if period == Period.MINUTE:
        return start, start + timedelta(minutes=1)
    if period == Period.HOUR:
        return (start := start.replace(minute=0)), start + timedelta(hours=1)
    start = start.replace(hour=0, minute=0)
    if period == Period.DAY:
        return start, start + timedelta(days=1)
    return (start := start.replace(day=1)), (start + timedelta(days=32)).replace(day=1)


def lock_meters(account: str) -> dict[str, Meter]:
    """Lock and return the account's meters for the current periods.

    Nobody else can reserve until the transaction ends.
    """
    rows = Meter.objects.filter(account=account).select_for_update().order_by("period")
    if len(rows) < len(Period):
        new = [Meter(account=account, period=period, starts_at=timezone.now()) for period in Period.values]
        Meter.objects.bulk_create(new, ignore_conflicts=True)
    meters, now = {meter.period: meter for meter in rows.all()}, timezone.now()
    for meter in meters.values():
        if meter.starts_at != (start := period_bounds(meter.period, now)[0]):
            meter.starts_at, meter.calls, meter.tokens, meter.cost = start, 0, 0, 0
            meter.save()
    return meters


def add_usage(account: str, moment: datetime, use: Usage) -> None:
    """Add usage to the periods that contain `moment`. A correction to a period that has ended changes nothing."""
    for period in sorted(Period.values):
        meter = Meter.objects.filter(account=account, period=period, starts_at=period_bounds(period, moment)[0])
        meter.update(**{measure: F(measure) + amount for measure, amount in use.items()})


def used(budget: Budget) -> int:
    start = period_bounds(budget.period, timezone.now())[0]
    meter = Meter.objects.filter(account=budget.account, period=budget.period, starts_at=start).first()
    return getattr(meter, budget.measure, 0)


def check_price(account: str, model: str) -> SpendingDenied | None:
    """Return a denial, and raise the budget's alert, if `account` has a money budget and `model` has no price."""
    budget = Budget.objects.filter(account=account, measure=Budget.Measure.MONEY).first()
    if not budget or Price.objects.filter(model=model).exists():
        return None
    now = timezone.now()
    why = stored_message(
        "%(model)s is not called, because it has no price to count against the budget. Set one, or 0 if it is free.",
        model=model,
    )
    Budget.objects.filter(pk=budget.pk).update(empty_until=period_bounds(Period.MONTH, now)[1])
    raise_alert(f"budget {budget.pk}", why, SPENDING_PAGE)
    return SpendingDenied(DenialCause.BUDGET, why, now + PRICE_RETRY_DELAY)


def check_budgets(account: str, meters: Mapping[str, Meter], use: Usage, writing: bool) -> SpendingDenied | None:
    """Return the reason if `use` would exceed a budget. A budget that stays spent for over a minute raises an alert."""
    now = timezone.now()
    clear_budget_alerts(Budget.objects.filter(account=account, empty_until__lte=now))
    for budget in sorted(Budget.objects.filter(account=account), key=lambda row: -Period.values.index(row.period)):
        shared = account == Account.MODEL and budget.period != Period.MINUTE and not writing
        wanted = getattr(meters[budget.period], budget.measure) + use[budget.measure]
        if wanted <= budget.ceiling * (100 - budget.kept * shared) // 100:
            continue
        until = period_bounds(budget.period, now)[1]
        values = {"limit": budget.figure, "until": f"{until:%Y-%m-%d %H:%M} UTC"}
        if wanted <= budget.ceiling:
            why = stored_message(
                "The budget of %(limit)s is nearly spent. Until %(until)s, the rest is kept for writing entries.",
                **values,
            )
        elif account == Account.X:
            why = stored_message("X's budget of %(limit)s is spent until %(until)s.", **values)
        else:
            why = stored_message("The language model's budget of %(limit)s is spent until %(until)s.", **values)
        # Calls in flight have reserved their upper bounds, and will return most of that.
        under_way = Receipt.objects.filter(account=account, state=Receipt.State.SENT, ended_at__gt=now)
        if budget.period != Period.MINUTE and (budget.measure == Budget.Measure.CALLS or not under_way.exists()):
            Budget.objects.filter(pk=budget.pk).update(empty_until=until)
            raise_alert(f"budget {budget.pk}", why, SPENDING_PAGE)
        return SpendingDenied(DenialCause.BUDGET, why, until)
    return None


def clear_budget_alerts(budgets: QuerySet[Budget]) -> None:
    """Resolve the alerts of budgets whose period is over, or that are being changed."""
    for budget in budgets.exclude(empty_until=None):
        Budget.objects.filter(pk=budget.pk).update(empty_until=None)
        resolve_alert(f"budget {budget.pk}")
