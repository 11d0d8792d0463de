"""Finds the training and prediction work that is due. It runs every minute, so it imports nothing heavy."""

from datetime import datetime, timedelta

from django.db.models import F, Max, Q, QuerySet
from django.utils import timezone

from digest.models import LEARNED, Assessment, Example, Learning, Lesson, Skill
from sources.models import Stage

TRAINING_INTERVAL = timedelta(hours=20)
MIN_NEW_EXAMPLES = 15
# This covers a draft's reserve. Older items keep their existing predictions.
PREDICTION_WINDOW = timedelta(days=8)


def skills_to_train(now: datetime) -> list[str]:
    learning = Learning.current()
    if learning.asked:
        return list(LEARNED)
    return [skill for skill in LEARNED if learning.automatic and _is_training_due(skill, now)]


def _is_training_due(skill: str, now: datetime) -> bool:
    """After a training attempt or a rollback, the next attempt waits about a day and needs new examples."""
    last = Lesson.objects.filter(skill=skill).aggregate(made=Max("made_at"), ended=Max("ended_at"), to=Max("seen_to"))
    if any(moment and now - moment < TRAINING_INTERVAL for moment in (last["made"], last["ended"])):
        return False
    return Example.objects.filter(skill=skill, pk__gt=last["to"] or 0)[:MIN_NEW_EXAMPLES].count() == MIN_NEW_EXAMPLES


def last_model_change() -> datetime | None:
    """When a category or tag model was last adopted or retired. The ranker's weights are read by each draft."""
    lessons = Lesson.objects.exclude(state=Lesson.State.REFUSED).exclude(skill=Skill.SELECTION)
    adopted = lessons.aggregate(made=Max("made_at"), ended=Max("ended_at"))
    return max(filter(None, adopted.values()), default=None)


def stale_assessments() -> QuerySet[Assessment]:
    """The recent assessments that lack the current trained models' predictions, or still have a retired model's."""
    if not (since := last_model_change()):
        return Assessment.objects.none()
    stale = Q(learned_at__lt=since)
    if Lesson.objects.in_use().exclude(skill=Skill.SELECTION).exists():
        stale |= Q(learned_at=None) | Q(learned_at__lt=F("changed_at"))
    recent = Assessment.objects.filter(item__news_at__gte=timezone.now() - PREDICTION_WINDOW, item__stage=Stage.GROUPED)
    return recent.filter(stale, item__source__is_sample=False)
