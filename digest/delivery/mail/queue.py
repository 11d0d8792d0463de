"""The queue of an issue's e-mail deliveries: lists the waiting rows, claims each one and records its result."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from django.db import connection
from django.db.models import F, Q
from django.db.models.expressions import RawSQL
from django.utils import timezone

from aggregator.jobs.shares import Share
from aggregator.text.messages import StoredMessage, render_message, stored_message
from digest.delivery.mail.failures import count_permanent_failure
from digest.delivery.recipients import recipients_of
from digest.delivery.results import (
    NOT_ABOUT_THE_RECIPIENT,
    SendResult,
    SendStatus,
    State,
    claim,
    result_columns,
    retry_is_due,
)
from digest.delivery.subscribers import mark_bounced
from digest.models import Delivery, Digest

PAGE = 500
TABLE = Delivery._meta.db_table


class MailJob(NamedTuple):
    pk: int
    earlier_tries: int
    tried_at: datetime | None
    email: str
    handle: str
    muted: list[str]
    follows: list[str]


class DeliveryQueue:
    """One issue's mail queue. The two statements run per recipient are raw SQL: the ORM took 2 ms a message to compile
    them.
    """

    def __init__(self, digest: Digest) -> None:
        self.rows, self._recipients = Delivery.objects.filter(digest=digest), recipients_of(digest)
        reader = self._recipients.filter(pk=RawSQL(f"{TABLE}.subscriber_id", [])).values("pk")
        self._still_wanted = reader.query.sql_with_params()
        self._sent = f"UPDATE {TABLE} SET state = 'sent', detail = '{{}}' WHERE id = %s"

    def jobs(self, began: datetime, at_once: bool, share: Share) -> Iterator[MailJob]:
        """Yield each waiting row once. Retries come last, so that one bad address cannot hold up the rest.

        Each share starts on rows of its own, so that senders on several machines seldom try for the same one.
        """
        waiting = self.rows.filter(state=State.WAITING, subscriber__isnull=False)
        again = Q(tried_at__lt=began) & (Q() if at_once else retry_is_due())
        fields = ("pk", "attempts", "tried_at", *(f"subscriber__{name}" for name in MailJob._fields[3:]))
        new = waiting.filter(tried_at=None).alias(share=F("pk") % share.count)
        for rows in (new.filter(share=share.number), new.exclude(share=share.number), waiting.filter(again)):
            last = 0
            while page := list(rows.filter(pk__gt=last).order_by("pk").values_list(*fields)[:PAGE]):
                yield from map(MailJob._make, page)
                last = page[-1][0]

    def take(self, job: MailJob) -> bool:
        """Claim the row. Returns False if another sender has it, or the subscriber has left or paused since it was
        queued, in which case it is skipped.
        """
        if claim(Delivery, job.pk, job.earlier_tries, only_if=self._still_wanted):
            return True
        if not self._recipients.filter(handle=job.handle).exists():
            self.skip(job, stored_message("The subscriber no longer gets this edition."))
        return False

    def skip(self, job: MailJob, reason: StoredMessage) -> None:
        self.rows.filter(pk=job.pk, state=State.WAITING).update(state=State.SKIPPED, detail=reason)

    def any_sent(self) -> bool:
        return self.rows.filter(channel=None, state=State.SENT).exists()

    def put_back(self, jobs: list[MailJob]) -> None:
        """For failures that turned out not to be about their recipients."""
        failed = self.rows.filter(pk__in=[job.pk for job in jobs], state=State.FAILED, subscriber__isnull=False)
        failed.update(state=State.WAITING, attempts=F("attempts") - 1, is_recipient_failure=False)

    def record(self, job: MailJob, outcome: SendResult) -> None:
        if outcome.verdict == SendStatus.SENT:
            with connection.cursor() as cursor:
                cursor.execute(self._sent, [job.pk])
            return
        changes = result_columns(outcome, job.earlier_tries + 1, timezone.now())
        if outcome.verdict == SendStatus.REJECTED:
            changes = {"state": State.FAILED, "detail": outcome.detail}
        elif outcome.verdict in NOT_ABOUT_THE_RECIPIENT:
            changes = {"state": State.WAITING, "detail": outcome.detail, "attempts": job.earlier_tries}
        if not self.rows.filter(pk=job.pk, subscriber__isnull=False).update(**changes):
            # The subscriber was erased during the send. The server's reply may quote their address, so it is not
            # stored.
            self.rows.filter(pk=job.pk).update(state=changes["state"].replace(State.WAITING, State.SKIPPED))
        if outcome.verdict == SendStatus.NO_MAILBOX:
            mark_bounced(job.email, render_message(outcome.detail))
        elif outcome.verdict in (SendStatus.FAILED, SendStatus.REJECTED):
            count_permanent_failure(job.pk, outcome.detail)
