"""Shared by every edit of a draft: the version check, recording what changed, and undo."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.db import models
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from aggregator.db.locks import editorial_transaction
from digest.compose.arrangement import arrange_entries
from digest.compose.blocks import copy_edition_blocks
from digest.compose.entry_sync import sync_entries
from digest.compose.side_effects import DraftOutline, has_model_introduction, outline_of, side_effects_since
from digest.editorial.audit import PARTS, SIDE_EFFECTS, Action, ActionRefused, SideEffects, record_decision
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Block, Decision, Digest, Entry, Exclusion, Story, Writeup
from sources.address_secrets import encrypt_url_secrets

# Maps "kind id" to a row's columns. None stands for a row that does not exist.
Snapshot = dict[str, dict[str, Any] | None]
KINDS: dict[str, type[models.Model]] = {
    "digest": Digest,
    "entry": Entry,
    "exclusion": Exclusion,
    "writeup": Writeup,
    "block": Block,
}
DIGEST_COLUMNS = (
    "id",
    "ordered_by_hand",
    "introduction",
    "introduction_origin",
    "introduction_entries",
    "introduction_markdown",
    "subject",
    "preheader",
    "send_time",
)
# Only editors set these, so a difference in one of them means that there was a later edit.
EDITOR_COLUMNS = {
    "pinned",
    "edited",
    "headline",
    "summary",
    "title",
    "reason",
    "introduction",
    "lead_id",
    "category_id",
    "summary_markdown",
    "introduction_markdown",
    "subject",
    "preheader",
    "text",
    "url",
    "credit",
    "removed",
    "image_id",
}
ENTRY_TEXT = {"title", "summary", "summary_markdown", "reason", "origin", "language"}
_DIGEST_ROWS = Digest.objects.values(*DIGEST_COLUMNS)
_ROWS_BY_KIND = {kind: model._default_manager.values() for kind, model in KINDS.items()}


class StaleVersion(ActionRefused):
    """The draft has changed since the editor's page was loaded."""


@dataclass
class DraftEdit:
    decision: Decision = field(init=False)
    # The entry that this edit adds, and the title to show for the edit in the history.
    added: Entry | None = None
    about: str = ""
    parts: list[Decision] = field(default_factory=list)


def check_and_bump_version(digest: Digest, version: int | None) -> None:
    """Increment the draft's version, or raise StaleVersion if it is no longer `version`. None accepts any version."""
    drafts = Digest.objects.filter(pk=digest.pk, state=Digest.State.DRAFT)
    taken = (drafts if version is None else drafts.filter(version=version)).update(version=F("version") + 1)
    digest.refresh_from_db(fields=["version", "state", *DIGEST_COLUMNS[1:]])
    if digest.state != Digest.State.DRAFT:
        raise StaleVersion(_("This issue has been approved, so it is no longer a draft."))
    if not taken:
        raise StaleVersion(
            _("The draft changed while you were looking at it, so nothing was saved. Here it is as it is now.")
        )


@contextmanager
def editing(
    actor: Actor, digest: Digest, version: int | None, verb: Action, story: int | None = None
) -> Iterator[DraftEdit]:
    """Wrap one audited edit of a draft. No entry changes unless the edit changes it.

    Pass the `story` whose writeups it may change.
    """
    require_role(actor, Role.EDITOR)
    with editorial_transaction():
        check_and_bump_version(digest, version)
        # Every entry that leaves was named, or is described by a part, so only the introduction is watched.
        before, edit, outline = snapshot(digest, story), DraftEdit(), DraftOutline([], has_model_introduction(digest))
        yield edit
        digest.refresh_from_db(fields=DIGEST_COLUMNS[1:])
        arrange_entries(digest)
        side_effects = [each for part in edit.parts for each in part.after.get(SIDE_EFFECTS, [])]
        side_effects += [each for each in side_effects_since(digest, outline) if each not in side_effects]
        old, new = differences(before, snapshot(digest, story))
        extras = {PARTS: [part.pk for part in edit.parts], SIDE_EFFECTS: side_effects}
        edit.decision = record_decision(actor, verb, digest, old, new | extras, name=edit.about)


