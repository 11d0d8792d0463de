"""Finding out from a service's error which optional field of a request it refuses, and remembering that."""

import re
from collections.abc import Mapping
from typing import Any

from aggregator.llm.models import RefusedFields
from aggregator.llm.profiles import JSON_MODES, LIMIT_NAMES

REQUIRED_GUESS_COUNT = 3
_THINKING = r"think|reasoning|思考"
# The words by which errors name each optional field.
_WORDS = {
    "response_format": r"response.?format|json.?(?:object|mode)|schema|structured.output",
    "temperature": r"temperature",
    "thinking": _THINKING,
    "enable_thinking": _THINKING,
    "reasoning_effort": _THINKING,
    "reasoning_split": _THINKING,
    "chat_template_kwargs": rf"chat_template|{_THINKING}",
}
_UNSUPPORTED = re.compile(r"unsupported|not supported|unknown|unrecogni[sz]ed|not permitted", re.I)


def named_in(error: str, sent: Mapping[str, Any]) -> set[str]:
    """The first of the sent fields that the error names, if any. For `response_format`, it is the JSON mode."""
    # An error that says only that the limit is too high names that field too.
    words = _WORDS | ({name: name for name in LIMIT_NAMES} if _UNSUPPORTED.search(error) else {})
    places = {name: found.start() for name in words if name in sent and (found := re.search(words[name], error, re.I))}
    if not places:
        return set()
    first = min(places, key=places.__getitem__)
    return {sent[first]["type"] if first == "response_format" else first}


def all_optional(sent: Mapping[str, Any]) -> set[str]:
    """What to leave out for the plainest request."""
    return (sent.keys() & _WORDS.keys() - {"response_format"}) | set(JSON_MODES if "response_format" in sent else ())


def remembered(service: str, model: str) -> frozenset[str]:
    row = RefusedFields.objects.filter(service=service, model=model).first()
    return frozenset(row.names if row else ())


def has_pending_guess(service: str, model: str) -> bool:
    return RefusedFields.objects.filter(service=service, model=model, guess_count__gt=0).exists()


def record_answer(service: str, model: str, omitted: frozenset[str], is_guess: bool, is_probe: bool) -> None:
    """Store the fields `omitted` from an answered request. With `is_guess`, no error named them.

    A refusal of the text can pass on any retry, so a guess is stored only after REQUIRED_GUESS_COUNT in a row.
    """
    row = RefusedFields.objects.filter(service=service, model=model).first()
    stored = (row.names, row.guess_count) if row else ([], 0)
    guess_count = stored[1] + 1 if is_guess else 0
    is_confirmed = is_probe or (guess_count >= REQUIRED_GUESS_COUNT if is_guess else bool(omitted))
    names = sorted(omitted) if is_confirmed else stored[0]
    if (names, guess_count) != stored:
        defaults = {"names": names, "guess_count": guess_count}
        RefusedFields.objects.update_or_create(service=service, model=model, defaults=defaults)
