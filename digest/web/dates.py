"""Formats dates for the active language."""

from datetime import date, datetime
from functools import lru_cache

from django.utils import timezone
from django.utils.dateformat import format as formatted
from django.utils.translation import get_language, pgettext


@lru_cache(2048)
def _formatted(day: date, pattern: str, language: str | None) -> str:
    return formatted(day, pattern)


def _written(day: date, pattern: str) -> str:
    return _formatted(day, pattern, get_language())


def long_date(day: date) -> str:
    return _written(_local(day), pgettext("date format", "l, F j, Y"))


def short_date(day: date) -> str:
    return _written(_local(day), pgettext("date format", "M j, Y"))


def month_name(day: date) -> str:
    return _written(day, pgettext("date format", "F Y"))


def clock(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%H:%M}"


def _local(day: date) -> date:
    return timezone.localdate(day) if isinstance(day, datetime) else day
