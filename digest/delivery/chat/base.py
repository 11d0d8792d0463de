"""The base class for chat services, with the HTTP request and response handling that they share."""

import base64
import hmac
import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from aggregator import http
from aggregator.encryption import any_undecryptable
from digest.delivery.chat.messages import ChatMessage
from digest.delivery.http_results import (
    ACCEPTED,
    REJECTED,
    UNDECRYPTABLE,
    ParsedReply,
    classify_http_error,
    classify_status,
    describe_response,
    throttled_for,
)
from digest.delivery.results import SendResult, SendStatus
from digest.models import Channel

Json = dict[str, Any]
SECONDS = 15


@dataclass(frozen=True)
class ChatRequest:
    url: str
    body: Json
    headers: dict[str, str] = field(default_factory=dict)


def serialised(body: Json) -> bytes:
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()


def signature(key: bytes, message: bytes) -> str:
    return base64.b64encode(hmac.digest(key, message, "sha256")).decode()


def with_query(url: str, **values: str) -> str:
    parts = urlsplit(url)
    return parts._replace(query=urlencode(dict(parse_qsl(parts.query)) | values), fragment="").geturl()


class ChatService(ABC):
    # Seconds between two messages to one channel.
    pace: float
    # Seconds to wait after each throttled attempt, before leaving the message to a later sweep.
    waits: tuple[float, ...] = (2, 3, 5)

    @abstractmethod
    def body(self, post: ChatMessage) -> Json: ...

    @abstractmethod
    def fits(self, post: ChatMessage) -> bool: ...

    @abstractmethod
    def read(self, reply: http.Response, data: Json) -> ParsedReply | None:
        """Interpret the service's response, or return None to decide by the HTTP status."""

    def call(self, channel: Channel, body: Json, key: str) -> ChatRequest:
        """Build and sign the request. `key` is the same for every attempt at one message."""
        return ChatRequest(channel.url, body)

    def send(self, channel: Channel, post: ChatMessage, key: str) -> tuple[SendResult, bool]:
        """Make one attempt. Returns its result and whether it was throttled."""
        if any_undecryptable(channel.url, channel.secret):
            return UNDECRYPTABLE, False
        call = self.call(channel, self.body(post), key)
        headers = {"Content-Type": "application/json; charset=utf-8", **call.headers}
        try:
            reply = http.post(call.url, body=serialised(call.body), headers=headers, seconds=SECONDS, max_bytes=500_000)
        except http.HttpError as error:
            return classify_http_error(error), False
        data = reply.json()
        reading = self.read(reply, data if isinstance(data, dict) else {}) or classify_status(reply)
        if reading.new_chat_id:
            channel.chat_id = reading.new_chat_id
            Channel.objects.filter(pk=channel.pk).update(chat_id=channel.chat_id)
        if reading.verdict == SendStatus.SENT:
            return SendResult(SendStatus.SENT), False
        detail = describe_response(reply, reading.verdict, [channel.secret, *_list_url_secrets(call.url)])
        return SendResult(reading.verdict, detail, reading.throttled or 0), reading.throttled is not None


def _list_url_secrets(url: str) -> list[str]:
    """Return the password and the long parts of a webhook's URL."""
    parts = urlsplit(url)
    pieces = re.split(r"[/&=:]", f"{parts.path}/{parts.query}")
    return [parts.password or "", *(piece for piece in pieces if len(piece) >= 8)]


def parse_errcode_reply(reply: http.Response, data: Json, throttles: dict[int, int]) -> ParsedReply | None:
    """Interpret a DingTalk or WeCom response. Both return 200 whatever happened, and errcode -1 means busy."""
    code = data.get("errcode")
    if not (reply.ok and isinstance(code, int)):
        return None
    if code in throttles or code == -1:
        return throttled_for(throttles.get(code))
    return ACCEPTED if code == 0 else REJECTED
