"""Fetches a mailbox's new messages, and stores them under their senders."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from aggregator import imap
from aggregator.encryption import any_undecryptable
from aggregator.jobs.sweeps import wake
from aggregator.text.messages import stored_message
from aggregator.text.normalize import fold
from sources.adapters.base import ParseError
from sources.models import MailMessage, MailSender, Source
from sources.newsletters import notices
from sources.newsletters.lines import read_lines
from sources.newsletters.mail import Mail, UnreadableMail, read_mails
from sources.parsing.url_utils import hash_of

LOOK_BACK = timedelta(days=7)
MAX_HELD_PER_SENDER = 10
State = MailMessage.State
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReceivedMail:
    mail: Mail
    received_at: datetime
    state: str


def fetch_mail(source: Source, memo: dict[str, Any], now: datetime) -> tuple[list[ReceivedMail], bool]:
    """Returns the new messages and whether more are waiting, and moves the cursor in `memo`. Raises ParseError."""
    if any_undecryptable(source.secret):
        raise ParseError(stored_message("Its password was encrypted with another SECRET_KEY. Type it again."))
    since = (source.last_success_at or now) - LOOK_BACK
    try:
        new = imap.read_new_messages(
            imap.Mailbox.parse(source.url), source.secret, memo.get("cursor", ""), since.date()
        )
    except imap.MailboxError as fault:
        raise ParseError(fault.note) from fault
    received = []
    for message in new.messages:
        try:
            mails = read_mails(message.data)
        except UnreadableMail:
            logger.warning("A message of %s in mailbox %s could not be read.", message.received_at, source.pk)
        else:
            received += [ReceivedMail(mail, min(message.received_at, now), _first_state(mail)) for mail in mails]
    memo["cursor"] = new.cursor
    return [each for each in received if each.mail.sender_address], new.has_more


def _first_state(mail: Mail) -> str:
    if mail.is_forged:
        return State.FORGED
    if notices.asks_for_confirmation(mail.subject, lines := read_lines(mail.html)):
        return State.CONFIRMATION
    return State.NOTICE if notices.is_notice(mail.subject, mail.sender_name, lines) else State.WAITING


def store_mail(mailbox: Source, received: Sequence[ReceivedMail]) -> list[datetime]:
    """Returns the time of each new message. Must be called inside a transaction."""
    times, user = [], imap.Mailbox.parse(mailbox.url).user
    for each in received:
        mail, sender = each.mail, _sender_of(mailbox, each.mail)
        key = hash_of(mail.message_id or mail.html, mail.subject)
        if sender.ignored or sender.messages.filter(key=key).exists():
            continue
        sender.messages.create(
            key=key,
            state=each.state,
            subject=mail.subject,
            received_at=each.received_at,
            html=mail.html,
            web_page=mail.web_page,
            recipients=[*mail.recipients, user],
            unsubscribe_links=mail.unsubscribe_links,
        )
        times.append(each.received_at)
        if not sender.source_id:
            held = sender.messages.order_by("-received_at", "-pk").values_list("pk", flat=True)
            sender.messages.filter(pk__in=list(held[MAX_HELD_PER_SENDER:])).delete()
    wake("newsletters")
    return times


def _sender_of(mailbox: Source, mail: Mail) -> MailSender:
    # One address often sends several newsletters, which differ in their list or their name.
    key = hash_of(mail.sender_address, mail.list_id or fold(mail.sender_name))
    return mailbox.senders.get_or_create(key=key, defaults={"address": mail.sender_address, "name": mail.sender_name})[
        0
    ]
