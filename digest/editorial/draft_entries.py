"""Changes which stories a draft holds: rebuilding, adding, removing, swapping, merging and pinning."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from aggregator.jobs.sweeps import wake
from aggregator.text.messages import render_message
from digest.assess.field_changes import apply_changed_field
from digest.assess.rule_changes import apply_changed_rules
from digest.compose import drafts
from digest.compose.candidates import CandidatePool
from digest.compose.draft_status import DraftStatus
from digest.compose.entry_sync import create_entry, save_valid_related_links
from digest.compose.entry_text import drop_stale_introduction
from digest.compose.story_list import list_replacement_stories
from digest.compose.types import InfeasibleDraft
from digest.editorial import items
from digest.editorial.audit import Action, ActionRefused
from digest.editorial.draft_edits import DraftEdit, editing, undo_draft_edit
from digest.editorial.merge import record_merge
from digest.editorial.roles import Actor, Role, require_role
from digest.editorial.tags import tags_named, tags_of
from digest.models import Digest, Edition, Entry, Story

BUILD = Action("build", gettext_lazy("Drafted"), undo_draft_edit)
FILL = Action("fill-gaps", gettext_lazy("Filled the gaps"), undo_draft_edit)
TRIM = Action("trim-draft", gettext_lazy("Shortened the draft"), undo_draft_edit)
ADD = Action("add-entry", gettext_lazy("Added to the draft"), undo_draft_edit)
REMOVE = Action("remove-entry", gettext_lazy("Took out of the draft"), undo_draft_edit)
SWAP = Action("swap-entry", gettext_lazy("Swapped out of the draft"), undo_draft_edit)
MERGE = Action("merge-entry", gettext_lazy("Merged in the draft"), undo_draft_edit)
RETAG = Action("retag-entry", gettext_lazy("Changed tags in the draft"), undo_draft_edit)
STRIKE = Action("strike-personal-link", gettext_lazy("Struck out a link for followers"), undo_draft_edit)
PIN = Action("pin-entry", gettext_lazy("Pinned or unpinned"), undo_draft_edit)
SWAP_BATCH_SIZE, MAX_SWAP_CANDIDATES = 8, 100


def build(actor: Actor, edition: Edition, day: date) -> Digest:
    require_role(actor, Role.EDITOR)
    digest, new = edition.issues.get_or_create(date=day)
    try:
        rebuild(actor, digest, None)
    except Exception:
        if new:
            edition.issues.filter(pk=digest.pk, version=0).delete()
        raise
    return digest


def rebuild(actor: Actor, digest: Digest, version: int | None, keep_all: bool = False) -> DraftEdit:
    """With `keep_all`, every entry stays, and the machine only fills the gaps."""
    apply_changed_rules()
    apply_changed_field()
    _add_saved_links(actor, digest)
    verb = FILL if keep_all else BUILD
    try:
        with drafts.plan_rebuild(digest, keep_all) as plan, editing(actor, digest, version, verb) as edit:
            drafts.save_rebuild(digest, plan)
            wake("model")
    except InfeasibleDraft as error:
        raise ActionRefused(str(error)) from error
    return edit


@editorial_transaction()
def _add_saved_links(actor: Actor, digest: Digest) -> None:
    """Add the pages that were saved while the edition had no draft."""
    require_role(actor, Role.EDITOR)
    if not Digest.objects.filter(pk=digest.pk, state=Digest.State.DRAFT).exists():
        return
    for link in digest.edition.saved_links.filter(digest=None, item__membership__isnull=False):
        if not digest.entries.filter(story=(story := link.item.membership.story)).update(pinned=True):
            # A story that was rejected or withdrawn since must not stop the build.
            with suppress(ActionRefused):
                add_entry(CandidatePool(digest), story, pinned=True)
        link.digest = digest
        link.save()


def add(actor: Actor, digest: Digest, version: int | None, *stories: Story) -> DraftEdit:
    """Add each story as a pinned entry, whatever the edition's limits are."""
    with editing(actor, digest, version, ADD) as edit:
        pool = CandidatePool(digest)
        pool.load(stories, as_candidates=False)
        for story in stories:
            edit.added = add_entry(pool, story, pinned=True)
        edit.about = " · ".join(story.title for story in stories)
    return edit


def add_entry(pool: CandidatePool, story: Story, lead_id: int | None = None, **columns: Any) -> Entry:
    """Call it inside `editing`. The story stops being a related link under another entry."""
    digest = pool.digest
    story = story.merged_into or story
    if story.is_sample != digest.edition.is_sample:
        raise ActionRefused(_("The sample's invented stories and real ones cannot share an issue."))
    if digest.entries.filter(lead__membership__story=story).exists():
        raise ActionRefused(_("“%(title)s” is in the draft already.") % {"title": story.title})
    pool.load([story], as_candidates=False)
    dossier = pool.dossiers[story.pk]
    if story.withdrawn_at or not dossier.reports:
        raise ActionRefused(render_message(pool.barred(dossier)))
    digest.exclusions.filter(item__membership__story=story).delete()
    if not digest.edition.places[0]:
        columns.setdefault("section", Entry.Section.QUICK)
    added = create_entry(pool, story.pk, lead_id, **columns)
    save_valid_related_links(digest)
    return added


