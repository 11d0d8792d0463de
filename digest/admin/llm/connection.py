"""The admin screen for the LLM: its providers, a connection test, its settings and the list of prompts."""

from datetime import timedelta

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from aggregator.jobs.sweeps import wake
from aggregator.llm.profiles import LLMProvider
from aggregator.llm.refused_fields import remembered
from aggregator.spending.models import Breaker, Receipt
from aggregator.text.messages import render_message
from digest.admin.base import confirm_with_undo
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site, render
from digest.editorial.crud import change
from digest.editorial.roles import Role, role_of
from digest.llm.queue import count_open_questions
from digest.models import Batch, Practice, Prompt, Purpose
lazy from digest.llm.prompt_preview import check_llm_connections

add_sidebar_link("setup", 60, gettext_lazy("Language model"), "smart_toy", "admin:model")
PURPOSE_DESCRIPTIONS = {
    Purpose.SELECT: gettext_lazy("Each draft: the lead, the order and the cuts, from the ranker's best 120 stories."),
    Purpose.WRITE: gettext_lazy("Each entry: headline and summary, and for a top story why it matters."),
    Purpose.BRIEF: gettext_lazy("Other stories in another language: a headline and one line."),
    Purpose.INTRODUCE: gettext_lazy("Each draft: subject, preheader and introduction, from its first entries."),
    Purpose.VERIFY: gettext_lazy("Every sentence before it is printed, with a quotation from its sources."),
    Purpose.READ: gettext_lazy("The main article of each entry: a score, tags, companies and facts."),
    Purpose.PAIR: gettext_lazy("Two articles that may be one event."),
    Purpose.CONFIRM: gettext_lazy("A merge that the first answer was unsure of."),
    Purpose.SCREEN: gettext_lazy("Every new article, on its headline and opening, if you turn that on below."),
}


class LLMSettingsForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Practice
        fields = ["every_article", "always_second_score", "review"]


def _refused_fields(provider: LLMProvider) -> list[str]:
    models = dict.fromkeys([provider.cheap_model, provider.strong_model])
    return [f"{each}: {', '.join(sorted(names))}" for each in models if (names := remembered(provider.service, each))]


def _cut_off_today() -> int:
    answered = Receipt.objects.filter(state=Receipt.State.ANSWERED, sent_at__gte=timezone.now() - timedelta(days=1))
    return answered.exclude(error={}).count()


@admin_site.page("model/", "model")
def overview(request: HttpRequest) -> HttpResponse:
    form = LLMSettingsForm(request.POST if request.method == "POST" else None, instance=Practice.current())
    if form.is_valid():
        confirm_with_undo(request, _("Saved."), change(request.user, form.instance, form.changed_data, Role.PUBLISHER))
        return HttpResponseRedirect(request.path)
    paused = dict(Breaker.objects.filter(open_until__gt=timezone.now()).values_list("service", "reason"))
    context = {
        "providers": [(each, paused.get(each.service), _refused_fields(each)) for each in settings.LLM_PROVIDERS],
        "cut_off": _cut_off_today(),
        "prompts": [(Prompt.current(purpose), when) for purpose, when in PURPOSE_DESCRIPTIONS.items()],
        "unfinished": count_open_questions(),
        "form": form,
        "may_change": role_of(request.user) >= Role.PUBLISHER,
    }
    return render(request, "desk/llm/overview.html", _("Language model"), context)


@admin_site.page("model/test/", "model_test")
@require_POST
def test_connection(request: HttpRequest) -> HttpResponse:
    for probe in check_llm_connections():
        values: dict[str, object] = {"model": probe.model, "service": probe.service}
        if probe.fault or not probe.receipt:
            messages.error(
                request, _("%(model)s at %(service)s: %(why)s") % (values | {"why": render_message(probe.fault)})
            )
            continue
        values["seconds"] = f"{(probe.receipt.ended_at - probe.receipt.sent_at).total_seconds():.1f}"
        messages.success(request, _("%(model)s at %(service)s answered in %(seconds)s s.") % values)
        Batch.objects.update(next_try_at=timezone.now())
        wake("model")
    return HttpResponseRedirect(reverse("admin:model"))
