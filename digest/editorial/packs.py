"""Importing a pack, and following one of its starter lists."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from aggregator.jobs.sweeps import wake
from digest.assess.field_changes import forget_old_field, snapshot_learning
from digest.editorial.audit import Action, ActionRefused, record_decision
from digest.editorial.edition_limits import find_pack_errors
from digest.editorial.pack_undo import IMPORT_PACK_VERB, SAVE_FIELD_VERB, snapshot_plan, undo_import
from digest.editorial.roles import Actor, Role, require_role
from digest.editorial.sample import remove_sample
from digest.models import Decision, Publication
from digest.packs.base import PackContents
from digest.packs.catalog import installed_manifest, localized_field, sources_of
from digest.packs.components import PARTS
from digest.packs.files import InvalidPack
from digest.packs.plan import PackImportPlan
from sources.catalog.importer import SourceImportResult, add_sources

IMPORT_PACK = Action(IMPORT_PACK_VERB, gettext_lazy("Imported the pack"), undo_import, Role.ADMINISTRATOR)
SAVE_FIELD = Action(SAVE_FIELD_VERB, gettext_lazy("Saved a new field"), undo_import, Role.PUBLISHER)
FOLLOW_LIST = Action("follow-list", gettext_lazy("Followed the starter list"))


def plan_import(pack: PackContents, overwrite: bool = False) -> PackImportPlan:
    """Raises InvalidPack if an edition could not be drafted after `pack` is merged with the current settings."""
    plan = PackImportPlan(pack, overwrite)
    if errors := find_pack_errors(plan.now, plan.wanted):
        raise InvalidPack(*errors)
    return plan


@editorial_transaction()
def import_pack(actor: Actor, pack: PackContents, overwrite: bool = False, previewed: str | None = None) -> Decision:
    """Import a pack. `previewed` is the hash of the plan that the editor saw; the import is refused if the plan has
    changed. Raises InvalidPack as `plan_import` does.
    """
    require_role(actor, Role.ADMINISTRATOR)
    plan = plan_import(pack, overwrite)
    if previewed not in (None, plan.mark):
        raise ActionRefused(_("The desk has changed since that preview, so nothing was imported. Look at it again."))
    return apply_plan(actor, plan, IMPORT_PACK)


@editorial_transaction()
def apply_plan(actor: Actor, plan: PackImportPlan, action: Action) -> Decision:
    old_manifest, snapshot = installed_manifest(), snapshot_plan(plan)
    if action is SAVE_FIELD or _changes_field(plan):
        snapshot["learning"] = snapshot_learning()
        forget_old_field()
    if plan.now["categories"].keys() - plan.wanted["categories"].keys():
        # The sample issue uses the categories that are being removed.
        remove_sample(actor)
    plan.carry_out()
    wake("read")
    before, after = ({"pack": each.get("id"), "version": each.get("version")} for each in (old_manifest, plan.label))
    after |= {name: len(changes) for name in PARTS if name != "pack" and (changes := plan.changes(name))}
    before["snapshot"] = snapshot
    return record_decision(actor, action, Publication.current(), before, after, name=localized_field(plan.label))


def _changes_field(plan: PackImportPlan) -> bool:
    """A newer version of a pack, or a renamed copy, keeps most of its categories."""
    old, new = (
        {slug for slug, row in side["categories"].items() if not row["retired"]} for side in (plan.now, plan.wanted)
    )
    return plan.label["id"] != installed_manifest().get("id") and 2 * len(old & new) < len(old)


@editorial_transaction()
def follow_list(actor: Actor, key: str) -> SourceImportResult:
    require_role(actor, Role.EDITOR)
    if not (starter := PARTS["starters"].installed().get(key)):
        raise ActionRefused(_("That cannot be done here."))
    result = add_sources(sources_of(starter))
    record_decision(
        actor, FOLLOW_LIST, Publication.current(), after={"sources": len(result.added)}, name=localized_field(starter)
    )
    wake("fetch")
    return result
