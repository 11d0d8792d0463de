"""Rewrites the links in an issue's mail, to count clicks or to add UTM parameters."""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass
from datetime import date
from html import escape, unescape
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.conf import settings
from django.utils.crypto import constant_time_compare

from digest.delivery.signed_links import LinkSigner, site_url

_LINK = re.compile(r'(<a\s[^<>]*?href=")(https?://[^"]+)', re.IGNORECASE)
_ADDRESS_IN_TEXT = re.compile(r"https?://\S+", re.IGNORECASE)
# With one of these parameters the address is signed, or is tagged already. "sn" and "chksm" are WeChat's.
_LEAVE_ALONE = re.compile(r"utm_.*|(.*[-_])?(sig|sign|signature|hmac|token|key|policy|expires)|sn|chksm", re.IGNORECASE)


@dataclass(frozen=True)
class CountedLink:
    """All that a /go/ address says. It needs no stored row, so it outlives a restore from an older backup."""

    edition: str
    date: date
    url: str
    utm: bool = False

    def token(self, signer: LinkSigner) -> str:
        text = f"{self.edition} {self.date:%Y%m%d} {self.utm:d} {self.url}"
        encoded = urlsafe_b64encode(text.encode(errors="replace")).decode().rstrip("=")
        return f"{encoded}.{signer.mark('click', encoded)}"

    @classmethod
    def from_token(cls, token: str, signer: LinkSigner) -> CountedLink | None:
        encoded, _dot, mark = token.partition(".")
        if not constant_time_compare(mark, signer.mark("click", encoded)):
            return None
        edition, day, utm, url = urlsafe_b64decode(f"{encoded}==").decode().split(" ", 3)
        return cls(edition, date.fromisoformat(day), url, utm == "1")

    @property
    def destination(self) -> str:
        address, hash_sign, fragment = self.url.partition("#")
        names = (name for name, _value in parse_qsl(address.partition("?")[2], keep_blank_values=True))
        if not self.utm or any(map(_LEAVE_ALONE.fullmatch, names)):
            return self.url
        source, campaign = urlsplit(settings.SITE_URL).hostname, f"{self.edition}-{self.date}"
        added = urlencode({"utm_source": source, "utm_medium": "email", "utm_campaign": campaign})
        return f"{address}{'&' if '?' in address else '?'}{added}{hash_sign}{fragment}"


def links_in(html: str) -> list[str]:
    return [unescape(url) for _opening, url in _LINK.findall(html)]


@dataclass(frozen=True)
class LinkRewriter:
    edition: str
    date: date
    count: bool
    utm: bool

    def rewrite(self, text: str, html: str, slot: str) -> tuple[str, str]:
        """Leaves alone the links for subscribing, and the reader's own, which hold `slot`."""
        signer, new = LinkSigner(), {}
        for url in links_in(html):
            if slot not in url and not url.startswith(site_url("/subscribe/")):
                link = CountedLink(self.edition, self.date, url, self.utm)
                new[url] = site_url(f"/go/{link.token(signer)}") if self.count else link.destination

        def in_html(found: re.Match[str]) -> str:
            return found[1] + escape(new[url]) if (url := unescape(found[2])) in new else found[0]

        def in_text(found: re.Match[str]) -> str:
            # A link inside a sentence is printed in brackets.
            ends = (len(found[0]), *(bracket.start() for bracket in re.finditer(r"[)）]", found[0])))
            return next((new[found[0][:end]] + found[0][end:] for end in ends if found[0][:end] in new), found[0])

        return _ADDRESS_IN_TEXT.sub(in_text, text), _LINK.sub(in_html, html)
