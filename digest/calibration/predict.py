"""Applies the trained category and tag models to recent items. It uses only stored vectors."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import Value
from django.db.models.functions import Greatest
from django.utils import timezone

from aggregator.db.locks import editorial_transaction
from digest.assess.pipeline import index_tags
from digest.calibration import pending
from digest.calibration.baseline import BaselineCase
from digest.calibration.cross_validation import predict_with
from digest.calibration.examples import examples_from_items
from digest.calibration.learners import CategoryLearner, TagLearner
from digest.calibration.linear import LinearModel
from digest.models import Assessment, Category, Lesson, Membership, Skill, Story, Tag, Tagging
from digest.ranking.final_score import recompute_assessments
from digest.stories.denormalize import refresh_stories

BATCH_SIZE = 500
By = Tagging.By


def apply_trained_models() -> int:
    """Applies the trained models to one batch, newest first, and returns the batch's size."""
    began = pending.last_model_change()
    rows = list(pending.stale_assessments().defer("factors", "summary").order_by("-item__news_at")[:BATCH_SIZE])
    if not (rows and began):
        return 0
    lessons = {
        lesson.skill: LinearModel.of(lesson) for lesson in Lesson.objects.in_use().exclude(skill=Skill.SELECTION)
    }
    slugs, ids = dict(Category.objects.values_list("pk", "slug")), [row.pk for row in rows]
    found, tags = examples_from_items(ids), _rules_tags(ids)
    rows = [row for row in rows if row.pk in found]
    guesses = [slugs.get(row.model_category_id or row.rules_category_id or 0, "") for row in rows]
    cases = [
        BaselineCase(found[r.pk], category=c, tags=frozenset(tags[r.pk])) for r, c in zip(rows, guesses, strict=True)
    ]
    changed = _update_predictions(rows, cases, lessons, {slug: pk for pk, slug in slugs.items()})
    wanted = predict_with(TagLearner(), lessons.get(Skill.TAGS), cases)
    with editorial_transaction():
        if pending.last_model_change() != began:
            return len(ids)  # A trained model was adopted or rolled back meanwhile, so this batch will be done again.
        for row in changed:
            Assessment.objects.filter(pk=row.pk).update(learned_category=row.learned_category_id)
        _propagate_changes([row.pk for row in changed], _retag(rows, cases, wanted))
        # Never earlier than the change that made them stale, or a clock that was set back would keep them stale.
        done_at = Greatest("changed_at", Value(max(began, timezone.now())))
        Assessment.objects.filter(pk__in=ids).update(learned_at=done_at)
    return len(ids)


def _update_predictions(
    rows: Sequence[Assessment],
    cases: Sequence[BaselineCase],
    lessons: dict[str, LinearModel],
    categories: dict[str, int],
) -> list[Assessment]:
    filed, changed = predict_with(CategoryLearner(), lessons.get(Skill.CATEGORIES), cases), []
    for row, case, slug in zip(rows, cases, filed, strict=True):
        if (category := None if slug == case.category else categories.get(slug)) != row.learned_category_id:
            row.learned_category_id = category
            changed.append(row)
    return changed


def _rules_tags(item_ids: Collection[int]) -> dict[int, set[str]]:
    tags = defaultdict(set)
    rows = Tagging.objects.filter(item__in=item_ids)
    for item, slug in (rows.filter(by=By.RULES) | rows.filter(by=By.LEARNED, removed=True)).values_list(
        "item", "tag__slug"
    ):
        tags[item].add(slug)
    return tags


def _retag(rows: Sequence[Assessment], cases: Sequence[BaselineCase], wanted: Sequence[Any]) -> set[int]:
    """Returns the items whose tags changed. A tag that an editor or the LLM has added or removed is left alone."""
    ids, times = dict(Tag.objects.values_list("slug", "pk")), {row.pk: row.news_at for row in rows}
    spoken = set(Tagging.objects.filter(item__in=times, by__in=[By.EDITOR, By.MODEL]).values_list("item", "tag"))
    # (item, tag, whether it is taken off)
    new = {
        (row.pk, ids[slug], slug in case.tags)
        for row, case, tags in zip(rows, cases, wanted, strict=True)
        for slug in case.tags ^ tags
        if slug in ids and (row.pk, ids[slug]) not in spoken
    }
    old = set(Tagging.objects.filter(item__in=times, by=By.LEARNED).values_list("item", "tag", "removed"))
    for item, tag, removed in old - new:
        row = Tagging.objects.filter(item=item, tag=tag)
        row.update(by=By.RULES, removed=False) if removed else row.delete()
    for item, tag, removed in new - old:
        values = {"by": By.LEARNED, "removed": removed, "news_at": times[item]}
        Tagging.objects.update_or_create(item_id=item, tag_id=tag, defaults=values)
    return {item for item, _, _ in old ^ new}


def _propagate_changes(rescored: Collection[int], retagged: Collection[int]) -> None:
    recompute_assessments(rescored)
    refresh_stories(Membership.objects.filter(item__in=rescored).values_list("story", flat=True))
    index_tags(retagged)
    Assessment.objects.filter(pk__in=retagged).update(changed_at=timezone.now())
    Story.objects.filter(members__item__in=retagged).update(changed_at=timezone.now())
