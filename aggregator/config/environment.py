"""Helpers that read one environment variable. A bad value stops start-up with a message that gives the fix.

These messages are only in English, because translations cannot load before the settings have.
"""

import os

from django.core.exceptions import ImproperlyConfigured


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def whole_number(name: str, default: int, least: int = 0) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < least:
        raise ImproperlyConfigured(f"{name} is {value!r}. Set it to a whole number, {least} or more.")
    return int(value)
