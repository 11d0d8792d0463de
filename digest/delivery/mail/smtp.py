"""Sends mail over one reused SMTP connection. It issues each command itself, to tell "not sent" from "unknown"."""

import re
import smtplib
import ssl
from contextlib import suppress
from typing import cast

from django.conf import settings
from django.core.mail import mailers

from aggregator.config.mail import MailRoute
from aggregator.smtp_backend import SmtpBackend
from aggregator.text.messages import StoredMessage, stored_message
from aggregator.text.normalize import one_line
from digest.delivery.mail.message import Envelope, RenderedEmail
from digest.delivery.mail.smtp_codes import classify_smtp_reply
from digest.delivery.results import SENT, SendResult, SendStatus

# Servers scan a message before they reply, and giving up early would leave its outcome unknown.
REPLY_SECONDS = 120
# Microsoft 365's replies when password log-in to SMTP is disabled for the tenant or the mailbox.
_PASSWORD_LOGIN_DISABLED = re.compile(
    r"basic authentication is (not supported|disabled)|SmtpClientAuthentication", re.I
)


def _text(reply: bytes | str) -> str:
    return one_line(reply.decode(errors="replace") if isinstance(reply, bytes) else reply)[:400]


def _answered(code: int, reply: bytes | str) -> StoredMessage:
    message = stored_message("The mail server answered: %(reply)s", reply=f"{code} {_text(reply)}")
    if _PASSWORD_LOGIN_DISABLED.search(_text(reply)):
        return stored_message(
            "Microsoft 365 has turned off password log-in for this mailbox. Have its administrator allow SMTP AUTH "
            "with a password, or set EMAIL_URL to a mail provider. %(reason)s",
            reason=message,
        )
    return message


def _sender_error(code: int, reply: bytes | str) -> SendResult:
    """Classify an error from before any recipient was named. It can only be about us as the sender."""
    return SendResult(SendStatus.REFUSED if code >= 500 else SendStatus.UNREACHABLE, _answered(code, reply))


class SmtpTransport:
    def __init__(self, route: MailRoute) -> None:
        self.route = route
        self.backend = cast(SmtpBackend, mailers.default)

    @property
    def server(self) -> smtplib.SMTP | None:
        return self.backend.connection

    def send(self, letter: RenderedEmail, envelope: Envelope) -> SendResult:
        # Servers drop a connection that has idled or carried many messages, so reconnect once if a reused one fails.
        if self.server is None or self._begin():
            self._drop()
            if trouble := self._connect() or self._begin():
                self._drop()
                return trouble
        return self._send_data(envelope.to, letter.as_bytes(envelope))

    def check(self) -> SendResult | None:
        """Connect, log in and give the sender's address without sending anything. Returns None on success."""
        try:
            return self._connect() or self._begin()
        finally:
            self.close()

    def close(self) -> None:
        if self.server and self.server.sock:
            self.server.sock.settimeout(2)
        with suppress(OSError):
            self.backend.close()

    def _drop(self) -> None:
        """Close the socket without waiting for a reply to QUIT."""
        if self.server:
            self.server.close()
        self.close()

    def _connect(self) -> SendResult | None:
        try:
            self.backend.open()
            assert self.server and self.server.sock
            self.server.ehlo_or_helo_if_needed()
            self.server.sock.settimeout(REPLY_SECONDS)
        except smtplib.SMTPResponseException as fault:
            return _sender_error(fault.smtp_code, fault.smtp_error)
        except ssl.SSLCertVerificationError:
            reason = stored_message(
                "The certificate of %(server)s is expired or not valid for it.", server=str(self.route)
            )
        except UnicodeError:
            reason = stored_message("The user and password in EMAIL_URL may hold only ASCII characters.")
        except OSError as fault:
            if type(fault) not in (smtplib.SMTPNotSupportedError, smtplib.SMTPException):
                return self._unreachable()
            reason = stored_message(
                "%(server)s does not offer the encryption or the log-in that EMAIL_URL needs. Check its port.",
                server=str(self.route),
            )
        else:
            return None
        return SendResult(SendStatus.REFUSED, reason)

    def _unreachable(self) -> SendResult:
        reason = stored_message(
            "The mail server %(server)s could not be reached. Check EMAIL_URL.", server=str(self.route)
        )
        return SendResult(SendStatus.UNREACHABLE, reason)

    def _begin(self) -> SendResult | None:
        assert self.server
        try:
            code, reply = self.server.docmd("MAIL", f"FROM:<{settings.EMAIL_FROM[1]}>")
        except OSError:
            return self._unreachable()
        return None if code == 250 else _sender_error(code, reply)

    def _send_data(self, to: str, message: bytes) -> SendResult:
        assert self.server
        try:
            code, reply = self.server.docmd("RCPT", f"TO:<{to}>")
            if code in (250, 251):
                code, reply = self.server.docmd("DATA")
            if code != 354:
                return self._rejection_result(to, code, reply)
            # If this fails, the closing dot was not written, and without it no server delivers.
            self.server.send(message + b".\r\n")
        except OSError:
            self._drop()
            return SendResult(SendStatus.DEFERRED, stored_message("The connection was lost before the message went."))
        with suppress(OSError):
            code, reply = self.server.getreply()
            if 200 <= code <= 299:
                return SENT
            if 400 <= code <= 599:
                return self._rejection_result(to, code, reply)
        self._drop()
        reason = stored_message("The connection was lost after the message went. It may or may not have arrived.")
        return SendResult(SendStatus.UNKNOWN, reason)

    def _rejection_result(self, to: str, code: int, reply: bytes) -> SendResult:
        assert self.server
        try:
            self.server.rset()
        except OSError:
            self._drop()
        # Mask the recipient: the reply may appear in an alert, which people without access to the subscriber list can
        # read.
        return SendResult(classify_smtp_reply(code, _text(reply)), _answered(code, reply.replace(to.encode(), b"...")))
