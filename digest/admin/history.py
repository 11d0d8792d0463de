"""Admin screens for the history of changes, and undo."""

from itertools import islice
from typing import Any

from django.contrib import admin, messages
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from aggregator.db.locks import editorial_transaction
from digest.admin import navigation
from digest.admin.base import BaseAdmin, tell_side_effects
from digest.admin.history_changes import changes
from digest.admin.history_sentences import action_label, actor_name, sentence
from digest.admin.site import admin_site, parse_int, redirect_back, render
from digest.editorial.audit import SIDE_EFFECTS, registered_actions, undo
from digest.editorial.roles import role_of
from digest.models import Decision

MAX_CHANGES_SHOWN = 200

navigation.add_sidebar_link("desk", 80, gettext_lazy("History"), "history", "admin:digest_decision_changelist")


@admin.register(Decision, site=admin_site)
class DecisionAdmin(BaseAdmin):
    change_role = None
    list_display = ["made_at", "who", "what", "target_name"]
    list_filter = ["made_at", ("actor", admin.RelatedFieldListFilter)]
    search_fields = ["target_name", "actor_name"]
    sortable_by: list[str] = []
    empty_text = gettext_lazy("Every change that an editor makes is listed here, and most can be undone.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Decision]:
        return Decision.objects.defer("before", "after").annotate(undone=F("undone_by"))

    @admin.display(description=gettext_lazy("who"))
    def who(self, decision: Decision) -> str:
        return actor_name(decision)

    @admin.display(description=gettext_lazy("what"))
    def what(self, decision: Any) -> str:
        label = action_label(decision)
        return format_html('{} <span class="desk-badge">{}</span>', label, _("Undone.")) if decision.undone else label

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        decision: Any = get_object_or_404(self.get_queryset(request), pk=parse_int(object_id))
        verb = registered_actions().get(decision.verb)
        # An undo shows the same values as the change that it undid.
        made = registered_actions().get((decision.undoes or decision).verb)
        allowed = made is not None and role_of(request.user) >= made.role
        # What a publisher or an administrator changed may be subscribers' data or secrets, so it needs the same role.
        rows = list(islice(changes(decision), MAX_CHANGES_SHOWN + 1)) if allowed else []
        context = {
            "decision": decision,
            "sentence": sentence(decision),
            "changes": rows[:MAX_CHANGES_SHOWN],
            "has_more": len(rows) > MAX_CHANGES_SHOWN,
            "can_undo": allowed and verb and verb.undo and not decision.undone,
        }
        return render(request, "desk/decision.html", _("History"), context)


@admin_site.page("undo/", "undo")
@require_POST
@editorial_transaction()
def undo_view(request: HttpRequest) -> HttpResponse:
    ids = [parse_int(value) for value in request.POST.get("decisions", "").split()]
    made = [undo(request.user, decision) for decision in Decision.objects.filter(pk__in=ids).order_by("-id")]
    messages.success(request, _("Undone."))
    tell_side_effects(request, (each for decision in made for each in decision.after.get(SIDE_EFFECTS, [])))
    return redirect_back(request)
