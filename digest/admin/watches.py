"""The admin screen for the watchlist. Editors see their own watches, and publishers see everyone's."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest
from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextareaWidget

from aggregator.text.tokens import tokens
from digest.admin.base import BaseAdmin
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site
from digest.delivery.watchlists import known_spellings, spellings
from digest.editorial.roles import Role, role_of
from digest.models import Channel, Membership, Watch

add_sidebar_link("news", 40, _("Watchlist"), "visibility", "admin:digest_watch_changelist")
LATEST_SHOWN = 15


class WatchForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        widgets = {"aliases": UnfoldAdminTextareaWidget({"rows": 3})}
        help_texts = {"when": _("The daily message comes at the main edition's send time. No story is sent twice.")}

    def clean_name(self) -> str:
        if not tokens(name := str(self.cleaned_data["name"])):
            raise forms.ValidationError(_("Give at least one keyword."))
        return name


@admin.register(Watch, site=admin_site)
class WatchAdmin(BaseAdmin):
    form = WatchForm
    list_display = ["name", "when", "recipient", "enabled"]
    readonly_fields = ["looks_for", "latest"]
    empty_text = _("Watch a company, a person or a phrase, and be told by mail or chat when a story mentions it.")

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return ["name", "aliases", "when", "channel", "enabled", *(self.readonly_fields if obj else ())]

    def get_queryset(self, request: HttpRequest) -> Any:
        rows = Watch.objects.select_related("editor", "channel")
        return rows if role_of(request.user) >= Role.PUBLISHER else rows.filter(editor=request.user.pk)

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        own = [channel.pk for channel in Channel.objects.filter(enabled=True) if channel.is_for_editors]
        field: Any = super().formfield_for_foreignkey(
            db_field, request, queryset=Channel.objects.filter(pk__in=own), **kwargs
        )
        field.empty_label = _("The editor's e-mail address")
        return field

    def save_model(self, request: HttpRequest, obj: Any, form: Any, changed: bool) -> None:
        if not changed:
            obj.editor = request.user
        super().save_model(request, obj, form, changed)
        Watch.objects.filter(pk=obj.pk).update(searched_at=None)
        if not (obj.channel or obj.editor.email):
            messages.warning(request, _("Your account has no e-mail address. An administrator can add one."))

    @admin.display(description=_("send to"))
    def recipient(self, watch: Watch) -> str:
        return str(watch.channel or watch.editor)

    @admin.display(description=_("looks for"))
    def looks_for(self, watch: Watch) -> str:
        return " · ".join(spellings(watch, known_spellings()))

    @admin.display(description=_("latest articles"))
    def latest(self, watch: Watch) -> str:
        found = Membership.objects.filter(item__in=watch.matches.values("item")).order_by("-item")[:LATEST_SHOWN]
        link = '<p><a class="desk-link" href="/admin/digest/story/{}/change/">{}</a></p>'
        return format_html_join("", link, found.values_list("story", "headline")) or str(_("None yet"))
