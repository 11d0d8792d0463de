"""Editors' actions on items: changing tags and category, rejecting, restoring and reprocessing."""

from collections.abc import Collection
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from aggregator.jobs.sweeps import wake
from digest.assess.pipeline import index_tags
from digest.editorial.audit import Action, ActionRefused, SideEffects, record_decision
from digest.editorial.draft_updates import record_with_drafts, restore_drafts
from digest.editorial.roles import Actor, Role, require_role
from digest.llm.queue import reset_llm_results
from digest.models import Assessment, Category, Decision, Membership, Story, Tag, Tagging
from digest.ranking.final_score import recompute_assessments
from digest.stories.denormalize import refresh_stories
from sources import item_queue
from sources.models import Item, Stage

MAX_ITEMS = 2000
TAGGING = ("item_id", "tag_id", "by", "removed", "central", "news_at")


def _undo_column_change(decision: Decision) -> SideEffects:
    column, now = decision.after["column"], decision.after["value"]
    rows = Assessment.objects.filter(pk__in=decision.before["values"])
    if rows.exclude(**{column: now}).exists():
        raise ActionRefused(_("It has been changed again since. Undo the later change first."))
    for value in set(decision.before["values"].values()):
        gone = column == "editor_category" and not Category.objects.filter(pk=value).exists()
        had = [item for item, old in decision.before["values"].items() if old == value]
        rows.filter(pk__in=had).update(**{column: None if gone else value})
    _propagate_change([int(item) for item in decision.before["values"]], column)
    return restore_drafts(decision)


def _undo_retag(decision: Decision) -> SideEffects:
    items, tags = decision.after["items"], decision.after["added"] + decision.after["removed"]
    Tagging.objects.filter(item__in=items, tag__in=tags).delete()
    left = set(Tag.objects.filter(pk__in=tags).values_list("pk", flat=True))
    there = set(Item.objects.filter(pk__in=items).values_list("pk", flat=True))
    rows = decision.before["taggings"]
    Tagging.objects.bulk_create(Tagging(**row) for row in rows if row["tag_id"] in left and row["item_id"] in there)
    index_tags(there)
    _propagate_change(there)
    return restore_drafts(decision)


RETAG = Action("retag", gettext_lazy("Changed tags"), _undo_retag)
RECATEGORISE = Action("recategorise", gettext_lazy("Changed the category"), _undo_column_change)
SET_GENRE = Action("set-genre", gettext_lazy("Changed the genre"), _undo_column_change)
REJECT = Action("reject", gettext_lazy("Rejected"), _undo_column_change)
RESTORE = Action("restore", gettext_lazy("Restored"), _undo_column_change)
RUN_AGAIN = Action("run-again", gettext_lazy("Processed again"))


def _begin(actor: Actor, item_ids: Collection[int]) -> None:
    require_role(actor, Role.EDITOR)
    if len(item_ids) > MAX_ITEMS:
        raise ActionRefused(
            _("That is more than %(most)s articles. Narrow the list and do them in parts.") % {"most": MAX_ITEMS}
        )


def _assessed(actor: Actor, item_ids: Collection[int]) -> list[Assessment]:
    _begin(actor, item_ids)
    if rows := list(Assessment.objects.filter(pk__in=item_ids).select_related("item").order_by("pk")):
        return rows
    raise ActionRefused(_("None of those has been scored yet. Try again in a minute."))


def _propagate_change(item_ids: Collection[int], column: str = "") -> None:
    if column == "editor_genre":
        # The summary and the way of grouping depend on the genre.
        item_queue.restart(Item.objects.filter(pk__in=item_ids).exclude(stage=Stage.NEW), Stage.READ)
        wake("read")
    recompute_assessments(item_ids)
    stories = set(Membership.objects.filter(item__in=item_ids).values_list("story", flat=True))
    refresh_stories(stories)
    Story.objects.filter(pk__in=stories).update(changed_at=timezone.now())


@editorial_transaction()
def _set(actor: Actor, verb: Action, item_ids: Collection[int], column: str, value: Any) -> Decision:
    rows = _assessed(actor, item_ids)
    ours = Assessment.objects.filter(pk__in=[row.pk for row in rows])
    before = {"values": dict(ours.values_list("pk", column)), "categories": {row.pk: row.category_id for row in rows}}
    ours.update(**{column: value})
    _propagate_change([row.pk for row in rows], column)
    return record_with_drafts(actor, verb, rows[0].item, before, {"column": column, "value": value}, item_ids)


def recategorise(actor: Actor, item_ids: Collection[int], category: Category) -> Decision:
    return _set(actor, RECATEGORISE, item_ids, "editor_category", category.pk)


def set_genre(actor: Actor, item_ids: Collection[int], genre: str) -> Decision:
    return _set(actor, SET_GENRE, item_ids, "editor_genre", genre)


def reject(actor: Actor, item_ids: Collection[int]) -> Decision:
    return _set(actor, REJECT, item_ids, "editor_rejected", True)


def restore(actor: Actor, item_ids: Collection[int]) -> Decision:
    """Restore rejected items. This also overrides a rule that blocks them."""
    return _set(actor, RESTORE, item_ids, "editor_rejected", False)


@editorial_transaction()
def retag(actor: Actor, item_ids: Collection[int], add: Collection[Tag] = (), remove: Collection[Tag] = ()) -> Decision:
    rows = _assessed(actor, item_ids)
    ids, changes = [row.pk for row in rows], dict.fromkeys(add, False) | dict.fromkeys(remove, True)
    before = list(Tagging.objects.filter(item__in=ids, tag__in=list(changes)).values(*TAGGING))
    Tagging.objects.bulk_create(
        [
            Tagging(item_id=row.pk, tag=tag, by=Tagging.By.EDITOR, removed=removed, central=True, news_at=row.news_at)
            for row in rows
            for tag, removed in changes.items()
        ],
        update_conflicts=True,
        unique_fields=["item", "tag"],
        update_fields=["by", "removed"],
    )
    index_tags(ids)
    _propagate_change(ids)
    after = {"items": ids, "added": [tag.pk for tag in add], "removed": [tag.pk for tag in remove]}
    return record_with_drafts(actor, RETAG, rows[0].item, {"taggings": before}, after, ids)


@editorial_transaction()
def run_again(actor: Actor, item_ids: Collection[int]) -> int:
    """Send items through rules, full text, scoring and grouping again. Editors' own changes are kept."""
    _begin(actor, item_ids)
    items = Item.objects.filter(pk__in=item_ids)
    if first := items.first():
        record_decision(actor, RUN_AGAIN, first, after={"items": list(item_ids)})
    reset_llm_results(item_ids)
    wake("read")
    return item_queue.restart(items)
