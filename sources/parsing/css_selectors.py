"""Finds values in a web page with CSS selectors. `selector@attribute` takes an attribute's value."""

import re
import warnings
from copy import deepcopy
from functools import lru_cache

from cssselect import SelectorError
from lxml import etree
from lxml.cssselect import CSSSelector
from lxml.html import HtmlElement
lazy from trafilatura import load_html

from aggregator.text.messages import stored_message
from aggregator.text.normalize import one_line
from sources.adapters.base import FetchedDocument, ParseError
from sources.parsing.html_cleanup import clean_markup
from sources.parsing.html_text import parse_html
from sources.parsing.url_utils import clean_url

_ATTRIBUTE = re.compile(r"(.*?)(?<!\s)\s*@([\w:-]+)", re.DOTALL)

# Importing trafilatura warns about a feature of its own downloader, which we never use.
warnings.filterwarnings("ignore", "SOCKS support in urllib3")


def load_page(document: FetchedDocument) -> HtmlElement:
    root = load_html(document.text())
    if root is None:
        raise ParseError(stored_message("The reply is not a web page."))
    return root


def base_url_of(root: HtmlElement, url: str) -> str:
    return clean_url(value_in(root, "base@href"), url) or url


@lru_cache(maxsize=256)
def compile_selector(selector: str) -> CSSSelector:
    try:
        found = CSSSelector(selector, translator="html")
        found(etree.Element("html"))
    except SelectorError, etree.XPathError:
        raise ParseError(stored_message("“%(selector)s” is not a CSS selector.", selector=selector)) from None
    return found


def select(row: HtmlElement, selector: str) -> list[HtmlElement]:
    """A selector that starts with + looks in the next element, for lists of dt and dd or pairs of table rows."""
    if not selector.startswith("+"):
        return list(compile_selector(selector)(row))
    following = next(row.itersiblings("*"), None)
    return [] if following is None else select(following, selector[1:].strip())


def split_attribute(selector: str) -> tuple[str, str]:
    found = _ATTRIBUTE.fullmatch(selector.strip())
    return (found[1], found[2]) if found else (selector.strip(), "")


def value_in(row: HtmlElement, selector: str, usual: tuple[str, ...] = ()) -> str:
    """Return the first match's named attribute, or else one of the `usual` attributes, or else its text."""
    selector, attribute = split_attribute(selector)
    for element in select(row, selector) if selector else [row] * bool(attribute):
        value = next(filter(None, map(element.get, [attribute] if attribute else usual)), "")
        if value := one_line(value or ("" if attribute else plain_text(element))):
            return value
    return ""


def plain_text(element: HtmlElement) -> str:
    copy = deepcopy(element)
    clean_markup(copy)
    return one_line(copy.text_content())


def text_in(row: HtmlElement, selector: str) -> str:
    if not selector or split_attribute(selector)[1]:
        return value_in(row, selector)
    matches = select(row, selector)
    inner = set(matches)
    outermost = (element for element in matches if inner.isdisjoint(element.iterancestors()))
    parts = (etree.tostring(element, method="html", encoding="unicode", with_tail=False) for element in outermost)
    return parse_html("<br>".join(parts)).text
