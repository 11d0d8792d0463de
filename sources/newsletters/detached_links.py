"""Moves a link that is printed apart from its story, as a button or a numbered reference, to the headline. Pure."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from aggregator.text.language import length_in_words
from aggregator.text.normalize import one_line
from sources.newsletters.lines import Anchor, Line

MIN_HEADLINE_WORDS, MAX_HEADLINE_WORDS = 3, 25
MAX_BUTTON_WORDS = 6
MAX_STORY_LINES = 6
# A label that this many different links share is a button, whatever its words.
MIN_LABEL_REPEATS = 3

_BUTTON_LABEL = re.compile(
    r"""\W*(?:(?:read|continue\ reading|keep\ reading|learn\ more|find\ out\ more|see\ more|full\ (?:story|article)
              |(?:get|view|see|go\ to)\ the\ (?:full\ )?(?:story|article|details|post|paper))\b.{0,30}
            |more|link|details|source|(?:点击|继续)?(?:阅读|查看|了解|閱讀)(?:全文|原文|更多|详情)?|原文链接|详情)\W*""",
    re.VERBOSE | re.IGNORECASE,
)
_URL_LINE = re.compile(r"(.{0,40}?)[\s:：<(\[]*(https?://[^\s<>]+?)[>)\]]?")
_REFERENCE = re.compile(r"\s?[\[【](\d{1,3})[\]】]")
_DEFINITION = re.compile(r"(?:[\[【](\d{1,3})[\]】]:?|(?<!\S)(\d{1,3})[.)])\s*<?(https?://[^\s<>]+)>?")
_SENTENCE_END = re.compile(r"(?:[.:。：]|[.。]\W)$|\w{4}\.\s+[A-Z]|。")


def attach_detached_links(lines: list[Line]) -> list[Line]:
    return _attach_buttons(_resolve_references(lines))


def _is_headline(line: Line) -> bool:
    is_short = MIN_HEADLINE_WORDS <= length_in_words(line.text) <= MAX_HEADLINE_WORDS
    return is_short and bool(line.heading or line.bold == line.text or not _SENTENCE_END.search(line.text))


def _link_headline(line: Line, href: str) -> Line:
    return replace(line, anchors=[Anchor(line.text, href)], bold=line.text)


def _append_credit(line: Line, href: str) -> Line:
    return replace(line, text=f"{line.text} {href}", anchors=[*line.anchors, Anchor(href, href)])


def _resolve_references(lines: list[Line]) -> list[Line]:
    """Replace each "[1]" with the link that a line such as "[1] https://…" defines, and drop those lines."""
    urls, body = dict[str, str](), []
    for line in lines:
        if _DEFINITION.match(line.text):
            urls |= {match[1] or match[2]: match[3] for match in _DEFINITION.finditer(line.text)}
        else:
            body.append(line)
    if sum(number in urls for line in body for number in _REFERENCE.findall(line.text)) < 2:
        return lines
    # An essay cites sources too, but in only some of its paragraphs.
    paragraphs = [line for line in body if not _is_headline(line) and length_in_words(line.text) > MAX_BUTTON_WORDS]
    is_list = sum(bool(_REFERENCE.search(line.text[-8:])) for line in paragraphs) >= 0.7 * len(paragraphs)
    return [resolved for line in body for resolved in _resolve_line(line, urls, is_list)]


def _resolve_line(line: Line, urls: dict[str, str], is_list: bool) -> Iterator[Line]:
    if not (match := next((match for match in _REFERENCE.finditer(line.text) if match[1] in urls), None)):
        yield line
        return
    href, before, after = urls[match[1]], line.text[: match.start()], _REFERENCE.sub("", line.text[match.end() :])
    line = replace(line, text=one_line(before + after), bold=one_line(_REFERENCE.sub("", line.bold)))
    is_at_end = not after.strip(" .。")
    if not line.text or _BUTTON_LABEL.fullmatch(line.text):
        yield Line(href)
    elif _is_headline(line) and (is_at_end or not before):
        yield _link_headline(line, href)
    elif is_at_end and is_list:
        yield from (line, Line(href))
    else:
        yield replace(line, anchors=[*line.anchors, Anchor(before.rpartition(". ")[2] or line.text, href)])


def _attach_buttons(lines: list[Line]) -> list[Line]:
    labels = Counter(anchor.text for anchor in {anchor for line in lines for anchor in line.anchors})
    hrefs = [_get_button_href(line, labels) for line in lines]
    if len(set(filter(None, hrefs))) < 2:
        return lines
    attached: list[Line] = []
    story_start = 0
    for line, href in zip(lines, hrefs, strict=True):
        if not href:
            story_start = len(attached) if line.follows_rule else story_start
            attached.append(line)
            continue
        indexes = range(max(story_start, len(attached) - MAX_STORY_LINES), len(attached))
        headlines = [index for index in indexes if _is_headline(attached[index])]
        # A byline or a date under the headline is as short as one, but has no emphasis.
        emphasized = [index for index in headlines if attached[index].heading or attached[index].bold]
        if headlines:
            index = (emphasized or [index for index in headlines if index < indexes[-1]] or headlines)[-1]
            if not attached[index].anchors:
                attached[index] = _link_headline(attached[index], href)
        elif indexes and not attached[-1].anchors:
            attached[-1] = _append_credit(attached[-1], href)
        else:
            attached.append(line)
        story_start = len(attached)
    return attached


def _get_button_href(line: Line, labels: Counter[str]) -> str:
    """Return the destination of `line` if it is only a button or a URL, and otherwise ""."""
    if line.starts_item:
        return ""
    if match := _URL_LINE.fullmatch(line.text):
        href = line.anchors[0].href if line.anchors else match[2]
        return href if not match[1] or _BUTTON_LABEL.fullmatch(match[1]) else ""
    if len(line.anchors) != 1 or length_in_words(line.text) > MAX_BUTTON_WORDS:
        return ""
    (anchor,) = line.anchors
    is_repeated = labels[anchor.text] >= MIN_LABEL_REPEATS and len(line.text) <= len(anchor.text) + 4
    return anchor.href if is_repeated or _BUTTON_LABEL.fullmatch(line.text) else ""
