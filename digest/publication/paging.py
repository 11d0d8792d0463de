"""Keyset pagination, so that the last page is as cheap as the first."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import Exists, Q, QuerySet
from django.utils.translation import gettext as _

PAGE_SIZE = 25
# Without this limit, two filters with nothing in common took 0.9 s to scan a million items.
MAX_SCANNED_ROWS = 5000
CURSOR = r"^-?[0-9]{1,16}_[0-9]{1,18}$"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


class BadQuery(ValueError):
    """The request's parameters are not valid. The message says why."""

    status = 400


class NotFound(BadQuery):
    """The requested object does not exist."""

    status = 404


@dataclass(frozen=True)
class CursorPage[Row]:
    rows: tuple[Row, ...]
    # The cursor of the next page; empty on the last.
    next: str = ""


def cursor_of(moment: datetime, pk: int) -> str:
    return f"{(moment - _EPOCH) // _TICK}_{pk}"


def parse_cursor(cursor: str) -> tuple[datetime, int]:
    if not re.fullmatch(CURSOR, cursor):
        raise BadQuery(_("That page of the list does not exist. Start again from its first page."))
    ticks, pk = cursor.split("_")
    return _EPOCH + int(ticks) * _TICK, int(pk)


def _older(cursor: str, key: str, time: str) -> Q:
    if not cursor:
        return Q()
    moment, pk = parse_cursor(cursor)
    # The first condition alone bounds the index scan; the second breaks ties.
    return Q(**{f"{time}__lte": moment}) & (Q(**{f"{time}__lt": moment}) | Q(**{f"{key}__lt": pk}))


def newest_page(rows: QuerySet[Any], key: str, cursor: str, size: int, time: str = "news_at") -> CursorPage[int]:
    """The keys of the `size` rows that come after `cursor`, newest first. An index must end in (time, key)."""
    ordered = rows.filter(_older(cursor, key, time)).order_by(f"-{time}", f"-{key}")
    found = list(ordered.values_list(time, key)[: size + 1])
    return CursorPage(
        tuple(pk for _moment, pk in found[:size]), cursor_of(*found[size - 1]) if len(found) > size else ""
    )


def bounded_scan_page(rows: QuerySet[Any], wanted: Exists, key: str, cursor: str, size: int) -> CursorPage[int]:
    """Like `newest_page`, for filters that few rows may match.

    It scans at most MAX_SCANNED_ROWS, so a page may be short or empty.
    """
    ordered = rows.filter(_older(cursor, key, "news_at")).order_by("-news_at", f"-{key}")
    for moment, pk in ordered.values_list("news_at", key)[MAX_SCANNED_ROWS - 1 : MAX_SCANNED_ROWS]:
        within = Q(news_at__gte=moment) & (Q(news_at__gt=moment) | Q(**{f"{key}__gte": pk}))
        page = newest_page(rows.filter(within, wanted), key, cursor, size)
        return CursorPage(page.rows, page.next or cursor_of(moment, pk))
    return newest_page(rows.filter(wanted), key, cursor, size)
