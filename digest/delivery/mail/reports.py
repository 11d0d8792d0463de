"""Parses a bounce or a complaint that came back as mail. Nothing is stored here."""

import email
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import Message
from email.policy import default as default_policy
from email.utils import parseaddr
from html import unescape

from aggregator.text.encoding import to_text
from aggregator.text.normalize import one_line
from digest.delivery.mail.message import ID_HEADER
from digest.delivery.mail.smtp_codes import classify_smtp_reply, find_reply_code
from digest.delivery.results import SendStatus

MAX_NOTICE_LENGTH, MAX_REPLY_LENGTH = 10_000, 600
_ADDRESS = re.compile(r"(?<![\w.+'=-])\w[\w.+'=-]*@[\w-]+(?:\.[\w-]+)+", re.ASCII)
_DAEMON = re.compile(r"mailer.?daemon|post.?master|mail.?delivery|^<>$", re.IGNORECASE)
_FAILURE = re.compile(
    r"undeliver|(not|n't|unable to) (be |been |able to )?deliver|(not|n't) reach|fail(ed|ure)|returned mail|permanent"
    r"|退信|无法(投递|送达|发送)|投递失败",
    re.IGNORECASE,
)
_BOUNCE_SUBJECT = re.compile(r"undeliver|(delivery|mail).{0,30}fail|failure notice|returned mail|退信", re.IGNORECASE)
_DELAY = re.compile(r"\bdelay|will (be )?(retr|keep|continue)|(not|n't) yet been|still (being )?tr", re.IGNORECASE)
_QUOTED_MESSAGE = re.compile(
    rf"(?im)^[> ]*(?:received|message-id|return-path|dkim-signature|mime-version|{ID_HEADER}):"
)
_HEADER_LINE = re.compile(r"(?im)^[> \t]*(?:from|to|subject|date|sent):.*\n?")


@dataclass(frozen=True)
class Report:
    """`text` includes the quoted message. `failures` maps each failed address, or "" if none is named, to the reply."""

    text: str
    is_complaint: bool = False
    failures: dict[str, str] = field(default_factory=dict)


def read_report(data: bytes) -> Report:
    message = email.message_from_bytes(data)
    parts = list(message.walk())
    ids = (f"{part['Message-ID']} {part['In-Reply-To']} {part[ID_HEADER]}" for part in parts)
    text = "\n".join([*ids, *map(_get_text, parts)])
    if feedback := {str(part["Feedback-Type"]).strip().lower() for part in parts if part["Feedback-Type"]}:
        return Report(text, bool(feedback & {"abuse", "fraud", "opt-out"}))
    # Outlook.com sends the reported message alone, without a feedback report.
    subject = str(default_policy.header_factory("subject", one_line(str(message["Subject"]))))
    if subject.lower().startswith("complaint about message") or any(part["X-HmXmrOriginalRecipient"] for part in parts):
        return Report(text, is_complaint=True)
    notice = _extract_notice(parts)
    if recipients := [part for part in parts if part["Action"] and part["Status"]]:
        return Report(text, failures=dict(_read_status_fields(recipients, notice)))
    sender = str(message["From"])
    is_bounce = message["X-Failed-Recipients"] or _DAEMON.search(sender) or _BOUNCE_SUBJECT.search(subject)
    if not (is_bounce and (reply := _find_failure_reply(notice, subject))):
        return Report(text)
    addresses = _find_addresses(str(message["X-Failed-Recipients"] or notice))
    if (sender_address := parseaddr(sender)[1].lower()) in addresses and not _DAEMON.search(sender_address):
        return Report(text)  # A reader's own reply.
    addresses -= _find_addresses(str(message["To"]))
    named = [address for address in addresses if not _DAEMON.search(address)]
    return Report(text, failures=dict.fromkeys(named or [""], reply))


def is_hard_bounce(reply: str) -> bool:
    return classify_smtp_reply(find_reply_code(reply) or 550, reply) == SendStatus.NO_MAILBOX


def _get_text(part: Message) -> str:
    content = part.get_payload(decode=True) if part.get_content_maintype() == "text" else None
    return to_text(content, part.get_content_charset() or "") if isinstance(content, bytes) else ""


def _find_addresses(text: str) -> set[str]:
    return set(_ADDRESS.findall(text.lower()))


def _extract_notice(parts: list[Message]) -> str:
    """Return the server's own text: the first text part, without the message or the headers that it quotes."""
    part = next(filter(_get_text, parts), Message())
    text = _get_text(part).replace("\r\n", "\n")
    if part.get_content_subtype() == "html":
        text = unescape(re.sub(r"<[^<>@]*>", "\n", text))
    return _HEADER_LINE.sub("", _QUOTED_MESSAGE.split(text[:MAX_NOTICE_LENGTH])[0])


def _read_status_fields(recipients: list[Message], notice: str) -> Iterator[tuple[str, str]]:
    """Yield each failed address of an RFC 3464 report, with the diagnostic first so that it outranks the status."""
    for fields in recipients:
        if str(fields["Action"]).strip().lower().startswith("fail"):
            reason = one_line(str(fields["Diagnostic-Code"] or _find_reply_paragraph(notice)))[:MAX_REPLY_LENGTH]
            for address in _find_addresses(f"{fields['Original-Recipient']} {fields['Final-Recipient']}"):
                yield address, f"{reason} ({one_line(str(fields['Status']))[:80]})".strip()


def _find_reply_paragraph(notice: str) -> str:
    return next(filter(find_reply_code, re.split(r"\n[ \t]*\n", notice)), "")


def _find_failure_reply(notice: str, subject: str) -> str:
    """Return the reason that a plain-text `notice` gives, or "" if it reports a delay or no failure."""
    reply = _find_reply_paragraph(notice)
    is_permanent = (find_reply_code(reply) or 0) >= 500
    if not is_permanent and (_DELAY.search(f"{subject} {notice}") or not _FAILURE.search(f"{subject} {notice}")):
        return ""
    return one_line(reply or notice)[:MAX_REPLY_LENGTH]
