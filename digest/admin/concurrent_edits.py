"""Lets two people edit one thing: a form saves only the fields that were changed in it.

A form sends `initial-NAME` with each field, which is the value that the person started from.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from digest.editorial.audit import ActionRefused

INITIAL = "initial-"


@dataclass(frozen=True)
class StoredField:
    """A form field's value as it is stored now."""

    label: str
    value: str
    # For a field with choices, the name of each value.
    names: Mapping[str, str] = field(default_factory=dict)

    def display(self, value: str) -> str:
        return self.names.get(value, value)


class EditConflict(ActionRefused):
    """Its message is a form that shows both versions, and sends the same request again with the person's choice."""


def has_initial_values(request: HttpRequest) -> bool:
    return any(name.startswith(INITIAL) for name in request.POST)


def merge_changes(request: HttpRequest, stored: Mapping[str, StoredField]) -> bool:
    """Replace each field of `request.POST` that the person did not change with its stored value.

    Returns whether anything is left to save. Raises EditConflict if someone else changed a field that they changed.
    Call it in the transaction that saves.
    """
    posted, merged = request.POST, request.POST.copy()
    discarded, conflicts = posted.get("discard", "").split(), {}
    for name, now in stored.items():
        if (initial := posted.get(INITIAL + name)) is None:
            continue
        mine = posted.get(name, "")
        if name in discarded or _same(mine, initial):
            merged[name] = now.value
        elif not (_same(now.value, initial) or _same(now.value, mine)):
            conflicts[name] = now
    request.POST = merged  # type: ignore[assignment]
    if conflicts:
        raise EditConflict(_conflict_form(request, posted.dict(), conflicts))
    return any(not _same(merged.get(name, now.value), now.value) for name, now in stored.items())


def _same(one: str, other: str) -> bool:
    return one.strip().splitlines() == other.strip().splitlines()


def _conflict_form(request: HttpRequest, posted: dict[str, str], conflicts: Mapping[str, StoredField]) -> str:
    again = posted | {INITIAL + name: now.value for name, now in conflicts.items()}
    context = {
        "again": [(name, value) for name, value in again.items() if name not in ("csrfmiddlewaretoken", "discard")],
        "discard": " ".join([*posted.get("discard", "").split(), *conflicts]),
        "conflicts": [
            {"label": now.label, "theirs": now.display(now.value), "mine": now.display(posted.get(name, ""))}
            for name, now in conflicts.items()
        ],
    }
    return render_to_string("desk/conflict.html", context, request)


def tell_refusal(request: HttpRequest, refusal: ActionRefused) -> None:
    messages.error(request, refusal.args[0] if isinstance(refusal, EditConflict) else str(refusal))


def refusal_for_script(request: HttpRequest) -> HttpResponse | None:
    """editor.js keeps what was typed, so it needs only the messages. A plain form needs its page again."""
    if request.method == "POST" and request.headers.get("X-Requested-With") == "fetch":
        return HttpResponse(render_to_string("desk/issue/toast.html", request=request), status=409)
    return None
