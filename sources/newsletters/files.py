"""Reads a back issue from an HTML, Markdown or .eml file. Pure."""

import re
from dataclasses import dataclass
from datetime import datetime, tzinfo
from html import unescape
from pathlib import PurePath

from django.utils.translation import gettext as _

from aggregator.text.encoding import to_text
from aggregator.text.normalize import one_line
from sources.newsletters.lines import MAX_LINES, read_lines
from sources.newsletters.mail import MAX_MARKDOWN_LENGTH, UnreadableMail, from_markdown, read_mails
from sources.newsletters.split import NewsletterLink, split_lines
from sources.parsing.dates import parse_date

MAX_FILE_BYTES = 20_000_000
# An issue's own date is looked for in this many of its first lines.
DATED_LINES = 12

_HTML, _MARKDOWN, _MAIL = (".html", ".htm"), (".md", ".markdown", ".txt"), (".eml",)
SUFFIXES = (*_HTML, *_MARKDOWN, *_MAIL)
_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)\r?\n(.{0,5000}?)\n\1\s", re.DOTALL)
_EMBEDDED_FILE = re.compile(r";base64,[A-Za-z0-9+/=]+")
_DECLARED_DATE = re.compile(
    r"""(?:published_time["'][^<>]{0,40}?content=|"datePublished"\s*:\s*|<time\b[^<>]{0,200}?datetime=)["']([^"']+)"""
)
_DATE = re.compile(
    r"""(?<!\d)(?:20\d\d\s?[-/._年]\s?\d\d?\s?[-/._月]\s?\d\d?|20\d\d[01]\d[0-3]\d
        |\d\d?(?:st|nd|rd|th)?[\ -][a-z]{3,9},?[\ -]20\d\d|\b[a-z]{3,9}\.?\ \d\d?(?:st|nd|rd|th)?,?\ 20\d\d)(?!\d)""",
    re.VERBOSE | re.IGNORECASE,
)


class UnreadableIssue(ValueError):
    """The message says why."""


@dataclass(frozen=True)
class BackIssue:
    title: str
    published_at: datetime
    links: list[NewsletterLink]


def read_back_issue(name: str, data: bytes, zone: tzinfo, now: datetime) -> BackIssue:
    """Its date is that of the message, or else the first in its name, its metadata or its first lines."""
    path = PurePath(name)
    if path.suffix.lower() not in SUFFIXES:
        raise UnreadableIssue(_("Only HTML, Markdown and .eml files can be imported."))
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableIssue(_("It is larger than %(size)s MB.") % {"size": MAX_FILE_BYTES // 1_000_000})
    title, sent, declared = "", "", []
    if path.suffix.lower() in _MAIL:
        try:
            mail = read_mails(data)[0]
        except UnreadableMail as fault:
            raise UnreadableIssue(_("It is not a readable e-mail message.")) from fault
        title, sent, html = mail.subject, mail.date, mail.html
    elif path.suffix.lower() in _HTML:
        html = to_text(data)
        title, declared = _first(r"<title[^<>]*>([^<]*)", html), _DECLARED_DATE.findall(html)[:1]
    else:
        if len(text := to_text(data)) > MAX_MARKDOWN_LENGTH:
            raise UnreadableIssue(_("It is too long to be one issue."))
        header = found[2] if (found := _FRONT_MATTER.match(text)) else ""
        title, declared = _first(r"^title\s*[:=](.*)", header), [_first(r"^date\s*[:=](.*)", header)]
        html = from_markdown(_FRONT_MATTER.sub("", text))
    # A saved page embeds its images, which can exceed the HTML parser's limit for one attribute.
    if len(lines := read_lines(_EMBEDDED_FILE.sub(",", html))) >= MAX_LINES:
        raise UnreadableIssue(_("It is too long to be one issue."))
    if not (links := split_lines(lines)):
        raise UnreadableIssue(_("No headline or link to news was found in it."))
    opening = [line.text for line in lines[:DATED_LINES] if len(line.text) < 100]
    written = [sent, *_days_in(path.stem), *declared, *_days_in(title, *opening)]
    dates = (parse_date(each, zone, now, thorough=False) for each in written)
    if (published := next(filter(None, dates), None)) is None:
        raise UnreadableIssue(_("It has no date. Put one in its name, as in 2026-05-04.html."))
    return BackIssue((title or path.stem)[:300], min(published, now), links)


def _first(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.IGNORECASE | re.MULTILINE)
    return one_line(unescape(found[1])).strip("\"'") if found else ""


def _days_in(*texts: str) -> list[str]:
    return [day.replace("_", "-") for text in texts for day in _DATE.findall(text)]
