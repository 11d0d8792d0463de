"""Records what a pack import or a new field replaces, and restores it."""

from typing import Any

from django.utils.translation import gettext as _

from aggregator.jobs.sweeps import wake
from digest.assess.field_changes import restore_learning
from digest.editorial.audit import ActionRefused
from digest.editorial.edition_limits import find_pack_errors
from digest.editorial.editions import why_not_deletable
from digest.models import Decision, Edition, InstalledPart
from digest.packs.base import SINGLETON_KEY, PackContents
from digest.packs.components import PARTS
from digest.packs.plan import PackImportPlan

IMPORT_PACK_VERB, SAVE_FIELD_VERB = "import-pack", "save-field"


def snapshot_plan(plan: PackImportPlan) -> dict[str, Any]:
    """Return the records and installed parts that `plan` replaces, as JSON values. Call it before `plan.carry_out`."""
    return {
        "records": [
            [name, change.key, change.before, change.after]
            for name, part in PARTS.items()
            if part.editable
            for change in plan.changes(name)
        ],
        "part_names": list(plan.pack),
        "installed_parts": list(InstalledPart.objects.filter(name__in=plan.pack).values()),
    }


def undo_import(decision: Decision) -> None:
    """Reverse the import with a three-way merge, which keeps the changes that editors have made since."""
    if not (snapshot := decision.before.get("snapshot")):
        raise ActionRefused(_("That cannot be undone."))
    if Decision.objects.filter(
        verb__in=[IMPORT_PACK_VERB, SAVE_FIELD_VERB], pk__gt=decision.pk, undone_by=None
    ).exists():
        raise ActionRefused(_("It has been changed again since. Undo the later change first."))
    before, after = PackContents(pack={SINGLETON_KEY: {}}), PackContents()
    for name, key, *records in snapshot["records"]:
        for contents, record in zip((before, after), records, strict=True):
            contents.setdefault(name, {})
            if record is not None:
                contents[name][key] = record
    _remove_editions(after.get("editions", {}).keys() - before.get("editions", {}).keys())
    plan = PackImportPlan(before, base=after)
    if errors := find_pack_errors(plan.now, plan.wanted):
        raise ActionRefused(" ".join(errors))
    plan.save_records()
    InstalledPart.objects.filter(name__in=snapshot["part_names"]).delete()
    InstalledPart.objects.bulk_create(InstalledPart(**row) for row in snapshot["installed_parts"])
    if "learning" in snapshot:
        restore_learning(snapshot["learning"])
    wake("read")


def _remove_editions(slugs: set[str]) -> None:
    """Delete the editions that the import added. One that is in use is only disabled."""
    # Reviews first, because an edition that another one reviews is in use.
    for edition in Edition.objects.filter(slug__in=slugs).order_by("-review_of"):
        has_rows = edition.issues.exists() or edition.subscribers.exists() or edition.sponsors.exists()
        if has_rows or why_not_deletable(edition):
            Edition.objects.filter(pk=edition.pk).update(enabled=False)
        else:
            edition.delete()
