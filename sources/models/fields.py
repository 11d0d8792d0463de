"""The model field for a source's address."""

from typing import Any

from django.db import models

from aggregator.encryption import decrypt_fragments
from sources.address_secrets import encrypt_url_secrets


class SourceUrlField(models.CharField):
    """A URL whose password and keys are encrypted in the database, in backups and in the history.

    Equality, uniqueness and substring lookups on the rest of the URL work as for plain text.
    """

    def db_type(self, connection: Any) -> str:
        """Ciphertext can exceed `max_length`, which limits only what is typed."""
        return "text"

    def from_db_value(self, value: str | None, *_: Any) -> Any:
        return self.to_python(value)

    def to_python(self, value: Any) -> Any:
        return value and decrypt_fragments(value)

    def get_prep_value(self, value: Any) -> Any:
        return value and encrypt_url_secrets(value)

    def value_to_string(self, obj: models.Model) -> Any:
        return self.get_prep_value(self.value_from_object(obj))
