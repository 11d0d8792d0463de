"""Flattens an issue's HTML into lines of text with their links, whatever tables it is laid out in. Pure."""

import re
from dataclasses import dataclass, field

from lxml import etree

from aggregator.text.normalize import one_line

MAX_LINES, MAX_LINE_LENGTH = 5000, 3000

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BREAKS = {
    *("p", "div", "br", "hr", "li", "dt", "dd", "tr", "td", "th", "table", "ul", "ol", "blockquote", "section"),
    *("article", "header", "center", "summary", *_HEADINGS),
}
_SKIPPED = {"head", "title", "script", "style", "template", "svg", "nav", "footer", "form", "figcaption", "pre"}
_UNDISPLAYED = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_ZERO = r"\s*:\s*0(?:\.0+)?(?:px|pt|em|%)?\s*(?:[;!]|$)"
_HIDDEN_STYLE = re.compile(
    rf"display\s*:\s*none|visibility\s*:\s*hidden|opacity{_ZERO}|^(?=.*overflow\s*:\s*hidden).*(?<!line-)(?<!min-)height{_ZERO}",
    re.IGNORECASE | re.DOTALL,
)
# Layout cells set a zero font size that their children override, so this hides only an element with no children.
_INVISIBLE_TEXT_STYLE = re.compile(r"font-size\s*:\s*[01](?:px|pt)?\s*(?:[;!]|$)|(?<!-)color\s*:\s*transparent", re.I)
_PREHEADER_NAME = re.compile(r"(?:mcn)?(?:pre-?header|preview[-_]?text)(?:[-_]text)?", re.IGNORECASE)
_CSS_BLOCK = re.compile(r"([^{}]*+)(?:\{((?:[^{}]++|\{[^{}]*+\})*+)\}|[{}]|$)")
_CLASS_OR_ID_SELECTOR = re.compile(r"\s*\w*[.#]([\w-]+)\s*")
_BOLD_STYLE = re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)", re.IGNORECASE)


@dataclass(frozen=True)
class Anchor:
    text: str
    href: str
    # The original link, where a click tracker hides its destination and `href` is therefore empty.
    tracker: str = ""


@dataclass
class Line:
    text: str = ""
    anchors: list[Anchor] = field(default_factory=list)
    # The part of its text that is bold.
    bold: str = ""
    # 1 to 6 inside a heading.
    heading: int = 0
    # How many lists it is inside, and whether it starts one of their items.
    depth: int = 0
    starts_item: bool = False
    follows_rule: bool = False
    # If it is the last of several lines in one element, how many lines the innermost such element has.
    block_line_count: int = 0


def read_lines(html: str) -> list[Line]:
    # lxml stops nesting at a depth of 255, which bounds the recursion.
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    reader = _LineReader()
    if (root := etree.HTML(html.encode(errors="replace") or b" ", parser)) is not None:
        reader.hidden_names = _find_hidden_names(root)
        reader.visit(root, bold=False)
    reader.end_line()
    return reader.lines


def _find_hidden_names(root: etree._Element) -> set[str]:
    """Return the classes and ids that the style sheets hide at every screen size."""
    css = re.sub(r"(?s)/\*.*?(?:\*/|$)", "", " ".join(style.text or "" for style in root.iter("style")))
    hiding = (selectors for selectors, rules in _CSS_BLOCK.findall(css) if _HIDDEN_STYLE.search(rules))
    matches = (_CLASS_OR_ID_SELECTOR.fullmatch(selector) for selectors in hiding for selector in selectors.split(","))
    return {match[1] for match in matches if match}


class _LineReader:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.line = Line()
        # The current line's text, as pieces with the link that each is in and whether it is bold.
        self.pieces: list[tuple[str, etree._Element | None, bool]] = []
        self.link: etree._Element | None = None
        self.heading = self.depth = 0
        self.hidden_names: set[str] = set()

    def is_hidden(self, element: etree._Element) -> bool:
        style, names = element.get("style", ""), f"{element.get('class', '')} {element.get('id', '')}".split()
        is_invisible = (
            "hidden" in element.attrib
            or any(name in self.hidden_names or _PREHEADER_NAME.fullmatch(name) for name in names)
            or _HIDDEN_STYLE.search(style)
            or (len(element) == 0 and _INVISIBLE_TEXT_STYLE.search(style))
        )
        # A web page's script reveals its links and headings later. A preheader has neither.
        return bool(is_invisible and (_UNDISPLAYED.search(style) or next(element.iter("a", *_HEADINGS), None) is None))

    def visit(self, element: etree._Element, bold: bool) -> None:
        tag, style = element.tag, element.get("style", "")
        if tag in _SKIPPED or len(self.lines) >= MAX_LINES or self.is_hidden(element):
            return
        if tag == "button" and self.link is None:
            return
        outer = self.link, self.heading, self.depth
        if tag in _BREAKS:
            self.end_line()
        first_index = len(self.lines)
        self.link = element if tag == "a" and element.get("href") else self.link
        self.heading, self.depth = _HEADINGS.get(tag, self.heading), self.depth + (tag == "li")
        self.line.starts_item |= tag == "li"
        self.line.follows_rule |= tag == "hr"
        bold = bold or tag in ("b", "strong") or bool(_BOLD_STYLE.search(style))
        self.pieces.append((element.text or "", self.link, bold))
        for child in element:
            self.visit(child, bold)
            self.pieces.append((child.tail or "", self.link, bold))
        if tag in _BREAKS:
            self.end_line()
            if (line_count := len(self.lines) - first_index) > 1:
                self.lines[-1].block_line_count = self.lines[-1].block_line_count or line_count
        self.link, self.heading, self.depth = outer

    def end_line(self) -> None:
        pieces, self.pieces, line = self.pieces, [], self.line
        line.text = one_line("".join(text for text, _, _ in pieces))[:MAX_LINE_LENGTH]
        if not line.text:
            return
        linked: dict[etree._Element, list[str]] = {}
        for text, link, _ in pieces:
            if link is not None:
                linked.setdefault(link, []).append(text)
        anchors = (Anchor(one_line("".join(texts)), link.get("href", "")) for link, texts in linked.items())
        line.anchors = [anchor for anchor in anchors if anchor.text]
        line.bold = one_line("".join(text for text, _, bold in pieces if bold))
        line.heading, line.depth = self.heading, self.depth
        self.lines.append(line)
        self.line = Line()
