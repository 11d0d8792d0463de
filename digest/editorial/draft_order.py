"""Changes the order and sections of a draft's entries."""

from collections.abc import Sequence

from django.db.models import F
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from digest.compose.arrangement import LAST_POSITION
from digest.compose.blocks import rows_by_section, save_order, section_of
from digest.compose.candidates import CandidatePool
from digest.editorial.audit import Action, ActionRefused
from digest.editorial.draft_edits import DraftEdit, editing, undo_draft_edit
from digest.editorial.draft_entries import add_entry
from digest.editorial.roles import Actor
from digest.models import Category, Digest, Entry, Story

REORDER = Action("reorder-entry", gettext_lazy("Reordered"), undo_draft_edit)
MOVE = Action("move-entry", gettext_lazy("Moved to another section"), undo_draft_edit)
SET_LEAD = Action("set-lead-story", gettext_lazy("Made the lead story"), undo_draft_edit)
SET_FORM = Action("set-entry-form", gettext_lazy("Switched between story and quick link"), undo_draft_edit)


def reorder(actor: Actor, entry: Entry, version: int | None, place: int) -> DraftEdit:
    """Move the entry to `place` among its section's entries and blocks, counting from 0."""
    digest = entry.digest
    with editing(actor, digest, version, REORDER) as edit:
        rows = [row for row in rows_by_section(digest).get(section_of(entry), []) if row != entry]
        rows.insert(max(place, 0), entry)
        save_order(rows)
        entry.mark("order")
        entry.save(update_fields=["edited"])
        digest.ordered_by_hand = True
        digest.save(update_fields=["ordered_by_hand"])
        edit.about = entry.title
    return edit


def step(actor: Actor, entry: Entry, version: int | None, down: bool) -> DraftEdit:
    """Move the entry past the next or the previous row of its section."""
    rows = rows_by_section(entry.digest).get(section_of(entry), [])
    index = rows.index(entry) if entry in rows else 0
    return reorder(actor, entry, version, index + 1 if down else index - 1)


def move(actor: Actor, entry: Entry, version: int | None, category: Category | None) -> DraftEdit:
    """Move the entry to a category, or to the top stories if `category` is None."""
    with editing(actor, entry.digest, version, MOVE) as edit:
        if entry.language != entry.digest.edition.language and category is None:
            raise ActionRefused(_("A top story must be in the edition's language. Write its headline first."))
        if category is None or entry.section in (Entry.Section.TOP, Entry.Section.QUICK):
            entry.section = Entry.Section.MAIN if category else Entry.Section.TOP
            entry.mark("section")
        if category and not (entry.category and category in (entry.category, entry.category.top)):
            entry.category = category
            entry.mark("category")
        entry.position = LAST_POSITION
        entry.save()
        edit.about = entry.title
    return edit


def place_stories(actor: Actor, digest: Digest, version: int | None, stories: Sequence[Story], lead: bool) -> DraftEdit:
    """Make `stories` the first top stories if `lead`, and otherwise quick links. Any not in the draft is added."""
    with editing(actor, digest, version, SET_LEAD if lead else SET_FORM) as edit:
        if lead:
            digest.entries.update(position=F("position") + len(stories))
            digest.blocks.exclude(position=0).update(position=F("position") + len(stories))
        for index, story in enumerate(stories):
            entry = digest.entries.filter(story=story).first() or add_entry(CandidatePool(digest), story, pinned=True)
            if lead and entry.language != digest.edition.language:
                raise ActionRefused(_("A top story must be in the edition's language. Write its headline first."))
            entry.section, entry.position = (Entry.Section.TOP, index) if lead else (Entry.Section.QUICK, LAST_POSITION)
            entry.mark("section" if lead else "form")
            entry.save(update_fields=["section", "position", "edited"])
            edit.added = entry
        edit.about = " · ".join(story.title for story in stories)
    return edit


def set_form(actor: Actor, entry: Entry, version: int | None, quick: bool) -> DraftEdit:
    """Make the entry a quick link or a story. A quick link keeps its summary, unprinted, for the way back."""
    with editing(actor, entry.digest, version, SET_FORM) as edit:
        if quick != (entry.section == Entry.Section.QUICK):
            entry.section = Entry.Section.QUICK if quick else Entry.Section.MAIN
            entry.position = LAST_POSITION
            entry.mark("form")
            entry.save(update_fields=["section", "position", "edited"])
        edit.about = entry.title
    return edit
