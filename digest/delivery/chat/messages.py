"""Builds chat messages in a form that is independent of the service, and splits an issue into messages that fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple
from urllib.parse import quote

from django.utils import timezone, translation
from django.utils.translation import gettext as _

from aggregator.text import rich_text
from aggregator.text.language import locale_of
from aggregator.text.normalize import one_line
from digest.delivery.formatting import issue_name, short_date, truncate, without_controls
from digest.delivery.signed_links import site_url
from digest.models import Block, Channel, Entry, Memo, Origin, Publication
from digest.publication.blocks import BlockRecord
from digest.publication.issues import IssueRecord

# Ids for the blocks of an issue that are not entries. The editors' own blocks count down from OWN_BLOCKS.
INTRODUCTION, NOTICES, WEB_LINK, OWN_BLOCKS = -1, -2, -3, -100
MAX_LINK_LENGTH = 1000


class TextSpan(NamedTuple):
    text: str
    url: str = ""
    bold: bool = False


Line = list[TextSpan]


def _span(text: str, url: str = "", bold: bool = False) -> TextSpan:
    # Brackets, quotes, bars and spaces would end a link early in one service's markup or another's.
    return TextSpan(one_line(text), quote(url, safe=":/?#&=%+,;@!$", errors="replace"), bold)


def _formatted(markdown: str) -> list[Line]:
    """An editor's text with its bold and links. Italics are left out, because several services have none."""
    return [[part for span in line for part in _parts(span)] for line in rich_text.to_lines(markdown)]


def _parts(span: rich_text.Span) -> Line:
    """Spaces at the ends stay outside the span, because markup that ends in a space is not recognised."""
    text = without_controls(span.text)
    if not (words := text.strip()):
        return [TextSpan(" ")]
    before, _words, after = text.partition(words)
    return [part for part in (TextSpan(before), _span(words, span.url, span.bold), TextSpan(after)) if part.text]


@dataclass(frozen=True)
class MessageBlock:
    """An entry or a similar unit of a message. It is never split between messages."""

    id: int
    title: str = ""
    url: str = ""
    summary: str = ""
    # Its source, date and other small print.
    credit: str = ""
    section: str = ""
    # The summary as an editor wrote it. If it is empty, the summary is plain text.
    markdown: str = ""

    def lines(self) -> list[Line]:
        head = [_span(self.title, self.url)] if self.title else []
        credit = [_span(self.credit)] if self.credit else []
        if self.summary:
            body = _formatted(self.markdown) if self.markdown else [[_span(self.summary)]]
            return [line for line in (head, *body, credit) if line]
        return [head + [TextSpan(f" · {span.text}") for span in credit]]


@dataclass(frozen=True)
class ChatMessage:
    """`kind` is issue, draft, alert, recovery, breaking or test."""

    kind: str
    title: str
    url: str
    language: str
    blocks: tuple[MessageBlock, ...]
    part: int = 1
    parts: int = 1

    @property
    def heading(self) -> str:
        title = truncate(one_line(self.title), 120)
        return title if self.parts == 1 else f"{title} ({self.part}/{self.parts})"

    def paragraphs(self) -> list[list[Line]]:
        """Return one paragraph per block.

        The first block of a section in this message is headed by the section's name.
        """
        paragraphs, section = [], ""
        for block in self.blocks:
            opening = [[_span(block.section, bold=True)]] if block.section not in ("", section) else []
            paragraphs.append(opening + block.lines())
            section = block.section
        return paragraphs

    def with_blocks(self, ids: list[int], part: int = 1, parts: int = 1) -> ChatMessage:
        return replace(self, blocks=tuple(block for block in self.blocks if block.id in ids), part=part, parts=parts)


def issue_message(issue: IssueRecord, channel: Channel) -> ChatMessage:
    """Build one message with everything that the channel gets of the issue, however long."""
    publication, draft = Publication.current(), channel.takes == Channel.Takes.DRAFT
    url = site_url("/admin/" if draft else issue.path)
    with translation.override(locale_of(issue.language)), timezone.override(publication.zone):
        title = issue_name(issue, publication)
        blocks = (
            *_blocks(issue, channel),
            MessageBlock(WEB_LINK, _("Open the desk") if draft else _("Read on the web"), url),
        )
        if draft:
            title = _("Draft: %(title)s") % {"title": title}
    return ChatMessage("draft" if draft else "issue", title, url, issue.language, blocks)


