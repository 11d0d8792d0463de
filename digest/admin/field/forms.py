"""The forms that describe a field, and that rename, merge and accept its proposed categories."""

from typing import Any

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.text.keywords import split_keywords
from digest.field.choice import ChosenCategory, FieldChoice
from digest.models import FieldProposal
from digest.web.setup.forms import FeedListField

KEEP, LEAVE_OUT = "keep", "out"


class DescriptionForm(forms.Form):
    description = forms.CharField(
        label=gettext_lazy("What is your publication about?"),
        max_length=300,
        help_text=gettext_lazy("One sentence, such as “Solar and wind power: projects, prices and policy”."),
    )
    addresses = FeedListField(label=gettext_lazy("New sources"))
    reference = forms.CharField(
        label=gettext_lazy("A newsletter whose choices you respect"),
        required=False,
        help_text=gettext_lazy("The address of its feed. Drafts then learn from what it prints."),
    )


class GroupForm(forms.Form):
    use = forms.ChoiceField(label=gettext_lazy("Use"))
    name = forms.CharField(label=gettext_lazy("Name"), max_length=80)
    keywords = forms.CharField(
        label=gettext_lazy("Keywords"), required=False, max_length=3000, widget=forms.Textarea({"rows": 2})
    )

    def __init__(self, data: Any, number: int, groups: list[dict[str, Any]]) -> None:
        self.number, self.group = number, groups[number - 1]
        self.size = len(self.group["items"])
        use = KEEP if self.group["in_field"] else LEAVE_OUT
        initial = {"use": use, "name": self.group["name"], "keywords": ", ".join(self.group["keywords"])}
        super().__init__(data, prefix=str(number), initial=initial)
        names = {n: (data or {}).get(f"{n}-name") or each["name"] for n, each in enumerate(groups, 1) if n != number}
        self.fields["use"].choices = [  # type: ignore[attr-defined]
            (KEEP, _("Accept as a category")),
            (LEAVE_OUT, _("Not our field")),
            *(
                (str(n), _("Merge into %(number)s: %(name)s") % {"number": n, "name": name})
                for n, name in names.items()
            ),
        ]

    def clean_keywords(self) -> list[str]:
        return split_keywords(self.cleaned_data["keywords"])


def _last_in_chain(form: GroupForm, groups: list[GroupForm]) -> GroupForm:
    """The group that this one is merged into, directly or through others. Of a circle, the first."""
    chain = [form]
    while (use := chain[-1].cleaned_data["use"]).isdecimal():
        if (following := groups[int(use) - 1]) in chain:
            return min(chain[chain.index(following) :], key=lambda each: each.number)
        chain.append(following)
    return chain[-1]


def read_choice(proposal: FieldProposal, groups: list[GroupForm]) -> FieldChoice:
    """The forms must be valid. Groups with the same name become one category too."""
    categories, outside = dict[str, ChosenCategory](), []
    for form in groups:
        if (main := _last_in_chain(form, groups)).cleaned_data["use"] == LEAVE_OUT:
            outside += form.group["items"]
            continue
        name = main.cleaned_data["name"]
        name_zh = main.group["name_zh"] if name == main.group["name"] else ""
        category = categories.setdefault(
            name.casefold(), ChosenCategory(name, name_zh, main.group["description"], [], [])
        )
        category.keywords = list(dict.fromkeys([*category.keywords, *form.cleaned_data["keywords"]]))
        category.items += form.group["items"]
    return FieldChoice(proposal, list(categories.values()), outside)