def remove(actor: Actor, entry: Entry, version: int | None, *others: Entry) -> DraftEdit:
    with editing(actor, entry.digest, version, REMOVE) as edit:
        remove_entries(entry.digest, [entry, *others])
        edit.about = " · ".join(each.title for each in (entry, *others))
    return edit


def remove_entries(digest: Digest, entries: Sequence[Entry], exclude: bool = True) -> None:
    """Call it inside `editing`. With `exclude`, the machine does not pick their stories again."""
    for entry in entries:
        if exclude and entry.lead_id:
            digest.exclusions.get_or_create(item_id=entry.lead_id)
    drop_stale_introduction(digest, ids := [entry.pk for entry in entries])
    Entry.objects.filter(pk__in=ids).delete()


def trim(actor: Actor, digest: Digest, version: int | None, entry_count: int) -> DraftEdit:
    """Cut the machine's weakest picks until `entry_count` entries remain. 0 cuts the editors' entries too."""
    with editing(actor, digest, version, TRIM) as edit:
        priorities = {pick.candidate.story: pick.candidate.priority for pick in DraftStatus(digest).picks}
        entries = sorted(
            digest.entries.all(),
            key=lambda e: (not e.is_chosen, e.section != Entry.Section.TOP, -priorities.get(e.story_id or 0, 0)),
        )
        cut = [entry for entry in entries[entry_count:] if not (entry_count and entry.is_chosen)]
        remove_entries(digest, cut, exclude=False)
    return edit


def swap(actor: Actor, entry: Entry, version: int | None) -> DraftEdit:
    """Replace the entry with the best story that fits, from the same category if possible."""
    digest, category = entry.digest, entry.category and entry.category.top.pk
    native = entry.section != Entry.Section.OTHER_LANGUAGE
    with editing(actor, digest, version, SWAP) as edit:
        remove_entries(digest, [entry])
        status = DraftStatus(digest, rank_entries=False)
        ranked = list_replacement_stories(status.pool, status.tally.stories)
        category_ids = [pk for pk, each in status.pool.categories.items() if (each.parent_id or pk) == category]
        same_category = ranked.filter(category__in=category_ids) if category else ranked.filter(category=None)
        for stories in (
            same_category[:SWAP_BATCH_SIZE],
            same_category[: 3 * SWAP_BATCH_SIZE],
            ranked[:MAX_SWAP_CANDIDATES],
        ):
            status.load(stories)
            fitting = list(filter(status.can_add, status.others.values()))
            if any(not each.reserve and each.native == native for each in fitting):
                break
        if not fitting:
            raise ActionRefused(_("No candidate fits in its place. You can take it out, or add a story yourself."))
        best = min(fitting, key=lambda c: (c.reserve, c.native != native, c.category != category, -c.priority, c.story))
        lead = min(best.leads, key=lambda lead: status.tally.sources[lead.source] >= status.limits.source_max)
        columns = {"edited": ["chosen"], "section": entry.section, "position": entry.position}
        edit.added = add_entry(status.pool, status.pool.dossiers[best.story].story, lead.item, **columns)
        edit.about = entry.title
    return edit


def merge(actor: Actor, entry: Entry, version: int | None, other: Story) -> DraftEdit:
    """Merge the entry's story with another, which may be in the draft or outside it."""
    with editing(actor, entry.digest, version, MERGE) as edit:
        entry.mark("chosen")
        entry.save(update_fields=["edited"])
        edit.parts.append(record_merge(actor, [*Story.objects.filter(pk=entry.story_id or 0), other]))
        edit.about = entry.title
    return edit


def retag(actor: Actor, entry: Entry, version: int | None, typed: str) -> DraftEdit:
    """Gives the entry's story exactly these tags."""
    with editing(actor, entry.digest, version, RETAG) as edit:
        reports = list(entry.items.values_list("pk", flat=True))
        had, wanted = set(tags_of(reports)), set(tags_named(actor, typed))
        edit.parts.append(items.retag(actor, reports, wanted - had, had - wanted))
        edit.about = entry.title
    return edit


def strike_personal_link(actor: Actor, digest: Digest, version: int | None, link_id: int) -> DraftEdit:
    with editing(actor, digest, version, STRIKE) as edit:
        if not (link := digest.personal_links.filter(pk=link_id).first()):
            raise ActionRefused(_("That link has left the list already."))
        digest.exclusions.get_or_create(item_id=link.item_id)
        edit.about = link.title
    return edit


def pin(actor: Actor, entry: Entry, version: int | None, pinned: bool) -> DraftEdit:
    with editing(actor, entry.digest, version, PIN) as edit:
        Entry.objects.filter(pk=entry.pk).update(pinned=pinned)
        edit.about = entry.title
    return edit
