"""Renders an issue for the editor of a WeChat official account (公众号).

That editor keeps inline styles and <section>, and drops stylesheets, <div> and links to anywhere but WeChat.
"""

import base64
import copy
import re
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import lxml.html
from django.conf import settings

from aggregator.http import host_of
from digest.delivery.formatting import with_entries
from digest.delivery.mail.render import issue_context, render_styled_html
from digest.delivery.platforms.post_html import serialize_html
from digest.models import Publication
from digest.publication.images import ImageRecord, stored_jpeg
from digest.publication.issues import IssueRecord

WECHAT_HOST = "mp.weixin.qq.com"
NUMBER_STYLE = "font-size:11px;font-weight:normal;line-height:0;color:#767676"
# By class or tag, in place of a theme's styles, which take more characters than the text.
COMPACT_STYLES = {
    "small": "font-size:13px;color:#777",
    "caption": "font-size:13px;color:#777",
    "sponsor": "margin:1em 0;padding:1em;border:1px solid #ddd",
    "h2": "margin-top:2em;font-size:20px;font-weight:700",
    "h3": "margin-top:1em;font-weight:700",
    "h4": "margin-top:1em;font-weight:700",
    "img": "max-width:100%",
    "p": "margin:.5em 0",
}


def render_wechat_copy(issue: IssueRecord) -> str:
    """Return the HTML to paste. Images are embedded, because WeChat may be unable to reach this site."""
    return _serialize_body(
        _build_body(issue, lambda image: f"data:image/jpeg;base64,{base64.b64encode(stored_jpeg(image.key)).decode()}")
    )


def render_within_limit(issue: IssueRecord, get_image_url: Callable[[ImageRecord], str], max_length: int) -> str:
    """Return HTML of at most `max_length` characters, by dropping the theme and then the last entries."""
    entry_ids = [entry.id for entry in issue.entries]

    def render_compact(omitted_count: int) -> str:
        shortened = with_entries(issue, entry_ids[: len(entry_ids) - omitted_count])
        return _serialize_body(_remove_theme(_build_body(shortened, get_image_url, omitted_count)))

    if len(html := _serialize_body(_build_body(issue, get_image_url))) <= max_length:
        return html
    counts = range(len(entry_ids))
    return render_compact(bisect_left(counts, True, key=lambda count: len(render_compact(count)) <= max_length))


def _build_body(issue: IssueRecord, get_image_url: Callable[[ImageRecord], str], omitted_count: int = 0) -> Any:
    """Return the mail's body in the publication's theme and the active language, with its links as numbered notes."""
    context = issue_context(issue) | {"left_out": omitted_count}
    root = lxml.html.document_fromstring(render_styled_html("mail/wechat.html", Publication.current(), context)).body[0]
    _list_notes(root, _number_links(root))
    images = {block.image.url: block.image for block in issue.blocks if block.image}
    for element in root.iter("img"):
        if image := images.get(element.get("src")):
            element.set("src", get_image_url(image))
    return root


def _remove_theme(root: Any) -> Any:
    for element in list(root.iter("*")):
        element.attrib.pop("style", None)
        if style := next(filter(None, map(COMPACT_STYLES.get, [*element.classes, element.tag])), None):
            element.set("style", style)
        elif element is not root and element.tag in ("div", "span"):
            element.drop_tag()
    return root


def _serialize_body(root: Any) -> str:
    for element in root.iter("*"):
        element.tag = "section" if element.tag == "div" else element.tag
        element.attrib.pop("class", None)
        element.attrib.pop("id", None)
    return re.sub(r">\n+<", "><", serialize_html(root)).strip()


def _number_links(root: Any) -> list[str]:
    """Turns links into text with a number, and returns their addresses in order.

    A story's line of sources gets no numbers, as its headline has the main source's.
    """
    numbers: dict[str, int] = {}
    for link in list(root.iter("a")):
        url = link.get("href", "")
        if host_of(url) == WECHAT_HOST:
            continue
        is_source = "sources" in link.getparent().classes and not url.startswith(settings.SITE_URL)
        link.tag = "span"
        for name in set(link.keys()) - {"style"}:
            del link.attrib[name]
        if url and not (url.startswith("#") or is_source or url == link.text_content()):
            number = lxml.html.Element("sup", style=NUMBER_STYLE)
            number.text = f"[{numbers.setdefault(url, len(numbers) + 1)}]"
            link.append(number)
        elif not link.text_content():
            link.drop_tree()
    return list(numbers)


def _list_notes(root: Any, urls: list[str]) -> None:
    [pattern] = root.find_class("footnote")
    for number, url in enumerate(urls, 1):
        pattern.addprevious(note := copy.copy(pattern))
        note.text = f"[{number}] {url.removeprefix('mailto:')}"
    (pattern if urls else root.get_element_by_id("footnotes")).drop_tree()
