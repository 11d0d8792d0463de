from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from aggregator.text.language import active_language
from digest.compose.personal_links import current_keys, subject_choices
from digest.delivery.addresses import clean_email_address
from digest.delivery.subscriber_fields import tags_of
from digest.delivery.subscribers import change_editions
from digest.models import Category, Edition, Subscriber
from digest.publication.querysets import open_editions


def _editions_field() -> forms.ModelMultipleChoiceField[Edition]:
    return forms.ModelMultipleChoiceField(
        open_editions(),
        label=_("Editions"),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Choose at least one edition.")},
    )


def _format_consent_label(edition: Edition) -> str:
    return _("I want to get %(name)s by e-mail.") % {"name": edition}


class EmailAddressField(forms.CharField):
    widget = forms.EmailInput(attrs={"autocomplete": "email"})

    def clean(self, value: Any) -> str:
        if address := clean_email_address(super().clean(value)):
            return address
        raise forms.ValidationError(_("That does not look like an e-mail address. Check it for a typing mistake."))


class SignUpForm(forms.Form):
    email = EmailAddressField(label=_("Your e-mail address"))
    editions = _editions_field()

    def __init__(self, data: Any = None, only_address: str = "", slug: str = "") -> None:
        """The edition with this short name is ticked, or else the first in the page's language."""
        offered = list(open_editions())
        ticked = sorted(offered, key=lambda edition: (edition.slug != slug, edition.language != active_language()))[:1]
        super().__init__(data, initial={"email": only_address, "editions": ticked}, label_suffix="")
        self.fields["email"].disabled = bool(only_address)
        self.fields["editions"].disabled = len(offered) == 1
        # Each label is the consent sentence, so that it names whichever editions the reader ticks.
        self.fields["editions"].label_from_instance = _format_consent_label  # type: ignore[attr-defined]


class EmbeddedSignUpForm(forms.Form):
    email = EmailAddressField(label=_("Your e-mail address"))
    edition = forms.ModelChoiceField(
        open_editions(),
        to_field_name="slug",
        required=False,
        error_messages={"invalid_choice": _("This form names an edition that cannot be subscribed to.")},
    )


class PreferencesForm(forms.Form):
    editions = _editions_field()
    categories = forms.ModelMultipleChoiceField(
        Category.objects.filter(parent=None, retired=False),
        label=_("Categories"),
        to_field_name="slug",
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Choose at least one category.")},
    )
    follows = forms.MultipleChoiceField(
        label=_("Topics and companies that you follow"), required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, subscriber: Subscriber, data: Any = None) -> None:
        self.subscriber, self.tops = subscriber, list(Category.objects.filter(parent=None, retired=False))
        editions = open_editions(tags_of(subscriber))
        offered, own = list(editions), list(subscriber.editions.all())
        self.subjects = subject_choices()
        # These are not on the form, and are kept.
        self.switched_off = [edition for edition in own if edition not in offered]
        initial = {
            "editions": [edition for edition in own if edition in offered],
            "categories": [category for category in self.tops if category.slug not in subscriber.muted],
            "follows": current_keys(subscriber.follows),
        }
        super().__init__(data, initial=initial, label_suffix="")
        self.fields["editions"].queryset = editions  # type: ignore[attr-defined]
        self.fields["follows"].choices = self.subjects.items()  # type: ignore[attr-defined]
        self.fields["follows"].disabled = not self.subjects
        self.fields["categories"].required = bool(self.tops)
        self.fields["editions"].disabled = not offered or (len(offered) == 1 and own == offered)
        self.fields["editions"].required = bool(offered) and not self.switched_off

    def save(self) -> None:
        change_editions(self.subscriber, [*self.cleaned_data["editions"], *self.switched_off], by_reader=True)
        self.subscriber.muted = [top.slug for top in self.tops if top not in self.cleaned_data["categories"]]
        self.subscriber.follows = self.cleaned_data["follows"]
        self.subscriber.save(update_fields=["muted", "follows"])
