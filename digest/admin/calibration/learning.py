"""The admin screen for trained models, rolling them back, and the weekly drift report."""

from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from digest.admin.base import confirm_with_undo
from digest.admin.cards import DashboardCard, dashboard_card
from digest.admin.site import admin_site, parse_int, render
from digest.calibration import runs
from digest.editorial import calibration, crud
from digest.models import LEARNED, Learning, Lesson, Run, Skill

ATTEMPTS_SHOWN = 5
CARD_SHOWN_FOR, MAX_TRAINING_TIME = timedelta(days=2), timedelta(minutes=5)


@admin_site.page("calibration/learning/", "learning")
def learning(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        _act(request, request.POST.get("do", ""))
        return redirect("admin:learning")
    lessons, reports = Lesson.objects.defer("names", "weights"), Run.objects.filter(kind=Run.Kind.DRIFT)
    measures = {
        Skill.SELECTION: _("How often a story that you wanted outscores one that you did not"),
        Skill.CATEGORIES: _("How often the category matches yours"),
        Skill.TAGS: _("How closely an article's tags match yours"),
    }
    skills = [
        {
            "name": skill.label,
            "measure": measures[skill],
            "in_use": lessons.filter(skill=skill, state=Lesson.State.IN_USE).first(),
            "attempts": lessons.filter(skill=skill)[:ATTEMPTS_SHOWN],
        }
        for skill in LEARNED
    ]
    state = Learning.current()
    under_way = state.asked or lessons.filter(why={}, made_at__gt=timezone.now() - MAX_TRAINING_TIME).exists()
    context = {
        "skills": skills,
        "learning": state,
        "drift": reports.filter(state=Run.State.DONE).first(),
        "under_way": under_way,
        "busy": under_way or reports.filter(state=Run.State.WAITING).exists(),
    }
    return render(request, "desk/calibration/learning.html", _("Learning"), context)


def _act(request: HttpRequest, action: str) -> None:
    if action == "learn":
        calibration.learn_now(request.user)
    elif action == "drift":
        runs.start_run(Run.Kind.DRIFT)
    elif action in ("pause", "resume"):
        state = Learning.current()
        state.automatic = action == "resume"
        confirm_with_undo(request, _("Saved."), crud.change(request.user, state, ["automatic"]))
    else:
        calibration.roll_back(request.user, get_object_or_404(Lesson, pk=parse_int(request.POST.get("lesson"))))
        confirm_with_undo(request, _("Rolled back. Recent articles are scored again within a minute or two."))


@dashboard_card
def learning_card(request: HttpRequest) -> DashboardCard | None:
    since, url = timezone.now() - CARD_SHOWN_FOR, reverse("admin:learning")
    report = Run.objects.filter(kind=Run.Kind.DRIFT, state=Run.State.DONE).first()
    if report and report.made_at > since and report.result["drifted"]:
        text = _("The weekly check found a change in the news or in what editors correct.")
        return DashboardCard(_("Weekly changes"), text, url, "warn", str(report.result["drifted"]))
    if Lesson.objects.in_use().filter(made_at__gt=since, previous=None).exists():
        text = _("Drafts now use what was learned from your corrections. You can roll this back.")
        return DashboardCard(_("Learning"), text, url, "good")
    return None
