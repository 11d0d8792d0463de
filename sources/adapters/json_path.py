"""Finding values in JSON: `a.b.0` is a path, `a|b` the first that has a value, and `https://x/{id}` a template."""

import json
import re
from collections.abc import Iterator
from typing import Any

from aggregator.text.messages import stored_message
from sources.adapters.base import FetchedDocument, ParseError

_SLOT = re.compile(r"\{([^{}]+)\}")
_USUAL_NAMES = {
    "title": ("title", "headline", "name"),
    "link": ("htmlurl", "link", "url", "permalink", "href"),
    "date": ("publishedat", "published", "pubdate", "publishtime", "date", "createdat", "time"),
    "html": ("content", "body", "text", "summary", "description"),
    "id": ("id", "guid", "uuid"),
    "points": ("points", "score", "likes", "upvotes", "stars"),
}


def load_json(document: FetchedDocument) -> Any:
    try:
        # JSON is UTF-8 by its standard, whatever a <meta> tag in one of its strings says.
        return json.loads(document.text("utf-8"), strict=False)
    except ValueError, RecursionError:
        raise ParseError(stored_message("The reply is not valid JSON.")) from None


def value_at(data: Any, path: str) -> Any:
    for step in filter(None, path.strip().removeprefix("$").split(".")):
        if isinstance(data, dict):
            data = data.get(step)
        elif isinstance(data, list) and step.isdecimal() and int(step) < len(data):
            data = data[int(step)]
        else:
            return None
    return data


def text_at(data: Any, choices: str) -> str:
    for choice in filter(None, map(str.strip, choices.split("|"))):
        if slots := _SLOT.findall(choice):
            if all(text_at(data, slot) for slot in slots):
                return _SLOT.sub(lambda slot: text_at(data, slot[1]), choice)
        elif type(value := value_at(data, choice)) in (str, int, float) and str(value).strip():
            return str(value)
    return ""


def api_error_message(data: Any) -> str:
    """Return the error message in an API's response, trying the usual field names."""
    paths = "errors.0.message|errors.0.detail|error.message|detail|message|error_description|error|reason"
    return " ".join(text_at(data, paths).split())[:200]


def guess_mapping(data: Any) -> dict[str, str]:
    """Guess a mapping for an editor to correct: the longest list of objects, and its fields by their usual names."""
    path, rows = max(_lists(data, ()), key=lambda found: len(found[1]), default=((), [{}]))
    keys = {key.lower().replace("_", ""): key for key in rows[0] if text_at(rows[0], key)}
    found = {name: next((keys[key] for key in usual if key in keys), "") for name, usual in _USUAL_NAMES.items()}
    return {name: value for name, value in {"items": ".".join(path), **found}.items() if value}


def _lists(data: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    if isinstance(data, list) and data and isinstance(data[0], dict):
        yield path, data
    elif isinstance(data, dict) and len(path) < 4:
        for key, value in data.items():
            yield from _lists(value, (*path, key))
