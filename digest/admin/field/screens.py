"""The steps of the guided set-up: describe the field, review the proposed categories, see a draft and save."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.jobs.sweeps import wake
from digest.admin.dashboard import workers_card
from digest.admin.field.forms import DescriptionForm, GroupForm, read_choice
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site, parse_int, render
from digest.compose.types import InfeasibleDraft
from digest.draft_now import request_draft
from digest.editorial.audit import ActionRefused
from digest.editorial.references import add_reference
from digest.editorial.roles import Role
from digest.field.choice import ask_for_proposal, save_field
from digest.field.preview import preview_draft
from digest.field.proposal import get_collection_progress, headlines_of
from digest.models import Edition, FieldProposal, Standard
from digest.stories.embedding_download import ready_model_key

add_sidebar_link("setup", 19, gettext_lazy("New field"), "explore", "admin:field", Role.PUBLISHER)
EXAMPLES_SHOWN = 4


@admin_site.page("field/", "field", Role.PUBLISHER)
def describe(request: HttpRequest) -> HttpResponse:
    proposal = FieldProposal.objects.first()
    form = DescriptionForm(request.POST or None, initial={"description": proposal.description if proposal else ""})
    if form.is_valid():
        try:
            if address := form.cleaned_data["reference"]:
                add_reference(request.user, address)
        except ActionRefused as refusal:
            form.add_error("reference", str(refusal))
        else:
            ask_for_proposal(request.user, form.cleaned_data["description"], form.cleaned_data["addresses"])
            return redirect("admin:field_categories")
    context = {"form": form, "proposal": proposal, "current": Standard.current().field}
    return render(request, "desk/field/describe.html", _("New field"), context)


@admin_site.page("field/categories/", "field_categories", Role.PUBLISHER)
def review(request: HttpRequest) -> HttpResponse:
    proposal = FieldProposal.objects.first()
    if request.method == "POST" and not (proposal and proposal.pk == parse_int(request.POST.get("proposal"))):
        messages.error(request, _("Someone has saved or replaced this proposal meanwhile, so nothing was changed."))
        return redirect(request.path)
    if not proposal:
        return redirect("admin:field")
    if proposal.groups is None:
        wake("field")
        status = {"idle": workers_card(request), "progress": get_collection_progress(proposal)}
        return render(request, "desk/field/waiting.html", _("New field"), status)
    groups = [GroupForm(request.POST or None, n, proposal.groups) for n in range(1, len(proposal.groups) + 1)]
    context: dict[str, Any] = {"proposal": proposal, "groups": _with_examples(groups), "by_meaning": ready_model_key()}
    if groups and all(form.is_valid() for form in groups):
        if not (choice := read_choice(proposal, groups)).categories:
            messages.error(request, _("Accept at least one category."))
        elif "save" in request.POST:
            save_field(request.user, choice)
            request_draft(request.user, Edition.main())
            return redirect("admin:draft_now")
        else:
            try:
                context |= {"choice": choice, "draft": list(preview_draft(choice).items())}
            except InfeasibleDraft as why:
                messages.error(request, str(why))
    return render(request, "desk/field/categories.html", _("New field"), context)


def _with_examples(groups: list[GroupForm]) -> list[tuple[GroupForm, list[str]]]:
    """The examples are spread over the more typical half of each group."""
    halves = [form.group["items"][: max(len(form.group["items"]) // 2, EXAMPLES_SHOWN)] for form in groups]
    shown = [half[:: max(len(half) // EXAMPLES_SHOWN, 1)][:EXAMPLES_SHOWN] for half in halves]
    headlines = headlines_of([item for items in shown for item in items])
    return [(form, [headlines[i] for i in items if i in headlines]) for form, items in zip(groups, shown, strict=True)]
