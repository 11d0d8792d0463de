"""The References screen: our issues beside those of other newsletters, week by week."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from digest.admin.base import confirm_with_undo
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site, parse_int, render
from digest.admin.uploads import SeveralFilesInput
from digest.editorial.audit import ActionRefused
from digest.editorial.references import add_reference, import_back_issues
from digest.models import ReferencePick
from digest.references import report
from sources.models import Source
from sources.newsletters.files import MAX_FILE_BYTES, SUFFIXES

add_sidebar_link("quality", 35, gettext_lazy("References"), "menu_book", "admin:references")
Result = ReferencePick.Result


class ReferenceFeedForm(forms.Form):
    address = forms.CharField(
        label=gettext_lazy("Address"),
        help_text=gettext_lazy("The newsletter's site or its feed."),
        widget=forms.TextInput({"inputmode": "url"}),
    )


class BackIssuesForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("Newsletter"),
        help_text=gettext_lazy("The name of one of your references, or a new name."),
        max_length=200,
        widget=forms.TextInput({"list": "reference-names"}),
    )
    issues = forms.Field(
        label=gettext_lazy("Files"),
        help_text=gettext_lazy("HTML, Markdown or .eml, with one issue in each. Up to 100 files at a time."),
        widget=SeveralFilesInput({"accept": ",".join(SUFFIXES)}),
    )


def _references() -> list[Source]:
    return list(Source.objects.filter(is_reference=True).order_by("name", "pk"))


def _to_reference(source: Source) -> HttpResponse:
    return HttpResponseRedirect(f"{reverse('admin:references')}?source={source.pk}")


@admin_site.page("references/", "references")
def references(request: HttpRequest) -> HttpResponse:
    sources, wanted = _references(), parse_int(request.GET.get("source"))
    context: dict[str, Any] = {"references": sources}
    if source := next((each for each in sources if each.pk == wanted), sources[0] if sources else None):
        weeks = report.weekly_counts(source)
        picks = ReferencePick.objects.filter(issue__source=source)
        context |= {
            "source": source,
            "weeks": weeks,
            "uncompared": source.reference_issues.filter(compared_with=None).count(),
            "older": picks.filter(result=Result.NOT_COMPARED).aggregate(
                stories=Count("pk"), issues=Count("issue", distinct=True)
            ),
            "taught": picks.filter(taught=True).count(),
        }
        if weeks:
            week = next((each for each in weeks if str(each.start) == request.GET.get("week")), weeks[0])
            context |= _week_context(source, week)
    return render(request, "desk/references/weeks.html", _("References"), context)


def _week_context(source: Source, week: report.WeekCounts) -> dict[str, Any]:
    picks = list(report.picks_of_week(source, week.start))
    by_result = {result: [pick for pick in picks if pick.result == result] for result in Result}
    return {
        "week": week,
        "passed_over": by_result[Result.PASSED_OVER],
        "printed": by_result[Result.PRINTED],
        "waiting": by_result[Result.WAITING],
        "sites": report.missed_sites(by_result[Result.NOT_COLLECTED]),
    }


@admin_site.page("references/add/", "references_add")
def add_by_feed(request: HttpRequest) -> HttpResponse:
    form = ReferenceFeedForm(request.POST or None)
    if form.is_valid():
        try:
            source = add_reference(request.user, form.cleaned_data["address"])
        except ActionRefused as refusal:
            form.add_error("address", str(refusal))
        else:
            messages.success(request, _("%(source)s is added, and will be fetched in a moment.") % {"source": source})
            return _to_reference(source)
    return render(request, "desk/references/add.html", _("Add a reference"), {"form": form})


@admin_site.page("references/import/", "references_import")
def import_files(request: HttpRequest) -> HttpResponse:
    form = BackIssuesForm(request.POST or None, request.FILES or None, initial={"name": request.GET.get("name", "")})
    problems: list[str] = []
    if form.is_valid():
        files = ((str(file.name), file.read(MAX_FILE_BYTES + 1)) for file in request.FILES.getlist("issues"))
        result = import_back_issues(request.user, form.cleaned_data["name"], files)
        if result.added or result.known:
            confirm_with_undo(request, result.summary, result.decision)
        if not (problems := result.problems):
            return _to_reference(result.source)
    context = {"form": form, "problems": problems, "references": _references()}
    return render(request, "desk/references/import.html", _("Import back issues"), context)
