"""Sends one LLM request and reports whether it may have been billed. It uses no database, so any thread may call it."""

import asyncio
import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Any

import httpx2
import openai
import socksio
from django.conf import settings
from django.utils import timezone

from aggregator.http.types import parse_retry_after
from aggregator.llm.profiles import LLMProvider
from aggregator.llm.responses import error_message_in, error_with_codes, parse_completion
from aggregator.text.messages import StoredMessage, stored_message

MAX_RESPONSE_BYTES = 1_000_000
DEFAULT_PAUSE, MAX_PAUSE = timedelta(seconds=30), timedelta(hours=6)
_NOT_SENT_ERRORS = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.PoolTimeout,
    httpx2.ProxyError,
    socksio.ProtocolError,
)
# Qwen, Gemini, Anthropic, GLM and MiniMax report these under a status that means something else.
_BAD_KEY = re.compile(r"api.?key (?:not valid|expired)|valid.api.?key|api_key_invalid|login fail", re.I)
_NO_CREDIT = re.compile(
    r"arrearage|credit balance is too low|insufficient.balance|余额不足"
    r"|specified (?:workspace )?API usage limit|(?:budget|key) limit exceeded",
    re.I,
)
_MODERATION = re.compile(
    r"moderation|\bflagged\b|request blocked|data.?inspection|inappropriate|content.?(?:filter|policy|exists risk)"
    r"|usage polic|high risk|new_sensitive|敏感",
    re.I,
)


class CallStatus(Enum):
    ANSWERED = auto()
    # Not billed, and worth trying again.
    FAILED = auto()
    # The service will not take this request: its form, its length or its content.
    REJECTED = auto()
    # The service's content filter refused the text. This implies nothing about the key or the request's fields.
    MODERATED = auto()
    # Every request would fail the same way: a bad key, no credit or no such model.
    HOPELESS = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class CallResult:
    fate: CallStatus
    why: StoredMessage
    raw: str = ""
    retry_at: datetime | None = None
    # For a refusal, the HTTP status and the service's words and codes.
    status: int = 0
    error: str = ""


def send(provider: LLMProvider, body: dict[str, Any], deadline: float) -> CallResult:
    try:
        # The client's own timeout is per read, so a service that sends its answer slowly would never hit it.
        return asyncio.run(asyncio.wait_for(_post(provider, body, deadline), deadline))
    except (TimeoutError, httpx2.HTTPError, openai.APIConnectionError, socksio.ProtocolError) as fault:
        if isinstance(fault.__cause__, _NOT_SENT_ERRORS) or isinstance(fault, socksio.ProtocolError):
            return CallResult(
                CallStatus.FAILED,
                stored_message("The service cannot be reached. Check its address, and that it is up."),
            )
        if isinstance(fault, TimeoutError | openai.APITimeoutError):
            return CallResult(
                CallStatus.UNKNOWN, stored_message("No whole answer came within %(seconds)s seconds.", seconds=deadline)
            )
        return CallResult(CallStatus.UNKNOWN, stored_message("The connection broke before the answer came."))


async def _post(provider: LLMProvider, body: dict[str, Any], deadline: float) -> CallResult:
    # With a transport of its own, the client ignores the proxy variables.
    proxy = settings.PROXY.for_url(provider.base_url)
    client = openai.AsyncOpenAI(
        base_url=provider.base_url,
        api_key=provider.api_key or "none",
        max_retries=0,
        timeout=httpx2.Timeout(None, connect=min(10, deadline / 2)),
        http_client=httpx2.AsyncClient(transport=httpx2.AsyncHTTPTransport(proxy=proxy or None)),
    )
    create, data = client.chat.completions.with_streaming_response.create, b""
    try:
        async with client, create(model=body["model"], messages=body["messages"], extra_body=body) as reply:
            async for chunk in reply.iter_bytes():
                if len(data := data + chunk) > MAX_RESPONSE_BYTES:
                    return CallResult(CallStatus.UNKNOWN, stored_message("The answer was larger than 1 MB."))
    except openai.APIStatusError as refusal:
        pause = refusal.response.headers.get("Retry-After", "")
        return _error_result(provider, refusal.status_code, refusal.response.text, pause)
    raw = data.decode(errors="replace")
    if parse_completion(raw):
        return CallResult(CallStatus.ANSWERED, {}, raw)
    if error_message_in(raw):
        return _error_result(provider, 200, raw, "")
    return CallResult(
        CallStatus.UNKNOWN, stored_message("The answer was not a chat completion. Check the base address."), raw
    )


def _error_result(provider: LLMProvider, status: int, raw: str, pause: str) -> CallResult:
    error = error_with_codes(raw)
    return replace(_classify(provider, status, raw, error, pause), status=status, error=error)


def _classify(provider: LLMProvider, status: int, raw: str, error: str, pause: str) -> CallResult:
    words = error_message_in(raw).encode(errors="replace").decode().replace("\0", "")
    values = {"status": status, "words": (words.replace(provider.api_key, "…") if provider.api_key else words)[:300]}
    if status in (200, 400, 403, 422, 451, 500) and _MODERATION.search(error):
        why = stored_message("The service's content filter refused the text (%(status)s). %(words)s", **values)
        return CallResult(CallStatus.MODERATED, why)
    # OpenRouter answers 402 with Retry-After while calls in flight have reserved the credit.
    if status == 402 and pause:
        return _build_throttled_result(pause, values)
    # Qwen uses OpenAI's code for an empty account to mean its limit for one minute.
    is_qwen = provider.profile == "qwen" or "aliyun" in error
    if status == 402 or _NO_CREDIT.search(error) or (status == 429 and "insufficient_quota" in error and not is_qwen):
        return CallResult(
            CallStatus.HOPELESS, stored_message("The account is out of credit (%(status)s). %(words)s", **values)
        )
    if status in (401, 403) or _BAD_KEY.search(error):
        return CallResult(
            CallStatus.HOPELESS, stored_message("The service refused the API key (%(status)s). %(words)s", **values)
        )
    if status in (404, 405) or 300 <= status < 400:
        return CallResult(
            CallStatus.HOPELESS,
            stored_message("There is no such model at this address (%(status)s). %(words)s", **values),
        )
    if status == 429:
        return _build_throttled_result(pause, values)
    # A proxy that timed out does not know whether the LLM behind it answered, so the outcome is unknown.
    fates = dict.fromkeys((502, 504, 524), CallStatus.UNKNOWN) | dict.fromkeys((400, 413, 422), CallStatus.REJECTED)
    return CallResult(
        fates.get(status, CallStatus.FAILED),
        stored_message("The service reported an error (%(status)s). %(words)s", **values),
    )


def _build_throttled_result(retry_after: str, values: dict[str, Any]) -> CallResult:
    now = timezone.now()
    retry_at = min(parse_retry_after(retry_after, now) or now + DEFAULT_PAUSE, now + MAX_PAUSE)
    why = stored_message("The service asked us to slow down (%(status)s). %(words)s", **values)
    return CallResult(CallStatus.FAILED, why, retry_at=retry_at)
