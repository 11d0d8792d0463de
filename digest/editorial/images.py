"""Uploads an entry's image, and removes an image from a draft or a published issue."""

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from digest.editorial.audit import PARTS, Action, ActionRefused, record_decision
from digest.editorial.draft_edits import DraftEdit, differences, editing, restore_rows, snapshot, undo_draft_edit
from digest.editorial.roles import Actor, Role, require_role
from digest.images.resize import BadImage, Resized, resize_image
from digest.models import Block, Decision, Digest, Entry, StoredImage

MAX_CREDIT = 120


def _undo_take_down(decision: Decision) -> None:
    restore_rows(decision.before, decision.after, refuse=True)
    _mark_changed(int(decision.target_id))


SET_IMAGE = Action("set-image", gettext_lazy("Changed the image"), undo_draft_edit)
TAKE_DOWN = Action("take-down-image", gettext_lazy("Removed a published image"), _undo_take_down, Role.PUBLISHER)


def read_upload(content: bytes) -> Resized:
    """Call it before the edit's transaction, as it can take a second."""
    try:
        return resize_image(content)
    except BadImage as fault:
        raise ActionRefused(str(fault)) from None


def upload(actor: Actor, entry: Entry, version: int | None, content: bytes, credit: str) -> DraftEdit:
    if not content:
        raise ActionRefused(_("Choose an image file."))
    resized, credit = read_upload(content), " ".join(credit.replace("\0", "").split())[:MAX_CREDIT]
    with editing(actor, entry.digest, version, SET_IMAGE) as edit:
        entry.refresh_from_db()
        entry.image, entry.image_by_editor = StoredImage.objects.create(**vars(resized), credit=credit), True
        entry.mark("image")
        entry.save(update_fields=["image", "image_by_editor", "edited"])
        edit.about = entry.title
    return edit


def remove(actor: Actor, entry: Entry, version: int | None) -> DraftEdit:
    """No other article's image takes its place."""
    with editing(actor, entry.digest, version, SET_IMAGE) as edit:
        Entry.objects.filter(pk=entry.pk).update(image=None, image_by_editor=True)
        edit.about = entry.title
    return edit


@editorial_transaction()
def take_down(actor: Actor, row: Entry | Block) -> Decision:
    """Removes an image after approval, as when its owner objects. Readers get no notice of it."""
    require_role(actor, TAKE_DOWN.role)
    if row.digest.state == Digest.State.DRAFT:
        raise ActionRefused(_("That cannot be done here."))
    before = snapshot(row.digest)
    if isinstance(row, Entry):
        Entry.objects.filter(pk=row.pk).update(image=None, image_by_editor=True)
    else:
        Block.objects.filter(pk=row.pk, kind=Block.Kind.IMAGE).update(removed=True)
    _mark_changed(row.digest_id)
    old, new = differences(before, snapshot(row.digest))
    return record_decision(actor, TAKE_DOWN, row.digest, old, new | {PARTS: []}, name=str(row))


def _mark_changed(digest_id: int) -> None:
    Digest.objects.filter(pk=digest_id).update(version=F("version") + 1, changed_at=timezone.now())
