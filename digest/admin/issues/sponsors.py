"""Admin screens for what is put into drafts ahead of time: sponsors' bookings and recurring blocks."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Model
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextareaWidget

from digest.admin import navigation
from digest.admin.base import BaseAdmin
from digest.admin.site import admin_site
from digest.editorial.roles import Role
from digest.models import Digest, Edition, RecurringBlock, Sponsor

navigation.add_sidebar_link(
    "audience", 40, _("Sponsors"), "handshake", "admin:digest_sponsor_changelist", Role.PUBLISHER
)
navigation.add_sidebar_link(
    "setup", 11, _("Recurring blocks"), "repeat", "admin:digest_recurringblock_changelist", Role.PUBLISHER
)
WRITING_TOOLS = "desk/writing_tools.html"


def markdown_widget(rows: int) -> UnfoldAdminTextareaWidget:
    """The page must include WRITING_TOOLS, which adds the toolbar."""
    return UnfoldAdminTextareaWidget({"rows": rows, "data-markdown": True})


class BlockTextForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        widgets = {"text": markdown_widget(6)}
        labels = {"edition": _("Edition")}

    def clean_url(self) -> str:
        url = str(self.cleaned_data["url"])
        return f"https://{url}" if url and "://" not in url else url


class BlockTextAdmin(BaseAdmin):
    form, change_role = BlockTextForm, Role.PUBLISHER
    change_form_before_template = WRITING_TOOLS
    list_filter = ["edition"]

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        editions = Edition.objects.filter(is_sample=False)
        return super().formfield_for_foreignkey(db_field, request, queryset=editions, initial=Edition.main(), **kwargs)


@admin.register(Sponsor, site=admin_site)
class SponsorAdmin(BlockTextAdmin):
    fields = ["name", "edition", ("first_date", "last_date"), "place", "title", "text", "url"]
    list_display = ["name", "edition", "first_date", "last_date", "title"]
    search_fields = ["name", "title"]
    empty_text = _("Book a sponsor for a date, and its message appears in that day's draft, labelled as sponsored.")

    def save_model(self, request: HttpRequest, obj: Model, form: Any, changed: bool) -> None:
        super().save_model(request, obj, form, changed)
        booking = form.instance
        dates = (booking.first_date, booking.last_date or booking.first_date)
        for issue in booking.edition.issues.filter(date__range=dates, state=Digest.State.APPROVED):
            text = _("%(issue)s is approved already, so it has not changed. Take it back to draft to update it.")
            messages.warning(request, text % {"issue": issue})


@admin.register(RecurringBlock, site=admin_site)
class RecurringBlockAdmin(BlockTextAdmin):
    fields = ["edition", "kind", "place", "title", "text", "url"]
    list_display = ["__str__", "get_edition_name", "kind", "place"]
    list_select_related = ["edition"]
    empty_text = _("A recurring block, such as a list of jobs or a request to share, is in every draft of an edition.")

    @admin.display(description=_("edition"), ordering="edition")
    def get_edition_name(self, block: RecurringBlock) -> str:
        return str(block.edition)