def _blocks(issue: IssueRecord, channel: Channel) -> Iterator[MessageBlock]:
    full = channel.depth == Channel.Depth.SUMMARIES
    for section in issue.sections:
        in_scope = channel.scope == Channel.Scope.WHOLE or not section.name or section.key == Entry.Section.TOP
        for heading, blocks in section.groups:
            names = [str(section.name), heading.title if heading and not heading.is_subcategory else ""]
            for block in blocks:
                if block.kind == Block.Kind.SPONSOR:
                    yield _sponsor(block)
                elif in_scope and (full or block.title):
                    yield _block(block, " · ".join(filter(None, names)), full)
    if issue.notices:
        said = " ".join(f"{short_date(notice.issue_date)}: {notice.text}" for notice in issue.notices)
        yield MessageBlock(NOTICES, summary=said, section=_("Corrections"))


def _llm_credit(origin: str) -> str:
    return _("Written by a language model") if origin == Origin.MODEL else ""


def _block(block: BlockRecord, section: str, full: bool) -> MessageBlock:
    entry = block.entry
    day = short_date(timezone.localdate(entry.news_at)) if entry and entry.from_reserve else ""
    credit = " · ".join(filter(None, [block.credit, day, _llm_credit(block.origin)]))
    pk = entry.id if entry else INTRODUCTION if block.kind == Block.Kind.INTRODUCTION else OWN_BLOCKS - block.id
    text, markdown = (block.text, block.markdown) if full else ("", "")
    title, url = block.title or block.url, block.url
    if block.kind == Block.Kind.IMAGE:
        title, url = title or _("Image"), block.image_url
    return MessageBlock(pk, title, url, text, credit, section, markdown)


def _sponsor(block: BlockRecord) -> MessageBlock:
    """Every channel gets it whole. Its label is its section's name, so that it comes first in any message."""
    label = _("Sponsored by %(name)s") % {"name": block.credit}
    title = block.title or (block.credit if block.url else "")
    return MessageBlock(OWN_BLOCKS - block.id, title, block.url, block.text, "", label, block.markdown)


def notification_message(memo: Memo) -> ChatMessage:
    kind = memo.topic.partition(" ")[0]
    blocks = [MessageBlock(1, summary=memo.text)] if memo.text else []
    blocks += [MessageBlock(number, link["title"], link["url"]) for number, link in enumerate(memo.links, 2)]
    blocks.append(MessageBlock(WEB_LINK, memo.action, memo.url))
    return ChatMessage(kind, memo.title, memo.url, memo.language, tuple(blocks))


def split_into_parts(post: ChatMessage, fits: Callable[[ChatMessage], bool]) -> list[list[int]]:
    """The ids of the blocks in each message, in order. A block that is too long by itself gets a message alone."""
    parts: list[list[int]] = []
    for block in post.blocks:
        # Measure with the widest part numbers that a real heading could have.
        if parts and fits(post.with_blocks([*parts[-1], block.id], 999, 999)):
            parts[-1].append(block.id)
        else:
            parts.append([block.id])
    return parts


def truncate_to_fit(post: ChatMessage, fits: Callable[[ChatMessage], bool]) -> ChatMessage:
    """Shorten the longest texts until the message fits, and replace overlong links with a link to our own page."""
    longest = 4096
    while not fits(post) and longest > 8:
        longest = longest * 3 // 4
        blocks = (
            replace(
                block,
                title=truncate(block.title, longest),
                summary=truncate(block.summary, longest),
                credit=truncate(block.credit, longest),
                markdown=block.markdown if len(block.markdown) <= longest else "",
                url=block.url if len(_span("", block.url).url) <= min(MAX_LINK_LENGTH, longest * 4) else post.url,
            )
            for block in post.blocks
        )
        post = replace(post, blocks=tuple(blocks))
    return post
