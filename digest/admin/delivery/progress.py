"""Admin screens for each issue's delivery progress by recipient, with pause, resume and retry."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.jobs.pause import PAUSE_MESSAGES, Switch, paused
from aggregator.text.messages import render_message
from digest.admin.cards import DashboardCard, dashboard_card
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site, render
from digest.delivery import actions
from digest.delivery.recipients import (
    chat_outcomes,
    count_post_outcomes,
    delivery_counts,
    get_enabled_platforms,
    is_sent_by_platform_only,
    new_readers,
    recipients_of,
)
from digest.delivery.results import State
from digest.editorial.roles import Role, role_of
from digest.models import Channel, Delivery, Digest, Mailing, Subscriber

TONES = {"sent": "good", "failed": "bad", "bounced": "warn", "unknown": "warn", "not_sent": "warn"}
add_sidebar_link("audience", 10, gettext_lazy("Deliveries"), "outbox", "admin:deliveries")


def _published() -> QuerySet[Digest]:
    issues = Digest.objects.filter(state=Digest.State.PUBLISHED, edition__is_sample=False)
    return issues.select_related("edition", "mailing").order_by("-published_at")


def _totals(counts: dict[str, int]) -> dict[str, Any]:
    total, left = sum(counts.values()), counts["waiting"] + counts["sending"]
    figures = [(state, State(state).label, count, TONES.get(state, "")) for state, count in counts.items() if count]
    return {"counts": counts, "total": total, "left": left, "done": total - left, "figures": figures}


def _delivery_status(digest: Digest) -> dict[str, Any]:
    """Readers, chat messages and posts are counted apart. The word for the whole covers all of them."""
    readers, chat, mailing = delivery_counts(digest), chat_outcomes(digest), getattr(digest, "mailing", Mailing())
    posts = count_post_outcomes(digest)
    both = _totals({state: readers[state] + chat[state] + posts[state] for state in readers})
    if mailing.pause and (both["left"] or not mailing.listed_at):
        word, tone = _("Paused"), "bad" if mailing.pause == Mailing.Pause.REFUSED else "warn"
    elif both["left"] and paused(Switch.SENDING):
        word, tone = render_message(PAUSE_MESSAGES[Switch.SENDING]), "warn"
    elif both["left"]:
        word, tone = (_("Waiting for the mail server"), "bad") if mailing.trouble else (_("Sending"), "plain")
    elif both["counts"]["not_sent"]:
        word, tone = _("Not sent"), "warn"
    elif both["counts"]["failed"] or both["counts"]["unknown"]:
        word, tone = _("Finished, with problems"), "warn"
    elif both["total"] and digest.published_at:
        word, tone = _("Finished"), "good"
    else:
        word, tone = _("Nobody to send to") if mailing.listed_at else _("Not sent yet"), "plain"
    totals = {
        "mail": _totals(readers),
        "chat": _totals(chat),
        "both": both,
        "post_totals": _totals(posts),
        "unknown_count": readers["unknown"] + chat["unknown"],
    }
    return {"digest": digest, "mailing": mailing, "word": word, "tone": tone, **totals}


@dashboard_card
def last_delivery(request: HttpRequest) -> DashboardCard | None:
    digest = _published().filter(mailing__isnull=False).first()
    if not digest or not (standing := _delivery_status(digest))["both"]["total"]:
        return None
    text, mail = (
        f"{digest} · {standing['word']} {render_message(standing['mailing'].trouble)}".strip(),
        standing["mail"],
    )
    figure = f"{mail['counts']['sent']:,} / {mail['total']:,}" if mail["total"] else ""
    return DashboardCard(
        _("Last delivery"), text, reverse("admin:issue_delivery", args=[digest.pk]), standing["tone"], figure
    )


@dashboard_card
def no_mail_server(request: HttpRequest) -> DashboardCard | None:
    if settings.EMAIL_ROUTE.scheme:
        return None
    text = _("No mail server is set, so messages are written to the data folder and reach nobody.")
    someone_waits = Subscriber.objects.filter(state__in=["active", "pending"]).exists()
    if not someone_waits and get_enabled_platforms().exists():
        return None
    return DashboardCard(_("Mail"), text, reverse("admin:mail_setup"), "warn" if someone_waits else "plain")


@admin_site.page("delivery/", "deliveries")
def deliveries(request: HttpRequest) -> HttpResponse:
    page = Paginator(_published(), 10).get_page(request.GET.get("page"))
    context = {"page": page, "standings": [_delivery_status(digest) for digest in page]}
    return render(request, "desk/delivery/issues.html", _("Deliveries"), context)


@admin_site.page("delivery/<int:pk>/", "issue_delivery")
def issue_delivery(request: HttpRequest, pk: int) -> HttpResponse:
    digest = get_object_or_404(Digest, pk=pk)
    if request.method == "POST":
        _handle_action(request, digest)
        return HttpResponseRedirect(request.get_full_path())
    context, may_send = _delivery_status(digest), role_of(request.user) >= Role.PUBLISHER
    uses_mail = context["mail"]["total"] or not is_sent_by_platform_only(digest)
    context |= {
        "may_send": may_send,
        "uses_mail": uses_mail,
        "to_folder": uses_mail and not settings.EMAIL_ROUTE.scheme,
    }
    context["posts"] = _list_posts(digest)
    if not context["mail"]["total"]:
        context["readers"] = recipients_of(digest).count()
    elif may_send:
        context["page"] = Paginator(_recipients(request, digest), 50).get_page(request.GET.get("page"))
        context["rows"] = [(row, TONES.get(row.state, "")) for row in context["page"]]
    if may_send:
        parts = digest.deliveries.filter(channel__service__in=Channel.Service.values)
        parts = parts.select_related("channel").order_by("channel", "pk")
        context["chat_rows"] = [(row, TONES.get(row.state, "")) for row in parts]
        context["new_readers"] = new_readers(digest).count()
    response = render(request, "desk/delivery/issue.html", _("Delivery: %(issue)s") % {"issue": digest}, context)
    under_way = digest.deliveries.filter(Q(tried_at=None, state=State.WAITING) | Q(state=State.SENDING))
    if (
        not (context["mailing"].pause or context["mailing"].trouble or request.GET)
        and under_way.filter(channel=None)[:1]
    ):
        response["Refresh"] = "5"
    return response


def _list_posts(digest: Digest) -> list[tuple[Channel | None, Delivery | None, str]]:
    """Return each platform that has the issue or could get it, with its delivery and that delivery's tone."""
    deliveries = digest.deliveries.filter(channel__service__in=Channel.Platform.values)
    unsent = get_enabled_platforms().filter(edition=digest.edition_id).exclude(pk__in=deliveries.values("channel"))
    return [
        *((row.channel, row, TONES.get(row.state, "")) for row in deliveries.select_related("channel").order_by("pk")),
        *((channel, None, "") for channel in unsent),
    ]


