"""Audited create, update and delete for ordinary rows such as sources, editions and tags."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from django.apps import apps
from django.db import IntegrityError, models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from aggregator.encryption import EncryptedField
from aggregator.text.messages import HIDDEN
from digest.editorial.audit import Action, ActionRefused, record_decision
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Decision
from sources.models.fields import SourceUrlField

# For a model, what brings the values that depend on a row up to date. It gets the row and the changed fields' names.
AFTER_UNDO: dict[type[models.Model], Callable[[Any, list[str]], None]] = {}


def _undo_change(decision: Decision) -> None:
    if HIDDEN in decision.after.values():
        raise ActionRefused(_("Secrets are not kept in the history, so that cannot be undone."))
    model = apps.get_model(decision.target_type)
    fields = {name: model._meta.get_field(name) for name in decision.before}
    row = model._default_manager.filter(pk=decision.target_id)
    if not row.filter(**{name: fields[name].to_python(value) for name, value in decision.after.items()}).exists():
        raise ActionRefused(_("It has been changed again since. Undo the later change first."))
    try:
        row.update(**{name: fields[name].to_python(value) for name, value in decision.before.items()})
    except IntegrityError as clash:
        raise ActionRefused(_("The old value is now in use elsewhere.")) from clash
    if after_change := AFTER_UNDO.get(model):
        after_change(row.get(), list(fields))


ADD = Action("add", gettext_lazy("Added"))
SET_LIMITS = Action("set-limits", gettext_lazy("Changed the category limits"))
DELETE = Action("delete", gettext_lazy("Deleted"))
# Undoing a change requires the same role as making it.
CHANGE = {
    role: Action(f"change-as-{role.name.lower()}", gettext_lazy("Changed"), _undo_change, role) for role in Role if role
}


@editorial_transaction()
def add(actor: Actor, row: models.Model, role: Role = Role.EDITOR) -> Decision:
    require_role(actor, role)
    row.save()
    return record_decision(actor, ADD, row)


@editorial_transaction()
def change(
    actor: Actor, row: models.Model, fields: Iterable[str], role: Role = Role.EDITOR, secret: Collection[str] = ()
) -> Decision | None:
    """Save only these fields, so that nothing a background task wrote meanwhile is overwritten."""
    require_role(actor, role)
    names = set(fields)
    columns = [field for field in row._meta.concrete_fields if field.name in names]
    if not columns:
        return None

    hidden = [each for each in columns if each.name in secret or isinstance(each, models.BinaryField | EncryptedField)]

    def values(version: models.Model) -> dict[str, Any]:
        return {field.attname: HIDDEN if field in hidden else _get_logged_value(field, version) for field in columns}

    before = values(type(row)._default_manager.get(pk=row.pk))
    row.save(update_fields=[field.name for field in columns])
    return record_decision(actor, CHANGE[role], row, before, values(row))


def _get_logged_value(field: models.Field[Any, Any], row: models.Model) -> Any:
    return field.value_to_string(row) if isinstance(field, SourceUrlField) else field.value_from_object(row)


@editorial_transaction()
def delete(actor: Actor, row: models.Model, role: Role = Role.EDITOR) -> None:
    require_role(actor, role)
    record_decision(actor, DELETE, row)
    row.delete()
