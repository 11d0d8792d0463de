"""Roles and permission checks. Each role includes those below it."""

from enum import IntEnum

from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _

# None stands for the scheduler or a command, which may do anything.
Actor = User | AnonymousUser | None


class Role(IntEnum):
    """Staff are editors. The group "Publishers" may also approve and send. A superuser is an administrator."""

    NOBODY = 0
    EDITOR = 1
    PUBLISHER = 2
    ADMINISTRATOR = 3


PUBLISHERS = "Publishers"


def role_of(actor: Actor) -> Role:
    if actor is None:
        return Role.ADMINISTRATOR
    if not (actor.is_active and actor.is_staff):
        return Role.NOBODY
    if actor.is_superuser:
        return Role.ADMINISTRATOR
    # Cached on the request's user object, because one screen checks it dozens of times.
    if "_is_publisher" not in vars(actor):
        vars(actor)["_is_publisher"] = actor.groups.filter(name=PUBLISHERS).exists()
    return Role.PUBLISHER if vars(actor)["_is_publisher"] else Role.EDITOR


def require_role(actor: Actor, role: Role) -> None:
    if role_of(actor) < role:
        refusals = {
            Role.EDITOR: _("Only an editor can do that."),
            Role.PUBLISHER: _("Only a publisher can do that."),
            Role.ADMINISTRATOR: _("Only an administrator can do that."),
        }
        raise PermissionDenied(refusals[role])
