"""The spot check: five entries, riskiest first, each beside its source."""

import re
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from digest.admin.concurrent_edits import refusal_for_script
from digest.admin.issues import editor_context
from digest.admin.issues.editor import current_draft_status, find_issue, handle_action
from digest.admin.site import admin_site, render
from digest.compose.checks import summary_flags
from digest.compose.draft_status import DraftStatus
from digest.models import Digest, Entry, Origin

ENTRIES_PER_CHECK = 5


def risk(entry: Entry, survey: DraftStatus) -> float:
    """How likely a mistake is, and how much one would matter."""
    figures = len(re.findall(r"\d[\d,.]*", entry.title + " " + entry.summary))
    return (
        100 * bool(summary_flags(entry, survey))
        + 40 * (entry.origin == Origin.MODEL)
        + 15 * (entry.section == Entry.Section.TOP)
        + 10 * (entry.voices == 1)
        + 10 * bool(entry.summary)
        + 3 * min(figures, 4)
    )


@admin_site.page("issues/<int:pk>/check/", "issue_check")
def spot_check(request: HttpRequest, pk: int) -> HttpResponse:
    digest = find_issue(pk)
    if request.method == "POST" and handle_action(request, digest) is not None:
        return redirect("admin:issue_check", pk)
    if refusal := refusal_for_script(request):
        return refusal
    if digest.state != Digest.State.DRAFT and request.method != "POST":
        return redirect("admin:issue", pk)
    survey = current_draft_status(request, digest)
    checked = sum(entry.checked and entry.origin != Origin.EDITOR for entry in survey.entries)
    unchecked = sorted((entry for entry in survey.entries if not entry.checked), key=lambda entry: -risk(entry, survey))
    offered: list[dict[str, Any]] = [
        editor_context.entry_detail(entry, survey) | {"flags": summary_flags(entry, survey)}
        for entry in unchecked[: ENTRIES_PER_CHECK - checked % ENTRIES_PER_CHECK]
    ]
    typed = {name: request.POST[name] for name in ("headline", "summary") if name in request.POST}
    refused = [each for each in offered if str(each["entry"].pk) == request.POST.get("entry")]
    for each in refused:
        each.update(typed)
    context = {
        "digest": digest,
        "offered": offered,
        "checked": checked,
        "enough": checked >= ENTRIES_PER_CHECK or not offered,
        "stranded": [] if refused else list(typed.values()),
    }
    return render(request, "desk/issue/spot_check.html", _("Spot check"), context)
