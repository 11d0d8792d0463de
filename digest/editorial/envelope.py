"""Sets what an inbox shows of one issue, and when it goes out."""

from datetime import time

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from digest.compose.send_times import slot_of
from digest.editorial.audit import Action, ActionRefused
from digest.editorial.draft_edits import DraftEdit, editing, undo_draft_edit
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Digest, Publication

SET_SUBJECT = Action("set-subject", gettext_lazy("Changed the subject or preheader"), undo_draft_edit)
SET_SEND_TIME = Action("set-send-time", gettext_lazy("Changed the send time"), undo_draft_edit, Role.PUBLISHER)


def set_subject(actor: Actor, digest: Digest, version: int | None, **typed: str) -> DraftEdit:
    """Sets the `subject`, the `preheader` or both. An empty one goes back to its default."""
    with editing(actor, digest, version, SET_SUBJECT) as edit:
        for name, text in typed.items():
            try:
                value = Digest._meta.get_field(name).clean(" ".join(text.replace("\0", "").split()), digest)  # type: ignore[union-attr]
            except ValidationError as fault:
                raise ActionRefused(" ".join(fault.messages)) from None
            setattr(digest, name, value)
        digest.save(update_fields=list(typed))
    return edit


def set_send_time(actor: Actor, digest: Digest, version: int | None, at: time | None) -> DraftEdit:
    """None goes back to the edition's time."""
    require_role(actor, Role.PUBLISHER)
    with editing(actor, digest, version, SET_SEND_TIME) as edit:
        digest.send_time = at
        if at and slot_of(digest, Publication.current().zone).send_at <= timezone.now():
            raise ActionRefused(_("That time has passed. Choose a later one, or approve the issue and send it now."))
        digest.save(update_fields=["send_time"])
    return edit
