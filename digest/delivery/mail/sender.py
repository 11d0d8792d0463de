"""Sends an issue's waiting e-mails in one pass.

A row is claimed only when a connection is free for it, so a crash leaves at most one unknown delivery per connection.
"""

import math
import time
from collections.abc import Callable
from functools import lru_cache
from itertools import islice

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from aggregator.db.durability import flush_on_commit
from aggregator.db.retry import retry_on_db_outage
from aggregator.jobs.pause import Switch, paused
from aggregator.jobs.shares import Share, mail_job
from aggregator.jobs.sweeps import stopping
from aggregator.text.messages import stored_message
from digest.delivery.mail.message import Envelope, RenderedEmail
from digest.delivery.mail.message_ids import issue_message_id
from digest.delivery.mail.pacing import Pacer
from digest.delivery.mail.pool import MailConnectionPool
from digest.delivery.mail.queue import DeliveryQueue, MailJob
from digest.delivery.mail.render import MailOptions, render_issue_email
from digest.delivery.results import NOT_ABOUT_THE_RECIPIENT, SendResult, SendStatus
from digest.delivery.signed_links import LinkSigner
from digest.models import Digest, Mailing
from digest.publication.issues import issue_record

POLL_SECONDS = 0.2
# Stop after this many, or a server that never confirms would leave every delivery unknown.
MAX_CONSECUTIVE_UNKNOWN = 10
# With this many different recipients rejected in a row, the cause is taken to be us and not them.
MOST_REJECTED_IN_A_ROW = 5
# If a provider asks for a longer wait than this, the run ends and a later sweep goes on.
LONGEST_SLEEP = 120
# One e-mail is cached per combination of muted categories, up to this many, so that memory stays bounded.
RENDER_CACHE_SIZE = 256


