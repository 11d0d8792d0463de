"""Validates and normalizes e-mail addresses."""

import re
import unicodedata

lazy import idna

_ATOM = r"[a-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LABEL = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_ADDRESS = re.compile(rf"{_ATOM}(?:\.{_ATOM})*@(?:{_LABEL}\.)+(?=[a-z].){_LABEL}")
_NAMED = re.compile(r"[^<>@]*<([^<>]+)>")


def clean_email_address(typed: str) -> str | None:
    """Return the address in lower-case ASCII, safe for a header or an SMTP command, or None if it is not one valid
    address.
    """
    if len(typed) > 500:
        return None
    text = unicodedata.normalize("NFKC", typed).strip(" \t\r\n\u200b\u200e\u200f\ufeff;,").lower()
    if named := _NAMED.fullmatch(text):
        text = named[1].strip()
    # Also remove the apostrophe that a CSV export puts before what could be read as a formula.
    local, _, domain = re.sub(r"^(mailto:|'(?=[=+-]))", "", text).partition("@")
    if not domain.isascii():
        try:
            domain = idna.encode(domain, uts46=True).decode()
        except UnicodeError:
            return None
    address = f"{local}@{domain}"
    # A mail program would decode "=?...?=" and then show, or reply to, another address.
    fits = len(local) <= 64 and len(address) <= 254 and "=?" not in local
    return address if fits and _ADDRESS.fullmatch(address) else None
