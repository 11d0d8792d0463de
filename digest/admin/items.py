"""Admin screens for items: every collected article, with its score, category and tags."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from unfold.contrib.filters.admin import DropdownFilter

from aggregator.db.locks import editorial_transaction
from digest.admin import navigation
from digest.admin.base import BaseAdmin, confirm_with_undo
from digest.admin.bulk import BulkActions, CategoryField
from digest.admin.concurrent_edits import StoredField, merge_changes, refusal_for_script, tell_refusal
from digest.admin.site import admin_site, parse_int, render
from digest.admin.why_not import explain_inclusion
from digest.editorial import items
from digest.editorial.audit import ActionRefused
from digest.editorial.tags import tags_named, tags_of
from digest.models import Assessment, Category, Decision, Standard, Tag
from sources import item_queue
from sources.models import Genre, Item, Source
from sources.search import search

MAX_SEARCH_RESULTS = 1000
FACTOR_LABELS = {
    "tier": gettext_lazy("Tier"),
    "freshness": gettext_lazy("Freshness"),
    "engagement": gettext_lazy("Engagement"),
    "keywords": gettext_lazy("Keywords"),
    "length": gettext_lazy("Length"),
    "meaning": gettext_lazy("Meaning"),
    "rating": gettext_lazy("Rating"),
    "rules": gettext_lazy("Rules"),
}

navigation.add_sidebar_link("desk", 50, gettext_lazy("Articles"), "article", "admin:sources_item_changelist")


class ItemStateFilter(admin.SimpleListFilter):
    title, parameter_name = gettext_lazy("state"), "show"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [
            ("selected", _("Selected")),
            ("rejected", _("Rejected")),
            ("old", _("Old article")),
            ("stuck", _("Processing failed")),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Item]) -> QuerySet[Item]:
        tests: dict[str, dict[str, Any]] = {
            "selected": {"assessment__selected": True},
            "rejected": {"assessment__rejected": True},
            "old": {"back_catalogue": True},
            "stuck": {"pk__in": item_queue.failed_items().values("pk")},
        }
        return queryset.filter(**tests.get(self.value() or "", {}))


class ItemCategoryFilter(DropdownFilter):
    title, parameter_name = gettext_lazy("category"), "category"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[int, str]]:
        return [(each.pk, f"　{each}" if each.parent_id else str(each)) for each in Category.objects.all()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Item]) -> QuerySet[Item]:
        if not self.value():
            return queryset
        parts = Category.objects.filter(parent=parse_int(self.value())).values_list("pk", flat=True)
        return queryset.filter(assessment__category__in=[parse_int(self.value()), *parts])


class ItemTagFilter(DropdownFilter):
    title, parameter_name = gettext_lazy("tag"), "tag"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[int, str]]:
        return [(tag.pk, str(tag)) for tag in Tag.objects.all()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Item]) -> QuerySet[Item]:
        return (
            queryset.filter(taggings__tag=parse_int(self.value()), taggings__removed=False)
            if self.value()
            else queryset
        )


class ItemSourceFilter(DropdownFilter):
    """Lists a few hundred at most, and always the one that a source's page linked to."""

    title, parameter_name = gettext_lazy("source"), "source__id__exact"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[int, str]]:
        sources = Source.objects.only("name", "url")
        listed = {*sources.order_by("tier", "name")[:300], *sources.filter(pk=parse_int(self.value()))}
        return sorted(((source.pk, str(source)) for source in listed), key=lambda pair: pair[1].casefold())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Item]) -> QuerySet[Item]:
        return queryset.filter(sightings__source=parse_int(self.value())) if self.value() else queryset


class ItemCorrectionForm(forms.Form):
    category = CategoryField(required=False)
    genre = forms.ChoiceField(label=gettext_lazy("Genre"), choices=Genre.choices, required=False)
    tags = forms.CharField(
        label=gettext_lazy("Tags"), required=False, help_text=gettext_lazy("Separate them with commas.")
    )
    rejected = forms.BooleanField(
        label=gettext_lazy("Rejected"), required=False, widget=forms.CheckboxInput({"value": "on"})
    )


