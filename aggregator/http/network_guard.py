"""SSRF protection: connections go only to networks that COPYDESK_NETWORKS allows, and end at a deadline."""

import socket
import ssl
import time
from collections.abc import Iterable
from ipaddress import ip_address, ip_network
from typing import Any

import httpcore2

from aggregator.config.network import AllowedNetworks, parse_ip_literal
from aggregator.http.types import HttpError
from aggregator.text.messages import stored_message

CONNECT_SECONDS = 10.0
# Clash, Surge and sing-box answer every look-up from this range, and connect to the real host themselves.
FAKE_ADDRESSES = ip_network("198.18.0.0/15")


def permitted_addresses(host: str, networks: AllowedNetworks | None) -> list[str]:
    """Resolve a host and return its allowed IP addresses. With no `networks`, all of them are allowed."""
    if address := parse_ip_literal(host):
        found = [address]
    elif networks and not networks.may_look_up(host):
        raise _not_allowed_error(host)
    else:
        try:
            answers = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except OSError, UnicodeError:
            raise HttpError(
                stored_message("The name %(host)s could not be found. Check its spelling.", host=host)
            ) from None
        found = list(dict.fromkeys(ip_address(answer[4][0]) for answer in answers))
    allowed = [each for each in found if not networks or networks.lists(host) or networks.allows(each)]
    if not allowed and not address and any(each in FAKE_ADDRESSES for each in found):
        sentence = stored_message(
            "%(host)s resolves into 198.18.0.0/15, as every name does behind Clash and similar proxies. "
            "Set COPYDESK_PROXY to that proxy's address, such as http://127.0.0.1:7890.",
            host=host,
        )
        raise HttpError(sentence)
    if not allowed:
        raise _not_allowed_error(host)
    return [str(each) for each in allowed]


def check_proxied_host(host: str, networks: AllowedNetworks, look_up: bool) -> None:
    """Refuse a host that a proxy must not be asked for. Behind a proxy, this machine may not know a name's address."""
    if look_up or parse_ip_literal(host) or not networks.may_look_up(host):
        try:
            permitted_addresses(host, networks)
        except HttpError as error:
            if error.refused:
                raise


def pin_proxied_host(host: str, networks: AllowedNetworks) -> str:
    """Return the checked IP address to give a proxy instead of `host`, so that its own DNS cannot bypass `networks`.

    A name that `networks` lists is returned unchanged. Raises HttpError if `host` has no allowed address.
    """
    if networks.lists(host):
        return host
    # IPv4 is preferred, because the proxy may have no IPv6 route.
    return min(permitted_addresses(host, networks), key=lambda address: ":" in address)


def _not_allowed_error(host: str) -> HttpError:
    sentence = stored_message(
        "%(host)s is outside the networks that may be contacted. If you trust it, add it to COPYDESK_NETWORKS.",
        host=host,
    )
    return HttpError(sentence, refused=True)


class GuardedBackend(httpcore2.NetworkBackend):
    """Connects to the exact IP address that was checked, which prevents DNS rebinding."""

    def __init__(self, networks: AllowedNetworks | None, deadline: float) -> None:
        self.networks, self.deadline = networks, deadline
        # By pinned IP address, the host name that TLS must verify.
        self.tls_names: dict[str | None, str] = {}

    def seconds_left(self, late: type[Exception]) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise late("deadline passed")
        return left

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.NetworkStream:
        *others, last = permitted_addresses(host, self.networks)
        for address in others:
            try:
                return self._connect(address, port)
            except httpcore2.ConnectError, httpcore2.ConnectTimeout:
                continue
        return self._connect(last, port)

    def _connect(self, address: str, port: int) -> httpcore2.NetworkStream:
        seconds = min(CONNECT_SECONDS, self.seconds_left(httpcore2.ConnectTimeout))
        return _TimedStream(httpcore2.SyncBackend().connect_tcp(address, port, seconds), self)


class _TimedStream(httpcore2.NetworkStream):
    """Applies one overall deadline.

    The library's timeouts are per read, so a server that sends slowly never hits them.
    """

    def __init__(self, stream: httpcore2.NetworkStream, backend: GuardedBackend) -> None:
        self.stream, self.backend = stream, backend

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self.stream.read(max_bytes, self.backend.seconds_left(httpcore2.ReadTimeout))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self.stream.write(buffer, self.backend.seconds_left(httpcore2.WriteTimeout))

    def close(self) -> None:
        self.stream.close()

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        seconds = self.backend.seconds_left(httpcore2.ConnectTimeout)
        server_hostname = self.backend.tls_names.get(server_hostname, server_hostname)
        return _TimedStream(self.stream.start_tls(ssl_context, server_hostname, seconds), self.backend)

    def get_extra_info(self, info: str) -> Any:
        return self.stream.get_extra_info(info)
