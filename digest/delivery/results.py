"""The result of one attempt to send a message, and how it updates the message's row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from aggregator.jobs.backoff import back_off
from aggregator.text.messages import StoredMessage, stored_message
from digest.models import Outgoing

State = Outgoing.State
# With these, a message that is deferred every time is given up after about 26 hours.
MAX_ATTEMPTS = 20
FIRST_WAIT, MAX_WAIT = timedelta(minutes=1), timedelta(hours=2)


class SendStatus(Enum):
    SENT = auto()
    # Not accepted, and worth retrying.
    DEFERRED = auto()
    # The server itself could not be reached, so the other messages would fare no better.
    UNREACHABLE = auto()
    # The provider asked us to slow down. It says nothing about the recipient.
    THROTTLED = auto()
    # A refusal of our log-in, sender or account. It says nothing about the recipient.
    REFUSED = auto()
    # A refusal of one message. Only what happens to the next ones shows whether the cause is the recipient or us.
    REJECTED = auto()
    NO_MAILBOX = auto()
    FAILED = auto()
    UNKNOWN = auto()
    # Written to a preview file, because EMAIL_URL is not set.
    NOT_SENT = auto()
    # There is nothing to update, because the post has been removed from its platform.
    SKIPPED = auto()


@dataclass(frozen=True)
class SendResult:
    """`wait` is how many seconds the other side asked for, and `per_second` the rate that it says it allows."""

    verdict: SendStatus
    detail: StoredMessage = field(default_factory=dict)
    wait: float = 0
    per_second: float = 0


SENT = SendResult(SendStatus.SENT)
# These do not use up one of a recipient's tries.
NOT_ABOUT_THE_RECIPIENT = (SendStatus.UNREACHABLE, SendStatus.THROTTLED, SendStatus.REFUSED)
_FINAL = {
    SendStatus.SENT: State.SENT,
    SendStatus.NO_MAILBOX: State.BOUNCED,
    SendStatus.FAILED: State.FAILED,
    SendStatus.UNKNOWN: State.UNKNOWN,
    SendStatus.NOT_SENT: State.NOT_SENT,
    SendStatus.SKIPPED: State.SKIPPED,
}


def result_columns(outcome: SendResult, tries: int, now: datetime) -> dict[str, Any]:
    """Return the columns to write on a row after attempt number `tries` ended with this result."""
    if state := _FINAL.get(outcome.verdict):
        return {"state": state, "detail": outcome.detail}
    if tries >= MAX_ATTEMPTS:
        reason = stored_message("Given up after %(tries)s tries. %(reason)s", tries=tries, reason=outcome.detail)
        return {"state": State.FAILED, "detail": reason}
    wait = max(back_off(tries, FIRST_WAIT, MAX_WAIT), timedelta(seconds=outcome.wait))
    return {"state": State.WAITING, "detail": outcome.detail, "next_try_at": now + wait}


def retry_is_due() -> Q:
    return Q(next_try_at=None) | Q(next_try_at__lte=timezone.now())


def claim(model: type[Outgoing], pk: int, attempts: int, only_if: tuple[str, Sequence[Any]] = ("SELECT 1", ())) -> bool:
    """Marks a row as sending if it is still waiting after that many attempts. Of any number of senders, one gets True.

    Call `flush_on_commit` before sending. `only_if` is a compiled query that must find a row.
    This is plain SQL because it runs for every reader, and the ORM took 2 ms a message to compile it.
    """
    query, values = only_if
    table, features = model._meta.db_table, connection.features
    # A row that another sender is claiming is passed over, not waited for.
    lock = " FOR NO KEY UPDATE SKIP LOCKED" if features.has_select_for_update_skip_locked else ""
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {table} SET state = 'sending', attempts = attempts + 1, tried_at = %s WHERE id = "
            f"(SELECT id FROM {table} WHERE id = %s AND state = 'waiting' AND attempts = %s{lock}) "
            f"AND EXISTS ({query})",
            [connection.ops.adapt_datetimefield_value(timezone.now()), pk, attempts, *values],
        )
        return bool(cursor.rowcount)


def mark_lost(rows: QuerySet[Any]) -> None:
    """Mark rows still in the sending state as unknown.

    The caller must know that their sender has died, as by holding the lease that it had.
    """
    reason = stored_message("The sender stopped while this message was on its way. It may or may not have arrived.")
    rows.filter(state=State.SENDING).update(state=State.UNKNOWN, detail=reason)
