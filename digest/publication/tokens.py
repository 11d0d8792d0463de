"""Tokens that let a program read a private site."""

import hashlib
import secrets

from django.utils import timezone

from aggregator.db.deferred import write_later
from digest.models import ReaderToken


def fingerprint(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def new_token() -> str:
    return secrets.token_urlsafe(24)


def is_valid_token(token: str, for_subscribers: bool = False) -> bool:
    row = ReaderToken.objects.filter(fingerprint=fingerprint(token), revoked=False)
    row = row.filter(manages_subscribers=True) if for_subscribers else row
    today = timezone.localdate()
    for used_on in row.values_list("used_on", flat=True):
        if used_on != today:
            write_later(lambda: row.update(used_on=today))
        return True
    return False
