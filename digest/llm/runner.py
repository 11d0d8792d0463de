"""Runs one round of LLM work: each task in turn, scoring before writing."""

from collections.abc import Callable, Collection
from itertools import count

from aggregator.jobs.shares import WHOLE, Share
from digest.llm.base import LLMTask, TaskCallbacks, TaskContext
from digest.llm.batching import BatchStats, ask_open_questions
from digest.llm.introductions import IntroductionTask
from digest.llm.queue import delete_old_questions, is_writing_for_drafts
from digest.llm.same_story import ConfirmSameStoryTask, SameStoryTask
from digest.llm.scoring import ExtractionTask, RelevanceTask, copy_results_to_duplicates
from digest.llm.selection import SelectionTask
from digest.llm.summaries import SummaryTask, TranslationTask, refresh_disagreement_flags
from digest.llm.writing_base import PendingTextVerificationTask, WritingTask
from digest.models import URGENT_PRIORITY, Purpose, SelectionStage


def build_tasks(desk: TaskContext) -> dict[str, LLMTask]:
    """Return the tasks in the order in which they run."""
    writers: dict[str, WritingTask] = {
        kind.purpose: kind(desk) for kind in (SummaryTask, TranslationTask, IntroductionTask)
    }
    first = (SelectionTask, RelevanceTask, ExtractionTask, SameStoryTask, ConfirmSameStoryTask)
    tasks = [
        *(kind(desk) for kind in first),
        writers[Purpose.WRITE],
        writers[Purpose.BRIEF],
        PendingTextVerificationTask(desk, writers),
        writers[Purpose.INTRODUCE],
    ]
    return {task.purpose: task for task in tasks}


def run_llm_round(
    effects: TaskCallbacks,
    purposes: Collection[str] = Purpose.values,
    most_calls: int | None = None,
    tick: Callable[[], object] = lambda: None,
    urgent: bool = False,
    share: Share = WHOLE,
) -> BatchStats:
    """With `most_calls`, each task makes at most that many for each priority level, and small batches wait to fill.

    If `urgent`, asks only what a draft is waiting for. Only the first share decides what to ask; the others help
    with the calls.
    """
    desk, total = TaskContext(effects), BatchStats()
    delete_old_questions()
    for work in build_tasks(desk).values():
        if work.purpose not in purposes:
            continue
        if isinstance(work, SummaryTask):
            work.awaits_judging = not total.halted_until
        if work.purpose == Purpose.INTRODUCE:
            # The first entries are about to change.
            if is_writing_for_drafts():
                continue
            if share.number == 0:
                effects.apply_selections(SelectionStage.DRAFTED)
        if share.number == 0:
            work.plan()
        # Urgent questions go first, so that ordinary work stopped by a budget does not block a draft.
        for least in (URGENT_PRIORITY,) if urgent else (URGENT_PRIORITY, 0):
            tally = ask_open_questions(work, _call_limiter(most_calls, tick), most_calls is not None, least, share)
            total.settled += tally.settled
            total.halted_until = min(filter(None, (total.halted_until, tally.halted_until)), default=None)
        if work.purpose == Purpose.SELECT and share.number == 0:
            effects.apply_selections(SelectionStage.ANSWERED)
        if work.purpose == Purpose.READ:
            copy_results_to_duplicates(desk)
    refresh_disagreement_flags()
    return total


def _call_limiter(most_calls: int | None, tick: Callable[[], object]) -> Callable[[], bool]:
    calls = count()

    def go_on() -> bool:
        tick()
        return most_calls is None or next(calls) < most_calls

    return go_on
