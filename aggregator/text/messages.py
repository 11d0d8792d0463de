"""Messages that are stored in the database and translated when they are shown."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext

from aggregator.text.released_messages import CURRENT_WORDING

# What screens and the history show in place of a secret.
HIDDEN = "••••"

StoredMessage = dict[str, Any]


def stored_message(sentence: str, /, **values: Any) -> StoredMessage:
    """Pack a message and its `%(name)s` values for a JSON column. A value may be another stored message."""
    return {"text": sentence, "with": values} if values else {"text": sentence}


def render_message(stored: Mapping[str, Any] | None) -> str:
    if not stored:
        return ""
    values = {
        name: render_message(value) if isinstance(value, dict) else value
        for name, value in stored.get("with", {}).items()
    }
    sentence = gettext(CURRENT_WORDING.get(stored["text"], stored["text"]))
    return sentence % values if values else sentence
