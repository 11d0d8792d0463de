"""Reads bounces and complaints that come back as mail, for servers that have no webhook."""

import logging
from dataclasses import replace
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from aggregator import imap
from aggregator.jobs.alerts import raise_alert, resolve_alert
from aggregator.text.messages import stored_message
from digest.delivery.mail.failures import record_returned_delivery
from digest.delivery.mail.message_ids import messages_named_in
from digest.delivery.mail.reports import Report, is_hard_bounce, read_report
from digest.delivery.results import State
from digest.delivery.subscribers import mark_bounced, mark_unsubscribed
from digest.delivery.welcome import get_welcome_delivery
from digest.models import Consent, Delivery, InstalledPart, Memo, Subscriber

ALERT = "bounce mailbox"
# The name of the row that holds the mailbox's address and the last message read.
CURSOR = "bounce cursor"
LOOK_BACK = timedelta(days=14)
logger = logging.getLogger(__name__)


@transaction.atomic
def apply_report(report: Report) -> None:
    """A report about a message from before the reader last confirmed changes nothing."""
    for address, sent in messages_named_in(report.text) if report.is_complaint or report.failures else ():
        reader = Subscriber.objects.filter(email=address).select_for_update().first()
        if not (reader and sent.tried_at) or (reader.confirmed_at and sent.tried_at < reader.confirmed_at):
            continue
        if report.is_complaint:
            mark_unsubscribed(reader, Consent.Event.COMPLAINED)
        elif reply := report.failures.get(address) or report.failures.get(""):
            _record_bounce(address, sent, reply)


def _record_bounce(address: str, sent: Delivery | Memo, reply: str) -> None:
    detail, is_hard = stored_message("It came back: %(reply)s", reply=reply), is_hard_bounce(reply)
    if isinstance(sent, Memo):
        Memo.objects.filter(pk=sent.pk).update(state=State.BOUNCED if is_hard else State.FAILED, detail=detail)
    deliveries = get_welcome_delivery(sent) if isinstance(sent, Memo) else Delivery.objects.filter(pk=sent.pk)
    record_returned_delivery(deliveries, detail, is_hard)
    if is_hard:
        mark_bounced(address, reply)


def read_returned_mail() -> bool:
    """The "bounces" sweep. Returns whether more messages are waiting."""
    if not (setting := settings.EMAIL_BOUNCE_MAILBOX):
        resolve_alert(ALERT)
        return False
    url, cursor = InstalledPart.objects.get_or_create(name=CURSOR, defaults={"content": ["", ""]})[0].content
    try:
        mailbox, since = replace(imap.Mailbox.parse(setting.url), is_trusted=True), (timezone.now() - LOOK_BACK).date()
        new = imap.read_new_messages(mailbox, setting.password, cursor if url == setting.url else "", since)
    except imap.MailboxError as fault:
        raise_alert(ALERT, stored_message("Bounces cannot be read. %(reason)s", reason=fault.note), "/admin/mail/")
        return False
    resolve_alert(ALERT)
    for message in new.messages:
        try:
            report = read_report(message.data)
        except Exception:  # The email package raises many types for a malformed message.
            logger.warning("A message of %s in the bounce mailbox could not be read.", message.received_at)
        else:
            apply_report(report)
    InstalledPart.objects.filter(name=CURSOR).update(content=[setting.url, new.cursor])
    return new.has_more
