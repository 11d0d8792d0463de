"""The forms of the first-run setup page."""

from datetime import time
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.text.language import LANGUAGES, active_language
from digest.packs import catalog
from digest.packs.base import SINGLETON_KEY, PackContents
from digest.packs.components import PARTS
from digest.packs.loader import BUNDLED_PACKS, bundled_pack_files, read_pack
from sources.catalog.importer import new_source
from sources.models import Source


class AccountForm(UserCreationForm):  # type: ignore[type-arg]
    email = forms.EmailField(
        label=gettext_lazy("Your e-mail address"), help_text=gettext_lazy("Alerts and tests go here.")
    )

    class Meta:
        model = User
        fields = ["username", "email"]
        help_texts = {"username": ""}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, label_suffix="", **kwargs)
        self.fields["password1"].help_text = _("At least 8 characters, and not a common one.")
        self.fields["password2"].help_text = ""


class SetupPublicationForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("The publication's name"), max_length=80)
    language = forms.ChoiceField(label=gettext_lazy("Its language"), choices=LANGUAGES, initial=active_language)
    time_zone = forms.ChoiceField(
        label=gettext_lazy("Time zone"),
        choices=lambda: [(zone, zone.replace("_", " ")) for zone in sorted(available_timezones() - {"localtime"})],
        initial="UTC",
    )
    send_time = forms.TimeField(
        label=gettext_lazy("Send time"),
        initial=time(8),
        widget=forms.TimeInput({"type": "time"}, format="%H:%M"),
        help_text=gettext_lazy("The draft is ready an hour before."),
    )
    unattended = forms.BooleanField(
        label=gettext_lazy("Send automatically"),
        required=False,
        help_text=gettext_lazy("Otherwise each issue waits for an editor to approve it."),
    )


class FeedListField(forms.CharField):
    """Gives unsaved sources."""

    def __init__(self, label: Any) -> None:
        advice = gettext_lazy("One feed address on each line. You can add more, or import OPML, on the desk.")
        super().__init__(label=label, required=False, widget=forms.Textarea({"rows": 3}), help_text=advice)

    def clean(self, value: Any) -> list[Source]:
        sources, problems = [], []
        for number, line in enumerate(super().clean(value).splitlines(), 1):
            try:
                sources += [new_source(line)] if line.strip() else []
            except ValueError as fault:
                problems.append(_("Line %(line)s: %(why)s") % {"line": number, "why": fault})
        if problems:
            raise forms.ValidationError(problems)
        return sources


class SourcesForm(forms.Form):
    pack = forms.ChoiceField(
        label=gettext_lazy("Your field"),
        required=False,
        widget=forms.RadioSelect,
        help_text=gettext_lazy("It sets the categories, tags and keywords. You can change all of them later."),
    )
    starters = forms.MultipleChoiceField(
        label=gettext_lazy("Starter lists"), required=False, widget=forms.CheckboxSelectMultiple
    )
    addresses = FeedListField(label=gettext_lazy("Feeds of your own"))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self.installed = self.initial["pack"] = catalog.installed_manifest()["id"]
        self.packs = {name: read_pack(bundled_pack_files(name)) for name in BUNDLED_PACKS if name != self.installed}
        self.packs = {self.installed: {name: PARTS[name].installed() for name in ("pack", "starters")}} | self.packs
        self.lists = {
            f"{name}/{key}": starter for name, pack in self.packs.items() for key, starter in pack["starters"].items()
        }
        self.fields["pack"].choices = [  # type: ignore[attr-defined]
            (name, catalog.localized_field(pack["pack"][SINGLETON_KEY])) for name, pack in self.packs.items()
        ]
        self.fields["starters"].choices = [  # type: ignore[attr-defined]
            (
                key,
                _("%(name)s (%(n)s sources)")
                % {"name": catalog.localized_field(starter), "n": len(starter["sources"])},
            )
            for key, starter in self.lists.items()
        ]

    def new_pack(self) -> PackContents | None:
        chosen = self.cleaned_data["pack"]
        return None if chosen in ("", self.installed) else self.packs[chosen]

    def sources(self) -> list[Source]:
        listed = [source for key in self.cleaned_data["starters"] for source in catalog.sources_of(self.lists[key])]
        return [*self.cleaned_data["addresses"], *listed]
