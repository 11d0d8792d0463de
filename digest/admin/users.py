"""Admin screens for user accounts and their roles."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminRadioSelectWidget

from digest.admin import navigation
from digest.admin.base import BaseAdmin
from digest.admin.site import admin_site
from digest.editorial import two_factor
from digest.editorial.audit import ActionRefused
from digest.editorial.roles import Role, role_of
from digest.editorial.users import ROLE_NAMES, set_role

navigation.add_sidebar_link("setup", 90, _("Users"), "group", "admin:auth_user_changelist", Role.ADMINISTRATOR)


class RoleFormMixin(forms.ModelForm):  # type: ignore[type-arg]
    role = forms.TypedChoiceField(
        label=_("Role"),
        coerce=lambda value: Role(int(value)),
        initial=Role.EDITOR.value,
        widget=UnfoldAdminRadioSelectWidget,
        choices=[
            (Role.NOBODY.value, _("Reader: may read a private site")),
            (Role.EDITOR.value, _("Editor: curates sources, stories and drafts")),
            (Role.PUBLISHER.value, _("Publisher: may also approve and send")),
            (Role.ADMINISTRATOR.value, _("Administrator: may also manage people and settings")),
        ],
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["role"] = role_of(self.instance).value


class AddUserForm(RoleFormMixin, UserCreationForm):
    pass


class EditUserForm(RoleFormMixin, UserChangeForm):
    pass


@admin.register(User, site=admin_site)
class UserAccountAdmin(BaseAdmin, UserAdmin):  # type: ignore[type-arg,misc]
    view_role = change_role = Role.ADMINISTRATOR
    form, add_form, change_password_form = EditUserForm, AddUserForm, AdminPasswordChangeForm
    secret_fields = ("password",)
    can_delete = False
    list_display = ["username", "email", "role", "is_active", "has_two_step", "last_login"]
    actions = ["unlock", "turn_off_two_step"]
    list_filter = ()
    fieldsets = [(None, {"fields": ["username", "email", "role", "is_active", "password"]})]
    add_fieldsets = [(None, {"fields": ["username", "email", "role", "password1", "password2"]})]

    @admin.display(description=_("Role"))
    def role(self, user: User) -> object:
        return ROLE_NAMES[role_of(user)]

    @admin.display(description=_("Two-step login"), boolean=True)
    def has_two_step(self, user: User) -> bool:
        return two_factor.is_on(user)

    @admin.action(description=_("End the login lockout"))
    def unlock(self, request: HttpRequest, chosen: QuerySet[User]) -> None:
        for user in chosen:
            two_factor.unlock(request.user, user)
            messages.success(request, _("%(name)s can log in again.") % {"name": user})

    @admin.action(description=_("Turn off two-step login"))
    def turn_off_two_step(self, request: HttpRequest, chosen: QuerySet[User]) -> None:
        if chosen.filter(pk=request.user.pk or 0).exists():
            raise ActionRefused(_("Turn off your own under “Two-step login”, in the menu under your name."))
        for user in chosen:
            two_factor.turn_off(request.user, user)
        messages.success(request, _("Two-step login is off."))

    def save_model(self, request: HttpRequest, obj: Any, form: Any, changed: bool) -> None:
        super().save_model(request, obj, form, changed)
        set_role(request.user, obj, form.cleaned_data["role"])
