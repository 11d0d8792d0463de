"""Parses LLM responses, without assuming that they follow the protocol."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_REASONING = re.compile(r"^.*</(?:think|thinking|reasoning)>|<(?:think|thinking|reasoning)>.*$", re.S | re.I)
_DECODER = json.JSONDecoder(strict=False)
MAX_TOKENS = 10_000_000
MAX_ANSWER_LENGTH = 50_000


@dataclass(frozen=True)
class Completion:
    text: str
    input_tokens: int | None
    output_tokens: int | None
    # It stopped at the limit on its length.
    cut_off: bool


def _at(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except LookupError, TypeError:
        return None
    return value


def _parsed(raw: str) -> Any:
    try:
        return json.loads(raw)
    except ValueError, RecursionError:
        return None


def parse_completion(raw: str) -> Completion | None:
    """Return the answer without its reasoning, or None if the body is not a chat completion."""
    body = _parsed(raw)
    if not isinstance(message := _at(body, "choices", 0, "message"), dict):
        return None
    content = message.get("content") or message.get("refusal")
    if isinstance(content, list):
        content = "".join(str(_at(part, "text") or "") for part in content if _at(part, "type") == "text")
    counts = [_at(body, "usage", name) for name in ("prompt_tokens", "completion_tokens", "total_tokens")]
    input_tokens, output_tokens, total_tokens = (
        count if isinstance(count, int) and 0 <= count < MAX_TOKENS else None for count in counts
    )
    # Gemini bills thinking tokens as output, but reports them only in total_tokens.
    if input_tokens and total_tokens:
        output_tokens = max(output_tokens or 0, total_tokens - input_tokens)
    text = _REASONING.sub("", content).strip() if isinstance(content, str) else ""
    cut_off = _at(body, "choices", 0, "finish_reason") in ("length", "max_tokens")
    return Completion(text, input_tokens, output_tokens, cut_off)


def _error_body(raw: str) -> Any:
    """Gemini wraps it in an array."""
    body = _parsed(raw)
    return _at(body, 0) if isinstance(body, list) else body


def error_message_in(raw: str) -> str:
    """Return the service's error message. MiniMax puts it in `base_resp`, with status 200."""
    body = _error_body(raw)
    if _at(body, "base_resp", "status_code"):
        return str(_at(body, "base_resp", "status_msg"))
    if place := _at(body, "detail", 0, "loc"):  # A validation error of a server built on FastAPI.
        return f"{place}: {_at(body, 'detail', 0, 'msg')}"
    places = [("error", "message"), ("error",), ("message",), ("detail",)]
    return str(next(filter(None, (_at(body, *place) for place in places)), ""))


def error_with_codes(raw: str) -> str:
    """The error's words and whatever codes come with it, but not the copy of our request that some services add."""
    body = _error_body(raw)
    codes = [_at(part, name) for part in (_at(body, "error"), body) for name in ("param", "code", "type")]
    return " ".join([error_message_in(raw), *(code for code in codes if isinstance(code, str))])


def _object_at(text: str, start: int) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        return dict(_DECODER.raw_decode(text, start)[0])
    return None


def answers_by_id(text: str, ids: Collection[str]) -> dict[str, dict[str, Any]]:
    """Return the JSON object under each id. Each is parsed alone, so code fences, extra text or a broken neighbour do
    no harm.

    An id that is answered twice gets no answer. When there is only one id, the answer may leave it out.
    """
    text, found = text[:MAX_ANSWER_LENGTH], {}
    for member in ids:
        places = [match.end() for match in re.finditer(rf'"{re.escape(member)}"\s*:\s*(?={{)', text)]
        if not places and len(ids) == 1 and "{" in text:
            places = [text.index("{")]
        if len(places) == 1 and (answer := _object_at(text, places[0])) is not None:
            found[member] = answer
    return found
