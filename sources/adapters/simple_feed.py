"""Reads plain, well-formed RSS 2 and Atom with lxml, in a fraction of feedparser's time.

It returns the fields that feedparser would, under the same names. It declines any feed with an element or a value
that feedparser treats specially, so it never has to guess. Tests compare the two on real and on generated feeds.
"""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

Fields = dict[str, Any]

_ATOM = "{http://www.w3.org/2005/Atom}"
_PREFIXES = {
    _ATOM: "",
    "{http://purl.org/rss/1.0/modules/content/}": "content:",
    "{http://purl.org/dc/elements/1.1/}": "dc:",
    "{http://search.yahoo.com/mrss/}": "media:",
    "{http://purl.org/rss/1.0/modules/slash/}": "slash:",
    "{http://purl.org/syndication/thread/1.0}": "thr:",
    "{http://wellformedweb.org/CommentAPI/}": "wfw:",
    "{http://purl.org/rss/1.0/modules/syndication/}": "sy:",
    "{com-wordpress:feed-additions:1}": "wp:",
    "{http://arxiv.org/schemas/atom}": "arxiv:",
}
_PLAIN_FIELDS = {
    "pubDate": "published",
    "published": "published",
    "updated": "updated",
    "dc:date": "updated",
    "slash:comments": "slash_comments",
    "thr:total": "thr_total",
    "mediadescription": "mediadescription",
}
_UNUSED_IN_ENTRY = re.compile(r"category|comments|rights|dc:(subject|rights|language)|media:credit|(wfw|wp|arxiv):.*")
_UNUSED_IN_FEED = re.compile(
    r"description|subtitle|language|copyright|rights|generator|docs|ttl|icon|logo|category|cloud|pubDate|updated|"
    r"lastBuildDate|managingEditor|webMaster|author|skipDays|skipHours|dc:(creator|date|language|rights)|(sy|wp):.*"
)
_TYPES = {"text": "text/plain", "html": "text/html"}
# feedparser repairs Windows-1252 and UTF-8 that were read as Latin-1. In UTF-8, every match has the byte C2.
_WRONGLY_DECODED = re.compile("[\x80-\x9f]|[\xc2-\xf4][\xa0-\xbf]")
_MAY_BE_HTML = re.compile(r"</\w|&#?\w+;")
_REPAIRED_ADDRESS = re.compile(r":///|&\w+;")


class _Declined(Exception):
    """The feed is left to feedparser."""


def read_simple_feed(body: bytes) -> tuple[Fields, list[Fields]] | None:
    """The feed's own fields and those of its entries, or None if this is not a plain feed. `body` is UTF-8."""
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        _decline_if(b"<!DOCTYPE" in body or b"<!ENTITY" in body or b"base=" in body)
        root = etree.fromstring(body, parser)
        if root.tag == f"{_ATOM}feed":
            return _read_feed(root, is_atom=True)
        _decline_if(root.tag != "rss" or [child.tag for child in root] != ["channel"] or bool(root[0].attrib))
        return _read_feed(root[0], is_atom=False)
    except _Declined, etree.XMLSyntaxError:
        return None


def _decline_if(condition: object) -> None:
    if condition:
        raise _Declined


def _children(parent: etree._Element) -> Iterator[tuple[str, etree._Element]]:
    for child in parent:
        namespace, brace, name = child.tag.rpartition("}")
        yield (_PREFIXES.get(namespace + brace, "unknown:") if brace else "") + name, child


def _text(element: etree._Element) -> str:
    text = (element.text or "").strip()
    _decline_if(len(element) or (b"\xc2" in text.encode() and _WRONGLY_DECODED.search(text)))
    return text


def _set(fields: Fields, name: str, value: object) -> None:
    _decline_if(name in fields)
    fields[name] = value


