"""Feishu's and Lark's custom bots. Rich text is sent as elements, so there is no markup to escape."""

import time

from aggregator import http
from digest.delivery.chat.base import ChatRequest, ChatService, Json, serialised, signature
from digest.delivery.chat.markup import escape_mentions
from digest.delivery.chat.messages import ChatMessage, TextSpan
from digest.delivery.http_results import ACCEPTED, REJECTED, ParsedReply, throttled_for
from digest.models import Channel

# 20 KB for the whole request, less room for the signature.
MAX_BYTES = 19_800
THROTTLED = 11232


def _text(text: str) -> str:
    return escape_mentions(text).replace("<", "＜").replace(">", "＞")


def _element(span: TextSpan) -> Json:
    if span.url:
        return {"tag": "a", "text": _text(span.text), "href": span.url}
    # A custom bot's rich text has no bold.
    return {"tag": "text", "text": f"【{_text(span.text)}】" if span.bold else _text(span.text)}


class Feishu(ChatService):
    pace = 1.2

    def body(self, post: ChatMessage) -> Json:
        rows = [[_element(span) for span in line] for lines in post.paragraphs() for line in [*lines, [TextSpan("")]]]
        content = {"title": _text(post.heading), "content": rows[:-1]}
        return {"msg_type": "post", "content": {"post": {"zh_cn" if post.language == "zh" else "en_us": content}}}

    def fits(self, post: ChatMessage) -> bool:
        return len(serialised(self.body(post))) <= MAX_BYTES

    def call(self, channel: Channel, body: Json, key: str) -> ChatRequest:
        if channel.secret:
            seconds = str(int(time.time()))
            body = {"timestamp": seconds, "sign": signature(f"{seconds}\n{channel.secret}".encode(), b""), **body}
        return ChatRequest(channel.url, body)

    def read(self, reply: http.Response, data: Json) -> ParsedReply | None:
        code = data.get("code", data.get("StatusCode"))
        if code == THROTTLED:
            return throttled_for(0)
        if code is None or not reply.ok:
            return None
        return ACCEPTED if code == 0 else REJECTED