def snapshot(digest: Digest, story: int | None = None) -> Snapshot:
    rows = {
        "digest": _DIGEST_ROWS.filter(pk=digest.pk),
        **{kind: _ROWS_BY_KIND[kind].filter(digest=digest.pk) for kind in ("entry", "block", "exclusion")},
        "writeup": _ROWS_BY_KIND["writeup"].filter(story=story) if story else [],
    }
    return {f"{kind} {row['id']}": dict(row) for kind, values in rows.items() for row in values}


def differences(before: Snapshot, after: Snapshot) -> tuple[Snapshot, Snapshot]:
    """Return the columns that differ, before and after, as JSON values with URL secrets encrypted."""
    old: Snapshot = {}
    new: Snapshot = {}
    for key in sorted(before.keys() | after.keys()):
        a, b = before.get(key), after.get(key)
        if a is None or b is None:
            old[key], new[key] = a, b
        elif changed := [name for name in a if a[name] != b[name]]:
            old[key], new[key] = {name: a[name] for name in changed}, {name: b[name] for name in changed}
    old, new = json.loads(json.dumps([old, new], default=str))
    for row in (*old.values(), *new.values()):
        if row and "source_url" in row:
            row["source_url"] = encrypt_url_secrets(row["source_url"])
    return old, new


def undo_draft_edit(decision: Decision) -> SideEffects:
    """Undo any edit of a draft from its snapshot."""
    digest = Digest.objects.select_related("edition").filter(pk=decision.target_id).first()
    if digest is None:
        raise ActionRefused(_("That issue no longer exists."))
    check_and_bump_version(digest, None)
    restore_rows(decision.before, decision.after, refuse=True)
    digest.refresh_from_db(fields=DIGEST_COLUMNS[1:])
    restored = outline_of(digest)
    restored_keys = (key.split() for key, old in decision.before.items() if old and old.keys() != {"position"})
    sync_entries(digest, entry_ids=[int(pk) for kind, pk in restored_keys if kind == "entry"])
    if any(key.startswith("block ") for key in decision.before):
        copy_edition_blocks(digest)
    return SideEffects(side_effects_since(digest, restored))


def restore_rows(before: Snapshot, after: Snapshot, refuse: bool) -> None:
    """Put rows back as they were. A later edit is never overwritten: it either refuses the undo, or is kept."""
    # Removals first, so that a row which replaced another is gone before the other returns.
    for key, old in sorted(before.items(), key=lambda pair: pair[1] is not None):
        kind, pk = key.split()
        model, new = KINDS[kind], after[key]
        row = model._default_manager.filter(pk=pk)
        if new and (now := row.values().first()):
            later = {name for name in EDITOR_COLUMNS & new.keys() if now[name] not in (new[name], (old or new)[name])}
            if later and refuse:
                raise ActionRefused(_("It has been changed again since. Undo the later change first."))
            if old and not refuse:
                later |= ENTRY_TEXT if kind == "entry" and "text" in now["edited"] else set()
                old = {} if later and kind != "entry" else {name: old[name] for name in old.keys() - later}
        _restore(row, old, was_deleted=new is None)


def _restore(row: models.QuerySet[Any], old: dict[str, Any] | None, was_deleted: bool) -> None:
    if row.model is Writeup:
        Story.objects.filter(writeups__in=row).update(changed_at=timezone.now())
    if old is None:
        row.delete()
    elif was_deleted and not row.exists():  # Undoing a part of the edit may have brought it back.
        row.bulk_create([row.model(**_without_dangling_references(row.model, old))], ignore_conflicts=True)
    elif old:
        row.update(**_without_dangling_references(row.model, old))


def _without_dangling_references(model: type[models.Model], columns: dict[str, Any]) -> dict[str, Any]:
    """Clear references to rows that have since been deleted, such as a story that was regrouped."""
    kept = dict(columns)
    for key in model._meta.concrete_fields:
        target = kept.get(key.attname)
        if target and key.is_relation and not key.related_model._default_manager.filter(pk=target).exists():  # type: ignore[union-attr]
            if not key.null:
                raise ActionRefused(_("What it changed no longer exists."))
            kept[key.attname] = None
    return kept
