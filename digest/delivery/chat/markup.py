"""Escapes untrusted text and renders it in chat markup."""

import re
from collections.abc import Callable

from digest.delivery.chat.messages import Line, TextSpan

# The services' Markdown dialects support backslash escapes only partly or not at all, so each special character is
# replaced by its full-width form, which looks similar and has no special meaning.
_FULL_WIDTH = {ord(sign): ord(sign) + 0xFEE0 for sign in "[]<>*_`~|\\"}
_MENTION = re.compile(r"@(?=\S)")
_OPENS_A_BLOCK = re.compile(r"^(?=[#+=-]|\d+[.)] )")


def escape_mentions(text: str) -> str:
    return _MENTION.sub("＠", text)


def escape_markup(text: str) -> str:
    return _OPENS_A_BLOCK.sub("\u200b", escape_mentions(text).translate(_FULL_WIDTH))


def markdown(span: TextSpan) -> str:
    text = escape_markup(span.text)
    if span.url:
        return f"[{text}]({span.url})"
    return f"**{text}**" if span.bold else text


def render_paragraphs(paragraphs: list[list[Line]], mark: Callable[[TextSpan], str], line_break: str = "\n") -> str:
    return "\n\n".join(line_break.join("".join(map(mark, line)) for line in lines) for lines in paragraphs)


def utf16_length(text: str) -> int:
    """Return the length in UTF-16 code units, which is how services written in JavaScript or Java count characters."""
    return len(text.encode("utf-16-le")) // 2
