"""Turns editors' decisions into labelled examples. Undoing a decision deletes its examples."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any

from django.db.models import Q

from aggregator.db.locks import editorial_transaction
from digest.calibration.examples import SUMMARY_SOURCE_CHARS, copy_with_label, example_key, examples_from_items
from digest.editorial import approve, calibration, correct, draft_entries, draft_order, items, rewrite
from digest.models import (
    Category,
    Choice,
    Decision,
    Doubt,
    Entry,
    Example,
    Learning,
    Membership,
    Skill,
    Tag,
    Tagging,
)

BATCH_SIZE = 200
# A bulk action on thousands of items is housekeeping, and must not outweigh individual decisions.
MAX_EXAMPLES_PER_DECISION = 60
# Ids may be assigned before their rows commit, so a decision can appear with a lower id than the last one read.
LOOK_BACK = 20
Examples = Iterator[Example]
logger = logging.getLogger(__name__)


def collect_examples() -> bool:
    """Processes one batch of decisions, and returns whether more may be waiting."""
    done = Learning.current().harvested_to
    new = list(Decision.objects.filter(pk__gt=done).order_by("id")[:BATCH_SIZE])
    if not new:
        return False
    late = Decision.objects.filter(pk__range=(done - LOOK_BACK, done))
    late = late.exclude(pk__in=Example.objects.filter(decision__gte=done - LOOK_BACK).values("decision"))
    made = [example for decision in (*late.order_by("id"), *new) for example in _examples(decision)]
    with editorial_transaction():
        Example.objects.bulk_create(made, ignore_conflicts=True, batch_size=200)
        concerned = {each for decision in (*late, *new) for each in (decision.pk, decision.undoes_id)}
        concerned |= {example.decision_id for example in made}
        Example.objects.filter(decision__in=concerned - {None}, decision__undone_by__isnull=False).delete()
        Learning.objects.filter(harvested_to__lt=new[-1].pk).update(harvested_to=new[-1].pk)
    return len(new) == BATCH_SIZE


def collect_all_examples() -> None:
    while collect_examples():
        pass


def _examples(decision: Decision) -> list[Example]:
    if not (decision.actor_name and decision.verb in EXAMPLE_MAKERS):
        return []
    try:
        made = list(EXAMPLE_MAKERS[decision.verb](decision))
    except LookupError, TypeError, ValueError:
        # History is kept for ever, and one record in an older format must not block the rest.
        logger.exception("Could not make examples of decision %s.", decision.pk)
        return []
    for example in made:
        example.decision, example.made_at = decision, decision.made_at
    return made


def _item_examples(item_ids: Collection[Any]) -> list[Example]:
    return list(examples_from_items([int(pk) for pk in item_ids if pk][:MAX_EXAMPLES_PER_DECISION]).values())


def _one_per_story(item_ids: Collection[Any]) -> list[Example]:
    return list(
        {example.facts.get("story", example.key): example for example in reversed(_item_examples(item_ids))}.values()
    )


def _changed_rows(decision: Decision, kind: str) -> Iterator[tuple[int, Any, Any]]:
    """The id, old columns and new columns of each row of this kind that an edit of a draft changed."""
    for key, old in decision.before.items():
        if key.startswith(f"{kind} "):
            yield int(key.split()[1]), old, decision.after[key]


def _from_removal(decision: Decision) -> Examples:
    """Entries that were only displaced to make room have no exclusion, and do not count as rejected."""
    excluded = [new["item_id"] for _, old, new in _changed_rows(decision, "exclusion") if new and not old]
    return (copy_with_label(example, Skill.SELECTION, Choice.REJECT) for example in _item_examples(excluded))


def _from_addition(decision: Decision) -> Examples:
    leads = [new["lead_id"] for _, old, new in _changed_rows(decision, "entry") if new and not old]
    return (copy_with_label(example, Skill.SELECTION, Choice.SELECT) for example in _item_examples(leads))


def _from_pin(decision: Decision) -> Examples:
    entries = [pk for pk, _, new in _changed_rows(decision, "entry") if new and new.get("pinned")]
    leads = Entry.objects.filter(pk__in=entries).values_list("lead", flat=True)
    return (copy_with_label(example, Skill.SELECTION, Choice.SELECT) for example in _item_examples(leads))


def _from_approval(decision: Decision) -> Examples:
    entries = Entry.objects.filter(digest=int(decision.target_id)).exclude(lead=None)
    categories = dict(entries.values_list("lead", "category__slug"))
    tags = _tags_of(categories)
    for item, example in examples_from_items(categories).items():
        yield copy_with_label(example, Skill.SELECTION, Choice.SELECT, implied=True)
        yield copy_with_label(example, Skill.TAGS, tags[item], implied=True)
        if categories[item]:
            yield copy_with_label(example, Skill.CATEGORIES, categories[item], implied=True)


def _tags_of(item_ids: Collection[Any]) -> dict[int | None, list[str]]:
    tags: dict[int | None, list[str]] = defaultdict(list)
    rows = Tagging.objects.filter(item__in=item_ids, removed=False).order_by("tag__slug")
    for item, slug in rows.values_list("item", "tag__slug"):
        tags[item].append(slug)
    return tags


def _from_reject_or_restore(decision: Decision) -> Examples:
    """Restoring an item only means that it need not be rejected, so its label is "either"."""
    label = Choice.REJECT if decision.after["value"] else Choice.EITHER
    return (copy_with_label(example, Skill.SELECTION, label) for example in _one_per_story(decision.before["values"]))


def _category_examples(item_ids: Collection[Any], category: int | None) -> Examples:
    for slug in Category.objects.filter(pk=category or 0).values_list("slug", flat=True):
        yield from (copy_with_label(example, Skill.CATEGORIES, slug) for example in _item_examples(item_ids))


def _from_category_change(decision: Decision) -> Examples:
    return _category_examples(decision.before["values"], decision.after["value"])


def _from_move(decision: Decision) -> Examples:
    for pk, old, new in _changed_rows(decision, "entry"):
        if old and new and "category_id" in new:
            entry = Entry.objects.filter(pk=pk)
            if "category" in (new.get("edited") or entry.values_list("edited", flat=True).first() or ()):
                yield from _category_examples(entry.values_list("lead", flat=True), new["category_id"])


def _from_tag_change(decision: Decision) -> Examples:
    found = _item_examples(decision.after["items"])
    changed = Tag.objects.filter(pk__in=decision.after["added"] + decision.after["removed"])
    tags, slugs = _tags_of([example.item_id for example in found]), list(changed.values_list("slug", flat=True))
    return (copy_with_label(example, Skill.TAGS, tags[example.item_id], corrected=slugs) for example in found)


def _from_label(decision: Decision) -> Examples:
    return (
        copy_with_label(example, Skill.SELECTION, decision.after["label"])
        for example in _item_examples([decision.target_id])
    )


def _from_regrouping(decision: Decision) -> Examples:
    """Labels the items that the decision affected with their current stories."""
    moved = {row["item_id"] for row in decision.after["members"]}
    moved |= {item for row in decision.after["apart"] for item in row.values()}
    doubts = Doubt.objects.filter(pk__in=[row["id"] for row in decision.after["doubts"]])
    moved |= {item for pair in doubts.values_list("first", "second") for item in pair}
    stories = Membership.objects.filter(item__in=sorted(moved)[:MAX_EXAMPLES_PER_DECISION]).values("story")
    members = Membership.objects.filter(Q(story__in=stories) | Q(story=decision.target_id))
    for example in _item_examples(
        sorted(members.values_list("item", flat=True), key=lambda item: (item not in moved, item))
    ):
        example.key = example_key(example.title, example.url)
        yield copy_with_label(example, Skill.GROUPING, f"story-{example.facts['story']}")


def _summary_examples(entry: Entry, old: dict[str, Any], new: dict[str, Any], was_wrong: bool) -> Examples:
    """A summary that an editor wrote or approved is labelled faithful.

    The one it replaced is labelled unfaithful only if the editor marked it as a mistake.
    """
    summary = new.get("summary", entry.summary)
    was, origin = old.get("summary", summary), old.get("origin", entry.origin)
    for example in examples_from_items([entry.lead_id or 0], SUMMARY_SOURCE_CHARS).values():
        example.vector, example.embedded_by = b"", ""
        if summary or was:
            example.key = example_key(example.title, summary)
            replaced = {"replaces": was, "origin": origin} if was != summary else {}
            yield copy_with_label(example, Skill.SUMMARIES, True, summary=summary, **replaced)
        if was_wrong and was and was != summary:
            example.key = example_key(example.title, was)
            yield copy_with_label(example, Skill.SUMMARIES, False, summary=was, origin=origin)


def _from_rewrite(decision: Decision) -> Examples:
    for pk, old, new in _changed_rows(decision, "entry"):
        entry = Entry.objects.filter(pk=pk).first()
        if old and new and entry and new.get("title", entry.title)[:300] == decision.target_name:
            yield from _summary_examples(entry, old, new, decision.verb == rewrite.CORRECT_CHECKED.name)


def _from_correction(decision: Decision) -> Examples:
    for entry in Entry.objects.filter(pk=decision.target_id):
        yield from _summary_examples(entry, decision.before, decision.after, was_wrong=True)


EXAMPLE_MAKERS: dict[str, Callable[[Decision], Examples]] = {
    draft_entries.REMOVE.name: _from_removal,
    draft_entries.SWAP.name: _from_removal,
    draft_entries.ADD.name: _from_addition,
    draft_entries.PIN.name: _from_pin,
    approve.APPROVE.name: _from_approval,
    items.REJECT.name: _from_reject_or_restore,
    items.RESTORE.name: _from_reject_or_restore,
    items.RECATEGORISE.name: _from_category_change,
    items.RETAG.name: _from_tag_change,
    draft_order.MOVE.name: _from_move,
    calibration.LABEL.name: _from_label,
    **dict.fromkeys(("merge", "split", "move", "answer-doubt"), _from_regrouping),
    **{verb.name: _from_rewrite for verb in (rewrite.REWRITE, rewrite.REVERT, rewrite.CHECK, rewrite.CORRECT_CHECKED)},
    correct.CORRECT.name: _from_correction,
}
