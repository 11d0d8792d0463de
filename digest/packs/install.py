"""Sets up a new installation during `migrate`: the default pack, an edition and budgets. Each is created only once."""

from decimal import Decimal
from typing import Any

from django.apps import apps as current_apps

from aggregator.db.locks import editorial_transaction
from aggregator.signing_keys import stored_key
from aggregator.spending.models import Account, Budget, Period, Price
from digest.models import MAIN_EDITION, Edition, InstalledPart, Prompt, Publication, Purpose
lazy from aggregator.spending.receipts import X_POSTS
lazy from digest.packs.loader import DEFAULT, bundled_pack_files, read_pack
lazy from digest.packs.plan import PackImportPlan
lazy from digest.packs.prompt_upgrades import upgrade_prompts


def _is_new(name: str) -> bool:
    return InstalledPart.objects.get_or_create(name=name)[1]


@editorial_transaction()
def install() -> None:
    # Made now, so that a reader's first request does not have to write them.
    for name in ("feeds", "images", "indexnow", "subscribers"):
        stored_key(name)
    if _is_new("pack"):
        PackImportPlan(read_pack(bundled_pack_files(DEFAULT))).carry_out()
    if missing := set(Purpose.values) - set(Prompt.objects.values_list("purpose", flat=True)):
        # An upgrade can add a task for the language model.
        prompts = read_pack(bundled_pack_files(DEFAULT))["prompts"]
        Prompt.objects.bulk_create(Prompt(purpose=purpose, **prompts[purpose]) for purpose in sorted(missing))
    upgrade_prompts()
    if _is_new("edition"):
        Edition.objects.get_or_create(slug=MAIN_EDITION, defaults={"name": Publication.current().name})
    if _is_new("budgets"):
        # Default budgets prevent a runaway bill until the operator sets their own.
        Budget.objects.create(account=Account.MODEL, limit=3000, measure=Budget.Measure.CALLS, period=Period.DAY)
        Budget.objects.create(account=Account.X, limit=500, measure=Budget.Measure.TOKENS, period=Period.DAY, kept=0)
        Price.objects.create(model=X_POSTS, output=Decimal(5000))


def after_migrate(apps: Any = current_apps, **_: Any) -> None:
    """Install the defaults, but only if every table exists, which is not so after a partial migration."""
    if {model._meta.label for model in current_apps.get_models()} <= {model._meta.label for model in apps.get_models()}:
        install()
