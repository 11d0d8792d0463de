"""LLM settings. Without LLM_BASE_URL there are no providers, and no calls are made."""

import json
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from aggregator.config.environment import text, whole_number
from aggregator.llm.profiles import LIMIT_NAMES, PROFILES, LLMProvider, profile_for

__all__ = ["LLM_CONCURRENCY", "LLM_DEADLINE", "LLM_PROVIDERS"]


def _is_base_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _read_extra_body(name: str) -> dict[str, Any]:
    try:
        fields = json.loads(text(name, "{}"))
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise ImproperlyConfigured(f'{name} must be a JSON object, such as {{"top_p": 0.9, "temperature": null}}.')
    if fixed := fields.keys() & {"model", "messages", "stream"}:
        raise ImproperlyConfigured(f"{name} cannot change {', '.join(sorted(fixed))}. Take that out.")
    for limit in fields.keys() & LIMIT_NAMES:
        if fields[limit] is not None and not (isinstance(fields[limit], int) and fields[limit] > 0):
            raise ImproperlyConfigured(f"{limit} in {name} must be a whole number above 0, or null.")
    return fields


def read_provider(prefix: str) -> LLMProvider | None:
    url = text(f"{prefix}_BASE_URL").rstrip("/").removesuffix("/chat/completions")
    if not url:
        return None
    if not _is_base_url(url):
        raise ImproperlyConfigured(f"{prefix}_BASE_URL must be an address such as https://api.openai.com/v1.")
    if not (model := text(f"{prefix}_MODEL")):
        raise ImproperlyConfigured(f"{prefix}_BASE_URL is set, so set {prefix}_MODEL to the name of a model there.")
    if (profile := text(f"{prefix}_PROFILE", profile_for(url)).lower()) not in PROFILES:
        raise ImproperlyConfigured(f"{prefix}_PROFILE is {profile!r}. Set it to one of {', '.join(PROFILES)}.")
    if not ((key := text(f"{prefix}_API_KEY")).isascii() and key.isprintable()):
        raise ImproperlyConfigured(f"{prefix}_API_KEY holds a character that no key has. Copy the key again.")
    extra_body = _read_extra_body(f"{prefix}_EXTRA_BODY")
    return LLMProvider(url, model, text(f"{prefix}_STRONG_MODEL", model), profile, key, extra_body)


def read_providers() -> tuple[LLMProvider, ...]:
    if not (first := read_provider("LLM")):
        return ()
    return (first, fallback) if (fallback := read_provider("LLM_FALLBACK")) else (first,)


LLM_PROVIDERS = read_providers()
LLM_CONCURRENCY = whole_number("LLM_CONCURRENCY", 3, least=1)
LLM_DEADLINE: float = whole_number("LLM_DEADLINE", 120, least=1)
