"""Formatting helpers shared by mail and chat."""

import re
from collections.abc import Collection
from dataclasses import replace
from datetime import date

from django.utils.formats import date_format

from digest.models import MAIN_EDITION, Block, Publication
from digest.publication.issues import IssueRecord

_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def with_entries(issue: IssueRecord, ids: Collection[int]) -> IssueRecord:
    """The issue with these entries alone. The editors' own blocks stay, except headings that have nothing left."""
    sections = []
    for section in issue.sections:
        blocks = tuple(block for block in section.blocks if not block.entry or block.id in ids)
        if blocks == section.blocks or any(block.kind != Block.Kind.HEADING for block in blocks):
            sections.append(replace(section, blocks=blocks))
    return replace(issue, sections=tuple(sections))


def without_controls(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(" ", text)


def truncate(text: str, length: int) -> str:
    return text if len(text) <= length else text[: max(length - 1, 0)].rstrip() + "…"


def issue_name(issue: IssueRecord, publication: Publication) -> str:
    name = publication.name if issue.edition_slug == MAIN_EDITION else issue.name
    return f"{name} · {short_date(issue.date)}"


def short_date(day: date) -> str:
    return date_format(day, "MONTH_DAY_FORMAT")
