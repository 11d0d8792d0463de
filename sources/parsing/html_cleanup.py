"""Removes or rewrites the markup whose text would read wrongly as plain text: captions, deletions, ruby readings,
footnote marks and exponents.
"""

import re

lazy from lxml import etree
lazy from lxml.etree import _Element

from aggregator.text.normalize import one_line

_NOT_PROSE = ("figcaption", "del", "s", "strike", "rt", "rp")
_LONGEST_CAPTION = 500
_CAPTION_CLASS = re.compile(r"caption(?:[_-]*text)?(?:\s|$)|(?:image|img|photo|media)[_-]*credit", re.IGNORECASE)
_STRUCK_OUT = re.compile(r"text-decoration[\w-]{0,6}:[^;]{0,40}line-through")
_NOTE_MARK = re.compile(r"[\[(]?(?:\d{1,3}|[a-z]|[*†‡]{1,3})[\])]?")
_NOTE_LINK = re.compile(r"fn|ftn|foot|note|cite|ref", re.IGNORECASE)
_NEVER_AN_EXPONENT = re.compile(r"\[.*\]|[*†‡§]+|\d+(?:\s?[,–]\s?\d+)+")
_EXPONENT = re.compile(r"[-−–+]?\d+|n")
# A unit or a variable is short, so a raised number after a longer word or after punctuation marks a note.
_BEFORE_A_NOTE = re.compile(r"(?:[A-Za-z]{4}|[.,;:!?%\"”’。，；：！？」])$")
_RAISED = str.maketrans("0123456789+-−–n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻ⁿ")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_DROPPED = "dropped"


def clean_markup(root: _Element) -> None:
    """Change the tree in place."""
    for element in list(root.iterdescendants("a", "sup", "sub", "span", "p", "div", "dd", "small", "em")):
        if (
            ("class" in (names := element.keys()) and _is_caption(element))
            or ("href" in names and _is_note_link(element))
            or ("style" in names and _STRUCK_OUT.search(element.get("style", "")))
        ):
            element.tag = _DROPPED
        elif element.tag in ("sup", "sub"):
            _rewrite_raised_or_lowered(element)
    etree.strip_elements(root, _DROPPED, *_NOT_PROSE, with_tail=False)


def _short_text(element: _Element, limit: int) -> str | None:
    """The element's text, or None as soon as it proves to be longer than the limit."""
    text = ""
    for count, part in enumerate(element.itertext()):
        text += str(part).strip()
        if len(text) > limit or count > limit:
            return None
    return text


def _is_caption(element: _Element) -> bool:
    return bool(_CAPTION_CLASS.search(element.get("class", ""))) and _short_text(element, _LONGEST_CAPTION) is not None


def _is_note_link(element: _Element) -> bool:
    if element.tag != "a" or "#" not in (link := element.get("href", "")):
        return False
    parent = element.getparent()
    raised = element.find("sup") is not None or (parent is not None and parent.tag == "sup")
    named = _NOTE_LINK.search(f"{link.partition('#')[2]} {element.get('class', '')} {element.get('role', '')}")
    return bool((raised or named) and _NOTE_MARK.fullmatch(_short_text(element, 20) or ""))


def _text_before(element: _Element) -> str:
    previous, parent = element.getprevious(), element.getparent()
    if previous is not None:
        return (previous.tail or _short_text(previous, 200) or "")[-4:]
    return "" if parent is None else (parent.text or "")[-4:]


def _rewrite_raised_or_lowered(element: _Element) -> None:
    if not (text := _short_text(element, 20)):
        return
    before = _text_before(element)
    after_digit = before[-1:].isdigit()
    if element.tag == "sub":
        written = text.translate(_LOWERED) if after_digit else text
    elif (
        element.find(".//a") is not None
        or _NOTE_LINK.search(f"{element.get('class', '')} {element.get('id', '')}")
        or _NEVER_AN_EXPONENT.fullmatch(text)
        or (text.isdecimal() and _BEFORE_A_NOTE.search(before))
    ):
        written = ""
    elif _EXPONENT.fullmatch(text):
        written = text.translate(_RAISED)
    else:
        written = f"^({text})" if after_digit and re.search(r"\d", text) else text
    element.clear(keep_tail=True)
    element.tag, element.text = "span", one_line(written)
