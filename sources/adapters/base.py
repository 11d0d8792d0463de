"""The input and output types of every parser, and shared checks on untrusted documents."""

import re
import time
import zlib
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from aggregator.http import MAX_BYTES
from aggregator.text.amounts import parse_amount, scale_of
from aggregator.text.encoding import to_text
from aggregator.text.messages import StoredMessage, stored_message
from aggregator.text.normalize import HAN
from sources.parsing.dates import parse_date

MAX_ENTRIES = 10_000
# Thousands of unparseable dates would take minutes. After this many seconds, the slow date parser is skipped.
DATE_PARSING_SECONDS = 5

_HAN = re.compile(f"[{HAN}]")
# Real feeds declare entities only for single characters. One that holds other entities or long text can be a bomb.
_ENTITY = re.compile(rb"""<!ENTITY\s+(?:%\s+)?[^\s>]{1,200}\s+(?:"([^"]{0,101})|'([^']{0,101}))""")
_MULTIPLIES = re.compile(rb"&(?!#)|&#0*38;|&#x0*26;|%\w+;|.{101}", re.DOTALL)
_PROLOG = re.compile(rb"(?:[^<]+|<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)|<(?!\w))*+", re.DOTALL)


class ParseError(Exception):
    """The response is not what this kind of source should return. `note` is the message for editors."""

    def __init__(self, note: StoredMessage) -> None:
        super().__init__(note)
        self.note = note


@dataclass(slots=True)
class FeedEntry:
    url: str = ""
    title: str = ""
    text: str = ""
    guid: str = ""
    author: str = ""
    published: datetime | None = None
    image: str = ""
    html: str = ""
    original: str = ""
    points: int | None = None
    comments: int | None = None
    whole: bool = False  # The source says that this is the full text, however short.
    outbound_urls: Sequence[str] = ()  # Links that are not in `html` or `text`.


@dataclass(slots=True)
class FeedPage:
    entries: list[FeedEntry]
    title: str = ""
    site_url: str = ""
    next: str = ""  # The URL of the next page, followed while all entries are recent.
    parts: list[str] = field(default_factory=list)  # URLs that this page points to, all to be fetched.


@dataclass(slots=True)
class FetchedDocument:
    body: bytes
    url: str
    now: datetime
    zone: str = "UTC"
    charset: str = ""  # The charset that the server declared.
    encoding: str = ""  # An editor's override, for a source that declares the wrong charset.
    options: Mapping[str, str] = field(default_factory=dict)
    _dating: float = 0

    def text(self, default_charset: str = "") -> str:
        # An XML declaration counts only at the very start, and many feeds put blank lines before it.
        return to_text(self.body.lstrip(), self.charset or default_charset, self.encoding).lstrip()

    def date(self, written: object, title: str = "") -> datetime | None:
        began, chinese = time.thread_time(), bool(_HAN.search(title))
        moment = parse_date(
            written, ZoneInfo(self.zone), self.now, chinese=chinese, thorough=self._dating < DATE_PARSING_SECONDS
        )
        self._dating += time.thread_time() - began
        return moment


def gunzip_if_needed(body: bytes) -> bytes:
    """Decompress a file that was published gzipped. Any other body is returned unchanged."""
    if not body.startswith(b"\x1f\x8b"):
        return body
    try:
        body = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, MAX_BYTES + 1)
    except zlib.error:
        raise ParseError(stored_message("The gzipped file is damaged.")) from None
    if len(body) > MAX_BYTES:
        raise ParseError(
            stored_message("The gzipped file unpacks to more than %(size)s MB.", size=MAX_BYTES // 1_000_000)
        )
    return body


def refuse_entity_bomb(body: bytes) -> None:
    flat = body.replace(b"\x00", b"")  # So that UTF-16 and UTF-32 are seen too.
    # An article may quote an entity declaration, so only one before the root element counts.
    if b"<!ENTITY" not in flat or not ((prolog := _PROLOG.match(flat)) and b"<!ENTITY" in prolog[0]):
        return
    if flat.count(b"&") > 500_000 or any(_MULTIPLIES.search(b"".join(value)) for value in _ENTITY.findall(flat)):
        raise ParseError(
            stored_message("The file declares XML entities that could expand without limit, so it was refused.")
        )


def refuse_too_many(entries: Sized) -> None:
    if len(entries) > MAX_ENTRIES:
        raise ParseError(
            stored_message("The reply has more than %(count)s articles, so it was refused.", count=f"{MAX_ENTRIES:,}")
        )


def parse_count(value: object) -> int | None:
    """Parse an engagement count such as 12, "1.2k" or "3万". Return None if it is not a number."""
    found = re.match(r"\s*(\d{1,12}(?:\.\d+)?)\s*([kKmM万wW]?)", str(value).replace(",", ""))
    if not found:
        return None
    return min(round(parse_amount(found[1]) * scale_of(found[2].lower().replace("w", "万"))), 2_000_000_000)
