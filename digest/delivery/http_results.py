"""Turns HTTP responses and errors into send results, for chat services and publishing platforms."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from django.utils import timezone

from aggregator import http
from aggregator.text.messages import StoredMessage, stored_message
from aggregator.text.normalize import one_line
from digest.delivery.results import SendResult, SendStatus

UNDECRYPTABLE = SendResult(
    SendStatus.FAILED, stored_message("Its address or secret was encrypted with another SECRET_KEY. Type it again.")
)


@dataclass(frozen=True)
class ParsedReply:
    """A service's response, interpreted.

    `throttled` is the wait in seconds that it asks for, or 0 if it does not say.
    """

    verdict: SendStatus
    throttled: float | None = None
    # The chat's new id, if the service reports that it has changed.
    new_chat_id: str = ""


ACCEPTED, REJECTED = ParsedReply(SendStatus.SENT), ParsedReply(SendStatus.FAILED)


def throttled_for(seconds: object) -> ParsedReply:
    return ParsedReply(
        SendStatus.DEFERRED, min(seconds, 86_400) if isinstance(seconds, int | float) and seconds > 0 else 0
    )


def classify_status(response: http.Response) -> ParsedReply:
    """Interpret a response that lacks the service's own confirmation."""
    now = timezone.now()
    if response.status == 429 or (response.status == 503 and response.retry_after(now)):
        return throttled_for(((response.retry_after(now) or now) - now).total_seconds())
    if response.status == 504:  # A gateway timed out; the service may still have sent it.
        return ParsedReply(SendStatus.UNKNOWN)
    # A 200 without the service's own confirmation came from something else, such as a login page.
    return ParsedReply(SendStatus.DEFERRED) if response.status >= 500 or response.status == 408 else REJECTED


def classify_http_error(error: http.HttpError) -> SendResult:
    not_sent = SendStatus.FAILED if error.refused else SendStatus.DEFERRED
    return SendResult(SendStatus.UNKNOWN if error.may_have_arrived else not_sent, error.note)


def describe_response(response: http.Response, verdict: SendStatus, secrets: Iterable[str]) -> StoredMessage:
    """Quote `response` without `secrets`, which error pages often repeat."""
    data = response.json()
    # PHP escapes every character outside ASCII, which would make a Chinese error unreadable.
    text = response.body[:5000].decode(errors="replace") if data is None else json.dumps(data, ensure_ascii=False)
    text = text.encode(errors="replace").decode()
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "…")
    reply = f"{response.status} {one_line(text)[:300]}".strip()
    detail = stored_message("%(server)s answered: %(reply)s", server=http.host_of(response.url), reply=reply)
    if verdict == SendStatus.FAILED:
        return stored_message("Refused. Check the channel's address and secret. %(reason)s", reason=detail)
    return detail