def _recipients(request: HttpRequest, digest: Digest) -> QuerySet[Delivery]:
    rows = digest.deliveries.filter(channel=None).select_related("subscriber").order_by("pk")
    if (state := request.GET.get("outcome")) in State.values:
        rows = rows.filter(state=state)
    if words := request.GET.get("q", "").replace("\0", "").strip()[:254]:
        rows = rows.filter(subscriber__email__icontains=words)
    return rows


def _handle_action(request: HttpRequest, digest: Digest) -> None:
    action, _space, row = request.POST.get("action", "").partition(" ")
    if row and not (row.isdecimal() and len(row) < 19):
        return
    only = int(row) if row else None
    if action == "pause":
        actions.pause(request.user, digest)
        messages.success(request, _("Paused. Messages already on their way will still arrive."))
    elif action == "resume":
        actions.resume(request.user, digest)
        messages.success(request, _("Sending has resumed."))
    elif action in ("retry", "resend"):
        count = (actions.retry_failed if action == "retry" else actions.resend_unknown)(request.user, digest, only)
        messages.success(request, _("Messages put back in the queue: %(count)s.") % {"count": count})
    elif action == "send-to-new":
        count = actions.send_to_new_readers(request.user, digest)
        messages.success(request, _("New subscribers who will get this issue: %(count)s.") % {"count": count})
    elif action in ("send-draft", "replace-post") and only:
        if (actions.send_draft_post if action == "send-draft" else actions.replace_post)(request.user, digest, only):
            messages.success(request, _("The post will be there in a moment."))
    elif action == "give-up" and only and actions.give_up(request.user, digest, only):
        messages.success(request, _("That message is cancelled. The others will still be sent."))