class MailSender:
    """After `send_all`, `trouble` is the refusal or outage that ended it early, and `unfinished` says that time ran
    out.
    """

    def __init__(self, digest: Digest, at_once: bool, share: Share, seconds: float = math.inf) -> None:
        self.digest, self.share, self.began, self.tried = digest, share, timezone.now(), 0
        self.trouble: SendResult | None = None
        self.unfinished = False
        self._ledger, self._seal = DeliveryQueue(digest), LinkSigner()
        self._jobs = self._ledger.jobs(self.began, at_once, share)
        self._handed_back: list[MailJob] = []
        self._landed: list[tuple[MailJob, SendResult]] = []
        self._letter = lru_cache(RENDER_CACHE_SIZE)(self._render)
        self._deadline, self._looked_at = time.monotonic() + seconds, -math.inf
        self._pacer = Pacer(
            settings.EMAIL_PER_MINUTE, settings.EMAIL_ROUTE.per_second, min(seconds, LONGEST_SLEEP), share.count
        )
        self._any_sent = self._ledger.any_sent()
        self._rejected_in_a_row: list[tuple[MailJob, SendResult]] = []
        self._paused, self._unknown_in_a_row = False, 0
        self._version: int | None = None
        self._shared = not at_once

    def send_all(self, report: Callable[[int], object]) -> None:
        pool = MailConnectionPool[MailJob](self.share.of(settings.EMAIL_CONNECTIONS))
        try:
            while self._should_continue():
                room = self._room(pool)
                jobs = self._next(room)
                self._commit_and_dispatch(jobs, pool)
                if jobs:
                    report(self.tried)
                elif room and not pool.busy:
                    # A short list may end before there are enough rejections to judge by.
                    self._blame_us_after(MOST_REJECTED_IN_A_ROW if self._any_sent else 2)
                    break
                # Do not wait while connections are free and recipients are still queued.
                if not (jobs and self._room(pool)):
                    early = self._pacer.next_at - time.monotonic()
                    self._handle_finished(pool.collect(early if 0 < early < POLL_SECONDS else POLL_SECONDS), pool)
        finally:
            # Even after Ctrl-C or a timeout, wait for the messages in flight, so that they are not left unknown.
            self._handle_finished(pool.close(), pool)
            retry_on_db_outage(self._commit_and_dispatch)([], pool)
            if self.trouble and self.trouble.verdict == SendStatus.REFUSED:
                retry_on_db_outage(self._ledger.put_back)([job for job, _ in self._rejected_in_a_row])

    def _should_continue(self) -> bool:
        """Whether to keep sending. Also reloads the issue after a correction or a withdrawal."""
        now = time.monotonic()
        if now - self._looked_at >= POLL_SECONDS:
            unpaused = Mailing.objects.filter(digest=self.digest, pause="")
            version = unpaused.values_list("digest__version", flat=True).first()
            self._paused, self._looked_at = version is None or paused(Switch.SENDING), now
            if self._shared and mail_job().count_shares() != self.share.count:
                # A cluster has started or stopped, so the limits must be divided again.
                self._deadline = now
            if version not in (None, self._version):
                current = Digest.objects.get(pk=self.digest.pk)
                self._issue, self._options = issue_record(current), MailOptions.for_readers(current)
                self._version = version
                self._letter.cache_clear()
        # Not before the next message is due, or the run after this one would break the rate limit; and not while
        # rejections or waits are being counted, since that run would count from zero.
        counting = self._rejected_in_a_row or self._pacer.waits_in_a_row
        self.unfinished = now > max(self._deadline, self._pacer.next_at) and not counting
        return not (self._paused or self.trouble or self.unfinished or stopping())

    def _render(self, muted: frozenset[str]) -> RenderedEmail | None:
        return render_issue_email(self._issue, muted, self._options)

    def _room(self, pool: MailConnectionPool[MailJob]) -> int:
        return self._pacer.room(pool.idle, time.monotonic())

    def _next(self, room: int) -> list[MailJob]:
        again, self._handed_back = self._handed_back[:room], self._handed_back[room:]
        new = list(islice(self._jobs, room - len(again)))
        self.tried += len(new)
        return again + new

    def _commit_and_dispatch(self, jobs: list[MailJob], pool: MailConnectionPool[MailJob]) -> None:
        """Record finished sends and claim these jobs in one transaction, and only then pass the jobs to the
        connections.
        """
        if not (jobs or self._landed):
            return
        letters, taken = [self._letter(frozenset(job.muted)) for job in jobs], []
        with transaction.atomic():
            for job, outcome in self._landed:
                self._ledger.record(job, outcome)
            for job, letter in zip(jobs, letters, strict=True):
                if not letter:
                    self._ledger.skip(job, stored_message("Nothing in the categories that they chose."))
                elif self._ledger.take(job):
                    taken.append((job, letter))
            if taken:
                flush_on_commit()
        self._landed = []
        for job, letter in taken:
            own_id = issue_message_id(self._seal, self.digest.date, job.pk, job.handle)
            envelope = Envelope(job.email, own_id, self._seal.token(job.handle), self._options.lines_for(job.follows))
            pool.submit(job, letter, envelope)
            self._pacer.note_sent(time.monotonic())

    def _handle_finished(self, finished: list[tuple[MailJob, SendResult]], pool: MailConnectionPool[MailJob]) -> None:
        self._landed += finished
        for job, outcome in finished:
            self._count_rejections(job, outcome)
            can_wait = self._pacer.note_outcome(outcome, time.monotonic())
            self._unknown_in_a_row = self._unknown_in_a_row + 1 if outcome.verdict == SendStatus.UNKNOWN else 0
            if outcome.verdict == SendStatus.REFUSED or self._unknown_in_a_row >= MAX_CONSECUTIVE_UNKNOWN:
                self.trouble = SendResult(SendStatus.REFUSED, outcome.detail)
            elif outcome.verdict in (SendStatus.UNREACHABLE, SendStatus.THROTTLED):
                self._handed_back.append(job)
                self.trouble = self.trouble or (None if pool.size and can_wait else outcome)

    def _count_rejections(self, job: MailJob, outcome: SendResult) -> None:
        self._any_sent |= outcome.verdict == SendStatus.SENT
        # Second tries are made together, so where others were accepted, a row of them proves nothing about us.
        if outcome.verdict == SendStatus.REJECTED and not (job.tried_at and self._any_sent):
            self._rejected_in_a_row.append((job, outcome))
            self._blame_us_after(MOST_REJECTED_IN_A_ROW)
        elif outcome.verdict not in NOT_ABOUT_THE_RECIPIENT and not self.trouble:
            self._rejected_in_a_row = []

    def _blame_us_after(self, rejections: int) -> None:
        if len(self._rejected_in_a_row) >= rejections:
            self.trouble = SendResult(SendStatus.REFUSED, self._rejected_in_a_row[-1][1].detail)
