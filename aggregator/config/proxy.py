"""Chooses the proxy for an outgoing request. Sources, chat, the language model and the download all ask here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from aggregator.config.network import is_public, parse_ip_literal

SCHEMES = ("http", "https", "socks5", "socks5h")
# A name with one label, a private suffix, or a number at the end, which is an IP address in another spelling.
_LOCAL_NAME = re.compile(r"[^.]*|.*\.(?:localhost|local|internal|lan|home\.arpa|\d+|0x[\da-f]*)")


def is_proxy_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in SCHEMES and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


@dataclass(frozen=True)
class OperatorProxy:
    for_http: str = ""
    for_https: str = ""
    # The hosts and domains in no_proxy.
    exempt: tuple[str, ...] = ()

    def for_url(self, url: str) -> str:
        """The proxy's address, or nothing if the request goes directly."""
        parts = urlsplit(url)
        host = (parts.hostname or "").rstrip(".")
        address = parse_ip_literal(host)
        if not is_public(address) if address else _LOCAL_NAME.fullmatch(host):
            return ""
        if any(name in ("*", host) or host.endswith(f".{name}") for name in self.exempt):
            return ""
        return self.for_https if parts.scheme == "https" else self.for_http


def read_proxy(environ: Mapping[str, str]) -> OperatorProxy:
    """COPYDESK_PROXY, or else the usual variables. Those are meant for other programs too, so a bad one is ignored."""

    def value(name: str) -> str:
        return (environ.get(name) or environ.get(name.upper(), "")).strip()

    def first_usable(*names: str) -> str:
        return next(filter(is_proxy_url, (_with_scheme(value(name)) for name in names)), "")

    own = _with_scheme(value("COPYDESK_PROXY"))
    if own and not is_proxy_url(own):
        raise ImproperlyConfigured(
            "COPYDESK_PROXY must be a proxy's address, as in http://proxy.example:3128 or socks5://127.0.0.1:7890."
        )
    return OperatorProxy(
        own or first_usable("http_proxy", "all_proxy"),
        own or first_usable("https_proxy", "all_proxy"),
        tuple(name.removeprefix("*.").lstrip(".") for name in re.findall(r"[^,\s]+", value("no_proxy").lower())),
    )


def _with_scheme(address: str) -> str:
    """Desktops write socks:// for SOCKS 5, and curl takes HOST:PORT for an HTTP proxy."""
    return re.sub(r"^socks://", "socks5://", address if "://" in address or not address else f"http://{address}")
