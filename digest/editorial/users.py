"""Assigns roles to users."""

from django.contrib.auth.models import Group, User
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from digest.editorial.audit import Action, ActionRefused, record_decision
from digest.editorial.roles import PUBLISHERS, Actor, Role, require_role, role_of
from digest.models import Decision

ROLE_NAMES = {
    Role.NOBODY: gettext_lazy("Reader"),
    Role.EDITOR: gettext_lazy("Editor"),
    Role.PUBLISHER: gettext_lazy("Publisher"),
    Role.ADMINISTRATOR: gettext_lazy("Administrator"),
}


def _assign_role(user: User, role: Role) -> None:
    User.objects.filter(pk=user.pk).update(is_staff=role >= Role.EDITOR, is_superuser=role == Role.ADMINISTRATOR)
    user.groups.set([Group.objects.get_or_create(name=PUBLISHERS)[0]] if role == Role.PUBLISHER else [])
    if not User.objects.filter(is_superuser=True, is_active=True).exists():
        raise ActionRefused(_("That would leave nobody to administer the desk."))


def _undo_set_role(decision: Decision) -> None:
    _assign_role(User.objects.get(pk=decision.target_id), Role[decision.before["role"].upper()])


SET_ROLE = Action("set-role", gettext_lazy("Changed the role of"), _undo_set_role, Role.ADMINISTRATOR)


@editorial_transaction()
def set_role(actor: Actor, user: User, role: Role) -> None:
    require_role(actor, Role.ADMINISTRATOR)
    had = role_of(User.objects.get(pk=user.pk))
    _assign_role(user, role)
    if had != role:
        record_decision(actor, SET_ROLE, user, {"role": had.name.lower()}, {"role": role.name.lower()})
