"""The issue editor's buttons for blocks, images, the subject and the send time, and what their forms show."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext as _

from digest.admin.issues.actions import ActionRequest, ActionResult
from digest.admin.site import parse_int
from digest.compose.blocks import Row
from digest.delivery.mail.subject import default_preheader, default_subject
from digest.editorial import blocks, draft_order, envelope, images
from digest.editorial.audit import ActionRefused
from digest.editorial.draft_edits import StaleVersion
from digest.models import Block, BlockPlace, Digest, Publication
from digest.publication.issues import issue_record

ADDABLE = (
    Block.Kind.NOTE,
    Block.Kind.HEADING,
    Block.Kind.QUICK_LINK,
    Block.Kind.IMAGE,
    Block.Kind.SPONSOR,
    Block.Kind.SIGN_OFF,
)
BLOCK_FIELDS = ("title", "text", "url", "credit")
SUBJECT_FIELDS = ("subject", "preheader")


def posted_block(press: ActionRequest) -> Block:
    if block := press.digest.blocks.filter(pk=parse_int(press.text("block")), removed=False).first():
        return block
    raise StaleVersion(_("That block has left the issue, so nothing was saved."))


def _typed(press: ActionRequest, names: tuple[str, ...]) -> dict[str, str]:
    return {name: press.text(name) for name in names if name in press.form}


def _after(digest: Digest, name: str) -> Row | str:
    """The row or section named "entry-ID", "block-ID" or "section-KEY". For a row that has gone, the start."""
    kind, _dash, key = name.partition("-")
    rows = digest.entries.all() if kind == "entry" else digest.blocks.filter(removed=False)
    return key if kind == "section" else rows.filter(pk=parse_int(key)).first() or BlockPlace.START.value


def _add(press: ActionRequest) -> ActionResult:
    kind, after = press.text("kind"), _after(press.digest, press.text("after"))
    if kind not in ADDABLE:
        raise ActionRefused(_("That cannot be done here."))
    typed = _typed(press, BLOCK_FIELDS)
    edit, block = blocks.add(press.actor, press.digest, press.version, kind, typed, after, press.image_file)
    return ActionResult(_("Added."), edit.decision, -block.pk)


def _save(press: ActionRequest) -> ActionResult:
    block = posted_block(press)
    edit = blocks.change(press.actor, block, press.version, _typed(press, BLOCK_FIELDS), press.image_file)
    return ActionResult(_("Saved."), edit.decision, -block.pk)


def _move(press: ActionRequest) -> ActionResult:
    block = posted_block(press)
    if "step" in press.form:
        edit = blocks.step(press.actor, block, press.version, down=press.text("step") == "down")
    else:
        edit = blocks.move(press.actor, block, press.version, press.text("section"), parse_int(press.text("place")))
    return ActionResult(_("Moved."), edit.decision, -block.pk)


def _set_send_time(press: ActionRequest) -> ActionResult:
    try:
        at = forms.TimeField(required=False).clean(press.text("send_time"))
    except forms.ValidationError as fault:
        raise ActionRefused(" ".join(fault.messages)) from None
    return press.result_of(envelope.set_send_time(press.actor, press.digest, press.version, at), _("Saved."))


def _take_down_image(press: ActionRequest) -> ActionResult:
    row = posted_block(press) if "block" in press.form else press.entry
    return ActionResult(_("The image is removed."), images.take_down(press.actor, row))


BLOCK_ACTIONS: dict[str, Callable[[ActionRequest], ActionResult]] = {
    "add-block": _add,
    "save-block": _save,
    "move-block": _move,
    "remove-block": lambda p: p.result_of(blocks.remove(p.actor, posted_block(p), p.version), _("Taken out.")),
    "upload-image": lambda p: p.result_of(images.upload(*p.entry_args, p.image_file, p.text("credit")), _("Saved.")),
    "remove-image": lambda p: p.result_of(images.remove(*p.entry_args), _("The image is removed.")),
    "take-down-image": _take_down_image,
    "quick": lambda p: p.result_of(draft_order.set_form(*p.entry_args, quick=True), _("It is now a quick link.")),
    "story": lambda p: p.result_of(draft_order.set_form(*p.entry_args, quick=False), _("It is now a story.")),
    "subject": lambda p: p.result_of(
        envelope.set_subject(p.actor, p.digest, p.version, **_typed(p, SUBJECT_FIELDS)), _("Saved.")
    ),
    "send-time": _set_send_time,
}


def block_form(request: HttpRequest, digest: Digest) -> dict[str, Any] | None:
    """The open form of a block, or of a new one. After a refusal it holds what was typed."""
    refused = request.POST.get("do") in ("add-block", "save-block")
    given = request.POST if refused else request.GET
    block = digest.blocks.filter(pk=parse_int(given.get("block")), removed=False).first()
    if not (block or refused or "after" in given):
        return None
    after = _after(digest, given.get("after", ""))
    values = {name: request.POST.get(name, getattr(block, name, "")) for name in BLOCK_FIELDS}
    return values | {
        "block": block,
        "kind": block.kind if block else given.get("kind", Block.Kind.NOTE),
        "kinds": [Block.Kind(block.kind)] if block else ADDABLE,
        "after": "" if block else f"section-{after}" if isinstance(after, str) else row_id(after),
    }


def row_id(row: Row) -> str:
    return f"{row._meta.model_name}-{row.pk}"


def inbox_preview(request: HttpRequest, digest: Digest) -> dict[str, Any]:
    issue = issue_record(digest)
    return {name: request.POST.get(name, getattr(digest, name)) for name in SUBJECT_FIELDS} | {
        "sender": Publication.current().name,
        "default_subject": default_subject(issue),
        "default_preheader": default_preheader(issue),
        "open": request.POST.get("do") in ("subject", "send-time"),
    }
