"""Reads an e-mail message: who sent it, to whom, and its body as HTML. Pure."""

import email
import email.policy
import re
from dataclasses import dataclass, replace
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import EmailMessage, MIMEPart
from email.utils import getaddresses
from typing import Any

lazy from markdown_it import MarkdownIt

from aggregator.text.encoding import to_text
from aggregator.text.language import length_in_words
from aggregator.text.normalize import one_line
from sources.newsletters.forwards import strip_forward_headers, strip_forward_prefix
from sources.newsletters.lines import read_lines

# The time that the standard library takes grows with the square of a header's length.
MAX_HEADER_LENGTH = 2000
MAX_PARTS = 200
MAX_MARKDOWN_LENGTH = 500_000
# Below this many words, a body is only a note on its attachments, or a placeholder for another version.
MIN_BODY_WORDS = 40

_RECIPIENT_HEADERS = ("To", "Delivered-To", "X-Original-To", "X-Forwarded-To")
# Substack and beehiiv name the post's public page in the last two.
_WEB_PAGE_HEADERS = ("Archived-At", "List-Post", "X-Newsletter")
_URL = re.compile(r"https?://[^\s<>,]+")
_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s+(?==\?))?)+", re.IGNORECASE)
_DOCUMENT_TAG = re.compile(r"</?(?:html|body)\b[^<>]*>", re.IGNORECASE)
# Markdown would take "[1]: URL" for a definition, and link only the number in the text.
_REFERENCE_COLON = re.compile(r"(?<=\d\]):(?=\s*<?https?://)")
_WRAPPED_LINE = re.compile(r"(?<=[^\n]{55})\n(?=[^\W\d]|[(\[“\"])|(?<=\S)\n(?=[<(\[]?https?://)")


class UnreadableMail(ValueError):
    pass


@dataclass(frozen=True)
class Mail:
    subject: str
    date: str
    html: str
    sender_name: str
    sender_address: str
    list_id: str
    message_id: str
    recipients: list[str]
    web_page: str
    unsubscribe_links: list[str]
    # The receiving server found that it does not come from the domain of its From address.
    is_forged: bool


def _short_header(name: str, value: str) -> Any:
    return email.policy.default.header_factory(name, value[:MAX_HEADER_LENGTH])


_POLICY = email.policy.default.clone(header_factory=_short_header)


def read_mails(data: bytes) -> list[Mail]:
    """Return the messages that `data` forwards as attachments, or else the message itself. Raises UnreadableMail."""
    data = re.sub(rb"\r\n?", b"\n", data)
    if data.lower().count(b"\ncontent-type:") > MAX_PARTS or data.count(b"\n--") > 10 * MAX_PARTS:
        raise UnreadableMail
    try:
        message = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=_POLICY)
        outer, attached = _read(message), [] if "report" in message.get_content_type() else _find_attached(message)
        is_forward = strip_forward_prefix(subject := str(message.get("Subject", ""))) != subject
        if attached and (is_forward or _count_words(outer.html) < MIN_BODY_WORDS):
            return [_attribute_to_forwarder(_read(each), outer) for each in attached]
        return [outer]
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError) as fault:
        raise UnreadableMail from fault


def _find_attached(message: EmailMessage) -> list[EmailMessage]:
    attached = []
    for part in message.iter_parts():
        if part.get_content_type() == "message/rfc822":
            attached.append(part.get_content())
        elif (part.get_filename() or "").lower().endswith(".eml") and isinstance(
            data := part.get_payload(decode=True), bytes
        ):
            attached.append(email.message_from_bytes(data, policy=_POLICY))
    return attached


def _attribute_to_forwarder(inner: Mail, outer: Mail) -> Mail:
    """No server verifies the headers of an attachment, so the sender that an editor accepts is that of `outer`."""
    return replace(
        inner,
        sender_name=outer.sender_name,
        sender_address=outer.sender_address,
        list_id=outer.list_id,
        recipients=sorted({*inner.recipients, *outer.recipients, outer.sender_address}),
        is_forged=outer.is_forged,
    )


