"""Admin screens for rules, with a preview of a rule's effect on the last week's items."""

from collections import Counter
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from aggregator.text.keywords import split_keywords
from digest.admin.calibration.replay import ReplayableAdmin
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site, redirect_back
from digest.editorial.sources import run_rules_again
from digest.packs.components import find_rule_error
from sources.models import Rule, Verdict
from sources.rules.apply import preview_rule
from sources.rules.engine import RuleResult

EXAMPLES_SHOWN = 30

add_sidebar_link("quality", 10, gettext_lazy("Rules"), "rule", "admin:sources_rule_changelist")


class RuleForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Rule
        fields = (
            "name",
            "action",
            "points",
            "test",
            "keywords",
            "pattern",
            "minimum",
            "place",
            "tier",
            "source",
            "enabled",
        )

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("tier") and data.get("source"):
            self.add_error("source", _("Choose a tier or a source, not both."))
        if error := find_rule_error(data | {"keywords": split_keywords(data.get("keywords", ""))}):
            self.add_error(*error)
        return super().clean() or data


@admin.register(Rule, site=admin_site)
class RuleAdmin(ReplayableAdmin):
    form = RuleForm
    list_display = ("name", "effect", "matches", "scope", "enabled")
    list_filter = ("action", "enabled")
    list_select_related = ("source",)
    search_fields = ("name", "keywords", "pattern")
    autocomplete_fields = ("source",)
    empty_text = gettext_lazy("A rule blocks, allows, boosts or pins articles by their words or their engagement.")
    list_before_template = "desk/sources/rule_tools.html"
    change_form_after_template = "desk/sources/rule_trial.html"
    conditional_fields = {
        "points": "action == 'boost'",
        "keywords": "test == 'keywords'",
        "pattern": "test == 'pattern'",
        "minimum": "test == 'engagement'",
        "place": "test != 'engagement'",
    }

    class Media:
        css = {"all": ["desk/sources.css"]}
        js = ["desk/sources.js"]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if db_field.name == "keywords":
            field.widget.attrs["rows"] = 4
        return field

    @admin.display(description=gettext_lazy("action"), ordering="action")
    def effect(self, rule: Rule) -> str:
        return (
            _("%(points)s points") % {"points": f"{rule.points:+}"}
            if rule.action == Rule.Action.BOOST
            else rule.get_action_display()
        )

    @admin.display(description=gettext_lazy("looks for"))
    def matches(self, rule: Rule) -> str:
        if rule.test == Rule.Test.ENGAGEMENT:
            return f"≥ {rule.minimum}"
        return Truncator(
            rule.pattern if rule.test == Rule.Test.PATTERN else ", ".join(split_keywords(rule.keywords))
        ).chars(40)

    @admin.display(description=gettext_lazy("applies to"))
    def scope(self, rule: Rule) -> str:
        if rule.source or rule.tier:
            return str(rule.source or rule.get_tier_display())
        return _("All but core sources") if rule.action in (Rule.Action.BLOCK, Rule.Action.ALLOW) else _("All sources")


def _effect(before: RuleResult, after: RuleResult) -> tuple[str, str]:
    if before.verdict == after.verdict:
        return ("good", _("Boosted")) if after.boost > before.boost else ("warn", _("Demoted"))
    if after.verdict == Verdict.BLOCKED:
        return "bad", _("Blocked")
    return "good", _("Pinned") if after.verdict == Verdict.PINNED else _("Allowed")


@admin_site.page("sources/rule/try/", "rule_try")
@require_POST
def try_rule(request: HttpRequest) -> HttpResponse:
    pk = request.GET.get("id", "")
    form = RuleForm(request.POST, instance=get_object_or_404(Rule, pk=pk) if pk.isdecimal() else None)
    form.fields["name"].required = False
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        trial = preview_rule(form.instance)
        rows = [(_effect(before, after), subject) for subject, before, after in trial.differences]
        context |= {
            "trial": trial,
            "rows": rows[:EXAMPLES_SHOWN],
            "counts": Counter(row[0] for row in rows).most_common(),
        }
    return TemplateResponse(request, "desk/sources/rule_tried.html", context)


@admin_site.page("sources/rule/run/", "rules_run")
@require_POST
def run_again(request: HttpRequest) -> HttpResponse:
    count = run_rules_again(request.user)
    messages.success(request, _("Articles that the rules now judge differently: %(count)s.") % {"count": count})
    return redirect_back(request)
