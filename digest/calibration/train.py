"""Trains a model for each learning task, and adopts it only if it does better on held-out decisions."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Max
from django.utils import timezone

from aggregator.db.locks import editorial_transaction
from aggregator.text.messages import StoredMessage, stored_message
from digest.calibration.baseline import BaselineCase, BaselineScorer
from digest.calibration.cross_validation import (
    CrossValidation,
    cases_for,
    compare_predictions,
    predict_with,
    unlabelled_cases,
)
from digest.calibration.embeddings import model_key
from digest.calibration.learners import LEARNERS, Learner
from digest.calibration.linear import LinearModel
from digest.models import Example, Learning, Lesson

MIN_EXAMPLES, MIN_UNSEEN_EXAMPLES = 30, 15
# It must beat the baseline by this many standard errors. This is stricter than usual, because the test is repeated
# every day.
MIN_STANDARD_ERRORS = 2.33
# Weights are kept for as long as a replay or a rollback is likely to want them.
WEIGHTS_KEPT = timedelta(days=30)


def train_models(skills: Sequence[str] = tuple(LEARNERS)) -> list[Lesson]:
    # Recorded first, so that an attempt which kills the worker is not made again every minute.
    with editorial_transaction():
        lessons = [_record_attempt(skill) for skill in skills]
        Learning.objects.update(asked=False)
    yardstick, news = BaselineScorer(), unlabelled_cases()
    for lesson in lessons:
        _train_and_validate(lesson, LEARNERS[lesson.skill](), yardstick, news)
    return lessons


def _record_attempt(skill: str) -> Lesson:
    return Lesson.objects.create(
        skill=skill,
        state=Lesson.State.REFUSED,
        seen_to=Example.objects.filter(skill=skill).aggregate(pk=Max("pk"))["pk"] or 0,
        previous=Lesson.objects.in_use().filter(skill=skill).first(),
        embedded_by=model_key(),
    )


def _train_and_validate(lesson: Lesson, learner: Learner, yardstick: BaselineScorer, news: list[BaselineCase]) -> None:
    cases = cases_for(learner, yardstick)
    lesson.examples = len(cases)
    judged = [n for n, case in enumerate(cases) if case.example.by == Example.By.PERSON]
    if len(judged) < MIN_EXAMPLES:
        lesson.why = stored_message(
            "Too few examples labelled by people: %(count)s of %(needed)s.", count=len(judged), needed=MIN_EXAMPLES
        )
    elif not learner.outputs(cases):
        lesson.why = stored_message("The examples hold too few corrections to learn from.")
    else:
        study = CrossValidation(learner, cases, news)
        answers = study.held_out_predictions()
        objection = _reason_not_to_adopt(learner, lesson, [cases[n] for n in judged], [answers[n] for n in judged])
        lesson.why = objection or stored_message("It did better on examples that it was not trained on.")
        if not objection:
            learner.store(study.fit(), lesson)
            _adopt(lesson)
    lesson.save()


def _reason_not_to_adopt(
    learner: Learner, lesson: Lesson, cases: list[BaselineCase], answers: list[Any]
) -> StoredMessage | None:
    result = compare_predictions(learner, cases, predict_with(learner, None, cases), answers)
    lesson.without, lesson.measured = result.old, result.new
    if result.new <= result.old:
        return stored_message("It did no better than without learning.")
    if result.new - result.old < MIN_STANDARD_ERRORS * result.error:
        return stored_message("It did better than without learning, but by so little that it may be chance.")
    if not (holder := lesson.previous):
        return None
    # The current trained model is compared only on examples that it was not trained on. If the embedding model has
    # changed, it is simply replaced.
    if holder.embedded_by != lesson.embedded_by:
        return None
    unseen = [n for n, case in enumerate(cases) if case.example.pk > holder.seen_to]
    if len(unseen) < MIN_UNSEEN_EXAMPLES:
        return stored_message("Too few new examples to compare it with the one in use.")
    fresh = [cases[n] for n in unseen]
    result = compare_predictions(
        learner, fresh, predict_with(learner, LinearModel.of(holder), fresh), [answers[n] for n in unseen]
    )
    return (
        None
        if result.new > result.old
        else stored_message("It did no better than the one in use on the newer examples.")
    )


@editorial_transaction()
def _adopt(lesson: Lesson) -> None:
    now = timezone.now()
    holder = Lesson.objects.in_use().filter(pk=lesson.previous_id or 0)
    if lesson.previous_id and not holder.update(state=Lesson.State.REPLACED, ended_at=now):
        lesson.why, lesson.names, lesson.weights = stored_message("The one in use was rolled back meanwhile."), {}, b""
        return
    lesson.state, lesson.made_at = Lesson.State.IN_USE, now
    lesson.save()
    Lesson.objects.filter(skill=lesson.skill, ended_at__lt=now - WEIGHTS_KEPT).update(names={}, weights=b"")
