"""The lists of receipts, budgets and prices."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from aggregator.jobs.sweeps import wake
from aggregator.spending.budgets import clear_budget_alerts, used
from aggregator.spending.models import MILLION, Budget, Price, Receipt
from aggregator.text.messages import render_message
from digest.admin.base import BaseAdmin
from digest.admin.site import admin_site
from digest.editorial.roles import Role
from digest.models import Purpose

PURPOSES = {
    **dict(Purpose.choices),
    "field": _("Proposing categories"),
    "verify": Purpose.VERIFY.label,
    "assist": _("Writing assistant"),
    "trial": _("Prompt test"),
    "test": _("Connection test"),
    "posts": _("X posts"),
}
TONES = {Receipt.State.ANSWERED: "good", Receipt.State.UNKNOWN: "warn", Receipt.State.FAILED: "bad"}


def format_money(millionths: int) -> str:
    return f"{millionths / MILLION:,.{4 if 0 < millionths < MILLION // 10 else 2}f}"


def amount_used(budget: Budget) -> str:
    return format_money(used(budget)) if budget.measure == Budget.Measure.MONEY else f"{used(budget):,}"


@admin.register(Receipt, site=admin_site)
class ReceiptAdmin(BaseAdmin):
    change_role = None
    list_display = ["sent_at", "what", "outcome", "model", "input_tokens", "output_tokens", "price", "trouble"]
    list_filter = ["state", "account"]
    fields = [*list_display, "service", "subject", "prompt_version", "attempt", "reply"]
    empty_text = _("Every call to a paid service is listed here before it is made.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Receipt]:
        return Receipt.objects.defer("reply")

    @admin.display(description=_("purpose"))
    def what(self, receipt: Receipt) -> str:
        return str(PURPOSES.get(receipt.purpose, receipt.purpose))

    @admin.display(description=_("state"))
    def outcome(self, receipt: Receipt) -> str:
        tone = TONES.get(Receipt.State(receipt.state), "")
        return format_html('<span class="desk-badge {}">{}</span>', tone, receipt.get_state_display())

    @admin.display(description=_("cost"))
    def price(self, receipt: Receipt) -> str:
        return format_money(receipt.cost)

    @admin.display(description=_("what went wrong"))
    def trouble(self, receipt: Receipt) -> str:
        return render_message(receipt.error)


@admin.register(Budget, site=admin_site)
class BudgetAdmin(BaseAdmin):
    change_role = Role.ADMINISTRATOR
    list_display = ["__str__", "so_far", "kept"]
    empty_text = _("With no budget, nothing limits what is spent.")

    @admin.display(description=_("used so far"))
    def so_far(self, budget: Budget) -> str:
        return amount_used(budget)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, changed: bool) -> None:
        super().save_model(request, obj, form, changed)
        clear_budget_alerts(Budget.objects.filter(pk=obj.pk))
        wake("model")

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        clear_budget_alerts(Budget.objects.filter(pk=obj.pk))
        super().delete_model(request, obj)


@admin.register(Price, site=admin_site)
class PriceAdmin(BaseAdmin):
    change_role = Role.ADMINISTRATOR
    list_display = ["model", "input", "output"]
    empty_text = _("Copy each model's prices from its service, so that costs and money budgets can be counted.")

    def save_model(self, request: HttpRequest, obj: Any, form: Any, changed: bool) -> None:
        super().save_model(request, obj, form, changed)
        clear_budget_alerts(Budget.objects.filter(measure=Budget.Measure.MONEY))
        wake("model")
