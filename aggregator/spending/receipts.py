"""The life of a paid call: `reserve` before it leaves, then `mark_answered`, `mark_failed`, `superseded` or
`mark_unknown`.
"""

import hashlib
import json
import math
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from aggregator.db.durability import flush_on_commit
from aggregator.db.retry import retry_on_db_outage
from aggregator.jobs.pause import PAUSE_MESSAGES, Switch, paused
from aggregator.spending import breakers, budgets
from aggregator.spending.errors import DenialCause, SpendingDenied
from aggregator.spending.models import Account, Price, Receipt
from aggregator.text.messages import StoredMessage, stored_message

State = Receipt.State
UNKNOWN_RETRY_DELAY = timedelta(minutes=30)
X_POSTS = "X posts"


@dataclass(frozen=True)
class Charge:
    """A call that is about to be made. `request` is its whole input, and the token counts are upper bounds."""

    account: str
    service: str
    purpose: str
    subject: str
    model: str
    request: str
    input_tokens: int = 0
    output_tokens: int = 0
    prompt_version: int = 0
    credential: str = field(default="", repr=False)
    deadline: timedelta = timedelta(minutes=2)
    # May spend the share of a budget that is reserved for writing the issue.
    writing: bool = False
    # Bypasses an open breaker, to test whether the service is back.
    probing: bool = False

    @cached_property
    def key(self) -> str:
        parts = [self.service, self.purpose, self.subject, self.prompt_version, self.model, self.request]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def cost_of(model: str, input_tokens: int, output_tokens: int) -> int:
    price = Price.objects.filter(model=model).first()
    return math.ceil(price.input * input_tokens + price.output * output_tokens) if price else 0


def already_paid(keys: Collection[str]) -> Receipt | None:
    """Return the answered receipt for one of these keys, if any.

    Raises SpendingDenied while one is in flight or unknown.
    """
    now, past = timezone.now(), list(Receipt.objects.filter(key__in=keys).exclude(state=State.FAILED))
    for receipt in past:
        if receipt.state == State.ANSWERED:
            return receipt
    if len(past) > 1 and all(receipt.state == State.UNKNOWN or receipt.ended_at <= now for receipt in past):
        raise SpendingDenied(
            DenialCause.IN_DOUBT, stored_message("This request went unanswered twice, and is not sent again."), None
        )
    if past and (until := max(receipt.ended_at for receipt in past) + UNKNOWN_RETRY_DELAY) > now:
        why = stored_message("This request may already have been billed. It is tried once more after 30 minutes.")
        raise SpendingDenied(DenialCause.IN_DOUBT, why, until)
    return None


def reserve(charge: Charge) -> Receipt:
    """Return a new receipt to send with, or an answered one whose `reply` can be reused. Raises SpendingDenied."""
    if charge.account == Account.MODEL and paused(Switch.MODEL):
        raise SpendingDenied(DenialCause.PAUSED, PAUSE_MESSAGES[Switch.MODEL], timezone.now() + timedelta(minutes=5))
    cost = cost_of(charge.model, charge.input_tokens, charge.output_tokens)
    use = {"calls": 1, "tokens": charge.input_tokens + charge.output_tokens, "cost": cost}
    mark_abandoned(Receipt.objects.filter(ended_at__lt=timezone.now()))
    with transaction.atomic():
        meters = budgets.lock_meters(charge.account)
        if paid := already_paid([charge.key]):
            return paid
        resting = breakers.check_breaker(charge.account, charge.service, charge.credential)
        declined = (
            (None if charge.probing else resting)
            or budgets.check_price(charge.account, charge.model)
            or budgets.check_budgets(charge.account, meters, use, charge.writing)
        )
        if not declined:
            now = timezone.now()
            breakers.start_call(charge.service)
            budgets.add_usage(charge.account, meters["minute"].starts_at, use)
            copied = ("account", "service", "purpose", "subject", "model", "prompt_version")
            flush_on_commit()
            return Receipt.objects.create(
                **{name: getattr(charge, name) for name in (*copied, "key", "input_tokens", "output_tokens")},
                attempt=Receipt.objects.filter(key=charge.key).count() + 1,
                cost=cost,
                sent_at=min(now, meters["minute"].starts_at + timedelta(seconds=59.999)),
                ended_at=now + charge.deadline + timedelta(minutes=1),
            )
    # Raised outside the transaction, so that a budget alert written in it is not rolled back.
    raise declined


@retry_on_db_outage
@transaction.atomic
def mark_answered(
    receipt: Receipt, reply: str, input_tokens: int = 0, output_tokens: int = 0, fault: StoredMessage | None = None
) -> None:
    """Call before making any use of the reply. `fault` says what is wrong with an answer that was billed anyway."""
    receipt.reply, receipt.error = reply.replace("\0", ""), fault or {}
    _close(receipt, State.ANSWERED, input_tokens, output_tokens)
    breakers.record_success(receipt.service)
    flush_on_commit()


@retry_on_db_outage
@transaction.atomic
def mark_failed(receipt: Receipt, why: StoredMessage, hopeless: bool = False, retry_at: datetime | None = None) -> None:
    """Record that the call was not sent or was refused, so nothing was billed. `hopeless` opens the breaker at once."""
    receipt.error = why
    _close(receipt, State.FAILED, 0, 0)
    breakers.record_failure(receipt.service, why, hopeless, retry_at)


@retry_on_db_outage
@transaction.atomic
def superseded(receipt: Receipt, why: StoredMessage) -> None:
    """It was refused and is sent again in another form, so it does not count towards the breaker."""
    receipt.error = why
    _close(receipt, State.FAILED, 0, 0)


@retry_on_db_outage
@transaction.atomic
def mark_unknown(receipt: Receipt, why: StoredMessage, reply: str = "") -> None:
    """Record that the call may have been billed. What was reserved stays spent."""
    receipt.error, receipt.reply = why, reply.replace("\0", "")
    _close(receipt, State.UNKNOWN, receipt.input_tokens, receipt.output_tokens)
    breakers.record_failure(receipt.service, why)


def mark_abandoned(receipts: QuerySet[Receipt]) -> None:
    """Mark in-flight receipts as unknown, when their sender is known to have died."""
    why = stored_message("The worker stopped before the answer came.")
    receipts.filter(state=State.SENT).update(state=State.UNKNOWN, error=why, ended_at=timezone.now())


def _close(receipt: Receipt, state: str, input_tokens: int, output_tokens: int) -> None:
    # The meters come first here as in `reserve`, so that the two never wait for each other's breaker.
    budgets.lock_meters(receipt.account)
    cost = cost_of(receipt.model, input_tokens, output_tokens)
    # An attempt that was rolled back has left its figures on the object, so reload them.
    receipt.refresh_from_db(fields=["input_tokens", "output_tokens", "cost"])
    tokens = input_tokens + output_tokens - receipt.input_tokens - receipt.output_tokens
    budgets.add_usage(receipt.account, receipt.sent_at, {"tokens": tokens, "cost": cost - receipt.cost})
    receipt.state, receipt.ended_at = state, timezone.now()
    receipt.input_tokens, receipt.output_tokens, receipt.cost = input_tokens, output_tokens, cost
    receipt.save()
