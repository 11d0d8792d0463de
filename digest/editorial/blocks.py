"""Adds, edits, moves and removes the editors' own blocks in a draft."""

from collections.abc import Mapping

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from digest.compose.blocks import Row, rows_by_section, save_order, section_of
from digest.editorial.audit import Action, ActionRefused
from digest.editorial.draft_edits import DraftEdit, StaleVersion, editing, undo_draft_edit
from digest.editorial.images import read_upload
from digest.editorial.roles import Actor
from digest.images.resize import Resized
from digest.models import Block, BlockPlace, Category, Digest, Entry, StoredImage
from digest.publication.layout import section_keys

MAX_BLOCKS = 100
# The fields that each kind prints. The introduction's text is the issue's own.
FIELDS: dict[str, tuple[str, ...]] = {
    Block.Kind.NOTE: ("title", "text", "url"),
    Block.Kind.HEADING: ("title",),
    Block.Kind.QUICK_LINK: ("title", "url", "credit"),
    Block.Kind.IMAGE: ("title", "credit"),
    Block.Kind.SPONSOR: ("title", "text", "url", "credit"),
    Block.Kind.SIGN_OFF: ("text",),
}

ADD = Action("add-block", gettext_lazy("Added to the draft"), undo_draft_edit)
CHANGE = Action("change-block", gettext_lazy("Rewrote"), undo_draft_edit)
MOVE = Action("move-block", gettext_lazy("Reordered"), undo_draft_edit)
REMOVE = Action("remove-block", gettext_lazy("Took out of the draft"), undo_draft_edit)


def _cleaned(name: str, typed: str) -> str:
    typed = typed.replace("\0", "").strip()
    if name == "text":
        return "\n".join(line.rstrip() for line in typed.splitlines())
    if name == "url":
        return f"https://{typed}" if typed and "://" not in typed else typed
    return " ".join(typed.split())


def _fill(block: Block, typed: Mapping[str, str], image: Resized | None) -> None:
    """Sets and validates those of the block's fields that were typed, without saving it."""
    if block.kind not in FIELDS:
        raise ActionRefused(_("That cannot be done here."))
    for name in FIELDS[block.kind]:
        if name in typed:
            setattr(block, name, _cleaned(name, typed[name]))
    if block.kind == Block.Kind.IMAGE and image:
        block.image = StoredImage.objects.create(**vars(image))
    try:
        block.full_clean()
    except ValidationError as fault:
        raise ActionRefused(" ".join(fault.messages)) from None


def add(
    actor: Actor,
    digest: Digest,
    version: int | None,
    kind: str,
    typed: Mapping[str, str],
    after: Row | str,
    file: bytes = b"",
) -> tuple[DraftEdit, Block]:
    """Adds a block below an entry or another block, or at the end of the section whose key is `after`.

    A sign-off that ends the section stays last.
    """
    image = read_upload(file) if file and kind == Block.Kind.IMAGE else None
    with editing(actor, digest, version, ADD) as edit:
        if digest.blocks.filter(removed=False).count() >= MAX_BLOCKS:
            raise ActionRefused(_("An issue can have at most %(most)s blocks of your own.") % {"most": MAX_BLOCKS})
        block = Block(digest=digest, kind=kind, edited=True)
        _fill(block, typed, image)
        section = after if isinstance(after, str) else section_of(after)
        rows = rows_by_section(digest).get(section, [])
        block.save()
        end = len(rows) - (bool(rows) and getattr(rows[-1], "kind", "") == Block.Kind.SIGN_OFF)
        _place(block, section, next((index + 1 for index, row in enumerate(rows) if row == after), end))
        edit.about = str(block)
    return edit, block


def change(actor: Actor, block: Block, version: int | None, typed: Mapping[str, str], file: bytes = b"") -> DraftEdit:
    """A copy of a recurring block or a booking changes in this issue only."""
    image = read_upload(file) if file else None
    with editing(actor, block.digest, version, CHANGE) as edit:
        block.refresh_from_db()
        _fill(block, typed, image)
        block.edited = True
        block.save()
        edit.about = str(block)
    return edit


def remove(actor: Actor, block: Block, version: int | None) -> DraftEdit:
    with editing(actor, block.digest, version, REMOVE) as edit:
        if block.kind == Block.Kind.INTRODUCTION:
            raise ActionRefused(_("To have no introduction, save it empty."))
        row = Block.objects.filter(pk=block.pk)
        row.update(removed=True) if block.copied_from else row.delete()
        edit.about = str(block)
    return edit


def move(actor: Actor, block: Block, version: int | None, section: str, place: int) -> DraftEdit:
    """Moves the block to `place` among a section's entries and blocks, counting from 0."""
    with editing(actor, block.digest, version, MOVE) as edit:
        _place(block, section, place)
        edit.about = str(block)
    return edit


def step(actor: Actor, block: Block, version: int | None, down: bool) -> DraftEdit:
    """Moves the block past one row. From the edge of a section it goes into the next one."""
    sections = rows_by_section(block.digest)
    keys = [key for key in _section_keys() if key in sections or key in BlockPlace.values]
    section = next((key for key, rows in sections.items() if block in rows), None)
    if section is None:
        raise StaleVersion(_("That block has left the issue, so nothing was saved."))
    rows, by = sections[section], 1 if down else -1
    place = rows.index(block) + by
    if not 0 <= place < len(rows) and 0 <= (neighbour := keys.index(section) + by) < len(keys):
        section = keys[neighbour]
        place = 0 if down else len(sections.get(section, []))
    return move(actor, block, version, section, place)


def _section_keys() -> list[str]:
    return section_keys(Category.objects.filter(parent=None).values_list("pk", flat=True))


def _place(block: Block, section: str, place: int) -> None:
    if section not in _section_keys():
        raise ActionRefused(_("That cannot be done here."))
    rows = [row for row in rows_by_section(block.digest).get(section, []) if row != block]
    block.section, place = section, max(place, 0)
    save_order([*rows[:place], block, *rows[place:]])
    if all(any(isinstance(row, Entry) for row in side) for side in (rows[:place], rows[place:])):
        # A block between entries is about its neighbours, so a rebuild must not sort them again.
        Digest.objects.filter(pk=block.digest_id).update(ordered_by_hand=True)
