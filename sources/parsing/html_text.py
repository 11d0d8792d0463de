"""Converts publishers' HTML to plain text with one line per paragraph, and sanitises it for display."""

import re
import threading
from dataclasses import dataclass, replace
from html import unescape

lazy import nh3
lazy from lxml import etree

from aggregator.text.normalize import one_line
from sources.parsing.html_cleanup import clean_markup
from sources.parsing.url_utils import clean_url

MAX_TEXT_LENGTH = 200_000

_HIDDEN = ("script", "style", "noscript", "template", "iframe", "svg", "head", "button", "select", "object")
_BLOCKS = (
    *("p", "div", "br", "hr", "li", "dt", "dd", "tr", "pre", "blockquote", "section", "article", "figure"),
    *("figcaption", "table", "ul", "ol", "header", "footer", "h1", "h2", "h3", "h4", "h5", "h6"),
)
_ALLOWED_TAGS = {
    *_BLOCKS,
    "a",
    "img",
    "em",
    "strong",
    "i",
    "b",
    "code",
    "sub",
    "sup",
    "td",
    "th",
    "thead",
    "tbody",
    "del",
    "s",
    "strike",
    "ins",
    "ruby",
    "rt",
    "rp",
}
_REPRINT = re.compile(
    r"originally (published|appeared|posted)|first (published|appeared) (on|in|at)|re(published|posted|printed) from|"
    r"original article|原文(链接|地址|連結|出处)|[转轉][载載]自|本文(来自|首发于)",
    re.IGNORECASE,
)
_BLOCK = re.compile(rf"<(?=/?(?:{'|'.join(_BLOCKS)})[\s/>])", re.IGNORECASE)
_CELL = re.compile(r"<(?=/t[dh]>)", re.IGNORECASE)
_INLINE = "a|b|i|u|em|strong|span|font"
# A tag that is only named, as in "use <p> here", does not count.
_MARKUP = re.compile(
    rf"</(?:{'|'.join(_BLOCKS)}|{_INLINE})>|^<(?:p|div)[\s>]|\S<br\s?/?>|<(?:img|a)\s[^<>]{{0,300}}(?:src|href)=",
    re.IGNORECASE,
)
_QUOTED_CODE = re.compile(r"<(?:code|pre|tt|kbd|samp)[\s>]", re.IGNORECASE)
_REFERENCE = re.compile(r"&(?:#\d{2,6}|#x[\da-fA-F]{2,5}|[a-zA-Z]{2,8});")
_local = threading.local()
_BREAK = "\u2029"


@dataclass(frozen=True, slots=True)
class ParsedHtml:
    text: str = ""
    html: str = ""  # The original HTML, not yet sanitised.
    image: str = ""
    original: str = ""  # The URL where the text says that it was first published.


def paragraphs(text: str, separator: str = "\n") -> str:
    return "\n".join(filter(None, map(one_line, text.split(separator))))[:MAX_TEXT_LENGTH]


def looks_like_html(text: str) -> bool:
    return "<" in text and bool(_MARKUP.search(text))


def parse_html(html: str, base: str = "") -> ParsedHtml:
    """Markup that was escaped twice is parsed twice, unless the article is quoting code."""
    parsed = _parse_once(html, base)
    text = parsed.text
    if ("<" not in text and "&" not in text) or _QUOTED_CODE.search(html):
        return parsed
    if looks_like_html(text) and ("<" not in html or text.startswith("<") or text.endswith(">")):
        inner = _parse_once(text.replace("\n", "<br>") if "<" in html else text, base)
        return replace(inner, image=parsed.image or inner.image, original=parsed.original or inner.original)
    if _REFERENCE.search(text):
        return replace(parsed, text=paragraphs(_REFERENCE.sub(lambda found: unescape(found[0]), text)))
    return parsed


def _parse_once(html: str, base: str) -> ParsedHtml:
    if "<" not in html and "&" not in html:
        return ParsedHtml(paragraphs(html))

    # Articles about language models name the token <s>, which would strike out all that follows.
    closed = html if "</s>" in html else html.replace("<s>", "&lt;s&gt;")
    # Paragraph breaks are inserted before parsing, since setting the text of each element takes three times as long.
    root = _parse_tree(_CELL.sub(" <", _BLOCK.sub(_BREAK + "<", closed)))
    etree.strip_elements(root, *_HIDDEN, with_tail=False)
    pictures = (image for image in root.iter("img") if image.get("width") not in ("0", "1"))
    addresses = (clean_url(image.get("data-src") or image.get("src", ""), base) for image in pictures)
    image = next(filter(None, addresses), "")
    clean_markup(root)
    text = paragraphs(etree.tostring(root, method="text", encoding="unicode"), _BREAK if "<" in html else "\n")
    return ParsedHtml(text, html, image, next(filter(None, map(_find_original_link, root.iter("a"))), ""))


def _parse_tree(html: str) -> etree._Element:
    return etree.HTML(b"<body>" + html.encode(errors="replace"), _get_parser())


def _get_parser() -> etree.HTMLParser:
    """One for each thread, as lxml requires."""
    if not hasattr(_local, "parser"):
        _local.parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    return _local.parser


def sanitise_html(html: str, base: str) -> str:
    """Sanitise HTML. lxml parses it first to limit nesting, because the sanitiser's time is quadratic in the depth."""
    root = _parse_tree(html[: 5 * MAX_TEXT_LENGTH])
    shallow = etree.tostring(root, method="html", encoding="unicode")
    relative = ("rewrite_with_base", base) if base else "deny"
    try:
        return nh3.clean(shallow, tags=_ALLOWED_TAGS, url_schemes={"http", "https"}, url_relative=relative)  # type: ignore[arg-type]
    except ValueError:
        return ""


def _find_original_link(anchor: etree._Element) -> str:
    link = anchor.get("href", "")
    if not link.startswith("http") or link.rstrip("/").count("/") < 3:
        return ""
    previous = anchor.getprevious()
    before = anchor.getparent().text if previous is None else f"{previous.text or ''}{previous.tail or ''}"
    return clean_url(link) if _REPRINT.search(f"{(before or '')[-50:]}{(anchor.text or '')[:30]}") else ""
