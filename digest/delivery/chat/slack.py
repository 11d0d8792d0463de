"""Slack's incoming webhooks."""

from aggregator import http
from digest.delivery.chat.base import ChatService, Json, serialised
from digest.delivery.chat.markup import escape_markup, render_paragraphs, utf16_length
from digest.delivery.chat.messages import ChatMessage, TextSpan
from digest.delivery.http_results import ACCEPTED, ParsedReply

MAX_BLOCKS, MAX_BLOCK_LENGTH = 50, 3000
# Slack also limits the total size of the blocks, but does not publish the limit.
MAX_BYTES = 12_000


def _mrkdwn(span: TextSpan) -> str:
    text = escape_markup(span.text).replace("&", "&amp;")
    if span.url:
        return f"<{span.url.replace('&', '&amp;')}|{text}>"
    return f"*{text}*" if span.bold else text


class Slack(ChatService):
    pace = 1.1

    def body(self, post: ChatMessage) -> Json:
        texts = [
            _mrkdwn(TextSpan(post.heading, bold=True)),
            *(render_paragraphs([lines], _mrkdwn) for lines in post.paragraphs()),
        ]
        # Verbatim, or Slack would turn a bare #name into a link to that channel.
        blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}} for text in texts]
        return {"text": texts[0], "blocks": blocks, "unfurl_links": False, "unfurl_media": False}

    def fits(self, post: ChatMessage) -> bool:
        body = self.body(post)
        longest = max(utf16_length(block["text"]["text"]) for block in body["blocks"])
        return len(body["blocks"]) <= MAX_BLOCKS and longest <= MAX_BLOCK_LENGTH and len(serialised(body)) <= MAX_BYTES

    def read(self, reply: http.Response, data: Json) -> ParsedReply | None:
        return ACCEPTED if reply.ok and (reply.body.strip() == b"ok" or data.get("ok") is True) else None
