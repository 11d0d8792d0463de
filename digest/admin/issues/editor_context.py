"""Builds the issue editor's template context: sections of entries, and the open entry."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import prefetch_related_objects
from django.utils.translation import gettext as _

from aggregator.text import rich_text
from aggregator.text.messages import StoredMessage
from aggregator.text.sentences import sentences
from digest.admin.issues.redraw import Redraw, hash_values
from digest.compose.blocks import Row, rows_by_section
from digest.compose.candidates import limits_of
from digest.compose.checks import summary_flags
from digest.compose.draft_status import DraftStatus
from digest.compose.personal_links import subject_choices
from digest.compose.story_data import load_story_data
from digest.editorial.tags import tags_of
from digest.models import Block, BlockPlace, Category, Digest, Doubt, Edition, Entry, Origin, PersonalLink, Story
from digest.publication.layout import section_keys, subheadings
from digest.publication.personal_links import personal_links
from digest.stories.review_queue import open_reviews
from sources.models import Body

SOURCE_TEXT_CHARS = 5000


@dataclass
class EditorRow:
    """An entry or a block, with the sub-heading that the issue's page prints above it."""

    entry: Entry | None
    block: Block | None
    subheading: str = ""
    why: StoredMessage | None = None
    flags: list[StoredMessage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Each open "Same story?" question about the entry, with the headline of the other side.
    doubts: list[tuple[Doubt, str]] = field(default_factory=list)
    hash: str = ""
    is_known: bool = False

    @property
    def id(self) -> str:
        return f"entry-{self.entry.pk}" if self.entry else f"block-{self.block and self.block.pk}"


def entry_sections(digest: Digest, survey: DraftStatus | None) -> list[dict[str, Any]]:
    """The sections in reading order. A draft shows its empty sections too, as places to drop an entry or a block."""
    tops, rows = list(Category.objects.filter(parent=None)), rows_by_section(digest)
    names = {**dict(BlockPlace.choices), **dict(Entry.Section.choices), **{str(top.pk): str(top) for top in tops}}
    drop_targets = _list_drop_targets(digest.edition, tops) if digest.state == Digest.State.DRAFT else set()
    if not drop_targets:
        entries = [row for section in rows.values() for row in section if isinstance(row, Entry)]
        prefetch_related_objects(entries, "corrections")
    sections: list[dict[str, Any]] = [
        {
            "key": key,
            "name": names.get(key, _("No category")),
            "is_place": key in BlockPlace.values,
            "rows": _editor_rows(key, rows.get(key, []), survey),
        }
        for key in section_keys(top.pk for top in tops)
        if key in rows or key in drop_targets
    ]
    if survey:
        _add_notes_and_doubts(survey, [row for section in sections for row in section["rows"]])
    return sections


def _list_drop_targets(edition: Edition, tops: list[Category]) -> set[str]:
    """Return the keys of the sections that a draft shows even when they are empty."""
    if not edition.places[0]:
        return set(BlockPlace.values)
    quotas = limits_of(edition, edition.quotas.all(), tops).quotas
    return {Entry.Section.TOP.value, *BlockPlace.values, *(str(top.pk) for top in tops if quotas[top.pk].maximum)}


def mark_known_rows(sections: list[dict[str, Any]], redraw: Redraw, open_id: int, focus_id: int) -> None:
    """Hash each entry's row, and set `is_known` on those that the browser already shows.

    A hash has one half for the entry and, unless `redraw.skips_checks`, a second for what the checks say about it.
    """
    columns = [each.attname for each in Entry._meta.concrete_fields if each.name != "position"]
    for section in sections:
        for row in section["rows"]:
            # The open entry also shows tags and articles, which the hash does not cover.
            if not row.entry or row.entry.pk == open_id:
                continue
            layout = section["key"], row is section["rows"][0], row is section["rows"][-1]
            row.hash = hash_values(layout, [getattr(row.entry, name) for name in columns])
            if not redraw.skips_checks:
                row.hash += hash_values(row.why, row.flags, row.notes, [(each.pk, text) for each, text in row.doubts])
            row.is_known = redraw.is_known(row.hash) and row.entry.pk != focus_id


def _add_notes_and_doubts(survey: DraftStatus, rows: list[EditorRow]) -> None:
    notes: dict[int | None, list[str]] = defaultdict(list)
    story: int | None
    for story, note in survey.digest.saved_links.exclude(note="").values_list("item__membership__story", "note"):
        notes[story].append(note)
    by_story = {row.entry.story_id: row for row in rows if row.entry}
    for story, row in by_story.items():
        row.notes = notes[story]
    for story, doubt, other in _list_draft_doubts(survey):
        if story in by_story:
            by_story[story].doubts.append((doubt, other))


def _list_draft_doubts(survey: DraftStatus) -> Iterable[tuple[int | None, Doubt, str]]:
    """Return the story, question and other headline for each two entries that may be one story."""
    entries = {
        report.id: entry for entry in survey.entries for report in survey.pool.dossiers[entry.story_id or 0].reports
    }
    found: dict[tuple[int, int], tuple[int | None, Doubt, str]] = {}
    for doubt in open_reviews().filter(first__in=entries, second__in=entries):
        first, second = sorted((entries[doubt.first_id], entries[doubt.second_id]), key=lambda entry: entry.position)
        if first != second:
            found.setdefault((first.pk, second.pk), (second.story_id, doubt, first.title))
    return found.values()


def _editor_rows(section: str, rows: list[Row], survey: DraftStatus | None) -> list[EditorRow]:
    def label(row: Row) -> str | None:
        if isinstance(row, Block) or row.withdrawn_at:
            return None
        if section == Entry.Section.QUICK:
            return str(row.category.top) if row.category else ""
        return str(row.category) if row.category and row.category.parent_id else ""

    has_heading = any(isinstance(row, Block) and row.kind == Block.Kind.HEADING for row in rows)
    starts, found = subheadings(section, list(map(label, rows)), has_heading), []
    for index, row in enumerate(rows):
        if isinstance(row, Block):
            found.append(EditorRow(None, row))
        else:
            why = survey.get_main_reason(row) if survey else None
            flags = summary_flags(row, survey) if survey and row.story_id in survey.tally.stories else []
            found.append(EditorRow(row, None, starts.get(index, ""), why, flags))
    return found


def translate_entry_labels() -> dict[str, str]:
    """Return the labels that every entry repeats. They are translated once for the page."""
    return {
        "headline": _("Headline"),
        "summary": _("Summary"),
        "reason": _("Why it matters"),
        "save": _("Save"),
        "swap": _("Swap"),
        "remove": _("Take out"),
        "lead": _("Lead"),
        "story": _("Make a story"),
        "quick": _("Quick link"),
        "more": _("Source and more"),
        "pin": _("Pin"),
        "unpin": _("Unpin"),
        "top": _("Make top story"),
        "not_top": _("Not a top story"),
        "write": _("Write below"),
        "merge": _("Merge"),
        "up": _("Move up"),
        "down": _("Move down"),
    }


def personal_link_rows(digest: Digest) -> list[tuple[PersonalLink, str]]:
    """Each link for followers, with the names of its subjects."""
    names = subject_choices() if (links := personal_links(digest)) else {}
    return [(link, ", ".join(names.get(key, key.partition(":")[2]) for key in link.subjects)) for link in links]


def entry_detail(entry: Entry, survey: DraftStatus | None) -> dict[str, Any]:
    """An entry with its source's text, and the passages that support the LLM's sentences."""
    stories = Story.objects.filter(members__item=entry.lead_id or 0)
    dossier = next(iter(load_story_data(stories, entry.digest.edition.language).values()), None)
    written = dossier.writeups.get(Origin.MODEL) if dossier and entry.origin == Origin.MODEL else None
    reports = dossier.reports if dossier else []
    texts = dict(
        Body.objects.filter(item__in=[entry.lead_id, *(r.id for r in reports[:6])]).values_list("item", "text")
    )
    shown = next((pk for pk in (entry.lead_id, *(report.id for report in reports)) if pk and texts.get(pk)), None)
    return {
        "entry": entry,
        "headline": entry.title,
        "summary": entry.editable_summary,
        "reports": reports,
        "paragraphs": [
            [(sentence, rich_text.from_text(sentence)) for sentence in sentences(paragraph)]
            for paragraph in (texts[shown][:SOURCE_TEXT_CHARS] if shown else "").splitlines()
        ],
        "why": survey.why_in.get(entry.story_id or 0, []) if survey else [],
        "points": survey.pool.ranker.list_reasons(entry.story_id or 0) if survey else [],
        "text_from": dossier.report(shown) if dossier else None,
        "support": written.support if written else [],
        "tags": ", ".join(map(str, tags_of([report.id for report in reports]))),
    }