@admin.register(Item, site=admin_site)
class ItemAdmin(BulkActions, BaseAdmin):
    list_display = ["headline", "source", "news_at", "score", "category"]
    list_filter = [
        ItemStateFilter,
        ItemCategoryFilter,
        ItemTagFilter,
        ItemSourceFilter,
        "assessment__genre",
        "stage",
        "news_at",
    ]
    list_filter_submit = True
    search_fields = ["title"]
    ordering = ["-news_at", "-id"]
    sortable_by = ["news_at"]
    actions = [*BulkActions.BULK, "merge_their_stories"]
    can_add = can_delete = False
    empty_text = gettext_lazy(
        "Every article that your sources carry appears here, with its score and the reasons for it."
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Item]:
        # Prefetched instead of joined, so that the database finds the page through the time index before reading other
        # tables.
        return Item.objects.prefetch_related("source", "assessment__category").order_by(*self.ordering)

    def get_list_select_related(self, request: HttpRequest) -> list[str]:
        return []

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Item], term: str
    ) -> tuple[QuerySet[Item], bool]:
        return queryset.filter(pk__in=search(term[:200], MAX_SEARCH_RESULTS)) if term.strip() else queryset, False

    @admin.display(description=gettext_lazy("headline"))
    def headline(self, item: Item) -> str:
        return Truncator(str(item)).chars(140)

    @admin.display(description=gettext_lazy("score"))
    def score(self, item: Item) -> str:
        if not (assessment := getattr(item, "assessment", None)):
            return item.get_stage_display()
        if assessment.rejected:
            return format_html('<span class="desk-badge bad">{}</span>', _("Rejected"))
        return format_html('<span class="desk-badge {}">{}</span>', "good" * assessment.selected, assessment.score)

    @admin.display(description=gettext_lazy("category"))
    def category(self, item: Item) -> str:
        return str(item.assessment.category or "") if hasattr(item, "assessment") else ""

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        item = get_object_or_404(
            Item.objects.select_related("source", "body", "membership__story"), pk=parse_int(object_id)
        )
        assessment = Assessment.objects.filter(item=item).first()
        if request.method == "POST":
            try:
                confirm_with_undo(request, _("Saved."), *_correct(request, item))
                return redirect(request.path)
            except ActionRefused as refused:
                tell_refusal(request, refused)
            if refusal := refusal_for_script(request):
                return refusal
        stored = _stored_fields(item)
        form = ItemCorrectionForm(request.POST or None, initial={name: each.value for name, each in stored.items()})
        context = {
            "item": item,
            "assessment": assessment,
            "form": form,
            "stored": stored,
            "factors": [{**each, "label": FACTOR_LABELS.get(each["name"])} for each in assessment.factors]
            if assessment
            else [],
            "threshold": Standard.current().threshold(item.source.tier),
            "sightings": item.sightings.select_related("source"),
            "verdicts": explain_inclusion(item),
        }
        return render(request, "desk/item.html", _("Article"), context)


def _stored_fields(item: Item) -> dict[str, StoredField]:
    row = Assessment.objects.filter(item=item).values_list("category", "genre", "rejected").first()
    category, genre, rejected = row or (None, "", False)
    categories = {str(each.pk): str(each) for each in Category.objects.all()}
    return {
        "category": StoredField(_("Category"), str(category or ""), categories),
        "genre": StoredField(_("Genre"), genre, {value: str(label) for value, label in Genre.choices}),
        "tags": StoredField(_("Tags"), ", ".join(map(str, tags_of([item.pk])))),
        "rejected": StoredField(_("Rejected"), "on" if rejected else ""),
    }


@editorial_transaction()
def _correct(request: HttpRequest, item: Item) -> list[Decision]:
    stored = _stored_fields(item)
    merge_changes(request, stored)
    form = ItemCorrectionForm(request.POST, initial={name: each.value for name, each in stored.items()})
    if not form.is_valid():
        raise ActionRefused(" ".join(str(error) for errors in form.errors.values() for error in errors))
    actor, ids, answers, decisions = request.user, [item.pk], form.cleaned_data, []
    if "category" in form.changed_data and answers["category"]:
        decisions.append(items.recategorise(actor, ids, answers["category"]))
    if "genre" in form.changed_data and answers["genre"]:
        decisions.append(items.set_genre(actor, ids, answers["genre"]))
    if "tags" in form.changed_data:
        had, wanted = set(tags_of(ids)), set(tags_named(actor, answers["tags"]))
        decisions.append(items.retag(actor, ids, wanted - had, had - wanted))
    if "rejected" in form.changed_data:
        decisions.append((items.reject if answers["rejected"] else items.restore)(actor, ids))
    return decisions
