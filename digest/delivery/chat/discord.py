"""Discord's webhooks. A message is one embed, whose links do not unfurl."""

from aggregator import http
from digest.delivery.chat.base import ChatRequest, ChatService, Json, with_query
from digest.delivery.chat.markup import escape_markup, markdown, render_paragraphs, utf16_length
from digest.delivery.chat.messages import ChatMessage
from digest.delivery.http_results import ACCEPTED, ParsedReply, throttled_for
from digest.models import Channel

MAX_DESCRIPTION_LENGTH = 4096


class Discord(ChatService):
    # 30 messages a minute in a channel.
    pace = 2.1

    def body(self, post: ChatMessage) -> Json:
        embed = {"title": escape_markup(post.heading), "description": render_paragraphs(post.paragraphs(), markdown)}
        return {"embeds": [embed], "allowed_mentions": {"parse": []}}

    def fits(self, post: ChatMessage) -> bool:
        return utf16_length(self.body(post)["embeds"][0]["description"]) <= MAX_DESCRIPTION_LENGTH

    def call(self, channel: Channel, body: Json, key: str) -> ChatRequest:
        # Without wait=true, Discord responds before it has saved the message, and reports no failure.
        return ChatRequest(with_query(channel.url, wait="true"), body)

    def read(self, reply: http.Response, data: Json) -> ParsedReply | None:
        if reply.status == 429 and "retry_after" in data:
            return throttled_for(data["retry_after"])
        return ACCEPTED if reply.status == 204 or (reply.ok and "id" in data) else None
