"""The form for a group chat or a webhook. Its URL and secret are never shown again once saved."""

import re
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.db.models import BLANK_CHOICE_DASH
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminPasswordWidget, UnfoldBooleanWidget

from aggregator.encryption import any_undecryptable
from digest.delivery.chat.webhook import signing_key
from digest.models import Channel


def build_password_widget() -> forms.Widget:
    return UnfoldAdminPasswordWidget(attrs={"autocomplete": "new-password"})  # type: ignore[no-any-return]


def is_http_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


class SecretsForm(forms.ModelForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in ("url", "secret"):
            if any_undecryptable(getattr(self.instance, name)):
                self.fields[name].widget.attrs["placeholder"] = _("It cannot be decrypted. Type it again.")
            elif getattr(self.instance, name):
                self.fields[name].widget.attrs["placeholder"] = _("Saved. Leave empty to keep it.")

    @property
    def changed_data(self) -> list[str]:
        """The URL and secret are submitted empty when unchanged, so compare their cleaned values instead."""
        typed = [name for name in super().changed_data if name not in ("url", "secret")]
        return typed + [name for name in ("url", "secret") if self.cleaned_data.get(name) != self.initial.get(name, "")]


class ChannelForm(SecretsForm):
    forget_secret = forms.BooleanField(label=_("Remove the saved secret"), required=False, widget=UnfoldBooleanWidget)

    class Meta:
        widgets = {"url": build_password_widget(), "secret": build_password_widget()}
        help_texts = {
            "url": _("As the service gives it when you add a bot to the group. Telegram needs none."),
            "secret": _("Feishu's or DingTalk's signing secret, Telegram's bot token, or a webhook's signing key."),
            "chat_id": _("For Telegram alone: the chat's number, or @name for a public channel."),
            "breaking_heat": _(
                "Recent coverage is roughly the number of independent sources in the last day. Leave empty to "
                "send no breaking stories."
            ),
            "quiet_from": _("No breaking stories between these times. Issues and alerts are still sent."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["service"].choices = [*BLANK_CHOICE_DASH, *Channel.Service.choices]  # type: ignore[attr-defined]
        # One service's saved secret must not be sent to another.
        self.fields["service"].disabled = self.instance.pk is not None

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.instance.service == Channel.Service.TELEGRAM and data.get("url") and not data.get("secret"):
            # The token is sent as part of the URL, so changing the URL alone would leak it to the new host.
            self.add_error("url", _("With a new address, enter the bot's token again."))
        data["url"] = data.get("url") or self.instance.url
        data["secret"] = data.get("secret") or ("" if data.get("forget_secret") else self.instance.secret)
        if lost := [name for name in ("url", "secret") if any_undecryptable(data[name])]:
            raise forms.ValidationError(dict.fromkeys(lost, _("It cannot be decrypted. Type it again.")))
        if data.get("service") == Channel.Service.TELEGRAM:
            self._clean_telegram(data)
        elif not data["url"]:
            self.add_error("url", _("Paste the webhook address."))
        if data.get("service") == Channel.Service.WEBHOOK:
            self._clean_key(data["secret"])
        if data.get("url") and not is_http_url(data["url"]):
            self.add_error("url", _("This is not a web address. It should begin with https:// or http://."))
        if (data.get("quiet_from") is None) != (data.get("quiet_until") is None):
            self.add_error("quiet_until", _("Give both times, or neither."))
        return data

    def _clean_telegram(self, data: dict[str, Any]) -> None:
        if not re.fullmatch(r"\d+:[\w-]+", data["secret"], re.ASCII):
            self.add_error("secret", _("Paste the bot's token from BotFather. It looks like 123456:ABC-def."))
        if not data.get("chat_id"):
            self.add_error("chat_id", _("Say which chat the bot should write to."))

    def _clean_key(self, secret: str) -> None:
        try:
            long_enough = len(signing_key(secret)) >= 16
        except ValueError:
            long_enough = False
        if not long_enough:
            self.add_error("secret", _("Give a key of 16 characters or more, or whsec_ and such a key in base64."))
