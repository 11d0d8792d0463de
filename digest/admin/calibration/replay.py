"""The Replay button on settings forms, which replays the last two weeks with the form's unsaved values."""

from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from digest.admin.base import BaseAdmin
from digest.admin.llm.prompts import PromptForm
from digest.admin.site import admin_site, render
from digest.calibration import runs
from digest.calibration.proposal import SCORING_PURPOSES, WRITING_PURPOSES, ProposedChange, column_values
from digest.editorial.audit import ActionRefused
from digest.models import Run


class ReplayableAdmin(BaseAdmin):
    """Adds the Replay button to the form for scoring settings, an edition or a rule.

    These are what `calibration.proposal` supports.
    """

    change_form_outer_after_template = "desk/calibration/replay_button.html"

    def changeform_view(self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any) -> Any:
        if "_replay" not in request.POST:
            return super().changeform_view(request, object_id, *args, **kwargs)
        row = self.get_object(request, object_id) if object_id else None
        if not self.has_change_permission(request, row):
            raise PermissionDenied
        form = self.get_form(request, row, change=bool(row))(request.POST, instance=row)
        if not form.is_valid():
            return _render_errors(request, [form])
        change: ProposedChange = {self.opts.model_name: column_values(form.instance)}
        # An edition's quotas are the only inline.
        for formset in self._create_formsets(request, form.instance, change=bool(row))[0]:
            if not formset.is_valid():
                return _render_errors(request, formset.forms, formset.non_form_errors())
            kept = (each for each in formset.forms if each.cleaned_data and not each.cleaned_data.get("DELETE"))
            change["quotas"] = [column_values(each.instance) for each in kept]
        return redirect("admin:run", runs.start_run(Run.Kind.REPLAY, change).pk)


def _render_errors(request: HttpRequest, forms: list[Any], others: Any = ()) -> HttpResponse:
    faults = [*others, *(fault for form in forms for fault in form.non_field_errors())]
    faults += [f"{field.label}: {fault}" for form in forms for field in form for fault in field.errors]
    return render(request, "desk/calibration/faulty.html", _("Try on past issues"), {"faults": faults}, status=400)


@admin_site.page("calibration/replay/<slug:purpose>/", "replay_prompt")
@require_POST
def replay_prompt(request: HttpRequest, purpose: str) -> HttpResponse:
    if purpose not in (*SCORING_PURPOSES, *WRITING_PURPOSES):
        raise Http404
    if not settings.LLM_PROVIDERS:
        raise ActionRefused(_("No language model is set up."))
    if not (form := PromptForm(request.POST)).is_valid():
        return _render_errors(request, [form])
    return redirect("admin:run", runs.start_run(Run.Kind.REPLAY, {"prompt": column_values(form.prompt(purpose))}).pk)
