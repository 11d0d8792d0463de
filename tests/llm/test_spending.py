from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.utils import timezone

from aggregator.jobs.models import Alert
from aggregator.spending import budgets, receipts
from aggregator.spending.errors import DenialCause, SpendingDenied
from aggregator.spending.models import Breaker, Budget, Meter, Price, Receipt
from aggregator.spending.receipts import Charge, reserve
from aggregator.text.messages import stored_message

pytestmark = pytest.mark.django_db
WHY = stored_message("It broke.")


def charge(request="a", **fields):
    usual = {"account": "model", "service": "llm.example", "purpose": "screen", "subject": "item 1", "model": "m"}
    return Charge(**usual | {"request": str(request), "input_tokens": 100, "output_tokens": 50} | fields)


def limit(amount, measure="calls", period="month", kept=0):
    Budget.objects.all().delete()
    return Budget.objects.create(limit=amount, measure=measure, period=period, kept=kept)


def declined(*args, **fields):
    with pytest.raises(SpendingDenied) as caught:
        reserve(charge(*args, **fields))
    return caught.value


def open_alerts():
    return Alert.objects.filter(resolved_at=None).count()


def test_an_answer_is_reused_and_priced_by_what_was_used():
    Price.objects.create(model="m", input=2, output=10)
    first = reserve(charge())
    assert first.cost == 700
    receipts.mark_answered(first, "raw", 30, 4)
    again = reserve(charge())
    assert (again.pk, again.reply, again.cost) == (first.pk, "raw", 100)
    assert Meter.objects.values_list("calls", "tokens", "cost").get(period="month") == (1, 34, 100)


@pytest.mark.parametrize(
    "part", [{"service": "b"}, {"purpose": "b"}, {"subject": "b"}, {"prompt_version": 2}, {"model": "b"}]
)
def test_each_part_of_the_key_makes_another_request(part):
    assert len({charge().key, charge("b").key, charge(**part).key}) == 3


def test_an_unknown_call_is_tried_once_more_and_only_after_thirty_minutes():
    receipts.mark_unknown(reserve(charge()), WHY)
    Receipt.objects.update(ended_at=F("ended_at") - timedelta(minutes=29))
    assert declined().cause == DenialCause.IN_DOUBT
    Receipt.objects.update(ended_at=F("ended_at") - timedelta(minutes=2))
    second = reserve(charge())
    assert second.attempt == 2
    receipts.mark_unknown(second, WHY)
    Receipt.objects.update(ended_at=F("ended_at") - timedelta(days=9))
    assert declined().until is None


def test_a_call_whose_sender_died_becomes_unknown():
    lost = reserve(charge())
    Receipt.objects.update(ended_at=timezone.now() - timedelta(seconds=1))
    assert declined().cause == DenialCause.IN_DOUBT
    lost.refresh_from_db()
    assert lost.state == "unknown"


def test_a_share_is_kept_for_writing():
    limit(10, kept=30)
    for number in range(7):
        reserve(charge(number))
    assert "kept for writing" in str(declined("judging"))
    for number in range(7, 10):
        reserve(charge(number, writing=True))
    assert "is spent" in str(declined("more", writing=True))
    assert open_alerts() == 1


def test_a_new_period_refills_the_budget_and_ends_its_alert():
    limit(1)
    reserve(charge(1))
    declined(2)
    Meter.objects.update(starts_at=F("starts_at") - timedelta(days=40))
    Budget.objects.update(empty_until=timezone.now())
    assert reserve(charge(2)).state == "sent"
    assert open_alerts() == 0


def test_tokens_held_by_a_call_under_way_raise_no_alert_and_come_back():
    limit(200, "tokens")
    first = reserve(charge(1))
    assert declined(2).cause == DenialCause.BUDGET
    assert open_alerts() == 0
    receipts.mark_answered(first, "", 20, 5)
    assert reserve(charge(2)).state == "sent"


def test_ten_failures_in_a_row_open_the_breaker_and_one_success_closes_it():
    for number in range(10):
        assert open_alerts() == 0
        receipts.mark_failed(reserve(charge(number)), WHY)
    assert declined("next").cause == DenialCause.BREAKER
    assert open_alerts() == 1
    Breaker.objects.update(open_until=timezone.now())
    probe = reserve(charge("probe"))
    assert declined("beside the probe").cause == DenialCause.BREAKER
    receipts.mark_answered(probe, "")
    assert reserve(charge("next")).state == "sent"
    assert open_alerts() == 0


def test_a_new_key_is_tried_at_once():
    receipts.mark_failed(reserve(charge(credential="old")), WHY, hopeless=True)
    assert declined(credential="old").cause == DenialCause.BREAKER
    assert reserve(charge(credential="new")).attempt == 2


def test_a_month_ends_with_the_calendar():
    assert budgets.period_bounds("month", datetime(2026, 12, 31, 23, 59, tzinfo=UTC)) == (
        datetime(2026, 12, 1, tzinfo=UTC),
        datetime(2027, 1, 1, tzinfo=UTC),
    )


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("measure", "amount"), [("calls", 5), ("tokens", 760), ("cost", 0.76)])
def test_racing_workers_cannot_overshoot(measure, amount):
    limit(amount, measure)
    Price.objects.create(model="m", input=1000, output=1000)

    def attempt(number):
        try:
            return bool(reserve(charge(number)))
        except SpendingDenied:
            return False
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(attempt, range(16))) == 5


def test_money_budget_denies_unpriced_model_until_price_is_set(desk):
    reserve(charge("before the budget"))
    limit(5, "cost")
    assert "m is not called" in str(declined()) and open_alerts() == 1
    desk.post("/admin/aggregator/price/add/", {"model": "m", "input": 0, "output": 0})
    assert open_alerts() == 0 and reserve(charge()).state == "sent"
