"""Sends mail through a provider's HTTP API, using django-anymail."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from anymail.exceptions import AnymailAPIError, AnymailError, AnymailInvalidAddress, AnymailRecipientsRefused
from django.core.mail import EmailMultiAlternatives, InvalidMailer, mailers
from django.core.mail.backends.base import BaseEmailBackend
from django.utils import timezone
from requests import ConnectTimeout, RequestException, Response
from urllib3.exceptions import MaxRetryError

from aggregator.config.mail import MailRoute
from aggregator.http.types import parse_retry_after
from aggregator.text.messages import StoredMessage, stored_message
from aggregator.text.normalize import one_line
from digest.delivery.formatting import truncate
from digest.delivery.mail.message import Envelope, RenderedEmail, header_text
from digest.delivery.results import SENT, SendResult, SendStatus
from sources.fetch.schedule import rate_limit_resets_at

# Matches providers' errors that reject the recipient's address.
_BAD_RECIPIENT = re.compile(
    r"[`'\"]to[`'\"] (field|parameter|address)|\bto parameter|not valid in to\b|invalid recipient"
    r'|"to\[0\]|personalizations\.0\.to|recipient.{0,40}suppress'
)
# Mailjet refuses a whole message that sets either header (error send-0011), or has a longer subject.
FORBIDDEN_HEADERS = {"mailjet": {"Message-ID", "List-Id"}}
LONGEST_SUBJECT = 255


class AnymailTransport:
    def __init__(self, route: MailRoute) -> None:
        self.route = route
        self.backend: BaseEmailBackend | None = None

    def send(self, letter: RenderedEmail, envelope: Envelope) -> SendResult:
        message = self._message(letter, envelope)
        try:
            self.backend = self.backend or mailers.default
            self.backend.open()
            self.backend.send_messages([message])
        except InvalidMailer as error:
            return SendResult(SendStatus.REFUSED, stored_message("Check EMAIL_URL. %(reason)s", reason=str(error)))
        except AnymailRecipientsRefused, AnymailInvalidAddress:
            return SendResult(
                SendStatus.FAILED, stored_message("%(server)s will not send to this address.", server=str(self.route))
            )
        except AnymailAPIError as fault:
            if fault.response is None:
                return self._unanswered(fault.__cause__)
            return self._not_accepted(fault.response, envelope)
        except AnymailError as fault:
            return SendResult(SendStatus.REFUSED, self._says(str(fault), envelope))
        # django-anymail raises nothing when the provider's word is "failed" or "unknown".
        status = message.anymail_status  # type: ignore[attr-defined]
        if self._was_accepted(status):
            return replace(SENT, per_second=_stated_rate(status.esp_response))
        return self._not_accepted(status.esp_response, envelope, failed="failed" in status.status)

    def close(self) -> None:
        if self.backend:
            with suppress(RequestException):
                self.backend.close()

    def _message(self, letter: RenderedEmail, envelope: Envelope) -> EmailMultiAlternatives:
        forbidden = FORBIDDEN_HEADERS.get(self.route.scheme, set())
        message = EmailMultiAlternatives(
            truncate(header_text(letter.subject), LONGEST_SUBJECT),
            letter.fill(letter.text, envelope),
            str(letter.sender),
            [envelope.to],
            headers={name: value for name, value in letter.headers_for(envelope).items() if name not in forbidden},
        )
        message.attach_alternative(letter.fill(letter.html, envelope), "text/html")
        return message

    def _was_accepted(self, status: Any) -> bool:
        # SendGrid's answer has no body, so django-anymail calls any 2xx "queued". Only its 202 means that.
        if self.route.scheme == "sendgrid":
            return bool(status.esp_response.status_code == 202)
        return bool(status.status & {"sent", "queued"} and status.message_id)

    def _says(self, reply: str, envelope: Envelope) -> StoredMessage:
        # The reply may end up in an alert, which people who may not see the list can read.
        for secret in [*self.route.options.values(), envelope.to]:
            reply = reply.replace(secret, "…")
        return stored_message("%(server)s answered: %(reply)s", server=str(self.route), reply=one_line(reply)[:400])

    def _unanswered(self, cause: BaseException | None) -> SendResult:
        # requests wraps in MaxRetryError only what went wrong before the request was written.
        if isinstance(cause, ConnectTimeout | ValueError) or (cause and isinstance(cause.args[0], MaxRetryError)):
            reason = stored_message(
                "The mail server %(server)s could not be reached. Check EMAIL_URL.", server=str(self.route)
            )
            return SendResult(SendStatus.UNREACHABLE, reason)
        reason = stored_message("The connection was lost after the message went. It may or may not have arrived.")
        return SendResult(SendStatus.UNKNOWN, reason)

    def _not_accepted(self, response: Response, envelope: Envelope, failed: bool = False) -> SendResult:
        verdict = _verdict(response.status_code, response.text.lower(), failed)
        detail = self._says(f"{response.status_code} {response.text[:2000]}", envelope)
        return SendResult(verdict, detail, _wait_asked(response), _stated_rate(response))


def _verdict(status: int, text: str, failed: bool) -> SendStatus:
    """`failed` means that the body of the answer says so, whatever its status."""
    if status == 429:
        # Resend also answers 429 when the day's or the month's quota is used up.
        return SendStatus.REFUSED if "quota_exceeded" in text else SendStatus.THROTTLED
    if status in (408, 500, 503):
        return SendStatus.UNREACHABLE
    if status in (400, 422) or (failed and status < 400):
        return SendStatus.FAILED if _BAD_RECIPIENT.search(text) else SendStatus.REJECTED
    if 400 <= status <= 499:
        # What is left is the key, the domain or the account.
        return SendStatus.REFUSED
    # A gateway's error or an unreadable 200 does not say whether the message was queued.
    return SendStatus.UNKNOWN


def _wait_asked(response: Response) -> float:
    """In seconds, or 0 if the answer does not say."""
    # Brevo sends the usual rate limit headers under a prefix of its own.
    headers = {name.lower().replace("x-sib-", "x-"): value for name, value in response.headers.items()}
    now = timezone.now()
    until = parse_retry_after(headers.get("retry-after", ""), now) or rate_limit_resets_at(headers, now) or now
    return (until - now).total_seconds()


def _stated_rate(response: Response) -> float:
    """Requests a second, as Resend states an account's own limit in every answer; or 0."""
    limit = response.headers.get("ratelimit-limit", "")
    return float(limit) if limit.isdecimal() else 0
