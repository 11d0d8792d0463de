"""Renders issues and feeds as Markdown, escaping text that came from sources."""

from collections.abc import Callable, Iterable, Iterator

from django.http import HttpResponse
from django.utils.translation import gettext as _

from aggregator.text import rich_text
from digest.models import Block, Origin
from digest.publication.blocks import STORY, BlockRecord
from digest.publication.issues import IssueRecord, NoticeRecord
from digest.web.dates import long_date, short_date
from digest.web.meta_tags import absolute_url


def text(words: str) -> str:
    return rich_text.escape(" ".join(words.split()))


def link(words: str, url: str) -> str:
    return f"[{text(words)}]({rich_text.escape_url(url)})" if url else text(words)


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(block for block in blocks if block) + "\n"


def response(blocks: Iterable[str]) -> HttpResponse:
    return HttpResponse(document(blocks), "text/markdown; charset=utf-8")


def llm_credit(origin: str) -> str:
    return f" *({Origin.MODEL.label})*" if origin == Origin.MODEL else ""


def issue_blocks(issue: IssueRecord) -> list[str]:
    return [f"# {text(issue.name)}: {long_date(issue.date)}", *issue_body(issue), f"<{absolute_url(issue.path)}>"]


def issue_body(issue: IssueRecord) -> Iterator[str]:
    if issue.is_sample:
        yield f"> {_('This is a sample. Its sources, companies and events are invented.')}"
    for section in issue.sections:
        if section.heading:
            yield from _heading(section.heading, "")
        for heading, blocks in section.groups:
            marks = "#" * (heading.level + 1 if heading else 3)
            for block in [heading, *blocks] if heading else blocks:
                yield from _RENDERERS[block.kind](block, marks)
    if issue.notices:
        yield f"## {_('Corrections')}"
        yield "\n".join(f"- {notice(each)}" for each in issue.notices)


def _body(block: BlockRecord) -> str:
    return rich_text.to_markdown(block.markdown) if block.markdown else text(block.text)


def _story(block: BlockRecord, marks: str) -> Iterator[str]:
    yield f"{marks} {link(block.title, block.url)}"
    yield from _picture(block, "")
    yield (_body(block) + llm_credit(block.origin)).strip()
    if entry := block.entry:
        yield entry.reason and f"*{_('Why it matters:')}* {text(entry.reason)}"
        yield from (f"> {notice(each)}" for each in entry.corrections)
        credits = [link(each.source, each.url) for each in entry.links]
        credits += [link(_("Primary source"), entry.primary_source.url)] if entry.primary_source else []
        yield " · ".join([*credits, short_date(entry.news_at)] if entry.from_reserve else credits)


def _quick_link(block: BlockRecord, marks: str) -> Iterator[str]:
    day = short_date(block.entry.news_at) if block.entry and block.entry.from_reserve else ""
    parts = [link(block.title, block.url), text(block.credit), day]
    yield f"- {' · '.join(filter(None, parts))}{llm_credit(block.origin)}"
    yield from (f"> {notice(each)}" for each in (block.entry.corrections if block.entry else ()))


def _note(block: BlockRecord, marks: str) -> Iterator[str]:
    yield block.title and f"{marks} {link(block.title, block.url)}"
    yield _body(block)
    yield "" if block.title else link(block.url, block.url)


def _heading(block: BlockRecord, marks: str) -> Iterator[str]:
    yield f"{'#' * block.level} {text(block.title)}"


def _image(block: BlockRecord, marks: str) -> Iterator[str]:
    yield from _picture(block, block.title)


def _picture(block: BlockRecord, caption: str) -> Iterator[str]:
    if image := block.image:
        yield f"![{text(caption)}]({rich_text.escape_url(image.url)})"
        credit = image.credit and _("Image: %(credit)s") % {"credit": image.credit}
        yield " · ".join(map(text, filter(None, (caption, credit))))


def _sponsor(block: BlockRecord, marks: str) -> Iterator[str]:
    label = link(_("Sponsored by %(name)s") % {"name": block.credit}, block.url)
    parts = filter(None, (f"*{label}*", block.title and f"**{link(block.title, block.url)}**", _body(block)))
    yield "\n".join(f"> {line}" if line else ">" for line in "\n\n".join(parts).split("\n"))


def _prose(block: BlockRecord, marks: str) -> Iterator[str]:
    yield _body(block) + llm_credit(block.origin)


# Each is given a block, and the "#" marks that a headline has at its place.
_RENDERERS: dict[str, Callable[[BlockRecord, str], Iterator[str]]] = {
    STORY: _story,
    Block.Kind.QUICK_LINK: _quick_link,
    Block.Kind.NOTE: _note,
    Block.Kind.HEADING: _heading,
    Block.Kind.IMAGE: _image,
    Block.Kind.SPONSOR: _sponsor,
    Block.Kind.INTRODUCTION: _prose,
    Block.Kind.SIGN_OFF: _prose,
}


def notice(each: NoticeRecord) -> str:
    kind = _("Withdrawal") if each.kind == "withdrawal" else _("Correction")
    return f"**{kind}, {short_date(each.made_at)}:** {text(each.text)}"
