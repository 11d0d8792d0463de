"""A generic JSON webhook, signed as the Standard Webhooks specification describes."""

import base64
import time

from aggregator import http
from digest.delivery.chat.base import ChatRequest, ChatService, Json, serialised, signature
from digest.delivery.chat.messages import WEB_LINK, ChatMessage
from digest.delivery.http_results import ACCEPTED, ParsedReply
from digest.models import Channel

MAX_BYTES = 500_000


def signing_key(secret: str) -> bytes:
    """Raises ValueError if what follows "whsec_" is not base64."""
    return base64.b64decode(secret[6:], validate=True) if secret.startswith("whsec_") else secret.encode()


class Webhook(ChatService):
    pace = 0.2

    def body(self, post: ChatMessage) -> Json:
        fields = ("section", "title", "url", "summary", "credit")
        entries = [{name: getattr(block, name) for name in fields} for block in post.blocks if block.id != WEB_LINK]
        data = {"title": post.title, "url": post.url, "language": post.language, "part": post.part, "parts": post.parts}
        return {"type": post.kind, "data": data | {"entries": entries}}

    def fits(self, post: ChatMessage) -> bool:
        return len(serialised(self.body(post))) <= MAX_BYTES

    def call(self, channel: Channel, body: Json, key: str) -> ChatRequest:
        seconds = str(int(time.time()))
        signed = signature(signing_key(channel.secret), f"{key}.{seconds}.".encode() + serialised(body))
        headers = {"webhook-id": key, "webhook-timestamp": seconds, "webhook-signature": f"v1,{signed}"}
        return ChatRequest(channel.url, body, headers)

    def read(self, reply: http.Response, data: Json) -> ParsedReply | None:
        return ACCEPTED if reply.ok and data.get("ok") is not False else None
