"""The Django views that pass requests to the API and the MCP server, importing each on first use."""

from django.http import HttpRequest, HttpResponse
from django.urls import resolve

lazy from digest.web.api.mcp_asgi import handle_mcp_request

API_ROUTES = "digest.web.api.routes"


def read_only_api(request: HttpRequest, rest: str) -> HttpResponse:
    # The API has no HEAD of its own; the server drops the body.
    request.method = "GET"
    return api(request, rest)


def api(request: HttpRequest, rest: str) -> HttpResponse:
    match = resolve(f"/{rest}", API_ROUTES)
    return match.func(request, **match.kwargs)  # type: ignore[no-any-return]


def mcp(request: HttpRequest) -> HttpResponse:
    return handle_mcp_request(request)
