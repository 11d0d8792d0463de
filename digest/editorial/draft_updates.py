"""Carries a change to articles or stories into the drafts that hold them, so that its undo restores those too."""

from collections.abc import Collection
from typing import Any

from django.db import models
from django.db.models import F, Q

from digest.compose.entry_sync import sync_entries
from digest.compose.side_effects import outline_of, side_effects_since
from digest.editorial.audit import SIDE_EFFECTS, Action, SideEffects, record_decision
from digest.editorial.draft_edits import differences, restore_rows, snapshot
from digest.editorial.roles import Actor
from digest.models import Decision, Digest, Membership

# The key, in a decision's `before` and `after`, of the rows that changed in each draft, by the draft's id.
DRAFTS = "drafts"


def record_with_drafts(
    actor: Actor,
    verb: Action,
    target: models.Model,
    before: dict[str, Any],
    after: dict[str, Any],
    item_ids: Collection[int],
) -> Decision:
    """Update the drafts that hold these articles' stories, and record their changes as part of the decision."""
    stories = set(Membership.objects.filter(item__in=item_ids).values_list("story", flat=True))
    holding = Q(entries__story__in=stories) | Q(entries__lead__membership__story__in=stories)
    old, new, side_effects = {}, {}, SideEffects()
    for digest in Digest.objects.filter(holding, state=Digest.State.DRAFT).distinct():
        rows = snapshot(digest)
        side_effects += _sync_draft(digest, stories)
        if (changed := differences(rows, snapshot(digest)))[0]:
            old[str(digest.pk)], new[str(digest.pk)] = changed
            _bump_version(digest)
    return record_decision(
        actor, verb, target, before | {DRAFTS: old}, after | {DRAFTS: new, SIDE_EFFECTS: side_effects}
    )


def restore_drafts(decision: Decision) -> SideEffects:
    """Call this once the articles and stories are restored. An issue that was approved since stays as it is."""
    side_effects = SideEffects()
    for digest in Digest.objects.filter(pk__in=decision.before.get(DRAFTS, []), state=Digest.State.DRAFT):
        restore_rows(decision.before[DRAFTS][str(digest.pk)], decision.after[DRAFTS][str(digest.pk)], refuse=False)
        _bump_version(digest)
        digest.refresh_from_db()
        side_effects += _sync_draft(digest)
    return side_effects


def _bump_version(digest: Digest) -> None:
    Digest.objects.filter(pk=digest.pk).update(version=F("version") + 1)


def _sync_draft(digest: Digest, named_stories: Collection[int] = ()) -> SideEffects:
    outline = outline_of(digest)
    sync_entries(digest, named_stories)
    return SideEffects(side_effects_since(digest, outline))
