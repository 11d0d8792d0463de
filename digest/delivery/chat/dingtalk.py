"""DingTalk's custom robots."""

import time

from aggregator import http
from digest.delivery.chat.base import (
    ChatRequest,
    ChatService,
    Json,
    parse_errcode_reply,
    serialised,
    signature,
    with_query,
)
from digest.delivery.chat.markup import escape_markup, markdown, render_paragraphs
from digest.delivery.chat.messages import ChatMessage
from digest.delivery.http_results import ParsedReply
from digest.models import Channel

MAX_BYTES = 20_000
# More than 20 messages in a minute blocks the robot for ten minutes.
BLOCKED = dict.fromkeys([130101, 410100, 660026], 600)


class DingTalk(ChatService):
    pace = 3.2

    def body(self, post: ChatMessage) -> Json:
        heading = escape_markup(post.heading)
        text = f"### {heading}\n\n" + render_paragraphs(post.paragraphs(), markdown, line_break="  \n")
        return {"msgtype": "markdown", "markdown": {"title": heading, "text": text}, "at": {"isAtAll": False}}

    def fits(self, post: ChatMessage) -> bool:
        return len(serialised(self.body(post))) <= MAX_BYTES

    def call(self, channel: Channel, body: Json, key: str) -> ChatRequest:
        if not channel.secret:
            return ChatRequest(channel.url, body)
        millis = str(int(time.time() * 1000))
        sign = signature(channel.secret.encode(), f"{millis}\n{channel.secret}".encode())
        return ChatRequest(with_query(channel.url, timestamp=millis, sign=sign), body)

    def read(self, reply: http.Response, data: Json) -> ParsedReply | None:
        return parse_errcode_reply(reply, data, BLOCKED)
