"""Computes when an edition's issues are collected, drafted and sent. Pure: each function is given the time."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from digest.models import Digest, Edition

COLLECT_BEFORE, DRAFT_BEFORE = timedelta(hours=2), timedelta(hours=1)
DAY = timedelta(days=1)
LONGEST_PERIOD_DAYS = 31


@dataclass(frozen=True)
class SendSlot:
    date: date
    send_at: datetime

    @property
    def collect_at(self) -> datetime:
        return self.send_at - COLLECT_BEFORE

    @property
    def draft_at(self) -> datetime:
        return self.send_at - DRAFT_BEFORE


def slot_on(edition: Edition, day: date, zone: ZoneInfo, at: time | None = None) -> SendSlot:
    """At a daylight saving change, a repeated local time means the first one, and a skipped one means an hour later."""
    return SendSlot(day, datetime.combine(day, at or edition.send_time, zone).astimezone(UTC))


def slot_of(digest: Digest, zone: ZoneInfo) -> SendSlot:
    """An issue's slot, at its own send time if it has one."""
    return slot_on(digest.edition, digest.date, zone, digest.send_time)


def is_skipped(edition: Edition, day: date) -> bool:
    return day.isoformat() in edition.skip_dates


def is_issue_day(edition: Edition, day: date) -> bool:
    """Whether the edition usually comes out on this day, skipped or not."""
    if edition.month_day:
        return day.day == min(edition.month_day, monthrange(day.year, day.month)[1])
    return day.weekday() in edition.weekdays


def current_slot(edition: Edition, now: datetime, zone: ZoneInfo) -> SendSlot | None:
    """The latest slot whose collection time has passed, even if its day is skipped.

    It also covers any missed slots before it.
    """
    tomorrow = now.astimezone(zone).date() + DAY
    days = (day for back in range(LONGEST_PERIOD_DAYS + 3) if is_issue_day(edition, day := tomorrow - back * DAY))
    return next((slot for day in days if (slot := slot_on(edition, day, zone)).collect_at <= now), None)


def next_slot(edition: Edition, now: datetime, zone: ZoneInfo) -> SendSlot | None:
    days = (now.astimezone(zone).date() + ahead * DAY for ahead in range(400))
    running = (day for day in days if is_issue_day(edition, day) and not is_skipped(edition, day))
    return next((slot for day in running if (slot := slot_on(edition, day, zone)).send_at > now), None)


def days_covered(edition: Edition, day: date) -> int:
    """The days since the edition's previous issue day: 1 for a daily, 7 for a weekly.

    An extra issue covers a week, or a month if the edition is a monthly.
    """
    if not is_issue_day(edition, day):
        return LONGEST_PERIOD_DAYS if edition.month_day else 7
    return next(back for back in range(1, LONGEST_PERIOD_DAYS + 1) if is_issue_day(edition, day - back * DAY))
