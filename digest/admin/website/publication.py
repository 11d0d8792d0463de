"""The admin screen for the publication's name, appearance, wording and privacy."""

from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.contrib import admin
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from digest.admin.base import BaseAdmin
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site
from digest.editorial import crud
from digest.editorial.roles import Role
from digest.editorial.website import set_logo
from digest.images.resize import MAX_IMAGE_BYTES, BadImage, resize_logo
from digest.models import Edition, Publication
lazy from digest.sample.build import match_sample_language


def _zones() -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ")) for name in sorted(available_timezones() - {"localtime", "Factory"})]


class PublicationForm(forms.ModelForm):  # type: ignore[type-arg]
    time_zone = forms.ChoiceField(
        label=_("Time zone"),
        choices=_zones,
        widget=widgets.UnfoldAdminSelectWidget,
        help_text=_("Send times and the times on pages are in this zone."),
    )
    logo = forms.FileField(
        label=_("New logo"),
        required=False,
        widget=widgets.UnfoldAdminFileFieldWidget,
        help_text=_("PNG, JPEG or WebP, up to 10 MB. It heads pages and e-mails. Save to see it in the preview."),
    )
    remove_logo = forms.BooleanField(label=_("Remove the logo"), required=False, widget=widgets.UnfoldBooleanWidget)

    class Meta:
        widgets = {
            "theme": widgets.UnfoldAdminRadioSelectWidget(admin.HORIZONTAL),
            "accent": widgets.UnfoldAdminColorInputWidget,
            **{name: widgets.UnfoldAdminTextareaWidget({"rows": 5}) for name in ("about", "about_zh")},
        }
        help_texts = {"language": _("Of the site and the desk. Each edition has its own language for its issues.")}

    def clean_logo(self) -> bytes:
        try:
            return resize_logo(upload.read(MAX_IMAGE_BYTES + 1)) if (upload := self.cleaned_data["logo"]) else b""
        except BadImage as fault:
            raise forms.ValidationError(str(fault)) from None


@admin.register(Publication, site=admin_site)
class PublicationAdmin(BaseAdmin):
    form = PublicationForm
    view_role = change_role = Role.ADMINISTRATOR
    can_add = can_delete = False
    readonly_fields = ["current_logo", "preview"]

    class Media:
        css = {"all": ["desk/appearance.css"]}
        js = ["desk/appearance.js"]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        logo = ["current_logo", "logo", "remove_logo"] if obj and obj.has_logo else ["logo"]
        wording = ["tagline", "tagline_zh", "invitation", "invitation_zh", "about", "about_zh"]
        return [
            (None, {"fields": ["name", "language", "time_zone"]}),
            (_("Appearance"), {"fields": [("theme", "accent"), "preview", *logo, "logo_has_name", "low_score"]}),
            (_("Wording"), {"fields": [*wording, "footer", "postal_address"]}),
            (_("Who may read it"), {"fields": ["private", "index_now"]}),
        ]

    @admin.display(description=_("logo"))
    def current_logo(self, publication: Publication) -> str:
        return format_html('<img src="/logo-mail.png?v={}" alt="" width="96">', publication.logo_version)

    @admin.display(description=_("Preview"))
    def preview(self, publication: Publication) -> str:
        return render_to_string("desk/website/appearance.html")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return HttpResponseRedirect(reverse("admin:digest_publication_change", args=[Publication.current().pk]))

    def save_model(self, request: HttpRequest, obj: Any, form: Any, changed: bool) -> None:
        super().save_model(request, obj, form, changed)
        if form.cleaned_data["logo"] or form.cleaned_data.get("remove_logo"):
            set_logo(request.user, form.cleaned_data["logo"])
        # An edition that had the publication's name is renamed with it.
        for edition in Edition.objects.filter(name=form.initial["name"]).exclude(name=obj.name):
            edition.name = obj.name
            crud.change(request.user, edition, ["name"], Role.ADMINISTRATOR)
        if "language" in form.changed_data:
            # Imported here because it loads the whole pipeline.

            transaction.on_commit(match_sample_language)


add_sidebar_link("setup", 5, _("Publication"), "newspaper", "admin:digest_publication_changelist", Role.ADMINISTRATOR)
