"""Reads and writes OPML subscription lists, with their folders."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from xml.etree import ElementTree

from django.utils.translation import gettext as _

from sources.catalog.list_reader import ListedSource
from sources.models import Source

FOLDER_MARK = " / "

# Real exports are often not XML: they hold bare ampersands, quotation marks and whole HTML tags inside attributes.
# XML and HTML parsers recover from those by dropping feeds, so the text is cut at each outline and read piece by piece.
_BOUNDARY = re.compile(r"<!--(?:(?!<!--).)*?-->|</outline\s*>|<outline\b", re.IGNORECASE | re.DOTALL)
_HTML_TAG = re.compile(r"</?[a-z](?:(?!xmlUrl)[^<>])*>", re.IGNORECASE)
_VALUE_END = r"(?=\s*(?:[\w:.-]{1,50}\s*=|/?>|\Z))"
_ATTRIBUTE = re.compile(
    rf"""(?<![\w:-])(text|title|category|type|url|htmlUrl)\s*=\s*(["'])(.{{0,2000}}?)\2{_VALUE_END}""",
    re.IGNORECASE | re.DOTALL,
)
# Where the value is cut short or lacks its closing quotation mark, this matches with no group.
_FEED_ADDRESS = re.compile(
    rf"""\bxmlUrl\s*=\s*(?:(?:"([^"]*)"|'([^']*)'){_VALUE_END}|((?:(?!/>)[^\s"'<>])+)(?=\s|/?>)|[^\s"'<>]*)""",
    re.IGNORECASE,
)


def is_opml(text: str) -> bool:
    return bool(re.search(r"<(opml|outline)\b", text[:20_000], re.IGNORECASE))


def read(text: str) -> Iterator[ListedSource]:
    """One row for each feed, and one for each outline that is neither a feed nor a folder."""
    text = re.sub(r"\r\n?", "\n", text)
    folders, line, counted_to = [""], 1, 0
    boundaries = list(_BOUNDARY.finditer(text))
    for boundary, following in zip_longest(boundaries, boundaries[1:]):
        if boundary[0].startswith("</") and len(folders) > 1:
            folders.pop()
        line, counted_to = line + text.count("\n", counted_to, boundary.start()), boundary.start()
        piece = text[boundary.end() : following.start() if following else len(text)]
        # Escaped, so that the attributes of a tag inside an attribute are not taken for the outline's own.
        piece = _HTML_TAG.sub(lambda tag: html.escape(_unescape(tag[0])), piece)
        found = {name.lower(): _unescape(value) for name, _quote, value in reversed(_ATTRIBUTE.findall(piece))}
        yield from (rows := list(_feeds(line, piece, found, folders[-1])))
        if boundary[0].lower() == "<outline" and "/>" not in piece:
            name = "" if rows else found.get("text") or found.get("title", "")
            folders.append(FOLDER_MARK.join(filter(None, [folders[-1], name]))[:200])
    if not re.search(r"</(opml|body)\s*>", text[counted_to:], re.IGNORECASE):
        problem = _("the file is cut short here, so feeds may be missing. Export it again.")
        yield ListedSource(text.rstrip().count("\n") + 1, problem=problem)


def _feeds(line: int, piece: str, attributes: dict[str, str], folder: str) -> Iterator[ListedSource]:
    name = attributes.get("text") or attributes.get("title", "")
    if not folder and "/" in (category := attributes.get("category", "").rpartition(",")[2]):
        folder = FOLDER_MARK.join(filter(None, map(str.strip, category.split("/"))))
    addresses = [_unescape("".join(groups)) for groups in _FEED_ADDRESS.findall(piece)]
    is_meant_as_feed = attributes.get("type", "").lower() in ("rss", "atom") or {"url", "htmlurl"} & attributes.keys()
    for address in addresses or ([""] if is_meant_as_feed and "/>" in piece else []):
        if address:
            yield ListedSource(line, {"url": address, "name": name, "folder": folder})
        else:
            problem = _("“%(name)s” has no complete feed address (xmlUrl).")
            yield ListedSource(line, problem=problem % {"name": name[:80]})


def _unescape(value: str) -> str:
    """Only references that end in a semicolon, so that `&copy=1` in an address stays as it is."""
    return re.sub(r"&#?\w{1,10};", lambda reference: html.unescape(reference[0]), value).strip()


def write(sources: Iterable[Source]) -> str:
    """Export the sources that a URL alone describes.

    Those that need a mapping, selectors or a push token are left out, and so are references.
    """
    root = ElementTree.Element("opml", version="2.0")
    ElementTree.SubElement(ElementTree.SubElement(root, "head"), "title").text = "Copydesk"
    folders: dict[tuple[str, ...], ElementTree.Element] = {(): ElementTree.SubElement(root, "body")}
    for source in sorted(sources, key=lambda source: (source.folder, source.pk)):
        is_plain = source.adapter.has_web_address and not (source.adapter.needs_options or source.options)
        if source.is_sample or source.is_reference or not is_plain:
            continue
        path = tuple(filter(None, source.folder.split(FOLDER_MARK)))
        for depth in range(1, len(path) + 1):
            if path[:depth] not in folders:
                folders[path[:depth]] = ElementTree.SubElement(
                    folders[path[: depth - 1]], "outline", text=path[depth - 1]
                )
        outline = ElementTree.SubElement(folders[path], "outline", type="rss", text=str(source), xmlUrl=source.url)
        if source.site_url:
            outline.set("htmlUrl", source.site_url)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode")
