"""Bytes to text, for every feed, page, reply and uploaded file."""

from w3lib.encoding import html_to_unicode, to_unicode


def to_text(data: bytes, charset: str = "", override: str = "") -> str:
    """Decodes as a browser does. `charset` is what the server declared, and `override` what an editor chose."""
    if override:
        return to_unicode(data, override).removeprefix("\ufeff")
    return html_to_unicode(f"text/plain; charset={charset}", data)[1]
