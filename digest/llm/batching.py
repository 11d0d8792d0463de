"""Sends open questions to the LLM in batches. A bad answer is retried at most twice, with its faults listed."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Max, Min, Q
from django.utils import timezone

from aggregator.db.locks import editorial_transaction
from aggregator.jobs.backoff import back_off
from aggregator.jobs.shares import Share
from aggregator.jobs.sweeps import stopping
from aggregator.llm.gateway import LLMAnswer, LLMFailure, LLMRequest, ask_all
from aggregator.spending.errors import DenialCause, SpendingDenied
from aggregator.text.messages import StoredMessage
from digest.llm.base import LLMTask
from digest.models import URGENT_PRIORITY, Batch, Question

MAX_ROUNDS = 3
MIN_BATCH_SIZE = 5
FIRST_WAIT, LONGEST_WAIT = timedelta(minutes=1), timedelta(hours=1)
CLAIM_DURATION = timedelta(minutes=5)
logger = logging.getLogger(__name__)


@dataclass
class BatchStats:
    # The number of batches that were answered, abandoned or split up.
    settled: int = 0
    # If a budget or a circuit breaker stopped the work, the time when it may resume.
    halted_until: datetime | None = None


def ask_open_questions(work: LLMTask, go_on: Callable[[], bool], patient: bool, least: int, share: Share) -> BatchStats:
    """Sends a task's open questions. `go_on` is checked before each call. With `patient`, small batches wait to fill.

    Questions with a priority below `least` are left waiting.
    """
    tally, batches = BatchStats(), dict[LLMRequest, Batch]()
    if not Question.objects.filter(purpose=work.purpose, done=False, priority__gte=least).exists():
        return tally

    def requests() -> Iterator[LLMRequest]:
        while not (tally.halted_until or stopping()) and go_on():
            if not (batch := _claim_batch(work, patient, least, batches.values())):
                return
            request = LLMRequest(
                **batch.request | {"writing": batch.questions.filter(priority__gte=URGENT_PRIORITY).exists()}
            )
            batches[request] = batch
            yield request

    for request, result in ask_all(requests(), share=share):
        batch = batches.pop(request)
        if isinstance(result, SpendingDenied) and result.cause != DenialCause.IN_DOUBT:
            tally.halted_until = result.until
            Batch.objects.filter(pk=batch.pk).update(next_try_at=timezone.now())
        else:
            tally.settled += _handle_result(work, batch, request, result)
    return tally


@editorial_transaction()
def _claim_batch(work: LLMTask, patient: bool, least: int, in_flight: Iterable[Batch]) -> Batch | None:
    """Takes a batch that is due, or makes one, and keeps it from other machines for the time that a call may take."""
    now = timezone.now()
    # A wait of more than a day was stored while the clock was fast.
    waiting = Q(next_try_at__gt=now, next_try_at__lt=now + timedelta(days=1))
    due = Batch.objects.filter(~waiting, purpose=work.purpose, questions__priority__gte=least)
    idle = due.exclude(pk__in=[batch.pk for batch in in_flight])
    if batch := idle.order_by("failures", "id").first() or _create_batch(work, patient, least):
        Batch.objects.filter(pk=batch.pk).update(next_try_at=now + CLAIM_DURATION)
    return batch


def _create_batch(work: LLMTask, patient: bool, least: int) -> Batch | None:
    """Makes a batch of the highest-priority waiting question and as many others as may share its call."""
    rows = Question.objects.filter(purpose=work.purpose, done=False, batch=None, priority__gte=least)
    rows, ripe = rows.order_by("-priority", "id"), timezone.now() - work.patience
    if patient:
        groups = rows.filter(alone=False).order_by().values("strong")
        young = groups.annotate(size=Count("id"), oldest=Min("asked_at"), top=Max("priority"))
        young = young.filter(size__lt=work.batch_size, oldest__gt=ripe, top__lt=URGENT_PRIORITY)
        rows = rows.filter(Q(alone=True) | ~Q(strong__in=[group["strong"] for group in young]))
    if not (first := rows.first()):
        return None
    members = [first] if first.alone else list(rows.filter(strong=first.strong, alone=False)[: 2 * work.batch_size])
    if patient:
        del members[work.batch_size :]
    elif len(members) > work.batch_size:
        # Avoid a very small last batch: twelve are split as seven and five, not eight and four.
        del members[min(work.batch_size, max(MIN_BATCH_SIZE, len(members) - MIN_BATCH_SIZE)) :]
    batch = Batch.objects.create(purpose=work.purpose, request=asdict(work.request(members)))
    Question.objects.filter(pk__in=[member.pk for member in members]).update(batch=batch)
    return batch


def _handle_result(
    work: LLMTask, batch: Batch, request: LLMRequest, result: LLMAnswer | LLMFailure | SpendingDenied
) -> bool:
    row, questions = Batch.objects.filter(pk=batch.pk), list(batch.questions.order_by("id"))
    if isinstance(result, SpendingDenied) and result.until:
        row.update(next_try_at=result.until)
        return False
    next_try_at = timezone.now() + back_off(batch.failures + 1, FIRST_WAIT, LONGEST_WAIT)
    # The failure is counted first, so that an answer which crashes our code does not block other batches.
    row.update(failures=batch.failures + 1, next_try_at=next_try_at)
    # A service that refuses every call is at fault itself, so a question is given up only once another was answered.
    if isinstance(result, LLMFailure) and not (result.rejected and (len(questions) > 1 or result.others_answered)):
        return False
    try:
        if isinstance(result, LLMAnswer):
            _store_answers(work, request, result, questions)
        elif isinstance(result, LLMFailure) and len(questions) > 1:
            # One question may have caused the rejection, so each is retried alone.
            batch.questions.update(alone=True)
        else:
            _give_up(work, questions, result.why)
    except Exception:
        logger.exception("Could not use the answer about %s.", request.subject)
        return False
    row.delete()
    return True


def _store_answers(work: LLMTask, request: LLMRequest, answer: LLMAnswer, questions: Sequence[Question]) -> None:
    for question, (kept, faults) in zip(questions, work.read(request, answer.text, questions), strict=True):
        question.answer, question.faults = (
            question.answer | kept,
            [answer.fault] if answer.fault and not kept else faults,
        )
        question.rounds += 1
        question.done = not faults or question.rounds >= MAX_ROUNDS
    _save(work, questions)


def _give_up(work: LLMTask, questions: Sequence[Question], why: StoredMessage) -> None:
    for question in questions:
        question.done, question.faults = True, [why]
    _save(work, questions)


@editorial_transaction()
def _save(work: LLMTask, questions: Sequence[Question]) -> None:
    # An editor may have deleted an item, and its question with it, while the answer was being checked.
    living = [question for question in questions if Question.objects.filter(pk=question.pk).update(batch=None)]
    Question.objects.bulk_update(living, ["answer", "faults", "rounds", "done", "alone"])
    over = [question for question in living if question.done]
    work.finish(over)
    Question.objects.filter(pk__in=[question.pk for question in over]).update(shown={}, material={})
