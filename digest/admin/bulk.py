"""The bulk actions that the lists of items and of stories share."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from digest.admin.base import confirm_with_undo
from digest.admin.site import render
from digest.editorial import draft_entries, items, library
from digest.editorial.audit import ActionRefused
from digest.editorial.merge import record_merge
from digest.editorial.tags import tags_named
from digest.models import Category, Digest, Membership, Story

MAX_STORIES = 100


class CategoryField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Category.objects.select_related("parent"), label=gettext_lazy("Category"), **kwargs)

    def label_from_instance(self, category: Category) -> str:
        return f"{category.parent} › {category}" if category.parent else str(category)


class BulkCategoryForm(forms.Form):
    category = CategoryField()


class BulkTagsForm(forms.Form):
    add = forms.CharField(
        label=gettext_lazy("Add tags"), required=False, help_text=gettext_lazy("Separate them with commas.")
    )
    remove = forms.CharField(label=gettext_lazy("Remove tags"), required=False)


def render_action_form(request: HttpRequest, title: str, form: forms.Form) -> HttpResponse:
    """Renders a bulk action's intermediate form. It posts back to the action with the same selection."""
    names = ("action", "select_across", ACTION_CHECKBOX_NAME)
    carried = [(name, value) for name in names for value in request.POST.getlist(name)]
    return render(request, "desk/ask.html", title, {"form": form, "carried": carried})


def action_form_data(request: HttpRequest) -> Any:
    return request.POST if "answered" in request.POST else None


def _item_ids(chosen: QuerySet[Any]) -> list[int]:
    ids = chosen.order_by().values("pk")
    rows = Membership.objects.filter(story__in=ids) if chosen.model is Story else chosen
    return list(rows.values_list("pk", flat=True)[: items.MAX_ITEMS + 1])


def _stories(chosen: QuerySet[Any]) -> list[Story]:
    own = chosen if chosen.model is Story else Story.objects.filter(members__item__in=_item_ids(chosen)).distinct()
    if len(found := list(own[: MAX_STORIES + 1])) > MAX_STORIES:
        raise ActionRefused(_("Choose at most %(most)s stories for that.") % {"most": MAX_STORIES})
    return found


class BulkActions:
    """For a ModelAdmin of items or of stories: list those that it should offer in its `actions`."""

    BULK = ["add_to_draft", "retag", "recategorise", "reject", "restore", "run_again", "save_to_library"]

    @admin.action(description=gettext_lazy("Add to the draft"))
    @editorial_transaction()
    def add_to_draft(self, request: HttpRequest, chosen: QuerySet[Any]) -> None:
        # The main edition comes first, although a weekly's draft may have a later date.
        draft = Digest.objects.filter(state=Digest.State.DRAFT).order_by("edition", "-date").first()
        if draft is None:
            raise ActionRefused(_("There is no draft at the moment. Press “Fetch and draft now” on Today."))
        edits = [draft_entries.add(request.user, draft, None, story) for story in _stories(chosen)]
        confirm_with_undo(
            request, _("Added to %(issue)s and pinned.") % {"issue": draft}, *(edit.decision for edit in edits)
        )

    @admin.action(description=gettext_lazy("Change tags…"))
    def retag(self, request: HttpRequest, chosen: QuerySet[Any]) -> HttpResponse | None:
        if not (form := BulkTagsForm(action_form_data(request))).is_valid():
            return render_action_form(request, _("Change tags"), form)
        add = tags_named(request.user, form.cleaned_data["add"])
        remove = tags_named(request.user, form.cleaned_data["remove"], create=False)
        confirm_with_undo(request, _("Tags saved."), items.retag(request.user, _item_ids(chosen), add, remove))
        return None

    @admin.action(description=gettext_lazy("Change the category…"))
    def recategorise(self, request: HttpRequest, chosen: QuerySet[Any]) -> HttpResponse | None:
        if not (form := BulkCategoryForm(action_form_data(request))).is_valid():
            return render_action_form(request, _("Change the category"), form)
        category = form.cleaned_data["category"]
        decision = items.recategorise(request.user, _item_ids(chosen), category)
        confirm_with_undo(request, _("Moved to %(category)s.") % {"category": category}, decision)
        return None

    @admin.action(description=gettext_lazy("Merge into one story"))
    def merge_their_stories(self, request: HttpRequest, chosen: QuerySet[Any]) -> None:
        confirm_with_undo(request, _("Merged into one story."), record_merge(request.user, _stories(chosen)))

    @admin.action(description=gettext_lazy("Reject"))
    def reject(self, request: HttpRequest, chosen: QuerySet[Any]) -> None:
        confirm_with_undo(
            request,
            _("Rejected: they leave lists and drafts. A published issue keeps them until a publisher withdraws them."),
            items.reject(request.user, _item_ids(chosen)),
        )

    @admin.action(description=gettext_lazy("Restore"))
    def restore(self, request: HttpRequest, chosen: QuerySet[Any]) -> None:
        confirm_with_undo(request, _("Restored."), items.restore(request.user, _item_ids(chosen)))

    @admin.action(description=gettext_lazy("Process again"))
    def run_again(self, request: HttpRequest, chosen: QuerySet[Any]) -> None:
        count = items.run_again(request.user, _item_ids(chosen))
        messages.success(request, _("Articles being processed again: %(n)s. Your own changes are kept.") % {"n": count})

    @admin.action(description=gettext_lazy("Save to the library"))
    def save_to_library(self, request: HttpRequest, chosen: QuerySet[Any]) -> None:
        confirm_with_undo(request, _("Saved to the library."), *library.save(request.user, _stories(chosen)))
