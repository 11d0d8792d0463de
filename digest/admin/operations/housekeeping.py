from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from digest.admin.base import BaseAdmin
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site
from digest.editorial.roles import Role
from digest.models import Housekeeping


@admin.register(Housekeeping, site=admin_site)
class HousekeepingAdmin(BaseAdmin):
    view_role = change_role = Role.ADMINISTRATOR
    can_add = can_delete = False
    fieldsets = [
        (_("Backups"), {"fields": ["backups_kept"], "description": _("One is made at 03:00 each night.")}),
        (
            _("Clean-up"),
            {
                "fields": ["text_days", "story_days"],
                "description": _("Nothing that was printed, saved or edited is ever deleted by the clean-up."),
            },
        ),
    ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:digest_housekeeping_change", Housekeeping.current().pk)


add_sidebar_link(
    "setup", 80, _("Backups and clean-up"), "backup", "admin:digest_housekeeping_changelist", Role.ADMINISTRATOR
)
