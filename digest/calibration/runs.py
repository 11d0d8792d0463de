"""Starts evaluation runs, replays and drift reports for the admin, and carries them out in workers."""

import logging
from dataclasses import asdict
from datetime import timedelta
from importlib import import_module
from typing import Any

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from aggregator.jobs.alerts import raise_alert, resolve_alert
from aggregator.jobs.sweeps import wake
from aggregator.text.messages import StoredMessage, stored_message
from digest.calibration import examples
from digest.calibration.proposal import ProposedChange, column_values, prompt_of
from digest.compose.types import InfeasibleDraft
from digest.models import Example, Run, Standard
from sources.models import Item
lazy from digest.calibration.drift import drift_report
lazy from digest.calibration.llm_eval import EvalJob, apply_answers, as_items
lazy from digest.calibration.replay.drafts import items_for_prompt_replay, replay

State = Run.State
MAX_ATTEMPTS, RUNS_KEPT_PER_KIND = 3, 60
MAX_LLM_EXAMPLES = 1000
ASKING_SECONDS, SHORT_PAUSE = 30, timedelta(minutes=5)
DRIFT_ALERT = "drift"
logger = logging.getLogger(__name__)


def start_run(kind: str, change: ProposedChange | None = None) -> Run:
    """Creates a run. If its change includes a prompt, its cost is estimated and it then waits for `accept_cost`."""
    asks = "prompt" in (change or {})
    run = Run.objects.create(kind=kind, change=change or {}, state=State.TO_PRICE if asks else State.WAITING)
    Run.objects.filter(
        pk__in=list(Run.objects.filter(kind=kind).values_list("pk", flat=True)[RUNS_KEPT_PER_KIND:])
    ).delete()
    wake("bench" if asks else "learn")
    return run


def accept_cost(run: Run) -> None:
    Run.objects.filter(pk=run.pk, state=State.PRICED).update(state=State.ASKING, attempts=0)
    wake("bench")


def advance_run(*states: str) -> bool:
    """Advances the oldest run in one of these states by one step. Returns whether to call again at once."""
    if not (run := Run.objects.filter(state__in=states).last()):
        return False
    # Counted first, so that a run which kills the worker is not tried for ever.
    Run.objects.filter(pk=run.pk).update(attempts=F("attempts") + 1)
    steps = {State.TO_PRICE.value: _estimate_cost, State.ASKING.value: _ask_llm, State.WAITING.value: _compute_result}
    try:
        if run.attempts >= MAX_ATTEMPTS:
            changes = _failed(stored_message("The worker stopped three times during this job."))
        elif run.state != State.WAITING and not settings.LLM_PROVIDERS:
            changes = _failed(stored_message("No language model is set up."))
        else:
            changes = steps[run.state](run)
    except InfeasibleDraft as impossible:
        changes = _failed(impossible.why)
    except Exception as fault:
        logger.exception("Could not make run %s.", run.pk)
        changes = _failed(stored_message("It could not be finished: %(why)s", why=str(fault)[:300]))
    Run.objects.filter(pk=run.pk).update(attempts=0, **changes)
    if changes.get("state") == State.WAITING:
        wake("learn")
    return "state" in changes


def _failed(why: StoredMessage) -> dict[str, Any]:
    return {"state": State.FAILED, "fault": why}


def _eval_job(run: Run) -> EvalJob:
    if run.kind != Run.Kind.REPLAY:
        return EvalJob(prompt_of(run.change), as_items(Example.objects.filter(pk__in=run.subjects).order_by("pk")))
    items = Item.objects.filter(pk__in=run.subjects).select_related("source", "body", "assessment", "membership__story")
    return EvalJob(prompt_of(run.change), {str(item.pk): item for item in items.order_by("pk")})


def _estimate_cost(run: Run) -> dict[str, Any]:
    if run.kind == Run.Kind.REPLAY:
        run.subjects = items_for_prompt_replay(run.change)
    else:
        run.subjects = [example.pk for example in examples.effective_examples(run.kind)][-MAX_LLM_EXAMPLES:]
    return {"state": State.PRICED, "subjects": run.subjects, "quote": asdict(_eval_job(run).quote())}


def _ask_llm(run: Run) -> dict[str, Any]:
    errand = _eval_job(run)
    halt = errand.ask(run.answers, ASKING_SECONDS)
    if halt and not (halt.until and halt.until - timezone.now() < SHORT_PAUSE):
        return _failed(halt.why)
    if halt:
        return {"answers": run.answers}
    if not errand.left(run.answers) and run.answers and not any(run.answers.values()):
        return _failed(stored_message("The language model gave no usable answer."))
    return {"answers": run.answers, "state": State.ASKING if errand.left(run.answers) else State.WAITING}


def _compute_result(run: Run) -> dict[str, Any]:
    if run.kind == Run.Kind.REPLAY:
        result = replay(run.change, run.answers)
    elif run.kind == Run.Kind.DRIFT:
        result = _drift()
    else:
        result = _evaluate(run)
    unanswered = sum(not answer for answer in run.answers.values())
    return {"state": State.DONE, "result": result | {"unanswered": unanswered}, "answers": {}, "subjects": []}


def _evaluate(run: Run) -> dict[str, Any]:
    chosen = examples.effective_examples(run.kind)
    if "prompt" in run.change:
        chosen = [example for example in chosen if example.key in run.answers]
        apply_answers(chosen, run.answers)
    numbers = {name: value for name, value in column_values(Standard.current()).items() if isinstance(value, int)}
    return dict(import_module(f"digest.calibration.evaluation.{run.kind}").measure(chosen)) | {"standard": numbers}


def _drift() -> dict[str, Any]:
    result = drift_report(timezone.now())
    # Last week's alert is resolved first, so that each week's finding raises a new alert.
    resolve_alert(DRIFT_ALERT)
    if result["drifted"]:
        message = stored_message("The weekly check found a change in the news or in what editors correct.")
        raise_alert(DRIFT_ALERT, message, "/admin/calibration/learning/")
    return result
