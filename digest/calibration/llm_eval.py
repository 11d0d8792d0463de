"""Estimates the cost of an evaluation's LLM calls, and makes them.

A request that already has a receipt is not paid for again.
"""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from aggregator.jobs.sweeps import stopping
from aggregator.llm.gateway import BYTES_PER_TOKEN, LLMAnswer, LLMRequest, ask_all, prepare_call
from aggregator.spending.errors import DenialCause, SpendingDenied
from aggregator.spending.models import Price, Receipt
from aggregator.spending.receipts import cost_of
from digest.calibration.baseline import as_item
from digest.llm.base import NO_CALLBACKS, TaskContext
from digest.llm.prompt_preview import TRIAL_PURPOSE
from digest.llm.runner import build_tasks
from digest.models import Example, Prompt, Question
from sources.models import Body, Item

Answers = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class CostEstimate:
    """`cost` is in millionths of the currency unit, and assumes that every answer has the maximum length."""

    calls: int
    reused: int
    tokens: int
    cost: int
    priced: bool


def as_items(examples: Iterable[Example]) -> dict[str, Item]:
    found = {}
    for example in examples:
        found[example.key] = item = as_item(example)
        item.body = Body(text=example.text)
    return found


def apply_answers(examples: Iterable[Example], answers: Answers) -> None:
    """Replaces the examples' recorded LLM results with these answers. Nothing is saved."""
    for example in examples:
        if answer := answers.get(example.key):
            example.facts |= {f"model_{name}": answer[name] for name in ("score", "relevant", "category")}


class EvalJob:
    """The LLM calls of one run. Batches follow the given order, so a later run with more items at the end reuses the
    earlier run's receipts.
    """

    def __init__(self, prompt: Prompt, items: Mapping[str, Item]) -> None:
        self.work = build_tasks(TaskContext(NO_CALLBACKS))[prompt.purpose]
        self.work.prompt = prompt
        questions = [self._question(subject, item) for subject, item in items.items()]
        self.batches = self.work.build_requests(questions, TRIAL_PURPOSE)

    def _question(self, subject: str, item: Item) -> Question:
        question = self.work.example(item)
        question.subject = subject
        return question

    def quote(self) -> CostEstimate:
        charges = [
            [prepare_call(request, provider)[0] for provider in settings.LLM_PROVIDERS] for request in self.batches
        ]
        answered = Receipt.objects.filter(state=Receipt.State.ANSWERED)
        due = [own[0] for own in charges if not answered.filter(key__in=[charge.key for charge in own]).exists()]
        sizes = [(charge.model, charge.input_tokens // BYTES_PER_TOKEN, charge.output_tokens) for charge in due]
        models = {charge.model for charge in due}
        return CostEstimate(
            calls=len(due),
            reused=len(charges) - len(due),
            tokens=sum(asked + answer for _, asked, answer in sizes),
            cost=sum(cost_of(*size) for size in sizes),
            priced=Price.objects.filter(model__in=models).count() == len(models),
        )

    def left(self, answers: Answers) -> list[LLMRequest]:
        return [request for request, batch in self.batches.items() if batch[0].subject not in answers]

    def ask(self, answers: Answers, seconds: float = float("inf")) -> SpendingDenied | None:
        """Adds to `answers`, with an empty answer where a call failed.

        Returns the spending refusal that stopped it, if there was one.
        """
        deadline, halts = time.monotonic() + seconds, list[SpendingDenied]()
        requests = (each for each in self.left(answers) if not (halts or stopping() or time.monotonic() > deadline))
        for request, result in ask_all(requests):
            batch = self.batches[request]
            if isinstance(result, LLMAnswer):
                read = self.work.read(request, result.text, batch)
                answers |= {question.subject: kept for question, (kept, _) in zip(batch, read, strict=True)}
            elif isinstance(result, SpendingDenied) and result.cause != DenialCause.IN_DOUBT:
                halts.append(result)
            else:
                answers |= {question.subject: {} for question in batch}
        return next(iter(halts), None)
