"""Base classes for the admin's lists and forms: permissions by role instead of by model, and audited saves."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.http import urlencode
from unfold.admin import ModelAdmin, TabularInline

from aggregator.text.messages import StoredMessage, render_message
from digest.editorial import crud
from digest.editorial.audit import SIDE_EFFECTS
from digest.editorial.roles import Role, role_of
from digest.models import Decision

MAX_COUNT = 10_000


class CappedPaginator(Paginator):  # type: ignore[type-arg]
    """Stops counting at MAX_COUNT rows, since nobody pages that far."""

    @cached_property
    def count(self) -> int:
        return int(self.object_list.order_by().values("pk")[:MAX_COUNT].count())  # type: ignore[attr-defined]


class RolePermissionsMixin:
    """Grants admin permissions by role. A `change_role` of None makes the screen read-only for everyone."""

    view_role: Role = Role.EDITOR
    change_role: Role | None = Role.EDITOR
    can_add = True
    can_delete = True

    def _may_change(self, request: HttpRequest) -> bool:
        return self.change_role is not None and role_of(request.user) >= self.change_role

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return role_of(request.user) >= self.view_role

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self._may_change(request)

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.can_add and self._may_change(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.can_delete and self._may_change(request)


class BaseInline(RolePermissionsMixin, TabularInline):
    extra = 0


class BaseAdmin(RolePermissionsMixin, ModelAdmin):
    paginator = CappedPaginator
    show_full_result_count = False
    list_per_page = 50
    warn_unsaved_form = True
    # Fields whose values stay out of the history.
    secret_fields: tuple[str, ...] = ()
    # The text shown when the list is empty.
    empty_text: object = ""

    def save_model(self, request: HttpRequest, obj: Model, form: Any, changed: bool) -> None:
        role = self.change_role or Role.ADMINISTRATOR
        if changed:
            crud.change(request.user, obj, form.changed_data, role, self.secret_fields)
        else:
            crud.add(request.user, obj, role)

    def delete_model(self, request: HttpRequest, obj: Model) -> None:
        crud.delete(request.user, obj, self.change_role or Role.ADMINISTRATOR)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        for row in queryset:
            self.delete_model(request, row)

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        query = urlencode({"target_type": self.opts.label_lower, "target_id": object_id})
        return HttpResponseRedirect(f"{reverse('admin:digest_decision_changelist')}?{query}")


def confirm_with_undo(request: HttpRequest, text: str, *decisions: Decision | None) -> None:
    """Confirms an action, with a button that undoes it."""
    context = {"text": text, "decisions": [decision for decision in decisions if decision]}
    messages.success(request, render_to_string("desk/done.html", context, request))
    tell_side_effects(request, (each for made in filter(None, decisions) for each in made.after.get(SIDE_EFFECTS, [])))


def tell_side_effects(request: HttpRequest, side_effects: Iterable[StoredMessage]) -> None:
    if text := " ".join(map(render_message, side_effects)):
        messages.warning(request, text)
