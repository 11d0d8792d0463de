"""Removes what a mail client adds to a message that is forwarded inline. Pure."""

import re
from html import unescape

from aggregator.text.normalize import one_line

# The number of text lines that are searched for the quoted headers.
MAX_NOTE_LINES = 40

_SUBJECT_PREFIX = re.compile(
    r"^(?:\[(?:ext|external)\]\s*)?(?:(?:fwd?|wg|tr|rv|enc|转发|轉寄|轉發|転送)(?:\[\d\])?\s?[:：]\s*)+"
    r"|^\[fwd?:\s*(.*)\]$",
    re.IGNORECASE,
)
_LINE_END = re.compile(r"<(?:br|div|p|tr|table|hr|h[1-6])\b[^<>]*>|</(?:div|p|tr|h[1-6])>", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")
_STYLE = re.compile(r"<style\b[^<>]*>[^<]*</style>", re.IGNORECASE)
_FROM = r"from|von|de|发件人|寄件者|寄件人|差出人"
_FROM_HEADER = re.compile(rf"(?:^|--)[\s>*]*(?:{_FROM})\s?[:：]", re.IGNORECASE)
_HEADER = re.compile(
    rf"""[\s>*]*(?:{_FROM}|date|sent|subject|to|cc|reply-to|gesendet|datum|an|betreff|envoyé|objet|à|para|asunto|fecha
        |发送时间|发件时间|日期|时间|收件人|收件者|抄送|主\s?题|主旨|回复|件名|宛先)\s?[:：]""",
    re.VERBOSE | re.IGNORECASE,
)
_SEPARATOR = re.compile(r"forwarded message|转发的?邮件|轉寄的?郵件", re.IGNORECASE)
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}")


def strip_forward_prefix(subject: str) -> str:
    return _SUBJECT_PREFIX.sub(r"\1", subject) or subject


def strip_forward_headers(subject: str, html: str) -> tuple[str, list[str]]:
    """Return `html` without the forwarder's note and the quoted headers, and the recipients in those headers."""
    is_forward, start, text_line_count = strip_forward_prefix(subject) != subject, 0, 0
    headers, body_start = list[str](), 0
    for line_end in _LINE_END.finditer(f"{html}<br>"):
        text = one_line(unescape(_TAG.sub("", _STYLE.sub("", html[start : line_end.start()]))))
        is_forward |= len(text) < 80 and bool(_SEPARATOR.search(text))
        if is_forward and (_FROM_HEADER.search(text) or _HEADER.match(text)):
            headers.append(text)
        elif text:
            if len(headers) > 1 or (text_line_count := text_line_count + 1) > MAX_NOTE_LINES:
                break
            headers = []
        if not text or headers:
            body_start = line_end.start()
        start = line_end.end()
    if len(headers) < 2 or not any(map(_FROM_HEADER.search, headers)):
        return html, []
    recipients = _ADDRESS.findall(" ".join(header for header in headers if not _FROM_HEADER.search(header)))
    return "".join(_STYLE.findall(html[:body_start])) + html[body_start:], recipients
