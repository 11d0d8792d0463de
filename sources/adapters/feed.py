"""Parses RSS, RDF and Atom: plain feeds with `simple_feed`, others with feedparser. JSON Feed has its own parser."""

import io
import re
import sys
from typing import Any
from urllib.parse import urlencode

lazy import feedparser

from aggregator.text.messages import stored_message
from aggregator.text.normalize import one_line
from sources.adapters import jsonfeed
from sources.adapters.adapter import Adapter, SourcePreset
from sources.adapters.base import (
    FeedEntry,
    FeedPage,
    FetchedDocument,
    ParseError,
    parse_count,
    refuse_entity_bomb,
    refuse_too_many,
)
from sources.adapters.bridged_entries import find_first_version_month, strip_alert_outlet, strip_recording_promotions
from sources.adapters.github_releases import with_project_name
from sources.fetch.clients import FeedClient
from sources.parsing.html_text import ParsedHtml, looks_like_html, paragraphs, parse_html
from sources.parsing.url_utils import base_for_links, clean_url
lazy from sources.adapters.simple_feed import read_simple_feed

_ENTRY = re.compile(rb"<(?:item|entry)[\s/>]")
_WIDE_REFERENCES = re.compile(rb"(?:&#(?:[1-9]\d{4,11}|[xX][dD][0-9a-fA-F]{3});)+")
_ROOT_END = re.compile(rb"</(?:\w+:)?(?:rss|feed|RDF|channel)\s*>", re.IGNORECASE)
_WEB_PAGE = re.compile(
    rb"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body)", re.IGNORECASE | re.DOTALL
)
_MEDIA_PREFIX = re.compile(rb"""xmlns:(\w{1,20})\s?=\s?["']https?://search\.yahoo\.com/mrss""")
_ESCAPED_TITLE = re.compile(r"&(?:#\d{2,6}|#x\w{2,5}|amp|quot|apos|[lr][sd]quo|[mn]dash|hellip);")
_RELEASES_FEED = re.compile(r"/(?:releases|tags)(?:\.atom|\.rss|\?format=atom)")
_DATE_FIELDS = ("published", "created", "updated", "prism_publicationdate", "date")

Fields = dict[str, Any]


def read(document: FetchedDocument) -> FeedPage:
    # Imported here, because a fetch that finds nothing new needs neither lxml nor feedparser.
    body = document.text().encode()
    if body.startswith(b"{"):
        return jsonfeed.read(document)
    refuse_entity_bomb(body)
    refuse_too_many(_ENTRY.findall(body))
    body = repaired(body)
    if simple := read_simple_feed(body):
        return _page(*simple, document)
    return read_with_feedparser(body, document)


def read_with_feedparser(body: bytes, document: FetchedDocument) -> FeedPage:
    # Given bytes or text, feedparser might open them as a path or URL. Its sanitiser is off: it takes 62% of its time.
    parsed = feedparser.parse(
        io.BytesIO(body),
        response_headers={"content-type": "application/xml; charset=utf-8"},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    # Plain dicts, since FeedParserDict's key aliases cost more than the rest of this module.
    page = _page(dict(parsed.feed), [dict(fields) for fields in parsed.entries], document)
    if not page.entries:
        _refuse_if_no_feed(parsed, body)
    return page


def _page(feed: Fields, entry_fields: list[Fields], document: FetchedDocument) -> FeedPage:
    refuse_too_many(entry_fields)
    site_url = clean_url(feed.get("link", ""), document.url)
    base = base_for_links(document.url, site_url)
    entries = (_entry(fields, document, base) for fields in entry_fields)
    return FeedPage([entry for entry in entries if entry.url or entry.title or entry.text], _title(feed), site_url)


def repaired(body: bytes) -> bytes:
    """Work around the kinds of input that feedparser cannot handle."""
    body = _rename_media_descriptions(body)
    # Its time grows with the square of the blank lines before the root element.
    start = root.start() if (root := re.search(rb"<\w", body)) else len(body)
    if start > 2000:
        body = re.sub(rb"\s+", b" ", body[:start]) + body[start:]
    # It raises on an emoji that is written as character references to a UTF-16 surrogate pair.
    return _WIDE_REFERENCES.sub(_join_surrogates, body) if b"&#" in body else body


def _rename_media_descriptions(body: bytes) -> bytes:
    """feedparser takes media:description for the entry's text. Under another name it becomes a field of its own."""
    if b":description" not in body:
        return body
    prefix = declared[1] if (declared := _MEDIA_PREFIX.search(body)) else b"media"
    return re.sub(rb"<(/?)%s:description\b[^<>]{0,200}?(/?)>" % prefix, rb"<\1mediadescription\2>", body)


def _join_surrogates(run: re.Match[bytes]) -> bytes:
    codes = (int(code[1:], 16) if code[0] in b"xX" else int(code) for code in re.findall(rb"\w+", run[0]))
    halves = "".join(chr(code) for code in codes if 0x80 <= code <= sys.maxunicode)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "ignore").encode("ascii", "xmlcharrefreplace")


