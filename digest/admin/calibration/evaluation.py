"""Admin screens to start an evaluation run, see its result, and compare two runs."""

from typing import Any

from django.conf import settings
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from digest.admin.calibration import run_context
from digest.admin.dashboard import workers_card
from digest.admin.llm.receipts import format_money
from digest.admin.site import admin_site, parse_int, render
from digest.calibration import runs
from digest.calibration.evaluation.results import MIN_EXAMPLES, compare_results
from digest.calibration.labels_from_decisions import collect_examples
from digest.calibration.proposal import column_values
from digest.editorial.audit import ActionRefused
from digest.models import Example, Prompt, Purpose, Run, Standard

Kind = Run.Kind
EVALUATED_KINDS = (Kind.SELECTION, Kind.CATEGORIES, Kind.GROUPING, Kind.SUMMARIES)
LLM_KINDS = (Kind.SELECTION, Kind.CATEGORIES)
RUNS_SHOWN = 6


@admin_site.page("calibration/bench/", "bench")
def evaluation_page(request: HttpRequest) -> HttpResponse:
    collect_examples()
    counts = dict(Example.objects.filter(dropped=False).values_list("skill").annotate(Count("key", distinct=True)))
    if request.method == "POST":
        return _start(request, counts)
    about = {
        Kind.SELECTION: _("From what you keep, take out, add and label."),
        Kind.CATEGORIES: _("From the categories that you change or leave as they are."),
        Kind.GROUPING: _("From the stories that you merge and split."),
        Kind.SUMMARIES: _("From spot checks, rewrites and corrections."),
    }
    benches = [
        {
            "kind": kind,
            "about": about[kind],
            "count": counts.get(kind, 0),
            "with_model": kind in LLM_KINDS and settings.LLM_PROVIDERS,
            "runs": Run.objects.filter(kind=kind).defer("answers", "subjects")[:RUNS_SHOWN],
        }
        for kind in EVALUATED_KINDS
    ]
    replays = Run.objects.filter(kind=Kind.REPLAY).only("state", "made_at", "change")[:RUNS_SHOWN]
    context = {
        "benches": benches,
        "enough": MIN_EXAMPLES,
        "replays": [(run, run_context.replay_title(run)) for run in replays],
    }
    return render(request, "desk/calibration/evaluation.html", _("Accuracy tests"), context)


def _start(request: HttpRequest, counts: dict[str, int]) -> HttpResponse:
    kind, with_model = request.POST.get("kind", ""), "model" in request.POST
    if kind not in (LLM_KINDS if with_model else EVALUATED_KINDS) or not counts.get(kind):
        raise ActionRefused(_("There are no examples for that test."))
    change = {"prompt": column_values(Prompt.current(Purpose.SCREEN))} if with_model else {}
    return redirect("admin:run", runs.start_run(kind, change).pk)


@admin_site.page("calibration/runs/<int:pk>/", "run")
def show_run(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=parse_int(str(pk)))
    if request.method == "POST":
        runs.accept_cost(run)
        return redirect("admin:run", pk)
    title, context = run.get_kind_display(), {"run": run, "result": run.result}
    if run.state != Run.State.DONE:
        context |= {"cost": format_money(run.quote.get("cost", 0)), "idle": workers_card(request)}
        return render(request, "desk/calibration/waiting.html", title, context)
    if run.kind == Kind.DRIFT:
        return redirect("admin:learning")
    if run.kind == Kind.REPLAY:
        return render(request, "desk/calibration/replay.html", title, context | run_context.replay_context(run))
    earlier = Run.objects.filter(kind=run.kind, state=Run.State.DONE, pk__lt=pk).values_list("pk", flat=True).first()
    return render(
        request,
        "desk/calibration/run.html",
        title,
        context | run_context.evaluation_context(run) | {"earlier": earlier},
    )


@admin_site.page("calibration/bench/compare/", "runs_compare")
def compare_runs(request: HttpRequest) -> HttpResponse:
    ids = [parse_int(value) for value in request.GET.getlist("run")]
    chosen = list(Run.objects.filter(pk__in=ids, state=Run.State.DONE, kind__in=EVALUATED_KINDS).order_by("id"))
    if len(chosen) != 2 or chosen[0].kind != chosen[1].kind:
        raise ActionRefused(_("Tick two finished tests of the same kind."))
    old, new = chosen
    difference, names = compare_results(old.result, new.result), run_context.label_names()
    changed: list[Any] = [
        (Standard._meta.get_field(name).verbose_name, value, new.result["standard"].get(name))  # type: ignore[union-attr]
        for name, value in old.result["standard"].items()
        if value != new.result["standard"].get(name) and not name.endswith("id")
    ]
    context = {
        "runs": chosen,
        "difference": difference,
        "changed": changed,
        **{name: run_context.format_mistakes(difference[f"{name}_cases"], names) for name in ("mended", "broken")},
    }
    return render(request, "desk/calibration/compare.html", _("Two tests side by side"), context)
