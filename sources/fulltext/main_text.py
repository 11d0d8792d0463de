"""Finds an article's text in its page with trafilatura, and restores the opening or later parts that it missed."""

import re
from collections import Counter

from lxml import etree
from lxml.html import HtmlElement
lazy import trafilatura

from aggregator.text.normalize import one_line
from sources.fulltext.topic import share, terms
from sources.parsing.css_selectors import select
from sources.parsing.html_cleanup import clean_markup
from sources.parsing.html_text import paragraphs, parse_html

_PROMOTION_CLASS = re.compile(r"newsletter|subscri(?:be|ption)|sign-?up|promo\b|consent|cookie", re.IGNORECASE)
_LONGEST_PROMOTION = 300
_SHORTEST_PARAGRAPH = 60
_LONGEST_STANDFIRST = 600
_SHORTEST_TO_RESTORE = 900
_MAX_PARTS = 30


def main_text(root: HtmlElement, url: str, description: str) -> list[str]:
    """The article's paragraphs. The tree is changed."""
    clean_markup(root)
    for element in select(root, "p[class], div[class], aside[class]"):
        if _PROMOTION_CLASS.search(element.get("class")) and _is_promotion(element):
            element.drop_tree()
    text = paragraphs(trafilatura.extract(root, url=url, include_comments=False) or "")
    if len(text) >= _SHORTEST_TO_RESTORE:
        text = _with_opening(root, _with_later_parts(root, text), description)
    # trafilatura can double the paragraphs of a very short page.
    return list(dict.fromkeys(paragraphs(text).split("\n")))


def _is_promotion(element: HtmlElement) -> bool:
    """Such a class is also given to an article's own text, which is longer and asks for no action."""
    return len(one_line(element.text_content())) <= _LONGEST_PROMOTION and bool(select(element, "a, button, input"))


def _text_of(element: HtmlElement) -> str:
    return parse_html(etree.tostring(element, method="html", encoding="unicode", with_tail=False)).text


def _style_of(element: HtmlElement) -> list[tuple[str, str]]:
    return [(each.tag, each.get("class", "")) for each in (element, element.getparent()) if each is not None]


def _with_later_parts(root: HtmlElement, text: str) -> str:
    """Many sites cut an article into containers of one class, with advertisements between them."""
    lines = set(text.split("\n"))
    sizes: Counter[HtmlElement] = Counter()
    for paragraph in root.iter("p"):
        if len(line := one_line(paragraph.text_content())) >= _SHORTEST_PARAGRAPH and line in lines:
            sizes[paragraph.getparent()] += len(line)
    if not sizes:
        return text
    first = sizes.most_common(1)[0][0]
    if not first.get("class"):
        return text
    # Another article on the page has a headline or an <article> of its own.
    scope = next(first.iterancestors("article"), root)
    elements = list(scope.iter(first.tag, "h1", "article"))
    parts = [text]
    for element in elements[elements.index(first) + 1 :]:
        if element.tag in ("h1", "article") or len(parts) > _MAX_PARTS:
            break
        if _style_of(element) == _style_of(first) and element not in sizes and element.find("p") is not None:
            parts.append("\n".join(line for line in _text_of(element).split("\n") if line not in text))
    return "\n".join(parts)


def _with_opening(root: HtmlElement, text: str, description: str) -> str:
    """A page's description usually repeats the standfirst or the first words, and so shows where the article starts."""
    start = description[:_SHORTEST_PARAGRAPH]
    if len(start) < _SHORTEST_PARAGRAPH or start in text or share(terms(description), terms(text)) < 0.4:
        return text
    element = next(
        (each for each in root.iter("p", "div", "h2", "h3") if one_line(each.text or "").startswith(start)), None
    )
    if element is None:
        return text
    # A heading or paragraph that was left unclosed holds the rest of the page.
    opening = _text_of(element) if element.tag == "div" else _text_of(element).partition("\n")[0]
    if len(opening) <= _LONGEST_STANDFIRST:
        return f"{opening}\n{text}"
    in_both = sum(map(len, set(text.split("\n")) & set(opening.split("\n"))))
    return opening if in_both > max(len(text), len(opening)) / 2 else text