def _refuse_if_no_feed(parsed: Any, body: bytes) -> None:
    if not body:
        raise ParseError(stored_message("The reply was empty."))
    if not parsed.get("version"):
        if _WEB_PAGE.match(body[:2000]):
            raise ParseError(
                stored_message("This address gives a web page, not a feed. The feed may have moved or be blocked.")
            )
        raise ParseError(stored_message("The reply is not an RSS, Atom or JSON feed."))
    if parsed.bozo and not _ROOT_END.search(body[-2000:]):
        raise ParseError(stored_message("The feed is malformed or cut off, and no article in it could be read."))


def _entry(fields: Fields, document: FetchedDocument, base: str) -> FeedEntry:
    url, title = _link(fields, base), strip_alert_outlet(_title(fields), fields.get("link", ""))
    content = max(
        (_parse_content(part, url or base) for part in fields.get("content", ())),
        key=_size,
        default=ParsedHtml(),
    )
    summary = ParsedHtml()
    if not content.text or len(fields.get("summary", "")) > max(len(part["value"]) for part in fields["content"]):
        summary = _parse_content(fields.get("summary_detail") or {"value": fields.get("summary", "")}, url or base)
    prose = max(content, summary, key=_size)
    is_recording = _is_recording(fields)
    if not prose.text and is_recording:
        prose = _parse_content({"type": "text/plain", "value": fields.get("mediadescription", "")}, url or base)
    dates = (document.date(fields[name], title) for name in _DATE_FIELDS if name in fields)
    published = next(filter(None, dates), None)
    # arXiv's API gives the first version's date itself. Its feeds give the date of the revision.
    first_month = find_first_version_month(f"{fields.get('id', '')} {url} {title}", prose.text)
    if first_month and "/api/query" not in document.url:
        published = first_month
    return FeedEntry(
        url=url,
        title=with_project_name(title, url) if _RELEASES_FEED.search(document.url) else title,
        text=strip_recording_promotions(prose.text) if is_recording else prose.text,
        guid=one_line(fields.get("id", "")),
        author=one_line(fields.get("author_detail", {}).get("name") or fields.get("author", "")),
        published=published,
        image=clean_url(_image(fields), base) or prose.image or content.image,
        html=prose.html,
        original=prose.original,
        comments=parse_count(fields.get("slash_comments") or fields.get("thr_total")),
        whole=len(content.text) > 400 or "yt_videoid" in fields,
    )


def _is_recording(fields: Fields) -> bool:
    """Whether the entry is a video or a podcast, whose media description is its text and not a caption."""
    media = (*fields.get("media_content", ()), *fields.get("links", ()))
    kinds = (f"{each.get('medium', '')} {each.get('type', '')}" for each in media)
    return "yt_videoid" in fields or "media_player" in fields or any(re.search("video|audio|flash", k) for k in kinds)


def _size(prose: ParsedHtml) -> int:
    return len(prose.text)


def _parse_content(detail: Fields, base: str) -> ParsedHtml:
    kind = detail.get("type", "text/html")
    if "html" in kind or (kind.startswith("text") and looks_like_html(detail["value"])):
        return parse_html(detail["value"], base)
    return ParsedHtml(paragraphs(detail["value"])) if kind.startswith("text") else ParsedHtml()


def _title(fields: Fields) -> str:
    title = fields.get("title", "")
    if "html" in fields.get("title_detail", {}).get("type", "") or _ESCAPED_TITLE.search(title):
        title = parse_html(title).text or title
    return one_line(title)


def _link(fields: Fields, base: str) -> str:
    links = [link for link in fields.get("links", ()) if link.get("href")]
    pages = [link["href"] for link in links if link.get("rel") == "alternate"]
    link = fields.get("link", "")
    # feedparser uses the id as the link when there is no link, even if the id is not a URL.
    if link == fields.get("id") and link not in pages and not link.startswith(("http://", "https://", "/")):
        link = ""
    guid = fields.get("id", "")
    for candidate in (
        fields.get("feedburner_origlink") or fields.get("pheedo_origlink"),
        link,
        *pages,
        guid if guid.startswith(("http://", "https://")) and fields.get("guidislink") else "",
        *(link["href"] for link in links if link.get("rel") == "enclosure"),
    ):
        if candidate and (address := clean_url(candidate, base)):
            return address
    return ""


def _image(fields: Fields) -> str:
    pictures = [
        *(media.get("url") for media in fields.get("media_content", ()) if "image" in str(media.values())),
        *(media.get("url") for media in fields.get("media_thumbnail", ())),
        *(link.get("href") for link in fields.get("links", ()) if link.get("type", "").startswith("image/")),
    ]
    return next(filter(None, pictures), "")


def from_youtube_url(path: list[str], query: dict[str, str]) -> SourcePreset | None:
    match path:
        case ["channel", channel, *_]:
            return SourcePreset("https://www.youtube.com/feeds/videos.xml?" + urlencode({"channel_id": channel}))
        case ["playlist"] if "list" in query:
            return SourcePreset("https://www.youtube.com/feeds/videos.xml?" + urlencode({"playlist_id": query["list"]}))
    return None


ADAPTER = Adapter(
    kind="feed",
    parse=read,
    client=FeedClient,
    sites=("youtube.com",),
    from_site_url=from_youtube_url,
    is_api=False,
    is_feed=True,
)
