"""Builds the public records of stories, and the lists of selected, hot and topic stories."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, Q

from aggregator.text.language import active_language
from digest.models import Correction, Origin, Story, TopicMatch, Writeup
from digest.publication import querysets
from digest.publication.items import ItemRecord, items_by_id, public_story_ids, reports_of
from digest.publication.paging import PAGE_SIZE, CursorPage, newest_page
from digest.publication.taxonomy import Taxonomy, TaxonomyLabel

HOT_SIZE, MAX_HOT = 20, 50


@dataclass(frozen=True)
class StoryRecord:
    id: int
    title: str
    summary: str
    reason: str
    # "model" if an LLM wrote the title, summary or reason; else "editor" if an editor did; else "extract".
    origin: str
    language: str
    lead: ItemRecord
    category: TaxonomyLabel | None
    voices: int
    selected: bool
    news_at: datetime
    changed_at: datetime
    is_sample: bool
    follows_id: int | None
    # The ids of the articles that surely report the same event as `lead`. None means all of the story's.
    credited: frozenset[int] | None

    @property
    def path(self) -> str:
        return f"/stories/{self.id}/"


_COPIED = ("id", "selected", "news_at", "changed_at", "is_sample", "follows_id")
_COLUMNS = (*_COPIED, "lead", "leads", "category", "voices", "credits")
_WRITTEN = ("story", "language", "origin", "headline", "summary", "reason", "support")
_STORY_ROWS = Story.objects.values_list(*_COLUMNS)
_LATER_CORRECTIONS = Correction.objects.filter(entry__story=OuterRef("story"), made_at__gt=OuterRef("written_at"))
# An LLM's writeup from before a correction, in any language, may repeat the mistake and is left out.
_WRITEUP_ROWS = Writeup.objects.filter(
    Q(origin=Origin.EDITOR) | Q(~Exists(_LATER_CORRECTIONS), origin=Origin.MODEL)
).values_list(*_WRITTEN)


def _hottest() -> list[Any]:
    return list(querysets.stories().filter(heat__gt=0).order_by("-heat", "-id").values_list("id")[:MAX_HOT])


def stories_by_id(ids: Sequence[int], words: Taxonomy, loaded: Sequence[ItemRecord] = ()) -> tuple[StoryRecord, ...]:
    """Return the stories that are public, in the order given, in the active language where they have text in it.

    A main report that is among `loaded` is not read again.
    """
    if not ids:
        return ()
    language = active_language()
    rows = {row[0]: dict(zip(_COLUMNS, row, strict=True)) for row in _STORY_ROWS.filter(pk__in=ids)}
    leads, writeups = _main_reports(rows, language, words, loaded), _writeups(ids)
    return tuple(
        StoryRecord(
            **{name: rows[pk][name] for name in _COPIED},
            **_story_text(leads[pk], writeups[pk], language),
            **_credits(rows[pk], leads[pk]),
            lead=leads[pk],
            category=words.category(rows[pk]["category"], language),
        )
        for pk in ids
        if pk in leads
    )


def _credits(row: dict[str, Any], lead: ItemRecord) -> dict[str, Any]:
    if credits := row["credits"].get(str(lead.id)):
        return {"voices": credits["voices"], "credited": frozenset(credits["items"])}
    return {"voices": row["voices"], "credited": None}


def _main_reports(
    rows: dict[int, Any], language: str, words: Taxonomy, loaded: Sequence[ItemRecord]
) -> dict[int, ItemRecord]:
    """Return each story's main report. A story with no public item gets none, which hides it."""
    lead_ids = [(row["leads"].get(language) or [row["lead"]])[0] for row in rows.values()]
    known = {item.id: item for item in loaded if item.id in lead_ids}
    items = (*known.values(), *items_by_id([pk for pk in lead_ids if pk and pk not in known], words))
    leads = {item.story_id: item for item in items if item.story_id in rows}
    # A story's denormalized columns lag behind its members for a moment after a rejection or a move.
    for story in rows.keys() - leads.keys():
        if reports := reports_of(story, words):
            leads[story] = max(reports, key=lambda report: report.score)
    return leads


def _writeups(ids: Sequence[int]) -> dict[int, list[Any]]:
    """Return writeups by story, an editor's first.

    An LLM's is left out once an item that supports it is hidden or moved.
    """
    found = [dict(zip(_WRITTEN, row, strict=True)) for row in _WRITEUP_ROWS.filter(story__in=ids)]
    story_of = dict(public_story_ids({each["item"] for row in found for each in row["support"]}))
    writeups = defaultdict(list)
    for row in sorted(found, key=lambda row: row["origin"] != Origin.EDITOR):
        if row["origin"] == Origin.EDITOR or all(story_of.get(each["item"]) == row["story"] for each in row["support"]):
            writeups[row["story"]].append(row)
    return writeups


def _story_text(lead: ItemRecord, writeups: list[dict[str, Any]], language: str) -> dict[str, Any]:
    """Choose each field from the editor's writeup, or else the LLM's, or else the main report."""
    if not any(row["language"] == language for row in writeups):
        language = lead.language
    choices = [row for row in writeups if row["language"] == language]
    choices.append({"origin": Origin.EXTRACT, "headline": lead.title, "summary": lead.summary, "reason": ""})
    used = {name: next((c for c in choices if c[name]), choices[-1]) for name in ("headline", "summary", "reason")}
    origins = {row["origin"] for row in used.values()}
    return {
        "title": used["headline"]["headline"],
        "summary": used["summary"]["summary"],
        "reason": used["reason"]["reason"],
        "origin": next(each.value for each in (Origin.MODEL, Origin.EDITOR, Origin.EXTRACT) if each in origins),
        "language": lead.language if used["headline"] is choices[-1] else language,
    }


def selected(words: Taxonomy, cursor: str = "", size: int = PAGE_SIZE) -> CursorPage[StoryRecord]:
    page = newest_page(querysets.stories().filter(selected=True), "id", cursor, size)
    return CursorPage(stories_by_id(page.rows, words), page.next)


def hot(words: Taxonomy, size: int = HOT_SIZE) -> tuple[StoryRecord, ...]:
    return stories_by_id([pk for (pk,) in _hottest()[:size]], words)


def in_topic(topic: int, words: Taxonomy, cursor: str = "", size: int = PAGE_SIZE) -> CursorPage[StoryRecord]:
    matches = TopicMatch.objects.filter(Exists(querysets.stories().filter(pk=OuterRef("story"))), topic=topic)
    page = newest_page(matches, "story_id", cursor, size)
    return CursorPage(stories_by_id(page.rows, words), page.next)
