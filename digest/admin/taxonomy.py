"""Admin screens for tags, categories and the scoring settings."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from digest.admin import navigation
from digest.admin.base import BaseAdmin, confirm_with_undo
from digest.admin.bulk import action_form_data, render_action_form
from digest.admin.calibration.replay import ReplayableAdmin
from digest.admin.keyword_lists import KeywordListField
from digest.admin.site import admin_site
from digest.editorial.audit import ActionRefused
from digest.editorial.edition_limits import find_category_errors
from digest.editorial.tags import merge_tags, unique_slug
from digest.models import Category, Entry, Standard, Tag, lines_of

navigation.add_sidebar_link("news", 50, gettext_lazy("Tags"), "sell", "admin:digest_tag_changelist")
navigation.add_sidebar_link("setup", 20, gettext_lazy("Categories"), "category", "admin:digest_category_changelist")
navigation.add_sidebar_link(
    "quality", 20, gettext_lazy("Selection settings"), "tune", "admin:digest_standard_changelist"
)


def _truncated_list(listed: str) -> str:
    return Truncator(", ".join(lines_of(listed))).chars(90)


class MergeTagsForm(forms.Form):
    keep = forms.ModelChoiceField(
        Tag.objects.none(),
        label=gettext_lazy("The tag to keep"),
        empty_label=None,
        help_text=gettext_lazy("The others' articles move to it, and their names become its aliases."),
    )


class TagForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        field_classes = {"aliases": KeywordListField}


@admin.register(Tag, site=admin_site)
class TagAdmin(BaseAdmin):
    form = TagForm
    list_display = ["name", "name_zh", "kind", "spellings"]
    list_filter = ["kind"]
    search_fields = ["name", "name_zh", "aliases"]
    fields = ["name", "name_zh", "kind", "aliases"]
    actions = ["merge"]

    @admin.display(description=gettext_lazy("also written as"))
    def spellings(self, tag: Tag) -> str:
        return _truncated_list(tag.aliases)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, changed: bool) -> None:
        obj.slug = obj.slug or unique_slug(obj.name)
        if changed and "name" in form.changed_data and form.initial["name"] not in obj.spellings:
            # Keep the old name as an alias, because articles will still use it.
            obj.aliases = "\n".join([*lines_of(obj.aliases), form.initial["name"]])
            form.changed_data.append("aliases")
        super().save_model(request, obj, form, changed)

    @admin.action(description=gettext_lazy("Merge…"))
    def merge(self, request: HttpRequest, chosen: QuerySet[Tag]) -> HttpResponse | None:
        if chosen.count() < 2:
            raise ActionRefused(_("Choose at least two tags to merge."))
        form = MergeTagsForm(action_form_data(request))
        form.fields["keep"].queryset = chosen  # type: ignore[attr-defined]
        if not form.is_valid():
            return render_action_form(request, _("Merge tags"), form)
        kept = form.cleaned_data["keep"]
        confirm_with_undo(
            request, _("Merged into %(tag)s.") % {"tag": kept}, merge_tags(request.user, kept, list(chosen))
        )
        return None


class CategoryForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        field_classes = {"keywords": KeywordListField}
        help_texts = {
            "description": gettext_lazy("Articles are also sorted by meaning, so a plain sentence here helps."),
            "keywords": gettext_lazy(
                "One word or phrase on each line. End it with ! if it says what happened, so that it counts for more."
            ),
        }

    def clean_parent(self) -> Category | None:
        parent: Category | None = self.cleaned_data["parent"]
        if parent and (
            parent.parent_id or parent == self.instance or (self.instance.pk and self.instance.children.exists())
        ):
            raise forms.ValidationError(_("Categories have two levels: a subcategory cannot have subcategories."))
        return parent

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        edited = Category(pk=self.instance.pk, **self.cleaned_data)
        if errors := find_category_errors([edited, *Category.objects.exclude(pk=edited.pk)]):
            raise forms.ValidationError(errors)


def _why_not_deletable(category: Category, together: Iterable[Category]) -> str:
    if Entry.objects.filter(category=category).exists():
        return _("Issues have entries in %(name)s, so it cannot be deleted. Tick “Retired” to stop using it.")
    if set(category.children.all()) - set(together):
        return _("%(name)s has subcategories. Delete or move them first, or tick “Retired” to stop using it.")
    return ""


@admin.register(Category, site=admin_site)
class CategoryAdmin(BaseAdmin):
    form = CategoryForm
    list_display = ["title", "name_zh", "some_keywords", "state"]
    fields = ["name", "name_zh", "slug", "parent", "position", "description", "keywords", "retired"]
    prepopulated_fields = {"slug": ["name"]}

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would list every entry that prevents it."""
        for category in objs:
            if why := _why_not_deletable(category, objs):
                raise ActionRefused(why % {"name": category})
        return list(map(str, objs)), {}, set(), []

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        super().delete_queryset(request, queryset.order_by(F("parent").asc(nulls_last=True)))

    @admin.display(description=gettext_lazy("name"))
    def title(self, category: Category) -> str:
        return f"　› {category.name}" if category.parent_id else category.name

    @admin.display(description=gettext_lazy("state"))
    def state(self, category: Category) -> str:
        return _("Retired") if category.retired else ""

    @admin.display(description=gettext_lazy("keywords"))
    def some_keywords(self, category: Category) -> str:
        return _truncated_list(category.keywords)


class StandardForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        field_classes = dict.fromkeys(("keywords", "news_words", "promotion_words", "chatter_words"), KeywordListField)

    def clean(self) -> None:
        super().clean()
        typed = self.cleaned_data
        if "keywords" in self.changed_data and typed.get("keywords") and typed.get("keywords_weight") == 0:
            self.add_error("keywords_weight", _("With 0 points the keywords would not count. 40 is usual."))


@admin.register(Standard, site=admin_site)
class StandardAdmin(ReplayableAdmin):
    form = StandardForm
    can_add = can_delete = False
    fieldsets = [
        (
            gettext_lazy("Keywords"),
            {
                "description": gettext_lazy(
                    "A new field or keyword applies to the last week. Other changes apply to new articles."
                ),
                "fields": [
                    "field",
                    "keywords",
                    "only_in_field",
                    "news_words",
                    "promotion_words",
                    "chatter_words",
                    "default_category",
                ],
            },
        ),
        (
            gettext_lazy("Score"),
            {"fields": [f"{name}_weight" for name in ("tier", "freshness", "engagement", "keywords", "length")]},
        ),
        (gettext_lazy("Selected"), {"fields": [f"{tier}_threshold" for tier in ("core", "regular", "extra")]}),
    ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:digest_standard_change", Standard.current().pk)
