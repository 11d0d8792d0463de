"""The admin's list of issues."""

from typing import Any

from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from digest.admin import navigation
from digest.admin.base import BaseAdmin
from digest.admin.site import admin_site, parse_int
from digest.models import Digest

navigation.add_sidebar_link("desk", 20, _("Issues"), "newspaper", "admin:digest_digest_changelist")


@admin.register(Digest, site=admin_site)
class DigestAdmin(BaseAdmin):
    list_display = ["date", "edition", "state", "size", "published_at"]
    list_filter = ["state", "edition", "date"]
    list_select_related = ["edition"]
    search_fields = ["entries__title"]
    ordering = ["-date", "edition"]
    can_add = can_delete = False
    empty_text = _(
        "A draft is made an hour before each send time. To have one now, press “Fetch and draft now” on Today."
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Digest]:
        return Digest.objects.annotate(entry_count=Count("entries", distinct=True))

    @admin.display(description=_("entries"))
    def size(self, digest: Any) -> int:
        return int(digest.entry_count)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("admin:issue", parse_int(object_id))
