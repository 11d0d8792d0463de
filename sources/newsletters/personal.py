"""Keeps what identifies a newsletter's subscriber out of the articles that are made from it. Pure."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from sources.newsletters.links import without_subscriber_parameters
from sources.newsletters.split import NewsletterLink
from sources.parsing.url_utils import is_home_page, site_domain

# A long run of letters and digits, or a UUID.
_TOKEN = re.compile(r"(?<![a-z\d])(?:(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}|[\da-f]{8}(?:-[\da-f]{4}){3})", re.IGNORECASE)
_BARE_URL = re.compile(r"[<(\[]?(?:https?://|www\.)[^\s<>，。）]+>?")


class Subscriber:
    """The addresses that a message was sent to, and its own unsubscribe links."""

    def __init__(self, addresses: Iterable[str], unsubscribe_links: Iterable[str]) -> None:
        self.addresses = [address.lower() for address in addresses if "@" in address]
        self.marks = [mark.lower() for address in self.addresses for mark in _spellings(address)]
        self.unsubscribe_pages = {_page(link) for link in unsubscribe_links}

    def is_named_in(self, text: str) -> bool:
        plain = unquote(unquote(text)).lower()
        return any(mark in plain or mark in text.lower() for mark in self.marks)

    def is_unsubscribe_link(self, link: str) -> bool:
        return _page(link) in self.unsubscribe_pages

    def clean_text(self, text: str) -> str:
        """Without the subscriber's addresses, and without any link that is written out."""
        for address in self.addresses:
            text = re.sub(re.escape(address), "", text, flags=re.IGNORECASE)
        return " ".join(_BARE_URL.sub("", text).split()).lstrip(",:，： ")

    def clean_url(self, url: str) -> str:
        """Empty if the link cannot be separated from the subscriber."""
        parts = urlsplit(without_subscriber_parameters(url))
        query = "&".join(pair for pair in parts.query.split("&") if not self.is_named_in(pair))
        url = parts._replace(query=query, fragment="").geturl()
        return "" if self.is_named_in(url) or self.is_unsubscribe_link(url) else url

    def public_page(self, url: str) -> str:
        """The address of a message's web version, unless anything in it could be personal."""
        url = url and self.clean_url(url)
        return "" if not url or urlsplit(url).query or has_token(url) or is_home_page(url) else url


def _spellings(address: str) -> list[str]:
    data = address.encode()
    # The last characters of base64 depend on what follows the address.
    encoded = [encode(data).decode().rstrip("=")[:-1] for encode in (base64.b64encode, base64.urlsafe_b64encode)]
    hashes = [hashlib.new(name, data, usedforsecurity=False).hexdigest() for name in ("md5", "sha1", "sha256")]
    return [address, address.replace("@", "="), *encoded, *hashes]


def _page(link: str) -> str:
    return link.partition("//")[2].partition("#")[0].rstrip("/")


def has_token(url: str) -> bool:
    parts = urlsplit(url)
    return bool(_TOKEN.search(f"{parts.path}?{parts.query}"))


def with_unknown_trackers(links: Sequence[NewsletterLink]) -> list[NewsletterLink]:
    """Where most of a message's links are tokens on one host, that host is probably its click tracker."""
    hosts = Counter(site_domain(link.url) for link in links if link.url and has_token(link.url))
    suspects = {host for host, count in hosts.items() if count > 1 and 2 * count > len(links)}
    return [
        replace(link, url="", tracker=link.url) if link.url and site_domain(link.url) in suspects else link
        for link in links
    ]


def without_shared_parameters(links: Sequence[NewsletterLink]) -> list[NewsletterLink]:
    """A parameter with the same value on links to different sites was added by the sender, whatever its name."""
    parts = [urlsplit(link.url) for link in links]
    sites = Counter(pair for _, pair in {(url.hostname, pair) for url in parts for pair in url.query.split("&")})
    queries = ("&".join(pair for pair in url.query.split("&") if sites[pair] == 1) for url in parts)
    return [
        replace(link, url=url._replace(query=query).geturl())
        for link, url, query in zip(links, parts, queries, strict=True)
    ]
