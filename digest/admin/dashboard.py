"""The admin's dashboard: the next issue of each edition, and whatever needs an editor's attention."""

from datetime import date, timedelta
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from aggregator.jobs.models import Alert, Heartbeat, Progress
from digest.admin import navigation
from digest.admin.base import confirm_with_undo
from digest.admin.cards import CARD_PROVIDERS, DashboardCard, dashboard_card
from digest.admin.site import admin_site, redirect_back, render
from digest.compose.preflight import preflight
from digest.compose.send_times import current_slot, is_skipped, next_slot, slot_of
from digest.editorial.approve import skip
from digest.editorial.roles import Role, role_of
from digest.editorial.sample import remove_sample
from digest.models import MAIN_EDITION, Digest, Edition, Entry, Origin, Publication
from sources import item_queue
from sources.models import Source
from sources.tasks import pollable_sources
lazy from digest.draft_now import date_to_draft, job_name, request_draft

TONES = ["bad", "warn", "good", "plain"]
SILENT_AFTER = timedelta(minutes=5)

navigation.add_sidebar_link("desk", 10, gettext_lazy("Today"), "wb_sunny", "admin:index")


@admin_site.page("", "index")
def today(request: HttpRequest) -> HttpResponse:
    cards = sorted(filter(None, (make(request) for make in CARD_PROVIDERS)), key=lambda each: TONES.index(each.tone))
    context = {
        "editions": [_edition_status(edition) for edition in Edition.objects.filter(enabled=True, is_sample=False)],
        "needs": [each for each in cards if each.tone in TONES[:2]],
        "rest": [each for each in cards if each.tone in TONES[2:]],
        "alerts": Alert.objects.filter(resolved_at=None).order_by("-raised_at")[:10],
        "sample": Digest.objects.filter(edition__is_sample=True).first(),
        "has_sources": Source.objects.filter(is_sample=False).exists(),
        "may_publish": role_of(request.user) >= Role.PUBLISHER,
    }
    return render(request, "desk/dashboard.html", _("Today"), context)


def _edition_status(edition: Edition) -> dict[str, Any]:
    """The status of the edition's overdue issue if it has one, or else of its next issue."""
    now, zone = timezone.now(), Publication.current().zone
    since = min(
        timezone.localdate(now, zone), latest.date if (latest := current_slot(edition, now, zone)) else date.max
    )
    unsent = (
        edition.issues.filter(date__gte=since)
        .exclude(state=Digest.State.PUBLISHED)
        .exclude(date__in=edition.skip_dates)
    )
    digest = unsent.order_by("date").first()
    slot = slot_of(digest, zone) if digest else next_slot(edition, now, zone)
    while slot and not digest and edition.issues.filter(date=slot.date).exists():
        slot = next_slot(edition, slot.send_at, zone)
    today = timezone.localdate(now, zone)
    draft_date = date_to_draft(edition)
    return {
        "edition": edition,
        "draft_date": draft_date,
        # Today's send time has passed with no issue, and "Fetch and draft now" would still make one.
        "is_late": slot and not digest and draft_date < slot.date,
        "progress": Progress.objects.filter(name=job_name(edition), state=Progress.State.RUNNING).first(),
        "digest": digest,
        "slot": slot,
        "is_due": slot and slot.send_at <= now,
        "size": digest and digest.entries.count(),
        "findings": preflight(digest) if digest and digest.state == Digest.State.DRAFT else [],
        "skipped": [day for day in (today, today + timedelta(days=1)) if is_skipped(edition, day)],
        "today": today,
        "last": edition.issues.filter(state=Digest.State.PUBLISHED).first(),
    }


@dashboard_card
def flagged_summaries_card(request: HttpRequest) -> DashboardCard | None:
    drafted = Entry.objects.filter(
        digest__state=Digest.State.DRAFT, digest__date__gte=timezone.localdate(), checked=False
    )
    written = drafted.filter(story__writeups__origin=Origin.MODEL).values_list("digest", "story__writeups__flags")
    if not (flagged := [digest for digest, flags in written if flags]):
        return None
    text = _("The model's text was refused, or its sources disagree.")
    return DashboardCard(
        _("Flagged summaries"), text, reverse("admin:issue_check", args=flagged[:1]), "warn", str(len(flagged))
    )


@dashboard_card
def workers_card(request: HttpRequest) -> DashboardCard | None:
    alive = Heartbeat.objects.filter(at__gte=timezone.now() - SILENT_AFTER).values("process").distinct().count()
    if alive < 2:
        text = _("Nothing is collected, grouped or sent until “copydesk serve” is running.")
        return DashboardCard(_("The workers are not running"), text, reverse("admin:status"), "bad")
    if stuck := item_queue.failed_items().count():
        text = _("Processing failed three times for these articles. You can process them again.")
        items = reverse("admin:sources_item_changelist")
        return DashboardCard(_("Articles that could not be processed"), text, f"{items}?show=stuck", "warn", str(stuck))
    return None


@admin_site.page("editions/<int:pk>/skip/", "skip", Role.PUBLISHER)
@require_POST
def skip_day(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        day = date.fromisoformat(request.POST.get("date", ""))
    except ValueError:
        raise Http404 from None
    skipped = "resume" not in request.POST
    decision = skip(request.user, get_object_or_404(Edition, pk=pk), day, skipped)
    confirm_with_undo(
        request,
        _("Skipped. Its stories wait for the next issue.") if skipped else _("The issue is scheduled again."),
        decision,
    )
    return redirect_back(request)


@admin_site.page("sample/remove/", "remove_sample")
@require_POST
def remove_the_sample(request: HttpRequest) -> HttpResponse:
    remove_sample(request.user)
    messages.success(request, _("The sample is removed."))
    return redirect("admin:index")


@admin_site.page("draft-now/", "draft_now")
def draft_now(request: HttpRequest) -> HttpResponse:
    edition = get_object_or_404(Edition, slug=request.GET.get("edition", MAIN_EDITION), is_sample=False)
    if request.method == "POST":
        request_draft(request.user, edition)
        return redirect(request.get_full_path())
    progress = Progress.objects.filter(name=job_name(edition)).first()
    if progress is None or progress.state == Progress.State.DONE:
        draft = edition.issues.filter(date=date_to_draft(edition)).first()
        if progress and draft:
            # An editor who asked for this build also expects the LLM's selection, which a later time would refuse.
            draft.mark_opened(draft.built_at)
        if progress and (answers := _source_answers())["failed"]:
            text = _("%(answered)s of %(total)s sources answered.") % answers
            link = reverse("admin:sources_source_changelist") + "?state=failing"
            messages.warning(request, format_html('{} <a href="{}">{}</a>', text, link, _("See which did not")))
        return redirect("admin:issue", draft.pk) if draft else redirect("admin:index")
    context = {
        "progress": progress,
        "answers": _source_answers(),
        "idle": workers_card(request) if progress.updated_at < timezone.now() - timedelta(seconds=20) else None,
    }
    return render(request, "desk/draft_now.html", _("Fetch and draft now"), context)


def _source_answers() -> dict[str, Any]:
    sources = list(pollable_sources().order_by("name"))
    failed = [source for source in sources if source.failures]
    working = [source for source in sources if source.last_success_at and not source.failures]
    return {"total": len(sources), "answered": len(working), "working": working, "failed": failed}
