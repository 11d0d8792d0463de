"""The library of saved stories."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from unfold.decorators import action

from digest.admin import navigation
from digest.admin.base import BaseAdmin
from digest.admin.downloads import csv_download
from digest.admin.site import admin_site
from digest.models import Saved

navigation.add_sidebar_link("news", 40, _("Library"), "bookmarks", "admin:digest_saved_changelist")


@admin.register(Saved, site=admin_site)
class SavedAdmin(BaseAdmin):
    list_display = ["story", "in_brief", "saved_at"]
    list_select_related = ["story"]
    search_fields = ["story__title", "notes"]
    fields = ["the_story", "notes"]
    readonly_fields = ["the_story"]
    actions_list = ["export_all"]
    actions = ["export"]
    can_add = False
    empty_text = _(
        "Choose “Save to the library” on the list of stories or articles. What is saved here is never deleted by "
        "the clean-up."
    )

    @admin.display(description=_("notes"))
    def in_brief(self, saved: Saved) -> str:
        return Truncator(saved.notes).chars(120)

    @admin.display(description=_("story"))
    def the_story(self, saved: Saved) -> str:
        url = reverse("admin:digest_story_change", args=[saved.story_id])
        return format_html('<a class="desk-link" href="{}">{}</a>', url, saved.story)

    @action(description=_("Export as CSV"), url_path="export")
    def export_all(self, request: HttpRequest) -> Any:
        return self.export(request, Saved.objects.all())

    @admin.action(description=_("Export as CSV"))
    def export(self, request: HttpRequest, chosen: QuerySet[Saved]) -> Any:
        return csv_download("library.csv", _csv_rows(chosen))


def _csv_rows(chosen: QuerySet[Saved]) -> Iterator[list[object]]:
    yield ["saved", "date", "headline", "summary", "source", "url", "notes"]
    for saved in chosen.select_related("story__lead__source", "story__lead__assessment", "story__merged_into"):
        story = saved.story.merged_into or saved.story
        report = (story.lead.assessment.summary, story.lead.source, story.lead.url) if story.lead else ("", "", "")
        yield [saved.saved_at.date(), story.news_at.date(), story.title, *report, saved.notes]
