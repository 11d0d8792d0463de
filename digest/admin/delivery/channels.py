"""Admin screens for channels: group chats, webhooks and publishing platforms."""

from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from aggregator.text.messages import render_message
from digest.admin.base import BaseAdmin
from digest.admin.delivery.channel_form import ChannelForm
from digest.admin.delivery.platform_form import PlatformForm, list_platform_fields
from digest.admin.delivery.previews import show_test_result
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site, redirect_back
from digest.delivery.results import SendStatus
from digest.delivery.send_test import check_platform, send_test_to_channel
from digest.editorial.roles import Role
from digest.models import Channel, Edition

add_sidebar_link(
    "audience", 30, _("Channels and platforms"), "forum", "admin:digest_channel_changelist", Role.PUBLISHER
)


def _get_platform_service(request: HttpRequest, channel: Channel | None) -> str:
    """Return the platform that is being added or changed, or "" for a chat service."""
    service = channel.service if channel else request.GET.get("service", "")
    return service if service in Channel.Platform.values else ""


@admin.register(Channel, site=admin_site)
class ChannelAdmin(BaseAdmin):
    view_role = change_role = Role.PUBLISHER
    form = ChannelForm
    list_display = ["name", "service", "receives", "standing"]
    list_before_template = "desk/delivery/platform_tools.html"
    list_select_related = ["edition"]
    platforms = Channel.Platform.choices
    empty_text = _(
        "Send each issue to a group in Feishu, DingTalk, WeCom, Slack, Telegram or Discord, or to your own program."
    )

    class Media:
        css = {"all": ["desk/delivery.css"]}

    def get_fieldsets(self, request: HttpRequest, obj: Channel | None = None) -> list[Any]:
        if service := _get_platform_service(request, obj):
            return [(Channel.Platform(service).label, {"fields": list_platform_fields(service)})]
        secret = ["secret", "forget_secret"] if obj and obj.secret else ["secret"]
        return [
            (None, {"fields": ["name", "service", "url", *secret, "chat_id", "enabled"]}),
            (_("What it gets"), {"fields": ["edition", "takes", "scope", "depth", "alerts"]}),
            (
                _("Breaking stories"),
                {"fields": ["breaking_heat", "breaking_cap", "breaking_unapproved", "quiet_from", "quiet_until"]},
            ),
        ]

    def get_form(self, request: HttpRequest, obj: Channel | None = None, **kwargs: Any) -> Any:
        if service := _get_platform_service(request, obj):
            kwargs["form"] = type("PlatformForm", (PlatformForm,), {"service": service})
        form = super().get_form(request, obj, **kwargs)
        form.base_fields["edition"].queryset = Edition.objects.filter(is_sample=False)
        form.base_fields["edition"].initial = Edition.main().pk
        return form

    @admin.display(description=_("receives"))
    def receives(self, channel: Channel) -> str:
        if channel.is_platform:
            form = _("Each issue, published at the send time") if channel.publishes else _("Each issue, as a draft")
            return f"{channel.edition} · {form}"
        issues = [channel.get_takes_display(), channel.get_scope_display(), channel.get_depth_display()]
        extras = [_("Alerts")] * channel.alerts + [_("Breaking stories")] * (channel.breaking_heat is not None)
        return " · ".join(map(str, issues[: 1 if channel.takes == Channel.Takes.NOTHING else 3] + extras))

    @admin.display(description=_("state"))
    def standing(self, channel: Channel) -> str:
        return render_to_string("desk/delivery/channel_standing.html", {"channel": channel})


@admin_site.page("channel/<int:pk>/test/", "channel_test", Role.PUBLISHER)
@require_POST
def channel_test(request: HttpRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(Channel, pk=pk)
    if not channel.is_platform:
        show_test_result(request, send_test_to_channel(channel), channel.name)
    elif (result := check_platform(channel)).verdict == SendStatus.SENT:
        messages.success(request, _("%(name)s accepted the key. No post was created.") % {"name": channel})
    else:
        messages.error(request, f"{channel}: {render_message(result.detail)}")
    return redirect_back(request)