def _read(message: EmailMessage) -> Mail:
    raw: dict[str, list[str]] = {}
    for name, value in message.raw_items():
        raw.setdefault(name.lower(), []).append(to_text(value[:MAX_HEADER_LENGTH].encode(errors="surrogateescape")))

    def header(name: str) -> str:
        """The first header with this name, unfolded. Its encoded words are not decoded."""
        return one_line(raw.get(name.lower(), [""])[0])

    name, address = next((pair for pair in getaddresses([header("From")]) if "@" in pair[1]), ("", ""))
    recipients = {pair[1].lower() for each in _RECIPIENT_HEADERS for pair in getaddresses([header(each)])}
    subject = _decoded(header("Subject"))
    html, quoted_recipients = strip_forward_headers(subject, _body_as_html(message).replace("\0", ""))
    recipients.update(each.lower() for each in quoted_recipients)
    return Mail(
        subject=strip_forward_prefix(subject)[:300],
        date=header("Date"),
        html=html,
        sender_name=_decoded(name)[:200],
        sender_address=address.lower()[:254],
        list_id=header("List-Id").rpartition("<")[2].rstrip(">").lower(),
        message_id=header("Message-ID"),
        recipients=sorted(each for each in recipients if re.fullmatch(r".+@.+\..+", each)),
        web_page=next((url for each in _WEB_PAGE_HEADERS for url in _URL.findall(header(each))), ""),
        unsubscribe_links=_URL.findall(_decoded(header("List-Unsubscribe"))),
        # Only the topmost is the receiving server's own.
        is_forged=bool(re.search(r"\bdmarc=fail\b", header("Authentication-Results"), re.IGNORECASE)),
    )


def _decoded(text: str) -> str:
    return one_line(_ENCODED_WORDS.sub(_decode_words, text))


def _decode_words(match: re.Match[str]) -> str:
    """Decode as a browser does, because senders label GBK as GB2312 and Windows-1252 as ISO-8859-1."""
    try:
        parts = decode_header(match[0])
    except HeaderParseError:
        return match[0]
    return "".join(to_text(data, charset or "") if isinstance(data, bytes) else data for data, charset in parts)


def _body_as_html(part: MIMEPart) -> str:
    if part.is_attachment():
        return ""
    if part.get_content_maintype() == "multipart":
        children = sorted(part.iter_parts(), key=lambda child: child.get_content_type() == "text/plain")
        if part.get_content_subtype() == "alternative":
            return _choose_version([_body_as_html(child) for child in children])
        # Apple Mail splits the text around each inline image.
        bodies = [body for child in part.iter_parts() if (body := _body_as_html(child))]
        return bodies[0] if len(bodies) == 1 else "<br>".join(_DOCUMENT_TAG.sub("", body) for body in bodies)
    content = part.get_payload(decode=True)
    if part.get_content_type() not in ("text/html", "text/plain") or not isinstance(content, bytes):
        return ""
    text = to_text(content, part.get_content_charset() or "")
    if part.get_content_subtype() == "html":
        return text
    text = _REFERENCE_COLON.sub("", text[:MAX_MARKDOWN_LENGTH].replace("\r", ""))
    return from_markdown(_WRAPPED_LINE.sub(" ", text))


def _choose_version(versions: list[str]) -> str:
    """Return the first of `versions`, unless it is empty or a placeholder and another has the text."""
    if not versions or (word_count := _count_words(versions[0])) >= MIN_BODY_WORDS:
        return versions[0] if versions else ""
    longest = max(versions, key=_count_words)
    return longest if not word_count or _count_words(longest) >= MIN_BODY_WORDS + word_count else versions[0]


def _count_words(html: str) -> float:
    return sum(length_in_words(_URL.sub("", line.text)) for line in read_lines(html))


def from_markdown(text: str) -> str:
    return str(MarkdownIt("commonmark", {"breaks": True}).enable("table").render(text))