def _read_feed(parent: etree._Element, is_atom: bool) -> tuple[Fields, list[Fields]]:
    feed: Fields = {}
    entries = []
    for name, child in _children(parent):
        if name == ("entry" if is_atom else "item"):
            _decline_if(set(child.attrib) - {"{http://www.w3.org/XML/1998/namespace}lang"})
            entries.append(_read_entry(child, is_atom))
        elif name in ("title", "link", "id"):
            _decline_if(entries)
            _read_field(feed, name, child, is_atom)
        elif name == "image":
            _decline_if("title" not in feed or entries)
        else:
            _decline_if(not _UNUSED_IN_FEED.fullmatch(name) or (name != "author" and child.find("*/*") is not None))
    return feed, entries


def _read_entry(entry: etree._Element, is_atom: bool) -> Fields:
    fields: Fields = {}
    for name, child in _children(entry):
        _read_field(fields, name, child, is_atom)
    return fields


def _read_field(fields: Fields, name: str, element: etree._Element, is_atom: bool) -> None:
    match name:
        case "title":
            _set(fields, "title_detail", detail := _content(element, "text/plain", is_atom))
            fields["title"] = detail["value"]
        case "description" | "summary":
            detail = _content(element, "text/html" if name == "description" else "text/plain", is_atom)
            _set(fields, "summary_detail", detail)
            fields["summary"] = detail["value"]
        case "content:encoded" | "content":
            detail = _content(element, "text/plain" if name == "content" else "text/html", is_atom)
            _set(fields, "content", [detail])
            fields.setdefault("summary", detail["value"])
        case "link":
            _read_link(fields, element)
        case "guid" | "id":
            _read_id(fields, element)
        case "author" | "dc:creator":
            _set(fields, "author", _author(element))
        case "enclosure":
            _decline_if(set(element.attrib) - {"url", "type", "length"} or _text(element))
            link = {"rel": "enclosure", "href": element.get("url"), "type": element.get("type", "").lower()}
            fields.setdefault("links", []).append(link)
        case "media:content" | "media:thumbnail":
            _decline_if(_text(element) or any(not key.islower() for key in element.attrib))
            media = dict(element.attrib, type=element.get("type", "").lower())
            fields.setdefault(name.replace(":", "_"), []).append(media)
        case _ if name in _PLAIN_FIELDS:
            _decline_if(element.attrib)
            _set(fields, _PLAIN_FIELDS[name], _text(element))
        case _:
            _decline_if(len(element) or not _UNUSED_IN_ENTRY.fullmatch(name))


def _content(element: etree._Element, default_type: str, is_atom: bool) -> Fields:
    _decline_if("mode" in element.attrib or element.get("type", "text") not in _TYPES)
    kind, value = _TYPES.get(element.get("type", ""), default_type), _text(element)
    _decline_if(not is_atom and kind == "text/plain" and _MAY_BE_HTML.search(value))
    return {"type": kind, "value": value}


def _read_link(fields: Fields, element: etree._Element) -> None:
    _decline_if(set(element.attrib) - {"href", "rel", "type", "title", "hreflang", "length"})
    href, text = element.get("href"), _text(element)
    link = {
        "href": text if href is None else href,
        "rel": element.get("rel", "alternate").lower(),
        "type": element.get("type", "text/html").lower(),
    }
    _decline_if(not link["href"] or _REPAIRED_ADDRESS.search(link["href"]) or link["type"] in ("html", "xhtml"))
    fields.setdefault("links", []).append(link)
    if href is None or (link["rel"] == "alternate" and link["type"] in ("text/html", "application/xhtml+xml")):
        fields["link"] = link["href"]


def _read_id(fields: Fields, element: etree._Element) -> None:
    _set(fields, "id", identifier := _text(element))
    _decline_if(set(element.attrib) - {"isPermaLink"} or ":///" in identifier)
    fields["guidislink"] = element.get("isPermaLink", "true") == "true" and "link" not in fields
    if fields["guidislink"]:
        fields["link"] = identifier


def _author(element: etree._Element) -> str:
    if not len(element):
        _decline_if("@" in (name := _text(element)))
        return name
    parts = {part: _text(child) for part, child in _children(element)}
    _decline_if(len(parts) < len(element) or set(parts) - {"name", "uri", "email"} or not parts.get("name"))
    return parts["name"]
