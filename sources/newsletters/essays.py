"""Takes an essay's text, and the link to its web version, from the message that it came in. Pure."""

import re
from itertools import dropwhile

from aggregator.text.language import length_in_words
from sources.newsletters.lines import Line
from sources.newsletters.personal import Subscriber
from sources.newsletters.split import editorial_lines

# The lines before the first with this many words are the masthead, the byline and the greeting.
MIN_PARAGRAPH_WORDS = 12
_WEB_VERSION = re.compile(
    r"""\b(?:view|read|open)\b.{0,25}\b(?:online|browser|on\ the\ web)\b | \bweb\ version\b
    | 在浏览器中|网页版|在线阅读|阅读原文""",
    re.VERBOSE | re.IGNORECASE,
)


def essay_text(lines: list[Line], subscriber: Subscriber) -> str:
    prose = (line for line in editorial_lines(lines) if not subscriber.is_named_in(line.text) and not _is_button(line))
    texts = [text for line in prose if (text := subscriber.clean_text(line.text))]
    return "\n".join(dropwhile(lambda text: length_in_words(text) < MIN_PARAGRAPH_WORDS, texts))


def _is_button(line: Line) -> bool:
    return any(anchor.text == line.text for anchor in line.anchors)


def web_version_link(subject: str, lines: list[Line]) -> str:
    for anchor in (anchor for line in lines for anchor in line.anchors):
        if anchor.text == subject or (len(anchor.text) < 60 and _WEB_VERSION.search(anchor.text)):
            return anchor.href
    return ""
