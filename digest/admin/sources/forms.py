"""The form for a source, with a field for each CSS selector and JSON path."""

import codecs
import secrets
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminPasswordWidget, UnfoldAdminTextInputWidget, UnfoldBooleanWidget

from aggregator.config.proxy import is_proxy_url
from aggregator.encryption import any_undecryptable
from aggregator.text.messages import HIDDEN
from sources.adapters import DEFAULT_KIND, KIND_CHOICES, adapter_for, all_adapters, kinds_where
from sources.address_secrets import masked
from sources.catalog import importer
from sources.models import Source
from sources.parsing.url_utils import same_origin

# The form's field for each option of each kind of source.
OPTION_FIELDS = {
    f"{adapter.kind}_{option.name}": (adapter.kind, option) for adapter in all_adapters() for option in adapter.options
}
SECRET_HELP = _("Name: value, or a bearer token alone. For Reddit, an app's id:secret. Sent to this host only.")


def check_proxy(proxy: str) -> None:
    if not is_proxy_url(proxy):
        raise forms.ValidationError(
            _("Give a proxy's address, such as http://proxy.example:3128 or socks5://proxy.example:1080.")
        )


class TimeZoneField(forms.CharField):
    def clean(self, value: Any) -> str:
        try:
            return importer.parse_time_zone(super().clean(value) or "UTC")
        except ValueError as fault:
            raise forms.ValidationError(str(fault)) from fault


_OptionFields: Any = type(
    "_OptionFields",
    (forms.ModelForm,),
    {
        field: forms.CharField(
            label=option.label,
            help_text=option.help,
            required=False,
            max_length=500,
            widget=UnfoldAdminTextInputWidget,
        )
        for field, (_kind, option) in OPTION_FIELDS.items()
    },
)


def _offered_kinds(source: Source) -> list[str]:
    if not source.pk:
        return kinds_where(lambda adapter: adapter.has_web_address or adapter.is_pushed)
    return kinds_where(lambda adapter: adapter.has_web_address) if source.adapter.has_web_address else [source.kind]


class SourceForm(_OptionFields):
    url = forms.CharField(label=_("Address"), required=False, widget=UnfoldAdminTextInputWidget)
    new_secret = forms.CharField(
        label=_("Secret header"),
        help_text=SECRET_HELP,
        required=False,
        max_length=2000,
        widget=UnfoldAdminPasswordWidget({"autocomplete": "new-password"}, render_value=True),
    )
    forget_secret = forms.BooleanField(label=_("Remove the secret"), required=False, widget=UnfoldBooleanWidget)
    time_zone = TimeZoneField(
        label=_("Time zone"),
        help_text=_("For dates that have no time zone."),
        required=False,
        widget=UnfoldAdminTextInputWidget,
    )

    class Meta:
        model = Source
        fields = (
            *(
                "name",
                "kind",
                "url",
                "enabled",
                "tier",
                "rating",
                "standing",
                "genre",
                "owner",
                "folder",
                "in_discovery",
            ),
            *(
                "is_reference",
                "poll_minutes",
                "full_text",
                "permits_full_text",
                "use_images",
                "time_zone",
                "encoding",
                "proxy",
            ),
        )
        widgets = {"proxy": UnfoldAdminTextInputWidget}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        source = self.instance
        for field, (kind, option) in OPTION_FIELDS.items():
            if kind == source.kind and option.name in source.options:
                self.initial[field] = source.options[option.name]
        if source.pk:
            self.initial |= {"url": masked(source.url), "proxy": masked(source.proxy)}
        if source.secret and "new_secret" in self.fields:
            lost = any_undecryptable(source.secret)
            hint = _("It cannot be decrypted. Type it again.") if lost else _("Saved. Type here to replace it.")
            self.fields["new_secret"].widget.attrs["placeholder"] = hint
        if "kind" in self.fields:
            offered = _offered_kinds(source)
            self.fields["kind"].choices = [choice for choice in KIND_CHOICES if choice[0] in offered]

    def clean_encoding(self) -> str:
        encoding: str = self.cleaned_data["encoding"]
        try:
            b"a".decode(encoding or "utf-8", "replace")
        except LookupError, ValueError:
            raise forms.ValidationError(_("That is not the name of an encoding.")) from None
        return encoding and codecs.lookup(encoding).name

    def _unmasked(self, field: str) -> str:
        typed, saved = str(self.cleaned_data[field]), str(getattr(self.instance, field))
        if HIDDEN in typed and typed != masked(saved):
            raise forms.ValidationError(_("The address has changed, so type its password or key again."))
        return saved if HIDDEN in typed else typed

    def clean_url(self) -> str:
        return self._unmasked("url")

    def clean_proxy(self) -> str:
        if self.cleaned_data["proxy"] == HIDDEN:
            raise forms.ValidationError(_("It cannot be decrypted. Type it again."))
        if proxy := self._unmasked("proxy"):
            check_proxy(proxy)
        return proxy

    def clean(self) -> dict[str, Any]:
        data: dict[str, Any] = super().clean()
        source, kind = self.instance, data.get("kind")
        source.options = {
            option.name: data[field]
            for field, (own, option) in OPTION_FIELDS.items()
            if own == kind and data.get(field)
        }
        adapter = adapter_for(kind or DEFAULT_KIND)
        if not adapter.has_web_address:
            data["url"] = source.url or f"push:{secrets.token_hex(8)}"
            if not data.get("name"):
                self.add_error("name", _("Give it the name that issues should credit."))
            return data
        if "url" in data:
            self._clean_address(data)
        source.secret = data.get("new_secret") or ("" if data.get("forget_secret") else source.secret)
        for name, fault in adapter.check_options(source.options) if adapter.check_options else ():
            self.add_error(f"{kind}_{name}", fault)
        return data

    def _clean_address(self, data: dict[str, Any]) -> None:
        source = self.instance
        try:
            data["url"] = importer.normalize_source_url(data.get("url", ""))
        except ValueError as fault:
            self.add_error("url", str(fault))
            return
        new_proxy = data.get("proxy", source.proxy) not in ("", source.proxy)
        elsewhere = new_proxy or not same_origin(source.url, data["url"])
        if new_proxy and HIDDEN in self["url"].value():
            self.add_error(
                "url", _("The address's password or key is not sent to a new proxy. Type the whole address again.")
            )
        if source.secret and elsewhere and not (data.get("new_secret") or data.get("forget_secret")):
            self.add_error(
                "new_secret", _("The saved secret is not sent to a new host or proxy. Type it again, or remove it.")
            )

    @property
    def changed_columns(self) -> list[str]:
        """The model's fields that `changed_data` stands for."""
        stands_for = dict.fromkeys(OPTION_FIELDS, "options") | {"new_secret": "secret", "forget_secret": "secret"}
        columns = {stands_for.get(name, name) for name in self.changed_data}
        return sorted(columns | ({"options"} if "kind" in columns else set()))
