"""The Markdown that editors write: bold, italics, links, lists and paragraphs. Anything else stays text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from urllib.parse import quote

import nh3
lazy from markdown_it import MarkdownIt
lazy from markdown_it.token import Token
lazy from markdown_it.tree import SyntaxTreeNode

from aggregator.text.normalize import CJK_WITH_PUNCTUATION

_MAX_DEPTH = 16
_SCHEMES = {"http", "https", "mailto"}
_TAGS = {"p", "br", "strong", "em", "a", "ul", "ol", "li"}
_MARKUP = re.compile(r"[\\`*_\[\]<>|~#]|&(?=#?\w+;)|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# CommonMark ignores asterisks between punctuation and a letter, as in "**重点：**正文", which is how Chinese is
# written. A noncharacter put beside them counts as a letter, and is taken out after parsing.
_PADDING = "\ufdd0"
_CLOSES_AFTER_PUNCTUATION = re.compile(
    rf"(?<=[^\w\s*\\])(?=\*+[{CJK_WITH_PUNCTUATION}])|(?<=[：，。！？；”）」』】》])(?=\*+\w)"
)
_OPENS_BEFORE_PUNCTUATION = re.compile(rf"(?<=[{CJK_WITH_PUNCTUATION}])(\*+)(?=[^\w\s*])")


@dataclass(frozen=True)
class Span:
    text: str
    url: str = ""
    bold: bool = False


@cache
def _get_parser() -> MarkdownIt:

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            """A link that is relative would be broken in mail, so it stays text too."""
            return ":" in url and url.partition(":")[0].lower() in _SCHEMES

    rules = ["emphasis", "link", "autolink", "list", "newline", "escape", "entity"]
    return Parser("zero", {"breaks": True}).enable(rules)


def _padded(source: str) -> str:
    return _OPENS_BEFORE_PUNCTUATION.sub(rf"\1{_PADDING}", _CLOSES_AFTER_PUNCTUATION.sub(_PADDING, source))


def _parse_tokens(source: str) -> list[Token]:
    """Text that is nested deeper than anyone writes is printed as typed, since walking it would overflow the stack."""
    tokens = _get_parser().parse(_padded(source))
    if any(each.level > _MAX_DEPTH for token in tokens for each in (token, *(token.children or ()))):
        return _get_parser().parse(_escape_lines(source))
    return tokens


def _parse_tree(source: str) -> SyntaxTreeNode:
    return SyntaxTreeNode(_parse_tokens(source))


@lru_cache(maxsize=512)
def to_html(source: str, rel: str | None = None) -> str:
    """Sanitised HTML. `rel` is set on every link."""
    html = _get_parser().renderer.render(_parse_tokens(source), _get_parser().options, {}).replace(_PADDING, "")
    attributes = {"a": {"href"}, "ol": {"start"}}
    return nh3.clean(html, tags=_TAGS, attributes=attributes, url_schemes=_SCHEMES, link_rel=rel).strip()


def _iter_paragraphs(node: SyntaxTreeNode, marker: str = "") -> Iterator[tuple[str, SyntaxTreeNode]]:
    """Each paragraph's content, with the marker and indentation of the list item that it is in."""
    for number, child in enumerate(
        node.children, int(node.attrs.get("start", 1)) if node.type == "ordered_list" else 1
    ):
        if child.type == "inline":
            yield marker, child
        else:
            own = {"bullet_list": "- ", "ordered_list": f"{number}. "}.get(node.type, "")
            yield from _iter_paragraphs(child, marker + own)
        marker = " " * len(marker)


def _iter_spans(node: SyntaxTreeNode, style: Span) -> Iterator[Span]:
    for child in node.children:
        if child.type == "link":
            yield from _iter_spans(child, replace(style, url=str(child.attrs["href"])))
        elif child.children:
            yield from _iter_spans(child, replace(style, bold=style.bold or child.type == "strong"))
        elif text := "\n" if child.type.endswith("break") else child.content.replace(_PADDING, ""):
            yield replace(style, text=text)


def to_lines(source: str) -> list[list[Span]]:
    """The text as lines of spans, for outlets with little markup. An empty line separates paragraphs."""
    lines: list[list[Span]] = []
    in_list = False
    for marker, paragraph in _iter_paragraphs(_parse_tree(source)):
        lines += [[]] if lines and not (marker and in_list) else []
        lines.append([Span(marker.replace("-", "•"))] if marker else [])
        for span in _iter_spans(paragraph, Span("")):
            if span.text == "\n":
                lines.append([])
            else:
                lines[-1].append(span)
        in_list = bool(marker)
    return lines


def to_text(source: str, addresses: bool = False) -> str:
    """Plain text. With `addresses`, each link's address follows it in brackets."""

    def words(span: Span, following: Span) -> str:
        shown = addresses and span.url not in ("", following.url, span.text, f"mailto:{span.text}")
        return f"{span.text} ({span.url})" if shown else span.text

    return "\n".join("".join(map(words, line, [*line[1:], Span("")], strict=False)) for line in to_lines(source))


def escape(text: str) -> str:
    """One line of text, as Markdown that any parser shows unchanged."""
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text))


def _escape_lines(text: str) -> str:
    return "\n".join(escape(line.strip()) for line in text.splitlines())


def escape_url(url: str) -> str:
    return quote(url, safe=":/?#@!$&*+,;=%~")


def _inline_markdown(node: SyntaxTreeNode) -> str:
    inner = "".join(map(_inline_markdown, node.children))
    if node.type == "link":
        return f"[{inner}]({escape_url(str(node.attrs['href']))})"
    if node.type in ("inline", "strong", "em"):
        return "{0}{1}{0}".format({"strong": "**", "em": "*"}.get(node.type, ""), inner)
    return "  \n" if node.type.endswith("break") else escape(node.content.replace(_PADDING, ""))


def to_markdown(source: str) -> str:
    """Markdown that is safe for other parsers: what we show as text, such as HTML, is escaped."""
    written, in_list = "", False
    for marker, paragraph in _iter_paragraphs(_parse_tree(source)):
        written += ("\n" if in_list and marker.strip() else "\n\n") + marker + _inline_markdown(paragraph)
        in_list = bool(marker)
    return written.lstrip("\n")


def from_text(text: str) -> str:
    """Markdown that prints as this text, for an editor to start from. It has backslashes only if it needs them."""
    return text if to_text(text) == text else _escape_lines(text)
