"""The pack part that holds a field's ranking weights."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from digest.models import InstalledPart
from digest.packs.base import PackPart, ReportError, read_record, unknown_name_message
from digest.packs.files import KeyPath
from digest.packs.merging import Record, Records

KINDS_PREFIX = "kinds."
TABLES = dict.fromkeys(("features", "kinds", "words", "text", "meaning"))
_SHARED_FEATURES = (
    *(
        "article_score",
        "age",
        "followed_source",
        "source_volume",
        "first_hand",
        "own_news",
        "follow_up",
        "other_language",
    ),
    *("summary", "text_length", "event", "opinion", "plain_headline", "figure", "long_headline", "company"),
    *(f"{measure}_{each}" for measure in ("similar", "closest") for each in ("reports", "papers", "posts", "threads")),
    *("mention_count", "growth", "sources", "native_sources", "other_carriers", "place", "announcement", "essay"),
)
FEATURES = dict.fromkeys(
    (
        *("base", "papers", "mentions", "headlines", "headline_share", "thread", "tutorial", "customer_story"),
        *(prefix + name for prefix in ("", "papers_", "mentions_", "headlines_") for name in _SHARED_FEATURES),
    )
)
TEXT_GROUPS = dict.fromkeys(("articles", "headlines", "papers", "mentions"), "")
MAX_POINTS = 200
_NUMBERS = re.compile(r"(?:-?\d{1,3}(?:\.\d+)?(?:\s+|$))*")
_TERM_TABLE = re.compile(r"\s*+(?:[^\s:]++:-?\d{1,3}+(?:\s++|$))*+")


@lru_cache(maxsize=len(TEXT_GROUPS))
def parse_term_table(table: str) -> dict[str, int]:
    """Return the points by term from a text such as "launch:12 tutorial:-8"."""
    return {term: int(points) for term, _colon, points in (pair.partition(":") for pair in table.split())}


class RankingPart(PackPart):
    name, title = "ranking", gettext_lazy("Ranking weights")

    def read(self, document: dict[str, Any], complain: ReportError) -> Records:
        records = Records()
        for table, given in document.items():
            if table not in TABLES:
                complain((table,), unknown_name_message(table, TABLES))
            elif table == "meaning":
                records[table] = _read_points(given, {"model": "", "offset": 0, "weights": ""}, (table,), complain)
                if not _NUMBERS.fullmatch(records[table]["weights"]):
                    complain((table, "weights"), _("“weights” should be numbers with spaces between them."))
            elif table == "text":
                records[table] = read_record(given, TEXT_GROUPS, (table,), complain)
                for group in (group for group, terms in records[table].items() if not _TERM_TABLE.fullmatch(terms)):
                    complain((table, group), _("Write each term with its points, as in “launch:12 tutorial:-8”."))
            elif table == "kinds" and isinstance(given, dict):
                for key, kind in given.items():
                    blank = {"name": key, "name_zh": "", "points": 0, "headline_points": 0, "keywords": []}
                    records[KINDS_PREFIX + key] = _read_points(kind, blank, (table, key), complain)
            else:
                names = given if table == "words" and isinstance(given, dict) else FEATURES
                record = _read_points(given, dict.fromkeys(names, 0), (table,), complain)
                records[table] = {name: points for name, points in record.items() if points}
        return records

    def document(self, records: Records) -> dict[str, Any]:
        kinds = {key.removeprefix(KINDS_PREFIX): kind for key, kind in records.items() if key not in TABLES}
        return ({"kinds": kinds} if kinds else {}) | {key: table for key, table in records.items() if key in TABLES}

    def installed(self) -> Records:
        """Weights belong to one field, so unlike other parts they do not outlast a change of pack.

        A pack that came without the file, as those of earlier releases did, uses the bundled one with the same id.
        """
        packs = dict(InstalledPart.objects.filter(name__in=["pack", self.name]).values_list("name", "pack"))
        pack = packs.get("pack", "")
        return super().installed() if packs.get(self.name) == pack else _bundled(pack)


def _read_points(given: Any, blank: Record, place: KeyPath, complain: ReportError) -> Record:
    record = read_record(given, blank, place, complain)
    for name, value in record.items():
        if isinstance(value, int) and abs(value) > MAX_POINTS:
            complain((*place, name), _("“%(name)s” should be between -200 and 200.") % {"name": name})
    return record


@cache
def _bundled(pack: str) -> Records:
    file = Path(__file__).parent / pack / "ranking.toml"
    document = tomllib.loads(file.read_text("utf-8")) if pack and file.is_file() else {}
    return RankingPart().read(document, lambda place, why: None)
