"""Settings for the embedding model. Upper-case names here become Django settings."""

import re
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from aggregator.config.environment import text


def embedding_model(value: str) -> str:
    """Validate the setting and return a Hugging Face model name, a folder's absolute path, or "off"."""
    if value.lower() == "off":
        return "off"
    folder = Path(value).expanduser()
    if folder.is_dir() or value.startswith(("/", "~", ".")):
        # A missing folder is reported in the admin and does not stop start-up: its disk may not be mounted yet.
        return str(folder.resolve())
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", value):
        raise ImproperlyConfigured(
            f"COPYDESK_EMBEDDING_MODEL is {value!r}. Set it to a model's name on the Hugging Face hub (owner/name), "
            "to a folder that holds one, or to off."
        )
    return value


EMBEDDING_MODEL = embedding_model(
    text("COPYDESK_EMBEDDING_MODEL", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
)
