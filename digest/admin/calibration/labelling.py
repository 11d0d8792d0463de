"""Admin screens to label stories, and to list, import and export examples."""

import json
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from digest.admin import navigation
from digest.admin.base import BaseAdmin, confirm_with_undo
from digest.admin.site import admin_site, parse_int, render
from digest.admin.uploads import UploadField
from digest.calibration import jsonl
from digest.calibration.active_learning import next_to_label
from digest.calibration.labels_from_decisions import collect_all_examples, collect_examples
from digest.editorial import calibration, crud
from digest.editorial.audit import ActionRefused
from digest.models import Choice, Example, Skill
from sources.models import Item

navigation.add_sidebar_link("quality", 30, gettext_lazy("Training and tests"), "target", "admin:labelling")
MAX_SELECTED = 200


def save_label(request: HttpRequest) -> None:
    item = get_object_or_404(Item, pk=parse_int(request.POST.get("item")))
    if (choice := request.POST.get("choice")) not in Choice.values:
        raise ActionRefused(_("Choose select, reject or either."))
    decision = calibration.label(request.user, item, Choice(choice))
    collect_all_examples()
    confirm_with_undo(request, f"{Choice(choice).label}: {Truncator(item.title).chars(70)}", decision)


@admin_site.page("calibration/", "labelling")
def labelling(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        save_label(request)
        return redirect("admin:labelling")
    collect_examples()
    item = Item.objects.select_related("source", "membership__story").filter(pk=next_to_label() or 0).first()
    count = Example.objects.filter(skill=Skill.SELECTION, dropped=False).values("key").distinct().count()
    return render(request, "desk/calibration/label.html", _("Label stories"), {"item": item, "count": count})


class ExampleImportForm(forms.Form):
    file = UploadField(label=gettext_lazy("A JSON Lines file"))
    by = forms.ChoiceField(
        label=gettext_lazy("Who labelled the lines that name no labeller?"),
        choices=[("", gettext_lazy("Every line names one")), *Example.By.choices],
        required=False,
    )


@admin_site.page("calibration/import/", "examples_import")
def import_examples(request: HttpRequest) -> HttpResponse:
    form = ExampleImportForm(request.POST, request.FILES) if request.method == "POST" else ExampleImportForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        try:
            examples = jsonl.resolve_label_slugs(jsonl.read_examples(file, by=form.cleaned_data["by"]))
        except jsonl.InvalidExamples as fault:
            form.add_error("file", f"{fault} {_('Nothing was imported.')}")
        else:
            added, decision = calibration.import_examples(request.user, examples, file.name)
            text = _("Examples added: %(added)s of %(read)s.") % {"added": added, "read": len(examples)}
            confirm_with_undo(request, text, decision)
            return redirect("admin:digest_example_changelist")
    return render(request, "desk/calibration/import.html", _("Import examples"), {"form": form})


@admin_site.page("calibration/examples.jsonl", "examples_export")
def export_examples(request: HttpRequest) -> HttpResponse:
    collect_all_examples()
    lines = "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in jsonl.export_rows())
    headers = {"Content-Disposition": 'attachment; filename="examples.jsonl"'}
    return HttpResponse(lines, content_type="application/jsonl; charset=utf-8", headers=headers)


@admin.register(Example, site=admin_site)
class ExampleAdmin(BaseAdmin):
    can_add = can_delete = False
    list_display = ["headline", "skill", "answer", "by", "made_at", "counts"]
    list_display_links = None
    list_filter = ["skill", "by", "dropped"]
    search_fields = ["title", "outlet"]
    ordering = ["-id"]
    fields = ["dropped"]
    actions = ["leave_out", "put_back"]
    list_before_template = "desk/calibration/example_tools.html"
    empty_text = gettext_lazy("What you keep, take out, move and rewrite in a draft becomes an example automatically.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Example]:
        return Example.objects.defer("text", "vector")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        collect_examples()
        return super().changelist_view(request, extra_context)  # type: ignore[no-any-return]

    @admin.display(description=gettext_lazy("headline"))
    def headline(self, example: Example) -> str:
        return Truncator(example.title).chars(80)

    @admin.display(description=gettext_lazy("answer"))
    def answer(self, example: Example) -> str:
        if example.skill == Skill.SELECTION:
            return _("Kept in an issue") if example.implied else str(Choice(example.label).label)
        if example.skill == Skill.SUMMARIES:
            return _("Matches the source") if example.label else _("Wrong")
        return ", ".join(example.label) if example.skill == Skill.TAGS else str(example.label)

    @admin.display(description=gettext_lazy("in use"), boolean=True)
    def counts(self, example: Example) -> bool:
        return not example.dropped

    @admin.action(description=gettext_lazy("Stop using"))
    def leave_out(self, request: HttpRequest, chosen: QuerySet[Example]) -> None:
        self._set(request, chosen, dropped=True)

    @admin.action(description=gettext_lazy("Use again"))
    def put_back(self, request: HttpRequest, chosen: QuerySet[Example]) -> None:
        self._set(request, chosen, dropped=False)

    def _set(self, request: HttpRequest, chosen: QuerySet[Example], dropped: bool) -> None:
        rows = list(chosen.exclude(dropped=dropped)[: MAX_SELECTED + 1])
        if len(rows) > MAX_SELECTED:
            raise ActionRefused(_("Choose at most 200 at a time. A whole import can be undone in the history."))
        for row in rows:
            row.dropped = dropped
        confirm_with_undo(request, _("Saved."), *(crud.change(request.user, row, ["dropped"]) for row in rows))
