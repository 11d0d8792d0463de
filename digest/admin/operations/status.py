"""The status page: current problems, the backlog at each stage, and the pause switches."""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from aggregator import __version__
from aggregator.config.logs import LOG_FILE
from aggregator.jobs.models import Alert, Pause, SweepState
from aggregator.jobs.pause import Switch
from aggregator.jobs.sweeps import SWEEPS
from digest.admin.cards import DashboardCard, dashboard_card
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site, render
from digest.editorial.roles import Role, role_of
from digest.models import Housekeeping
from digest.operations import actions, system_status
from digest.operations.backlogs import ITEM_STAGES, Backlog, PipelineStep, backlogs
from digest.operations.problems import MAX_BACKLOG_AGE, PREFIX, find_problems
lazy from digest.operations.backups.storage import list_backups

LOG_BYTES = 12_000
EFFECTS = {
    Switch.COLLECTION: gettext_lazy("While paused, no source is fetched and pushes are refused."),
    Switch.MODEL: gettext_lazy("While paused, nothing is spent on the language model. Issues are made without it."),
    Switch.SENDING: gettext_lazy(
        "While paused, issues appear on the site but are not sent to subscribers or channels. Alerts are still sent."
    ),
}

add_sidebar_link("logs", 10, gettext_lazy("Status"), "monitor_heart", "admin:status")


@admin_site.page("status/", "status")
def status(request: HttpRequest) -> HttpResponse:
    role, pauses, silent = role_of(request.user), Pause.objects.in_bulk(), system_status.silent_clusters()
    # Problems are computed live, because the monitor's alerts may be five minutes old and it does not run while the
    # workers are down.
    others = Alert.objects.filter(resolved_at=None).exclude(cause__startswith=PREFIX) | Alert.objects.filter(
        resolved_at=None, cause=f"{PREFIX}heartbeat"
    )
    context = {
        "wrong": [*find_problems(timezone.now()), *others.order_by("-raised_at")[:50]],
        "stages": [_stage(each, role) for each in backlogs()],
        "switches": [{"switch": each, "pause": pauses.get(each), "effect": EFFECTS[each]} for each in Switch],
        "clusters": [{"name": n, "at": at, "silent": n in silent} for n, at in system_status.last_heartbeats().items()],
        "disks": system_status.free_bytes().items(),
        "sweeps": SweepState.objects.filter(name__in=list(SWEEPS)).order_by("name"),
        "resolved": Alert.objects.exclude(resolved_at=None).order_by("-resolved_at")[:10],
        "house": Housekeeping.current(),
        "release": __version__,
        "may_switch": role >= Role.PUBLISHER,
        "upkeep": _backups_and_log() if role >= Role.ADMINISTRATOR else None,
    }
    return render(request, "desk/operations/status.html", _("Status"), context)


def _stage(backlog: Backlog, role: Role) -> dict[str, Any]:
    lists = {
        PipelineStep.COLLECT: reverse("admin:sources_source_changelist") + "?state=failing",
        PipelineStep.MODEL: reverse("admin:spending"),
        PipelineStep.DELIVER: reverse("admin:deliveries"),
    } | dict.fromkeys(ITEM_STAGES, reverse("admin:sources_item_changelist") + "?show=stuck")
    may_retry = backlog.step != PipelineStep.DELIVER or role >= Role.PUBLISHER
    return {
        "backlog": backlog,
        "late": backlog.age > MAX_BACKLOG_AGE,
        "failures": lists[backlog.step],
        "may_retry": may_retry,
    }


def _backups_and_log() -> dict[str, Any]:
    log = Path(settings.DATA_DIR) / LOG_FILE
    return {"copies": list_backups()[:12], "folder": settings.BACKUP_DIR, "log_file": log, "log": _log_tail(log)}


def _log_tail(log: Path) -> str:
    try:
        with log.open("rb") as file:
            if file.seek(max(0, log.stat().st_size - LOG_BYTES)):
                file.readline()
            return file.read().decode(errors="replace")
    except OSError:
        return ""


@admin_site.page("status/switch/", "switch", Role.PUBLISHER)
@require_POST
def switch(request: HttpRequest) -> HttpResponse:
    name = request.POST.get("pause") or request.POST.get("resume")
    if name not in Switch.values:
        raise Http404
    actions.set_paused(request.user, Switch(name), "pause" in request.POST)
    return redirect("admin:status")


@admin_site.page("status/retry/", "retry")
@require_POST
def retry(request: HttpRequest) -> HttpResponse:
    if (name := request.POST.get("step")) not in PipelineStep.values:
        raise Http404
    count = actions.retry(request.user, PipelineStep(name))
    messages.success(request, _("To be tried again: %(count)s.") % {"count": count})
    return redirect("admin:status")


@admin_site.page("status/back-up/", "back_up", Role.ADMINISTRATOR)
@require_POST
def back_up(request: HttpRequest) -> HttpResponse:
    actions.ask_for_backup(request.user)
    messages.success(request, _("A backup is being made. It is listed here when it is done."))
    return redirect("admin:status")


@dashboard_card
def pauses(request: HttpRequest) -> DashboardCard | None:
    if not (names := [str(Switch(pause.switch).label) for pause in Pause.objects.order_by("switch")]):
        return None
    return DashboardCard(_("Paused"), " · ".join(names), reverse("admin:status"), "warn")
