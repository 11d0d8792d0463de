"""Editing a prompt, trying it on a real item, and going back to an earlier version."""

import json
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db import IntegrityError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from digest.admin.llm.connection import PURPOSE_DESCRIPTIONS
from digest.admin.site import admin_site, render
from digest.editorial.crud import add
from digest.editorial.roles import Role, role_of
from digest.llm_tasks import build_callbacks
from digest.models import Prompt, Purpose
from sources.models import Item, Stage, Tier
lazy from digest.llm.prompt_preview import preview_prompt

ITEMS_OFFERED, VERSIONS_SHOWN = 40, 20


def _real_items() -> QuerySet[Item]:
    return Item.objects.filter(stage=Stage.GROUPED, source__is_sample=False)


class PromptForm(forms.Form):
    text = forms.CharField(label=gettext_lazy("Instructions"), max_length=8000, widget=forms.Textarea({"rows": 16}))
    strong_for = forms.MultipleChoiceField(
        label=gettext_lazy("Use the strong model for these tiers"),
        choices=Tier.choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    # The version that was in use when the page was opened.
    version = forms.IntegerField(widget=forms.HiddenInput, min_value=1, max_value=10**6)
    item = forms.ModelChoiceField(_real_items(), required=False)

    def prompt(self, purpose: str) -> Prompt:
        data = self.cleaned_data
        text = data["text"].replace("\r\n", "\n")
        return Prompt(purpose=purpose, version=data["version"] + 1, text=text, strong_for=data["strong_for"])


@admin_site.page("model/prompts/<slug:purpose>/", "prompt")
def edit_prompt(request: HttpRequest, purpose: str) -> HttpResponse:
    if purpose not in Purpose.values:
        raise Http404
    versions = list(Prompt.objects.filter(purpose=purpose).order_by("-version")[:VERSIONS_SHOWN])
    shown = next((each for each in versions if str(each.version) == request.GET.get("from")), versions[0])
    initial = {"text": shown.text, "strong_for": shown.strong_for, "version": versions[0].version}
    form = PromptForm(request.POST if request.method == "POST" else None, initial=initial)
    context: dict[str, object] = {}
    if form.is_valid():
        if "try" in request.POST:
            context = _preview(form, purpose)
        elif _save(request, form, versions[0]):
            return HttpResponseRedirect(request.path)
    context |= {
        "form": form,
        "versions": versions,
        "shown": shown,
        "when": PURPOSE_DESCRIPTIONS[Purpose(purpose)],
        "is_scoring": purpose in (Purpose.SCREEN, Purpose.READ),
        "routed": purpose != Purpose.VERIFY,
        "items": _real_items().order_by("-news_at").only("title", "url")[:ITEMS_OFFERED],
        "configured": bool(settings.LLM_PROVIDERS),
        "may_change": role_of(request.user) >= Role.PUBLISHER,
    }
    return render(request, "desk/llm/prompt.html", Purpose(purpose).label, context)


def _save(request: HttpRequest, form: PromptForm, current: Prompt) -> bool:
    new = form.prompt(current.purpose)
    if (new.text, new.strong_for) == (current.text, current.strong_for):
        messages.info(request, _("Nothing was changed."))
        return True
    try:
        add(request.user, new, Role.PUBLISHER)
    except IntegrityError:
        form.add_error(None, _("Someone has saved another version meanwhile. Save again to put yours in its place."))
        form.data = request.POST.copy()
        form.data["version"] = str(current.version)
        return False
    messages.success(request, _("Version %(version)s is in use for new work.") % {"version": new.version})
    return True


def _preview(form: PromptForm, purpose: str) -> dict[str, object]:
    if not (settings.LLM_PROVIDERS and form.cleaned_data["item"]):
        form.add_error(None, _("A test needs a language model and an article."))
        return {}
    result = preview_prompt(form.prompt(purpose), form.cleaned_data["item"], build_callbacks())
    sent = json.dumps(result.shown, ensure_ascii=False, indent=2)
    if purpose == Purpose.SELECT:
        return {"trial": result, "picks": _list_picks(result.kept), "sent": sent}
    texts = {kind: value for kind, value in result.kept.items() if isinstance(value, dict)}
    rest = {
        kind: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for kind, value in result.kept.items()
        if kind not in texts
    }
    return {"trial": result, "texts": texts, "values": rest, "sent": sent}


def _list_picks(selection: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the verdicts on the picked stories in the LLM's order, each with its "title"."""
    picks = sorted((each for each in selection.get("verdicts", ()) if "rank" in each), key=lambda each: each["rank"])
    titles = dict(Item.objects.filter(pk__in=[each["item"] for each in picks]).values_list("pk", "title"))
    return [each | {"title": titles.get(each["item"], "")} for each in picks]
