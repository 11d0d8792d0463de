"""Assesses the last week's articles again when the field or its keywords have changed, however that came about."""

import hashlib
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from aggregator.db.bulk import chunks, update_rows
from digest.assess.pipeline import reassess
from digest.models import Assessment, Category, Example, InstalledPart, Lesson, Standard
from digest.packs.catalog import installed_manifest
from sources.models import Stage

# The names of the rows that hold a hash of the field as it was last applied, and the weights from the guided set-up.
APPLIED_FIELD, FIELD_WEIGHTS = "applied field", "field weights"
# A little longer than a story can be held over.
WINDOW = timedelta(days=8)
BATCH_SIZE = 300


def _recent() -> QuerySet[Assessment]:
    return Assessment.objects.filter(item__first_seen_at__gte=timezone.now() - WINDOW, item__source__is_sample=False)


def apply_changed_field() -> None:
    standard = Standard.current()
    settings = [installed_manifest().get("id"), standard.field, standard.keywords.split(), standard.only_in_field]
    now = [hashlib.sha256(ascii(settings).encode()).hexdigest()]
    applied, _ = InstalledPart.objects.get_or_create(name=APPLIED_FIELD, defaults={"content": now})
    if applied.content != now:
        for some in chunks(list(_recent().exclude(item__stage=Stage.NEW).values_list("pk", flat=True)), BATCH_SIZE):
            reassess(some)
        InstalledPart.objects.filter(pk=applied.pk).update(content=now)


def forget_old_field() -> None:
    """What models learned or said about another field would go on choosing its stories. Call it in a transaction."""
    Lesson.objects.in_use().update(state=Lesson.State.REPLACED, ended_at=timezone.now())
    Example.objects.update(dropped=True)
    Assessment.objects.filter(pk__in=_recent().values("pk")).update(
        model_relevant=None, model_score=None, model_category=None, learned_category=None
    )
    InstalledPart.objects.filter(name=FIELD_WEIGHTS).delete()
    InstalledPart.objects.update_or_create(name=APPLIED_FIELD, defaults={"content": []})


def snapshot_learning() -> dict[str, Any]:
    """Return what `forget_old_field` discards, as JSON values for `restore_learning`."""
    scored = _recent().exclude(model_relevant=None, model_score=None, model_category=None)
    return {
        "lessons": list(Lesson.objects.in_use().values_list("pk", flat=True)),
        "examples": list(Example.objects.filter(dropped=False).values_list("pk", flat=True)),
        "weights": list(InstalledPart.objects.filter(name=FIELD_WEIGHTS).values()),
        "scores": list(scored.values_list("pk", "model_relevant", "model_score", "model_category__slug")),
    }


def restore_learning(snapshot: dict[str, Any]) -> None:
    """Discard what was learned about the current field, and restore `snapshot`. Call it in a transaction."""
    forget_old_field()
    Lesson.objects.filter(pk__in=snapshot["lessons"]).update(state=Lesson.State.IN_USE, ended_at=None)
    for example_ids in chunks(snapshot["examples"]):
        Example.objects.filter(pk__in=example_ids).update(dropped=False)
    InstalledPart.objects.bulk_create(InstalledPart(**row) for row in snapshot["weights"])
    category_ids = dict(Category.objects.values_list("slug", "pk"))
    rows = [
        {"item_id": pk, "model_relevant": relevant, "model_score": score, "model_category_id": category_ids.get(slug)}
        for pk, relevant, score, slug in snapshot["scores"]
    ]
    update_rows(Assessment, rows, where=["item_id"])
