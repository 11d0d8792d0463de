"""Notifications (Memo rows): queues them when alerts are raised or resolved, and sends those that go by e-mail."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from aggregator.db.durability import flush_on_commit
from aggregator.jobs.alerts import raise_alert, resolve_alert
from aggregator.jobs.leases import hold_lease
from aggregator.jobs.models import Alert
from aggregator.jobs.sweeps import stopping
from aggregator.text.language import locale_of
from aggregator.text.messages import render_message, stored_message
from digest.delivery import welcome
from digest.delivery.addresses import clean_email_address
from digest.delivery.formatting import truncate
from digest.delivery.mail.message import Envelope, RenderedEmail
from digest.delivery.mail.message_ids import notification_message_id
from digest.delivery.mail.pacing import Pacer
from digest.delivery.mail.render import render_notification_email
from digest.delivery.mail.transport import open_transport
from digest.delivery.results import (
    NOT_ABOUT_THE_RECIPIENT,
    SendResult,
    SendStatus,
    State,
    claim,
    mark_lost,
    result_columns,
    retry_is_due,
)
from digest.delivery.signed_links import LinkSigner, site_url
from digest.delivery.subscribers import mark_bounced
from digest.models import Channel, Memo, Publication, Subscriber

KEPT_FOR = timedelta(days=30)
# A confirmation or a welcome that was only written to a file is sent once EMAIL_URL is set, up to this age.
MAX_NOT_SENT_AGE = timedelta(days=3)
SLICE_SECONDS = 20
CONFIRMATION_ALERT = "confirmation mail"
TRIES_BEFORE_ALERT = 3
_CONFIRMATIONS = Q(topic__startswith="sign-up ")


def queue_alert_notifications() -> None:
    """Queue notifications for new and resolved alerts.

    An alert resolved before anyone was notified is never mentioned.
    """
    language, now = Publication.current().language, timezone.now()
    with translation.override(locale_of(language)):
        for alert in Alert.objects.filter(resolved_at=None, told_at=None).order_by("pk"):
            with transaction.atomic():
                if Alert.objects.filter(pk=alert.pk, told_at=None).update(told_at=now):
                    wording = _("Needs attention: %(alert)s")
                    _queue_notifications(_staff_and_channels(), f"alert {alert.pk}", wording, alert, language)
        for alert in Alert.objects.filter(resolved_at__isnull=False, told_at__isnull=False, recovery_told_at=None):
            with transaction.atomic():
                if not Alert.objects.filter(pk=alert.pk, recovery_told_at=None).update(recovery_told_at=now):
                    continue
                told = Memo.objects.filter(topic=f"alert {alert.pk}")
                told.filter(state=State.WAITING).update(state=State.SKIPPED)
                heard = told.filter(state__in=[State.SENT, State.SENDING, State.UNKNOWN])
                recipients = list(heard.values_list("email", "channel"))
                _queue_notifications(recipients, f"recovery {alert.pk}", _("Resolved: %(alert)s"), alert, language)


def _staff_and_channels() -> list[tuple[str, int | None]]:
    typed = User.objects.filter(is_staff=True, is_active=True).values_list("email", flat=True)
    channels = Channel.objects.filter(enabled=True, alerts=True).values_list("pk", flat=True)
    return [*((email, None) for email in map(clean_email_address, typed) if email), *(("", pk) for pk in channels)]


def _queue_notifications(
    recipients: Sequence[tuple[str, int | None]], topic: str, wording: str, alert: Alert, language: str
) -> None:
    said = render_message(alert.message)
    content = {
        "topic": topic,
        "language": language,
        "title": wording % {"alert": truncate(said, 80)},
        "text": said if len(said) > 80 else "",
        "url": site_url(alert.link or "/admin/"),
        "action": _("Open the desk"),
    }
    rows = [Memo(email=email, channel_id=channel, **content) for email, channel in recipients]
    Memo.objects.bulk_create(rows, ignore_conflicts=True)


def mail_notifications() -> bool:
    """Send the waiting e-mail notifications. Returns True if time ran out with more to send."""
    by_mail, deadline = Memo.objects.filter(channel=None), time.monotonic() + SLICE_SECONDS
    with hold_lease("send memos") as held, closing(open_transport()) as transport:
        if not held:
            return False
        Memo.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
        mark_lost(by_mail)
        if settings.EMAIL_ROUTE.scheme:
            recent = by_mail.filter(state=State.NOT_SENT, created_at__gte=timezone.now() - MAX_NOT_SENT_AGE)
            recent.filter(_CONFIRMATIONS | Q(topic__startswith=welcome.TOPIC)).update(state=State.WAITING, attempts=0)
        pacer = Pacer(0, settings.EMAIL_ROUTE.per_second, SLICE_SECONDS)
        for memo in by_mail.filter(retry_is_due(), state=State.WAITING).order_by("attempts", "pk")[:1000]:
            if time.monotonic() > deadline or stopping():
                return True
            row = by_mail.filter(pk=memo.pk)
            if not (prepared := _prepare(memo)):
                row.update(state=State.SKIPPED)
                continue
            time.sleep(max(pacer.next_at - time.monotonic(), 0))
            if not claim(Memo, memo.pk, memo.attempts):
                continue
            flush_on_commit()
            pacer.note_sent(time.monotonic())
            outcome = transport.send(*prepared)
            row.update(**result_columns(outcome, memo.attempts + 1, timezone.now()))
            welcome.record_welcome_outcome(memo)
            if outcome.verdict == SendStatus.NO_MAILBOX:
                mark_bounced(memo.email, render_message(outcome.detail))
            if row.filter(_CONFIRMATIONS).exists():
                _report_confirmation(memo, outcome)
            if outcome.verdict in NOT_ABOUT_THE_RECIPIENT:
                # The others would fare no better.
                until = timezone.now() + timedelta(seconds=outcome.wait)
                by_mail.filter(retry_is_due(), state=State.WAITING).update(next_try_at=until)
                break
            pacer.note_outcome(outcome, time.monotonic())
    return False


def _prepare(memo: Memo) -> tuple[RenderedEmail, Envelope] | None:
    """None for a welcome to someone who has already left."""
    signer = LinkSigner()
    envelope = Envelope(memo.email, notification_message_id(signer, memo))
    if not memo.topic.startswith(welcome.TOPIC):
        return render_notification_email(memo), envelope
    reader = Subscriber.objects.filter(email=memo.email, state=Subscriber.State.ACTIVE).first()
    return (
        (welcome.render_welcome(memo, reader), replace(envelope, token=signer.token(reader.handle))) if reader else None
    )


def _report_confirmation(memo: Memo, outcome: SendResult) -> None:
    """The reader has been told to check their inbox, so only the desk can learn that nothing is coming."""
    if outcome.verdict == SendStatus.SENT:
        resolve_alert(CONFIRMATION_ALERT)
        return
    refused = outcome.verdict in (SendStatus.REFUSED, SendStatus.REJECTED)
    stuck = (
        outcome.verdict not in (SendStatus.NO_MAILBOX, SendStatus.FAILED) and memo.attempts + 1 >= TRIES_BEFORE_ALERT
    )
    # If mail asked for later has gone out, the trouble is with this one address.
    others_went = Memo.objects.filter(_CONFIRMATIONS, state=State.SENT, pk__gt=memo.pk)
    if (refused or stuck) and not others_went.exists():
        reason = stored_message(
            "People who sign up are not getting their confirmation mail. %(reason)s", reason=outcome.detail
        )
        raise_alert(CONFIRMATION_ALERT, reason, "/admin/mail/")
