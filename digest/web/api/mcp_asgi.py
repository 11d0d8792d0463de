"""Running the MCP package's ASGI application for the length of one WSGI request."""

from collections.abc import MutableMapping
from typing import Any

import anyio
from asgiref.sync import async_to_sync
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from mcp.server.transport_security import TransportSecuritySettings

from digest.web.api.mcp_tools import server
from digest.web.decorators import error_response

MAX_MESSAGE_BYTES = 64_000
Message = MutableMapping[str, Any]


def handle_mcp_request(request: HttpRequest) -> HttpResponse:
    # Django has checked the host. Check the origin too, so that another site's page cannot call us through its visitor.
    own = (None, settings.SITE_URL, f"{request.scheme}://{request.get_host()}")
    if request.headers.get("Origin") not in own:
        return error_response(request, 403, _("Requests from other sites' pages are refused."))
    if request.method != "POST":
        refusal = error_response(request, 405, _("This is an MCP server. Give its address to an MCP client."))
        refusal["Allow"] = "POST"
        return refusal
    start, *parts = async_to_sync(_exchange)(request, request.read(MAX_MESSAGE_BYTES + 1))
    headers = {name.decode(): value.decode() for name, value in start["headers"]} | {"cache-control": "no-store"}
    return HttpResponse(b"".join(part.get("body", b"") for part in parts), status=start["status"], headers=headers)


async def _exchange(request: HttpRequest, body: bytes) -> list[Message]:
    app = server.streamable_http_app(
        json_response=True,
        stateless_http=True,
        max_request_body_size=MAX_MESSAGE_BYTES,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    headers = [(name.lower().encode(), value.encode("latin-1", "replace")) for name, value in request.headers.items()]
    scope = {"type": "http", "method": "POST", "path": "/mcp", "query_string": b"", "headers": headers}
    waiting, sent = [{"type": "http.request", "body": body}], list[Message]()

    async def receive() -> Message:
        if not waiting:
            await anyio.sleep_forever()
        return waiting.pop()

    async def send(message: Message) -> None:
        sent.append(message)

    async with app.router.lifespan_context(app):
        await app(scope, receive, send)
    return sent
