"""Chooses the mail transport from EMAIL_URL: SMTP, a provider's API, or files in the data folder."""

from pathlib import Path
from typing import Protocol

from django.conf import settings

from aggregator.config.mail import PROVIDERS
from aggregator.text.messages import stored_message
from digest.delivery.mail.message import Envelope, RenderedEmail
from digest.delivery.results import SendResult, SendStatus
lazy from digest.delivery.mail.anymail_backend import AnymailTransport
lazy from digest.delivery.mail.smtp import SmtpTransport

WEBHOOK_REQUIRED = stored_message(
    "This mail provider keeps unsubscribes to itself unless it has a webhook, so no issue is mailed. "
    "Set EMAIL_WEBHOOK_SECRET, and give the provider the address shown under Mail set-up."
)


class MailTransport(Protocol):
    """Sends e-mail. An instance is used by one thread at a time, and never uses the database."""

    def send(self, letter: RenderedEmail, envelope: Envelope) -> SendResult: ...

    def close(self) -> None: ...


def mail_folder() -> Path:
    return Path(settings.DATA_DIR) / "mail"


class FileTransport:
    def send(self, letter: RenderedEmail, envelope: Envelope) -> SendResult:
        path = mail_folder() / f"{envelope.local_id}.eml"
        try:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(letter.as_bytes(envelope))
        except OSError as fault:
            return SendResult(
                SendStatus.REFUSED, stored_message("The message could not be written: %(fault)s", fault=str(fault))
            )
        return SendResult(
            SendStatus.NOT_SENT, stored_message("Written to the data folder as mail/%(name)s.", name=path.name)
        )

    def close(self) -> None:
        pass


def would_lose_unsubscribes() -> bool:
    return bool(settings.EMAIL_ROUTE.replaces_unsubscribe_header and not settings.EMAIL_WEBHOOK_SECRET)


def open_transport() -> MailTransport:
    route = settings.EMAIL_ROUTE
    if route.scheme in PROVIDERS:
        return AnymailTransport(route)
    if route.scheme:
        return SmtpTransport(route)
    return FileTransport()
