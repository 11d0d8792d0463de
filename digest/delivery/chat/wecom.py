"""WeCom's group robots. The key in the URL is their only credential."""

from aggregator import http
from digest.delivery.chat.base import ChatService, Json, parse_errcode_reply
from digest.delivery.chat.markup import escape_markup, markdown, render_paragraphs
from digest.delivery.chat.messages import ChatMessage
from digest.delivery.http_results import ParsedReply

MAX_BYTES = 4096
# The limit is 20 messages a minute.
THROTTLED = {45009: 60}


class WeCom(ChatService):
    pace = 3.2

    def body(self, post: ChatMessage) -> Json:
        content = f"### {escape_markup(post.heading)}\n" + render_paragraphs(post.paragraphs(), markdown)
        return {"msgtype": "markdown", "markdown": {"content": content}}

    def fits(self, post: ChatMessage) -> bool:
        return len(self.body(post)["markdown"]["content"].encode()) <= MAX_BYTES

    def read(self, reply: http.Response, data: Json) -> ParsedReply | None:
        return parse_errcode_reply(reply, data, THROTTLED)
