"""Saves a verified suggestion of the writing assistant, which an editor has accepted."""

from django.utils.translation import gettext_lazy

from digest.compose.entry_text import drop_stale_introduction
from digest.editorial.audit import Action
from digest.editorial.draft_edits import DraftEdit, editing, undo_draft_edit
from digest.editorial.roles import Actor
from digest.models import Digest, Entry, Origin

ACCEPT = Action("accept-suggestion", gettext_lazy("Accepted a suggestion"), undo_draft_edit)


def accept_for_entry(actor: Actor, entry: Entry, field: str, text: str) -> DraftEdit:
    """`field` is "summary" or "reason". The entry is then labelled as written by a language model."""
    with editing(actor, entry.digest, None, ACCEPT) as edit:
        setattr(entry, field, text)
        if field == "summary":
            entry.summary_markdown = ""
            drop_stale_introduction(entry.digest, [entry.pk])
        entry.origin = Origin.MODEL
        entry.mark("text")
        entry.save()
        edit.about = entry.title
    return edit


def accept_for_issue(actor: Actor, digest: Digest, field: str, text: str) -> DraftEdit:
    """`field` is "subject" or "introduction". The introduction names no entries, so no later edit drops it."""
    columns: dict[str, object] = {field: text}
    if field == "introduction":
        columns |= {"introduction_markdown": "", "introduction_origin": Origin.MODEL, "introduction_entries": []}
    with editing(actor, digest, None, ACCEPT) as edit:
        Digest.objects.filter(pk=digest.pk).update(**columns)
    return edit
