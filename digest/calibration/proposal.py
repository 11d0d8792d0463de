"""An unsaved change of settings, stored as JSON on its replay run.

It holds a form's values under "standard", "edition" (with "quotas"), "rule" or "prompt".
"""

from copy import copy
from typing import Any

from django.db.models import Model

from digest.compose.edition_filter import EditionFilter
from digest.models import Edition, Prompt, Purpose, Quota, Standard
from sources.models import Rule

# The prompts that can be replayed.
SCORING_PURPOSES, WRITING_PURPOSES = (Purpose.SCREEN, Purpose.READ), (Purpose.WRITE, Purpose.BRIEF)
ProposedChange = dict[str, Any]


def column_values(row: Model) -> dict[str, Any]:
    """The row's column values, except dates and times, which no replay depends on."""
    values = {field.attname: field.value_from_object(row) for field in row._meta.concrete_fields}
    return {name: value for name, value in values.items() if not hasattr(value, "isoformat")}


def _copy_with[Row: Model](row: Row, values: dict[str, Any]) -> Row:
    changed = copy(row)
    vars(changed).update(values)
    return changed


class ProposedSettings:
    """The settings with a change applied. An empty change gives the current settings."""

    def __init__(self, change: ProposedChange, edition: Edition) -> None:
        self.standard = _copy_with(Standard.current(), change.get("standard", {}))
        self.edition = _copy_with(edition, change.get("edition", {}))
        self.filter = EditionFilter(self.edition)
        self.quotas = [Quota(**row) for row in change["quotas"]] if "quotas" in change else list(edition.quotas.all())
        self.rules = list(Rule.objects.all())
        if "rule" in change:
            self.rules = [*(rule for rule in self.rules if rule.pk != change["rule"]["id"]), Rule(**change["rule"])]


def edition_of(change: ProposedChange) -> Edition:
    """A new edition has no issues yet, so its limits are replayed on the main edition's issues."""
    return Edition.objects.filter(pk=change.get("edition", {}).get("id")).first() or Edition.main()


def prompt_of(change: ProposedChange) -> Prompt:
    return Prompt(**change["prompt"])
