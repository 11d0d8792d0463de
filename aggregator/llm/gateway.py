"""The single entry point for LLM calls: records a receipt for each, limits concurrency, and uses the fallback
provider.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings

from aggregator.jobs.shares import WHOLE, Share
from aggregator.llm import refused_fields
from aggregator.llm.profiles import LIMIT_NAMES, THINKING_ROOM, LLMProvider
from aggregator.llm.responses import parse_completion
from aggregator.spending import receipts
from aggregator.spending.errors import DenialCause, SpendingDenied
from aggregator.spending.models import Account, Receipt
from aggregator.text.messages import StoredMessage, stored_message
lazy from aggregator.llm.transport import CallResult, CallStatus, send

BYTES_PER_TOKEN = 3
# If a model answered this recently, a refusal that names no field is not about the request's form.
RECENTLY = timedelta(minutes=10)


@dataclass(frozen=True, eq=False)
class LLMRequest:
    purpose: str
    subject: str
    prompt_version: int
    system: str
    user: str
    schema: dict[str, Any]
    most_tokens: int
    strong: bool = False
    writing: bool = False
    probing: bool = False


@dataclass(frozen=True)
class LLMAnswer:
    text: str
    receipt: Receipt

    @property
    def fault(self) -> StoredMessage:
        """Empty, unless the answer was cut off by the limit on its length."""
        return dict(self.receipt.error)


@dataclass(frozen=True)
class LLMFailure:
    """`rejected` means that the service refused the request. The input is to blame only if `others_answered`."""

    why: StoredMessage
    rejected: bool = False
    others_answered: bool = False


Result = LLMAnswer | LLMFailure | SpendingDenied


@dataclass(frozen=True)
class _PendingCall:
    request: LLMRequest
    receipt: Receipt
    provider: LLMProvider
    body: dict[str, Any]
    # The optional fields that were left out of the body.
    refused: frozenset[str]
    # The providers still to try.
    others: Sequence[LLMProvider]
    # Fields were left out although no error named them.
    is_guess: bool = False


def configured() -> bool:
    return bool(settings.LLM_PROVIDERS)


def ask(request: LLMRequest, providers: Sequence[LLMProvider] = ()) -> Result:
    return next(ask_all([request], providers))[1]


def ask_all(
    requests: Iterable[LLMRequest], providers: Sequence[LLMProvider] = (), share: Share = WHOLE
) -> Iterator[tuple[LLMRequest, Result]]:
    """Yield results as they arrive. The next request is read from `requests` only when there is room to send it.

    Other threads only wait on the network. The calling thread writes every receipt.
    """

    providers, waiting = providers or settings.LLM_PROVIDERS, iter(requests)
    flying: dict[Future[CallResult], _PendingCall] = {}
    at_once = share.of(settings.LLM_CONCURRENCY)
    with ThreadPoolExecutor(at_once) as pool:
        try:
            while True:
                if len(flying) < at_once and (request := next(waiting, None)):
                    steps = [(request, _begin(request, providers))]
                elif flying:
                    calls = [(flying.pop(done), done.result()) for done in wait(flying, None, FIRST_COMPLETED).done]
                    steps = [(call.request, _end_call(call, outcome, providers)) for call, outcome in calls]
                else:
                    return
                for _, step in steps:
                    if isinstance(step, _PendingCall):
                        flying[pool.submit(send, step.provider, step.body, settings.LLM_DEADLINE)] = step
                yield from ((request, step) for request, step in steps if not isinstance(step, _PendingCall))
        finally:
            # If the caller stopped early, the calls in flight are still billed, so record them.
            for future, call in flying.items():
                _record_outcome(call, future.result())


def _known_refused(request: LLMRequest, provider: LLMProvider) -> frozenset[str]:
    """A connection test starts afresh, in case the service has come to accept more."""
    if request.probing:
        return frozenset()
    return refused_fields.remembered(provider.service, provider.model(request.strong))


def prepare_call(
    request: LLMRequest, provider: LLMProvider, refused: frozenset[str] | None = None
) -> tuple[receipts.Charge, dict[str, Any]]:
    """Return the charge to reserve for this request at this provider, and the request body."""
    refused = _known_refused(request, provider) if refused is None else refused
    body = provider.body(request.strong, request.system, request.user, request.schema, request.most_tokens, refused)
    limits = [body[name] for name in LIMIT_NAMES if name in body]
    whole = json.dumps(body, ensure_ascii=False)
    return receipts.Charge(
        account=Account.MODEL,
        service=provider.service,
        purpose=request.purpose,
        subject=request.subject,
        prompt_version=request.prompt_version,
        model=body["model"],
        request=whole,
        # An upper bound: no tokenizer makes more tokens than there are bytes.
        input_tokens=len(whole.encode()),
        output_tokens=max(limits, default=request.most_tokens + THINKING_ROOM),
        credential=provider.api_key + provider.cheap_model + provider.strong_model,
        deadline=timedelta(seconds=settings.LLM_DEADLINE),
        writing=request.writing,
        probing=request.probing,
    ), body


def _begin(request: LLMRequest, providers: Sequence[LLMProvider], skip: int = 0) -> _PendingCall | Result:
    refused = [_known_refused(request, provider) for provider in providers]
    offers = [prepare_call(request, *each) for each in zip(providers, refused, strict=True)]
    try:
        if paid := receipts.already_paid([charge.key for charge, _ in offers]):
            return _answer(paid)
        receipt = receipts.reserve(offers[skip][0])
    except SpendingDenied as declined:
        can_pass_on = declined.cause == DenialCause.BREAKER and skip + 1 < len(providers)
        return _begin(request, providers, skip + 1) if can_pass_on else declined
    if receipt.state == Receipt.State.ANSWERED:
        return _answer(receipt)
    return _PendingCall(request, receipt, providers[skip], offers[skip][1], refused[skip], providers[skip + 1 :])


def _end_call(call: _PendingCall, outcome: CallResult, providers: Sequence[LLMProvider]) -> _PendingCall | Result:
    refused, is_guess = _find_refused_fields(call, outcome)
    if refused:
        receipts.superseded(call.receipt, outcome.why)
        return _again_without(replace(call, is_guess=is_guess), call.refused | refused)
    _record_outcome(call, outcome)
    if outcome.fate == CallStatus.ANSWERED:
        return _answer(call.receipt)
    if call.others and outcome.fate != CallStatus.UNKNOWN:
        return _begin(call.request, providers, len(providers) - len(call.others))
    first_try = Receipt.objects.filter(key=call.receipt.key).earliest("sent_at")
    rejected = outcome.fate in (CallStatus.REJECTED, CallStatus.MODERATED)
    return LLMFailure(outcome.why, rejected, _has_answered(call, since=first_try.sent_at))


def _has_answered(call: _PendingCall, since: datetime) -> bool:
    same_model = Receipt.objects.filter(service=call.receipt.service, model=call.receipt.model)
    return same_model.filter(state=Receipt.State.ANSWERED, sent_at__gte=since).exists()


def _find_refused_fields(call: _PendingCall, outcome: CallResult) -> tuple[set[str], bool]:
    """Return the fields to omit from a retry, and whether they are a guess because the error names none."""
    if outcome.fate not in (CallStatus.REJECTED, CallStatus.FAILED) or outcome.retry_at:
        return set(), False
    ours = {name: value for name, value in call.body.items() if name not in call.provider.extra_body}
    if named := refused_fields.named_in(outcome.error, ours) - call.refused:
        return named, False
    if outcome.status not in (400, 422):
        return set(), False
    form_works = not call.request.probing and _has_answered(call, since=call.receipt.sent_at - RECENTLY)
    if form_works and not refused_fields.has_pending_guess(call.receipt.service, call.receipt.model):
        return set(), False
    return refused_fields.all_optional(ours), True


def _again_without(call: _PendingCall, refused: frozenset[str]) -> _PendingCall | Result:
    charge, body = prepare_call(call.request, call.provider, refused)
    try:
        # The breaker let the first form through, and may have closed behind it.
        receipt = receipts.reserve(replace(charge, probing=True))
    except SpendingDenied as declined:
        return declined
    if receipt.state == Receipt.State.ANSWERED:
        return _answer(receipt)
    return replace(call, receipt=receipt, body=body, refused=refused)


def _record_outcome(call: _PendingCall, outcome: CallResult) -> None:
    if reply := parse_completion(outcome.raw):
        asked = reply.input_tokens or call.receipt.input_tokens // BYTES_PER_TOKEN
        guessed = min(len(outcome.raw.encode()) // BYTES_PER_TOKEN, call.receipt.output_tokens)
        cut_off = stored_message(
            "The answer was cut off at its limit of %(tokens)s tokens.", tokens=call.receipt.output_tokens
        )
        fault = cut_off if reply.cut_off else None
        receipts.mark_answered(call.receipt, outcome.raw, asked, reply.output_tokens or guessed, fault)
        # Only an answer shows that leaving the fields out was what helped.
        service, model = call.receipt.service, call.receipt.model
        refused_fields.record_answer(service, model, call.refused, call.is_guess, call.request.probing)
    elif outcome.fate == CallStatus.UNKNOWN:
        receipts.mark_unknown(call.receipt, outcome.why, outcome.raw)
    else:
        receipts.mark_failed(call.receipt, outcome.why, outcome.fate == CallStatus.HOPELESS, outcome.retry_at)


def _answer(receipt: Receipt) -> LLMAnswer:
    reply = parse_completion(receipt.reply)
    return LLMAnswer(reply.text if reply else "", receipt)
