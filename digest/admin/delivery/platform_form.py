"""The form for a channel that is a publishing platform. Its fields and labels come from the platform's `settings`."""

import re
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from aggregator.encryption import any_undecryptable
from digest.admin.delivery.channel_form import SecretsForm, build_password_widget, is_http_url
from digest.delivery.platforms.registry import PLATFORMS

# What follows the site's address in a URL that was copied from the platform's own screens.
_ADMIN_PATH = re.compile(r"/(?:ghost|admin|wp-admin|wp-json|wp-login\.php)(?:/.*)?$")


def list_platform_fields(service: str) -> list[str]:
    platform = PLATFORMS[service]
    return ["name", "edition", *platform.settings, *(["publishes"] if platform.can_publish else []), "enabled"]


class PlatformForm(SecretsForm):
    # Set by the admin on the subclass that it builds for each request.
    service: str

    class Meta:
        widgets = {"url": UnfoldAdminTextInputWidget, "secret": build_password_widget()}
        help_texts = {
            "publishes": _(
                "An issue arrives as a draft when it is approved. With this on, the platform also publishes it and "
                "sends it to its readers."
            )
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.instance.service = self.service
        self.fields["name"].initial = self.instance.get_service_display()
        self.fields["url"].widget.attrs.pop("placeholder", None)
        if any_undecryptable(self.instance.url):
            self.initial["url"] = ""
        for name, setting in PLATFORMS[self.service].settings.items():
            field = self.fields[name]
            field.label, field.help_text = setting.label, setting.help_text
            field.required = not (re.fullmatch(setting.pattern, "") or (name == "secret" and self.instance.secret))

    def clean_url(self) -> str:
        if not (url := self.cleaned_data["url"]):
            return ""
        url = url if "://" in url else f"https://{url}"
        if not is_http_url(url) or (parts := urlsplit(url)).username is not None:
            raise forms.ValidationError(_("This is not a web address. It should begin with https:// or http://."))
        return f"{parts.scheme}://{parts.netloc}{_ADMIN_PATH.sub('', parts.path).rstrip('/')}"

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        for name, setting in PLATFORMS[self.service].settings.items():
            if data.get(name) and not re.fullmatch(setting.pattern, data[name]):
                self.add_error(name, _("This does not look right. Check it against the note above."))
        if data.get("secret") == "":
            if any_undecryptable(self.instance.secret):
                self.add_error("secret", _("It cannot be decrypted. Type it again."))
            elif data.get("url", self.instance.url) != self.instance.url:
                # The saved key must not be sent to another host.
                self.add_error("secret", _("With a new address, enter the key again."))
            else:
                data["secret"] = self.instance.secret
        if data.get("publishes") and data.get("edition") and data["edition"].reserved_for:
            text = _(
                "This edition is for some subscribers only. Choose its readers on the platform, and publish there."
            )
            self.add_error("publishes", text)
        return data
