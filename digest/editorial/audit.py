"""The audit log of editors' decisions, and undo.

The function for an action calls `require_role`, changes state and calls `record_decision`, all in one transaction.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import User
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from aggregator.module_loading import import_all
from aggregator.text.messages import StoredMessage
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Decision

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class ActionRefused(Exception):
    """The action cannot be done. The message tells the editor why."""


class SideEffects(list[StoredMessage]):
    """What an action or its undo changed in drafts besides what was asked for."""


@dataclass(frozen=True)
class Action:
    """A kind of audited action. `name` is stored in `Decision.verb`, and `label` is shown in the history: "Merged
    stories".

    `undo` restores `decision.before` or raises ActionRefused. It may return SideEffects.
    """

    name: str
    label: StrOrPromise
    undo: Callable[[Decision], object] | None = None
    role: Role = Role.EDITOR

    def __post_init__(self) -> None:
        _ACTIONS[self.name] = self


# The key in a decision's `after` that lists the smaller decisions made as part of it. They are undone with it.
PARTS = "parts"
# The key in a decision's `after` that holds its SideEffects.
SIDE_EFFECTS = "side_effects"
_ACTIONS: dict[str, Action] = {}
UNDO = Action("undo", gettext_lazy("Undid a change"))


@cache
def registered_actions() -> dict[str, Action]:
    import_all("digest.editorial")
    return _ACTIONS


def record_decision(
    actor: Actor,
    verb: Action,
    target: models.Model,
    before: dict[str, Any] | None = None,
    after: dict[str, Any] | None = None,
    name: str = "",
) -> Decision:
    """Add a decision to the audit log.

    `name` replaces the target's own name in the history, where that says too little.
    """
    return Decision.objects.create(
        **_actor_columns(actor),
        verb=verb.name,
        target_type=target._meta.label_lower,
        target_id=str(target.pk),
        target_name=(name or str(target))[:300],
        before=before or {},
        after=after or {},
    )


def _actor_columns(actor: Actor) -> dict[str, Any]:
    return {"actor": actor, "actor_name": actor.get_username()} if isinstance(actor, User) else {}


@editorial_transaction()
def undo(actor: Actor, decision: Decision) -> Decision:
    verb = registered_actions().get(decision.verb)
    require_role(actor, verb.role if verb else Role.EDITOR)
    if verb is None or verb.undo is None:
        raise ActionRefused(_("That cannot be undone."))
    if Decision.objects.filter(undoes=decision).exists():
        raise ActionRefused(_("That has already been undone."))
    for part in Decision.objects.filter(pk__in=decision.after.get(PARTS, []), undone_by=None):
        undo(actor, part)
    outcome = verb.undo(decision)
    return Decision.objects.create(
        **_actor_columns(actor),
        verb=UNDO.name,
        target_type=decision.target_type,
        target_id=decision.target_id,
        target_name=decision.target_name,
        before=decision.after,
        after=decision.before | ({SIDE_EFFECTS: outcome} if isinstance(outcome, SideEffects) else {}),
        undoes=decision,
    )
