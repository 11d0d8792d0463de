"""The screen on which a publisher approves breaking stories for public channels."""

from collections import defaultdict

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from digest.admin.cards import DashboardCard, dashboard_card
from digest.admin.site import admin_site, parse_int, render
from digest.delivery.actions import decide_breaking
from digest.delivery.chat.breaking import awaiting_approval
from digest.editorial.roles import Role, role_of


@admin_site.page("breaking/", "breaking", Role.PUBLISHER)
def breaking_stories(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        send = "send" in request.POST
        if not decide_breaking(request.user, list(map(parse_int, request.POST.getlist("memo"))), send):
            messages.warning(request, _("That story is no longer waiting. It was decided already, or is too old."))
        else:
            messages.success(request, _("Approved. It is on its way.") if send else _("Dismissed."))
        return redirect(request.path)
    by_wording = defaultdict(list)
    for memo in awaiting_approval().select_related("channel").order_by("pk"):
        by_wording[memo.topic, memo.title, memo.text].append(memo)
    return render(request, "desk/delivery/breaking.html", _("Breaking stories"), {"stories": list(by_wording.values())})


@dashboard_card
def breaking_card(request: HttpRequest) -> DashboardCard | None:
    if role_of(request.user) < Role.PUBLISHER or not (count := awaiting_approval().values("topic").distinct().count()):
        return None
    text = _("They go to your channels once you approve them.")
    return DashboardCard(_("Breaking stories"), text, reverse("admin:breaking"), "warn", str(count))
