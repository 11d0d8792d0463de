"""The HTTP client's request, response and error types, and its default limits."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.message import Message
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from aggregator.text.encoding import to_text
from aggregator.text.messages import StoredMessage, render_message

MAX_BYTES = 20_000_000
MAX_SECONDS = 60.0
MAX_REDIRECTS = 5
MAX_RETRY_AFTER = timedelta(days=2)


def host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except ValueError, OverflowError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class HttpError(Exception):
    """The request got no response. `note` is a message for editors; it names the host but never the path, which may
    hold a secret.

    `may_have_arrived` is False only when none of the request was sent, so that it is safe to send again. `refused` is
    True when our own limits or COPYDESK_NETWORKS stopped it, so that a retry will not help.
    """

    def __init__(self, note: StoredMessage, *, may_have_arrived: bool = False, refused: bool = False) -> None:
        super().__init__(note)
        self.note, self.may_have_arrived, self.refused = note, may_have_arrived, refused

    def __str__(self) -> str:
        return render_message(self.note)


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: Mapping[str, str]
    secret_headers: Mapping[str, str] = field(repr=False)
    body: bytes | None
    proxy: str
    max_bytes: int
    seconds: float
    before_redirect: Callable[[str], object] | None = None
    is_untrusted: bool = False

    @property
    def redirects(self) -> bool:
        return self.method == "GET"


@dataclass(frozen=True)
class Response:
    url: str
    status: int
    headers: Mapping[str, str]  # Names are in lower case.
    body: bytes
    moved_to: str = ""  # The target of the leading permanent redirects, if there were any.

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def charset(self) -> str:
        message = Message()
        message["content-type"] = self.headers.get("content-type", "")
        return message.get_content_charset("")

    @property
    def text(self) -> str:
        """The body of a reply in JSON or plain text, which is UTF-8 unless the server says otherwise."""
        return to_text(self.body, self.charset or "utf-8")

    def json(self) -> Any:
        """The body as JSON, or None if it is something else."""
        try:
            return json.loads(self.text)
        except ValueError, RecursionError:
            return None

    def retry_after(self, now: datetime) -> datetime | None:
        return parse_retry_after(self.headers.get("retry-after", ""), now)


def parse_retry_after(header: str, now: datetime) -> datetime | None:
    """When a Retry-After header, in seconds or as a date, asks us to try again. At most two days from now."""
    text = header.strip()
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return now + timedelta(seconds=min(float(text), MAX_RETRY_AFTER.total_seconds()))
    moment = http_date(text)
    return min(moment, now + MAX_RETRY_AFTER) if moment and moment > now else None
