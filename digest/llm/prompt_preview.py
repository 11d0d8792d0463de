"""Prompt previews and connection tests, which an editor starts and waits for.

They are billed like other calls, and their answers are not applied.
"""

import uuid
from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings

from aggregator.llm.gateway import LLMAnswer, LLMRequest, ask
from aggregator.llm.responses import answers_by_id
from aggregator.spending.models import Receipt
from aggregator.text.messages import StoredMessage, stored_message
from digest.llm.base import TaskCallbacks, TaskContext
from digest.llm.runner import build_tasks
from digest.models import Prompt
from sources.models import Item

TRIAL_PURPOSE, TEST_PURPOSE = "trial", "test"


@dataclass(frozen=True)
class PromptPreview:
    shown: dict[str, Any]
    kept: dict[str, Any]
    faults: list[StoredMessage]
    answer: LLMAnswer | None = None


def preview_prompt(prompt: Prompt, item: Item, effects: TaskCallbacks) -> PromptPreview:
    """Runs an unsaved prompt on one item, with the usual checks."""
    work = build_tasks(TaskContext(effects))[prompt.purpose]
    work.prompt = prompt
    question = work.example(item)
    if question.done:
        return PromptPreview(
            question.shown,
            {},
            [stored_message("This article gives the model nothing to work on, so no call is needed.")],
        )
    request = replace(work.request([question]), purpose=TRIAL_PURPOSE)
    result = ask(request)
    if not isinstance(result, LLMAnswer):
        return PromptPreview(question.shown, {}, [result.why])
    ((kept, faults),) = work.read(request, result.text, [question])
    faults = [result.fault, *faults] if result.fault else faults
    return PromptPreview(question.shown, kept, faults + kept.pop("minor_faults", []), result)


@dataclass(frozen=True)
class ConnectionTestResult:
    service: str
    model: str
    fault: StoredMessage | None
    receipt: Receipt | None


def check_llm_connections() -> list[ConnectionTestResult]:
    """Asks each LLM of each provider for a line of JSON. It ignores an open circuit breaker, and success closes the
    breaker.
    """
    schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    found = []
    for provider in settings.LLM_PROVIDERS:
        for model, strong in {provider.strong_model: True, provider.cheap_model: False}.items():
            request = LLMRequest(
                purpose=TEST_PURPOSE,
                subject=f"test {uuid.uuid4().hex[:8]}",
                prompt_version=0,
                system='Answer with this JSON and nothing else: {"ok": true}',
                user='{"ok": {}}',
                schema=schema | {"additionalProperties": False},
                most_tokens=30,
                strong=strong,
                writing=True,
                probing=True,
            )
            result = ask(request, [provider])
            if isinstance(result, LLMAnswer):
                in_json = answers_by_id(result.text, ["test"])
                fault = None if in_json else result.fault or stored_message("It answered, but not in JSON.")
                found.append(ConnectionTestResult(provider.service, model, fault, result.receipt))
            else:
                found.append(ConnectionTestResult(provider.service, model, result.why, None))
    return found
