"""The library of saved stories."""

from collections.abc import Iterable

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from digest.editorial.audit import Action, ActionRefused, record_decision
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Decision, Saved, Story


def _unsave(decision: Decision) -> None:
    saved = Saved.objects.filter(story=int(decision.target_id))
    if saved.exclude(notes="").exists():
        raise ActionRefused(_("It has notes now. Delete it in the library if you mean to lose them."))
    saved.delete()


SAVE = Action("save-story", gettext_lazy("Saved to the library"), _unsave)


@editorial_transaction()
def save(actor: Actor, stories: Iterable[Story]) -> list[Decision]:
    require_role(actor, Role.EDITOR)
    return [record_decision(actor, SAVE, story) for story in stories if Saved.objects.get_or_create(story=story)[1]]
