"""The admin's list of stories."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from digest.admin.base import BaseAdmin, confirm_with_undo
from digest.admin.bulk import BulkActions
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site
from digest.admin.stories.search import search_stories
from digest.admin.stories.story import story_page
from digest.editorial.merge import MAX_MERGED, record_merge
from digest.models import Category, Story

add_sidebar_link("desk", 30, _("Stories"), "hub", "admin:digest_story_changelist")


class StoryKindFilter(admin.SimpleListFilter):
    title = _("kind")
    parameter_name = "kind"
    KINDS = {
        "selected": (_("Selected"), Q(selected=True)),
        "several": (_("With several articles"), Q(size__gt=1)),
        "follow-ups": (_("Follow-ups"), Q(follows__isnull=False)),
        "roundups": (_("Roundups"), Q(is_roundup=True)),
        "rejected": (_("Rejected"), Q(leads={})),
    }

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(name, label) for name, (label, _condition) in self.KINDS.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Story]) -> QuerySet[Story]:
        chosen = self.KINDS.get(self.value() or "")
        return queryset.filter(chosen[1]) if chosen else queryset


class StoryAgeFilter(admin.SimpleListFilter):
    title = _("time")
    parameter_name = "days"
    AGES = {"1": _("Last 24 hours"), "3": _("Last 3 days"), "14": _("Last 2 weeks")}

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return list(self.AGES.items())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Story]) -> QuerySet[Story]:
        days = self.value() or ""
        return queryset.filter(news_at__gte=timezone.now() - timedelta(int(days))) if days in self.AGES else queryset


class StoryCategoryFilter(admin.SimpleListFilter):
    title = _("category")
    parameter_name = "section"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(category.slug, str(category)) for category in Category.objects.filter(parent=None)]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Story]) -> QuerySet[Story]:
        if not (slug := self.value()):
            return queryset
        return queryset.filter(category__in=Category.objects.filter(Q(slug=slug) | Q(parent__slug=slug)))


@admin.register(Story, site=admin_site)
class StoryAdmin(BulkActions, BaseAdmin):
    can_add = can_delete = False
    list_display = ["headline", "size", "voices", "warmth", "score", "category", "when"]
    list_filter = [StoryKindFilter, StoryAgeFilter, StoryCategoryFilter]
    search_fields = ["title"]
    search_help_text = _("Words from any of a story's headlines")
    ordering = ["-news_at", "-id"]
    actions = ["merge", *BulkActions.BULK]
    empty_text = _("Articles about one event are grouped into a story, about a minute after they are collected.")

    class Media:
        css = {"all": ["desk/stories.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Story]:
        return Story.objects.filter(merged_into=None, size__gt=0).prefetch_related("category")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Story], search_term: str
    ) -> tuple[QuerySet[Story], bool]:
        return search_stories(queryset, search_term) if search_term.strip() else queryset, False

    @admin.display(description=_("headline"))
    def headline(self, story: Story) -> str:
        return render_to_string("desk/stories/headline.html", {"story": story})

    @admin.display(description=_("recent coverage"), ordering="heat")
    def warmth(self, story: Story) -> str:
        return f"{story.heat:.1f}"

    @admin.display(description=_("time"), ordering="news_at")
    def when(self, story: Story) -> str:
        return render_to_string("desk/stories/when.html", {"at": story.news_at})

    @admin.action(description=_("Merge into one story"))
    def merge(self, request: HttpRequest, queryset: QuerySet[Story]) -> HttpResponse:
        stories = list(queryset[: MAX_MERGED + 1])
        decision = record_merge(request.user, stories)
        message = ngettext("Merged %(count)s story.", "Merged %(count)s stories.", len(stories))
        confirm_with_undo(request, message % {"count": len(stories)}, decision)
        return HttpResponseRedirect(reverse("admin:digest_story_change", args=[decision.target_id]))

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return story_page(request, object_id)
