"""Telegram's Bot API. The secret is the bot's token. The URL, if given, is that of a self-hosted API server."""

from html import escape

from aggregator import http
from digest.delivery.chat.base import ChatRequest, ChatService, Json
from digest.delivery.chat.markup import escape_mentions, render_paragraphs, utf16_length
from digest.delivery.chat.messages import ChatMessage, TextSpan
from digest.delivery.http_results import ACCEPTED, ParsedReply, throttled_for
from digest.delivery.results import SendStatus
from digest.models import Channel

API = "https://api.telegram.org"
# Telegram counts the text without its markup, but also limits links' total length; counting both covers both.
MAX_LENGTH, MAX_ENTITIES = 4096, 100


def _html(span: TextSpan) -> str:
    text = escape(escape_mentions(span.text), quote=False)
    if span.url:
        return f'<a href="{escape(span.url)}">{text}</a>'
    return f"<b>{text}</b>" if span.bold else text


class Telegram(ChatService):
    # 20 messages a minute in a group.
    pace = 3.2

    def body(self, post: ChatMessage) -> Json:
        text = render_paragraphs([[[TextSpan(post.heading, bold=True)]], *post.paragraphs()], _html)
        return {"text": text, "parse_mode": "HTML", "link_preview_options": {"is_disabled": True}}

    def fits(self, post: ChatMessage) -> bool:
        text = self.body(post)["text"]
        return utf16_length(text) <= MAX_LENGTH and text.count("</") <= MAX_ENTITIES

    def call(self, channel: Channel, body: Json, key: str) -> ChatRequest:
        url = f"{(channel.url or API).rstrip('/')}/bot{channel.secret}/sendMessage"
        return ChatRequest(url, {"chat_id": channel.chat_id, **body})

    def read(self, reply: http.Response, data: Json) -> ParsedReply | None:
        if isinstance(parameters := data.get("parameters"), dict) and "retry_after" in parameters:
            return throttled_for(parameters["retry_after"])
        if isinstance(parameters, dict) and isinstance(chat_id := parameters.get("migrate_to_chat_id"), int):
            # The group has become a supergroup. The message was not posted, and is retried with the new id.
            return ParsedReply(SendStatus.DEFERRED, throttled=0, new_chat_id=str(chat_id))
        return ACCEPTED if reply.ok and data.get("ok") is True else None
