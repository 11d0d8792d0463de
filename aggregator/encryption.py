"""Encryption of stored secrets, with keys derived from SECRET_KEY."""

import hashlib
import re
from base64 import b32decode, b32encode, urlsafe_b64encode
from contextlib import suppress
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from django.conf import settings
from django.db import models
from django.utils.crypto import salted_hmac

from aggregator.text.messages import HIDDEN

ENCRYPTED_FRAGMENT = re.compile(r"~enc~([A-Z2-7]{26,})~")


class Undecryptable(str):
    """The value of a secret that was encrypted with another key. It reads as HIDDEN.

    Saving it writes `stored` back unchanged, so the secret returns when the right key does.
    """

    stored: str


def _derive_keys(purpose: str) -> list[bytes]:
    """Return the current key, and then the previous one if it is set."""
    secrets = filter(None, (settings.SECRET_KEY, settings.PREVIOUS_SECRET_KEY))
    return [salted_hmac(purpose, "", secret, algorithm="sha256").digest() for secret in secrets]


def _build_fernet() -> MultiFernet:
    return MultiFernet(Fernet(urlsafe_b64encode(key)) for key in _derive_keys("stored secrets"))


def encrypt(text: str) -> str:
    """Empty text stays empty, so that queries can tell which rows have a secret."""
    if isinstance(text, Undecryptable):
        return text.stored
    return text and _build_fernet().encrypt(text.encode()).decode()


def decrypt(stored: str) -> str:
    try:
        return stored and _build_fernet().decrypt(stored.encode()).decode()
    except InvalidToken:
        value = Undecryptable(HIDDEN)
        value.stored = stored
        return value


def encrypt_fragment(text: str) -> str:
    """Return a URL-safe ENCRYPTED_FRAGMENT. AES-SIV is deterministic, so equal texts stay equal in queries."""
    if ENCRYPTED_FRAGMENT.search(text):
        return text
    ciphertext = AESSIV(_derive_keys("fragments")[0]).encrypt(text.encode(), None)
    return f"~enc~{b32encode(ciphertext, padded=False).decode()}~"


def decrypt_fragments(text: str) -> str:
    """Decrypt each ENCRYPTED_FRAGMENT in `text`. One that was encrypted with an unknown key stays unchanged."""

    def decrypt_match(match: re.Match[str]) -> str:
        for key in _derive_keys("fragments"):
            with suppress(InvalidTag, ValueError):
                return AESSIV(key).decrypt(b32decode(match[1], padded=False), None).decode()
        return match[0]

    return ENCRYPTED_FRAGMENT.sub(decrypt_match, text)


def any_undecryptable(*values: str) -> bool:
    return any(isinstance(value, Undecryptable) or ENCRYPTED_FRAGMENT.search(value) for value in values)


def hash_recovery_code(user_id: int, code: str) -> str:
    """Fits django-otp's 16 characters. It does not use SECRET_KEY, so the codes still work when that is lost."""
    salt = f"recovery code {user_id}".encode()
    return b32encode(hashlib.scrypt(code.encode(), salt=salt, n=2**12, r=8, p=1, dklen=10)).decode()


class EncryptedField(models.Field):
    """Text that is encrypted in the database and in backups. Queries can compare it only with the empty string."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: Any) -> str | None:
        return value and decrypt(value)

    def get_prep_value(self, value: Any) -> str:
        return encrypt(value)

    def value_to_string(self, obj: models.Model) -> str:
        return encrypt(getattr(obj, self.attname))

    def formfield(self, *args: Any, **kwargs: Any) -> Any:
        kwargs.setdefault("max_length", self.max_length)
        return super().formfield(*args, **kwargs)
