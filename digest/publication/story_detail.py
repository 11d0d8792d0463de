"""Loads a story's articles, facts, timeline and published entries, for its page and for the API."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from django.db.models import Q
from django.db.models.functions import Coalesce
from django.utils.text import Truncator

from digest.models import Correction, Entry, Fact, Relation, Story, Tagging
from digest.publication import querysets
from digest.publication.issues import NoticeRecord, issue_path, notice_of, notice_rows
from digest.publication.items import ItemRecord, reports_of
from digest.publication.primary_sources import PrimarySource, find_story_primary_source
from digest.publication.stories import StoryRecord, stories_by_id
from digest.publication.taxonomy import Taxonomy, TaxonomyLabel, label

MAX_FACTS = 8
MAX_RELATED = 5
MAX_TIMELINE = 20
# Quotations are limited, so that they do not amount to full text that the source does not permit us to show.
MAX_QUOTATION_LENGTH = 300

_ENTRY_ROWS = (
    Entry.objects.filter(querysets.is_public_issue("digest__"), withdrawn_at=None)
    .order_by("digest__date", "digest__edition")
    .values_list(
        Coalesce("story__merged_into", "story"),
        *("id", "digest", "digest__date", "digest__edition__slug", "digest__edition__name"),
        *("digest__edition__language", "title", "summary", "reason", "origin", "language", "links", "related", "image"),
    )
)
_TAG_ROWS = (
    Tagging.objects.filter(removed=False)
    .order_by("-central", "id")
    .values_list("tag__slug", "tag__name", "tag__name_zh")
)
_FACT_ROWS = Fact.objects.order_by("id").values_list("who", "did", "what", "when", "sentence", "item")


@dataclass(frozen=True)
class FactRecord:
    statement: str
    when: str
    sentence: str
    report: ItemRecord


class PrintedEntry(NamedTuple):
    """An entry of a public issue. The fields are in the order of the columns in `_ENTRY_ROWS`."""

    story_id: int
    id: int
    issue_id: int
    date: date
    edition_slug: str
    edition_name: str
    edition_language: str
    title: str
    summary: str
    reason: str
    origin: str
    language: str
    links: list[dict[str, Any]]
    related: list[dict[str, Any]]
    image_id: int | None

    @property
    def issue_path(self) -> str:
        return issue_path(self.edition_slug, self.date)


@dataclass(frozen=True)
class StoryDetail:
    story: StoryRecord
    # All of the story's articles, the earliest first.
    reports: tuple[ItemRecord, ...]
    # Those of them that surely report the main article's event.
    credited_reports: tuple[ItemRecord, ...]
    tags: tuple[TaxonomyLabel, ...]
    facts: tuple[FactRecord, ...]
    # Linked stories in time order, including this one; empty if there are no others.
    timeline: tuple[StoryRecord, ...]
    related: tuple[StoryRecord, ...]
    corrections: tuple[NoticeRecord, ...]
    # The entries of this story and of those in `timeline`, the earliest first.
    entries: tuple[PrintedEntry, ...]
    primary_source: PrimarySource | None


def merged_into(pk: int) -> int | None:
    return Story.objects.filter(pk=pk).values_list("merged_into", flat=True).first()


def withdrawals(pk: int) -> list[NoticeRecord] | None:
    """Return the withdrawal notices for a story, or None if it was not withdrawn."""
    if not Story.objects.filter(pk=pk, withdrawn_at__isnull=False).exists():
        return None
    return [notice_of(row) for row in notice_rows(Q(entry__story=pk, kind=Correction.Kind.WITHDRAWAL))]


def load_story_detail(pk: int, words: Taxonomy) -> StoryDetail | None:
    if not (reports := reports_of(pk, words)):
        return None
    chain, near = _chain(pk), [other for (other,) in _closest(pk)]
    stories = {story.id: story for story in stories_by_id(list({*chain, *near}), words, reports)}
    if pk not in stories:
        return None
    credited_ids = stories[pk].credited
    credited = [report for report in reports if credited_ids is None or report.id in credited_ids]
    timeline = sorted((stories[each] for each in chain if each in stories), key=lambda story: story.news_at)
    entries = _load_entries(chain)
    return StoryDetail(
        story=stories[pk],
        reports=tuple(reports),
        credited_reports=tuple(credited),
        tags=tuple(label(*row) for row in dict.fromkeys(_tags([each.id for each in reports]))),
        facts=_facts(credited),
        timeline=tuple(timeline) if len(timeline) > 1 else (),
        related=tuple(stories[each] for each in near if each in stories and each not in chain)[:MAX_RELATED],
        corrections=tuple(map(notice_of, _notices([entry.id for entry in entries if entry.story_id == pk]))),
        entries=entries,
        primary_source=find_story_primary_source(stories[pk].lead, credited),
    )


def _chain(pk: int) -> set[int]:
    """The story, those that it follows and those that follow any of them."""
    chain, edge = {pk}, {pk}
    while edge and len(chain) < MAX_TIMELINE:
        edge = {each for link in _links(edge) for each in link if each} - chain
        chain |= edge
    return chain


def _facts(reports: list[ItemRecord]) -> tuple[FactRecord, ...]:
    """Return each distinct statement once. Facts from an article whose text had to be corrected are left out."""
    by_id, facts = {each.id: each for each in reports if not each.corrected}, dict[str, FactRecord]()
    for who, did, what, when, sentence, item in _fact_rows(by_id):
        statement = ("" if by_id[item].language == "zh" else " ").join(part for part in (who, did, what) if part)
        quotation = Truncator(sentence).chars(MAX_QUOTATION_LENGTH)
        facts.setdefault(statement.casefold(), FactRecord(statement, when, quotation, by_id[item]))
    return tuple(facts.values())[:MAX_FACTS]


def _links(stories: Collection[int]) -> list[Any]:
    linked = Story.objects.filter(Q(pk__in=stories) | Q(follows__in=stories))
    return list(linked.values_list("id", "follows")[: 2 * MAX_TIMELINE])


def _closest(story: int) -> list[Any]:
    return list(Relation.objects.filter(story=story).order_by("-closeness").values_list("other")[: 2 * MAX_RELATED])


def _load_entries(story_ids: Collection[int]) -> tuple[PrintedEntry, ...]:
    """Return the published entries of these stories, including those of stories since merged into them."""
    stories = Story.objects.filter(Q(pk__in=story_ids) | Q(merged_into__in=story_ids)).values("pk")
    return tuple(PrintedEntry(*row) for row in _ENTRY_ROWS.filter(story__in=stories))


def _notices(entries: Collection[int]) -> list[Any]:
    return list(notice_rows(Q(entry__in=entries))) if entries else []


def _tags(items: list[int]) -> list[Any]:
    return list(_TAG_ROWS.filter(item__in=items))


def _fact_rows(items: Collection[int]) -> list[Any]:
    return list(_FACT_ROWS.filter(item__in=items)[: 5 * MAX_FACTS])
