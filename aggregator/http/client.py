"""Sends one HTTP request: follows redirects, enforces size and time limits, and turns failures into messages."""

import base64
import ssl
import time
from functools import cache
from urllib.parse import unquote

import httpcore2
import httpx2
import socksio
from django.conf import settings

from aggregator.http.network_guard import GuardedBackend, check_proxied_host, pin_proxied_host
from aggregator.http.types import MAX_REDIRECTS, HttpError, Request, Response
from aggregator.text.messages import StoredMessage, stored_message

_REDIRECTS, _PERMANENT = {301, 302, 303, 307, 308}, {301, 308}
_PROXY_ERRORS = (httpcore2.ProxyError, socksio.ProtocolError)
_NOT_SENT = (httpcore2.ConnectError, httpcore2.ConnectTimeout, httpcore2.LocalProtocolError, *_PROXY_ERRORS)
_FAILURES = (
    httpcore2.NetworkError,
    httpcore2.TimeoutException,
    httpcore2.ProtocolError,
    httpx2.DecodingError,
    *_PROXY_ERRORS,
)


def send(request: Request) -> Response:
    deadline = time.monotonic() + request.seconds
    url = first = _parse(request.url)
    cookies, moved_to, permanent = httpx2.Cookies(), "", True
    for _ in range(MAX_REDIRECTS + 1):
        outgoing = httpx2.Request(request.method, url, headers=_headers(request, url, first), content=request.body)
        if cookies:
            cookies.set_cookie_header(outgoing)
        response, body = _exchange(request, outgoing, deadline)
        if not (request.redirects and response.status_code in _REDIRECTS and "location" in response.headers):
            return Response(str(url), response.status_code, dict(response.headers.items()), body, moved_to)
        # Some sites set a cookie and redirect to themselves. Cookies last only for this chain of redirects.
        cookies.extract_cookies(response)
        url = _parse(response.headers["location"], url)
        if request.before_redirect:
            request.before_redirect(str(url))
        permanent = permanent and response.status_code in _PERMANENT
        moved_to = str(url) if permanent else moved_to
    sentence = stored_message("%(host)s redirected more than %(count)s times.", host=first.host, count=MAX_REDIRECTS)
    raise HttpError(sentence, may_have_arrived=True, refused=True)


def _parse(text: str, base: httpx2.URL | None = None) -> httpx2.URL:
    try:
        url = base.join(text) if base else httpx2.URL(text.strip())
        if url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 65536:
            return url
    except httpx2.InvalidURL, ValueError:
        pass
    if base:
        sentence = stored_message("%(host)s redirected to something that is not a web address.", host=base.host)
        raise HttpError(sentence, may_have_arrived=True, refused=True)
    raise HttpError(
        stored_message("This is not a web address. It should begin with https:// or http://."), refused=True
    )


def _headers(request: Request, url: httpx2.URL, first: httpx2.URL) -> httpx2.Headers:
    headers = httpx2.Headers(
        {"User-Agent": settings.USER_AGENT, "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}, encoding="utf-8"
    )
    headers.update(httpx2.Headers(request.headers, encoding="utf-8"))
    upgraded = (first.scheme, first.port, url.scheme, url.port) == ("http", None, "https", None)
    if url.host == first.host and (upgraded or (url.scheme, url.port) == (first.scheme, first.port)):
        if first.userinfo:
            headers["Authorization"] = "Basic " + base64.b64encode(unquote(first.userinfo).encode()).decode()
        headers.update(httpx2.Headers(request.secret_headers, encoding="utf-8"))
    return headers


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _core_url(url: httpx2.URL) -> httpcore2.URL:
    return httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)


def _create_pool(url: httpx2.URL, request: Request, deadline: float) -> tuple[httpcore2.ConnectionPool, httpcore2.URL]:
    """Return a connection pool, and the URL to request from it."""
    tls = _tls() if url.scheme == "https" else None
    operator_proxy, host = settings.PROXY.for_url(str(url)), url.raw_host.decode()
    backend = GuardedBackend(settings.NETWORKS, deadline)
    if not (address := request.proxy or operator_proxy):
        return httpcore2.ConnectionPool(tls, network_backend=backend), _core_url(url)
    # The operator's proxy may be on any network, and looks names up itself. An editor's is checked like any other host.
    if is_operator_proxy := address == operator_proxy:
        backend.networks = None
    if request.is_untrusted:
        url = url.copy_with(host=pin_proxied_host(host, settings.NETWORKS))
        backend.tls_names[url.host] = host
    else:
        check_proxied_host(host, settings.NETWORKS, look_up=not is_operator_proxy)
    proxy = httpx2.Proxy(address)
    core_proxy = httpcore2.Proxy(_core_url(proxy.url), proxy.raw_auth)
    return httpcore2.ConnectionPool(tls, proxy=core_proxy, network_backend=backend), _core_url(url)


def _exchange(request: Request, outgoing: httpx2.Request, deadline: float) -> tuple[httpx2.Response, bytes]:
    url = outgoing.url
    try:
        pool, target = _create_pool(url, request, deadline)
        with pool, pool.stream(request.method, target, headers=outgoing.headers.raw, content=request.body) as raw:
            response = httpx2.Response(raw.status, headers=raw.headers, content=raw.iter_stream(), request=outgoing)
            skip = raw.status == 304 or (raw.status in _REDIRECTS and request.redirects)
            return response, b"" if skip else _read(response, request.max_bytes)
    except _FAILURES as error:
        sentence = _explain(error, url.host, request.seconds, bool(request.proxy or settings.PROXY.for_url(str(url))))
        raise HttpError(sentence, may_have_arrived=not isinstance(error, _NOT_SENT)) from error


def _read(response: httpx2.Response, max_bytes: int) -> bytes:
    declared = response.headers.get("content-length", "")
    chunks, size = [], 0
    if not (declared.isdecimal() and int(declared) > max_bytes):
        for chunk in response.iter_bytes():
            size += len(chunk)
            if size > max_bytes:
                break
            chunks.append(chunk)
        else:
            return b"".join(chunks)
    sentence = stored_message(
        "The reply from %(host)s is larger than %(size)s MB.", host=response.url.host, size=f"{max_bytes / 1e6:g}"
    )
    raise HttpError(sentence, may_have_arrived=True, refused=True)


def _explain(error: Exception, host: str, seconds: float, is_proxied: bool) -> StoredMessage:
    match error:
        case httpcore2.ConnectError() if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return stored_message("The security certificate of %(host)s is expired or not valid for it.", host=host)
        case httpcore2.ConnectError() | httpcore2.ConnectTimeout() if is_proxied:
            return stored_message(
                "No connection could be made to %(host)s through the proxy. Is the proxy running?", host=host
            )
        case httpcore2.ConnectError() | httpcore2.ConnectTimeout():
            return stored_message(
                "No connection could be made to %(host)s. It may be down or blocked from here.", host=host
            )
        case httpcore2.ProxyError() | socksio.ProtocolError():
            return stored_message("The proxy would not connect to %(host)s.", host=host)
        case httpcore2.TimeoutException():
            return stored_message(
                "%(host)s took more than %(seconds)s seconds to answer.", host=host, seconds=f"{seconds:g}"
            )
        case httpcore2.LocalProtocolError():
            return stored_message("A header for %(host)s holds characters that cannot be sent.", host=host)
        case httpx2.DecodingError():
            return stored_message("%(host)s sent a compressed reply that is damaged.", host=host)
    return stored_message("%(host)s broke off before its reply was complete.", host=host)
