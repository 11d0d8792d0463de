"""The guarded HTTP client. Every request to a URL that a person or a source supplied goes through `get` or `post`.

Every HTTP status is returned as a `Response`. When there is no response, `HttpError` says why and whether the request
may have arrived. httpx2 is loaded by the first request, so this package is cheap to import.
"""

import json as jsonlib
from collections.abc import Callable, Mapping

from aggregator.http.types import MAX_BYTES, MAX_REDIRECTS, MAX_SECONDS, HttpError, Request, Response, host_of
lazy from aggregator.http.client import send

__all__ = ["MAX_BYTES", "MAX_REDIRECTS", "MAX_SECONDS", "HttpError", "Response", "get", "host_of", "post"]


def get(
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    secret_headers: Mapping[str, str] | None = None,
    proxy: str = "",
    max_bytes: int = MAX_BYTES,
    seconds: float = MAX_SECONDS,
    before_redirect: Callable[[str], object] | None = None,
    is_untrusted: bool = False,
) -> Response:
    """Fetch a URL. `secret_headers` are not sent after a redirect to another origin.

    `before_redirect` is called with each redirect's target URL, and may raise to stop there.

    `is_untrusted` is for a URL that no editor chose. Its host is always resolved locally, and a proxy is given the
    checked IP address instead of the name.
    """
    limits = (max_bytes, seconds, before_redirect, is_untrusted)
    return send(Request("GET", url, headers or {}, secret_headers or {}, None, proxy, *limits))


def post(
    url: str,
    *,
    method: str = "POST",
    json: object = None,
    body: bytes = b"",
    headers: Mapping[str, str] | None = None,
    proxy: str = "",
    max_bytes: int = MAX_BYTES,
    seconds: float = MAX_SECONDS,
) -> Response:
    """Send `json` as compact UTF-8, or else `body`, exactly once: a redirect is returned and not followed.

    `method` may also be PUT or PATCH.
    """
    if json is not None:
        body = jsonlib.dumps(json, ensure_ascii=False, separators=(",", ":")).encode()
        headers = {"Content-Type": "application/json; charset=utf-8", **(headers or {})}
    return send(Request(method, url, headers or {}, {}, body, proxy, max_bytes, seconds))
