"""Finds headlines of one event that give different figures for the same quantity. Pure functions.

The rules are narrow, because a false claim of disagreement is worse than a missed one.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from django.utils.translation import gettext_lazy as _

from aggregator.text.amounts import parse_amount, scale_of
from aggregator.text.normalize import fold
from aggregator.text.tokens import tokens
from digest.publication.items import ItemRecord

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

MAX_REPORTS = 20
# Figures that differ by less than this share of the larger one may be roundings of one value.
MIN_RELATIVE_DIFFERENCE = Decimal("0.15")

_DIGITS = r"(?<![\d.,])(?P<digits>\d{1,3}(?:,\d{3})+|\d{1,9}(?:\.\d{1,3})?)(?![\d.,]?\d)"
_SCALE = r"(?P<scale>\ ?(?:[mb]illion|trillion|bn|mn|[kmbt])\b|\ ?[千百]?[万亿]+)"
_NUMBER = re.compile(f"{_DIGITS}{_SCALE}?")
_MONEY = rf"(?<![a-z])(?P<unit>[$€£]){_DIGITS}{_SCALE}"
_MONEY_ZH = rf"\ ?{_DIGITS}{_SCALE}(?P<unit>美元|欧元|英镑|元)"
_CURRENCY_SYMBOLS = {"美元": "$", "欧元": "€", "英镑": "£"}
# Each pattern has the figure next to the words that name its quantity.
_PATTERNS: list[tuple[StrOrPromise, list[str]]] = [
    (
        _("Amount raised"),
        [rf"\b(?:raises|raised) {_MONEY}", rf"(?:完成|获){_MONEY_ZH}.{{0,6}}融资", f"融资{_MONEY_ZH}"],
    ),
    (_("Valuation"), [rf"\bat (?:an? )?{_MONEY} valuation", rf"\bvalued at {_MONEY}", f"估值达?{_MONEY_ZH}"]),
    (_("Purchase price"), [rf"\b(?:buys?|acquires?) (?:\S+ ){{1,5}}for {_MONEY}", f"{_MONEY_ZH}收购"]),
    (_("Size of the fine"), [rf"\b(?:fined|fines(?: \S+){{1,2}}) {_MONEY}", f"(?:被罚款?|罚款){_MONEY_ZH}"]),
    (
        _("Jobs cut"),
        [
            rf"\b(?:cuts?|lays? off) {_DIGITS}{_SCALE}?(?P<unit>) (?:jobs|employees|workers|staff)\b",
            rf"裁员 ?{_DIGITS}{_SCALE}? ?(?P<unit>)人",
        ],
    ),
]
_QUANTITIES = [(name, [re.compile(each) for each in patterns]) for name, patterns in _PATTERNS]
_VERB = re.compile(
    r"\b(?:raise[sd]|valued|at|an?|to|buys?|acquires?|for|fine[sd]|cuts?|lays?|off)\b|完成|获|融资|估值达?|被罚款?|罚款|裁员|宣布|以"
)
_FUNDING_ROUND = re.compile(r"(?<=series )[a-h]\b|[a-h](?= ?轮)|\bseed\b")
# A headline with one of these may give a bound, a range, a part, a total, a rumour or the figure of another event.
_QUALIFIER = re.compile(
    r"""\b(?:over|under|than|up\ to|least|nearly|almost|about|around|total|another|more|extra|additional|further|plus
        |extension|tranche|debt|equity|cash|stock|(?:pre|post)-money|after|before|since|last|previous\w*|ago|earlier|again
        |not|no|den(?:y|ies)|could|may|might|talks|seeks?|plans?|reportedly|rumou?r\w*|said\ to|each|per|daily|a\ day
        |first|second|so\ far|including|between|by\ 20\d\d
        |(?:jobs|employees|workers|staff)\ (?:in|at|from))\b
      | [+~?？;；] | \d[a-z]*\ ?(?:[-–]|to)\ ?[$€£]?\d
      | [超近约逾传拟或将再又另曾已后前至到多余共首每不未否]|累计|追加|最高|以上|去年|消息|其中|洽谈|寻求|计划|考虑""",
    re.VERBOSE,
)


class _Figure(NamedTuple):
    value: Decimal
    unit: str
    report: ItemRecord


@dataclass(frozen=True)
class Disagreement:
    quantity: StrOrPromise
    reports: tuple[ItemRecord, ItemRecord]


def find_disagreements(reports: Sequence[ItemRecord]) -> list[Disagreement]:
    """Return at most one pair of `reports` for each quantity. They must all be credited with the same event."""
    originals = [each for each in reports if not (each.is_reprint or each.corrected)][:MAX_REPORTS]
    headlines = [(fold(each.title), each) for each in originals] if len(originals) > 1 else []
    plain = [(text, each) for text, each in headlines if _NUMBER.search(text) and not _QUALIFIER.search(text)]
    found = []
    for name, patterns in _QUANTITIES:
        pairs = combinations(_extract_figures(plain, patterns), 2)
        if pair := next((each for each in pairs if _is_conflict(*each)), None):
            found.append(Disagreement(name, (pair[0].report, pair[1].report)))
    return found


def _parse_value(match: re.Match[str]) -> Decimal:
    return parse_amount(match["digits"]) * scale_of((match["scale"] or "").strip())


def _extract_figures(headlines: list[tuple[str, ItemRecord]], patterns: list[re.Pattern[str]]) -> Iterator[_Figure]:
    for text, report in headlines:
        matches = [match for pattern in patterns for match in pattern.finditer(text)]
        if len(matches) == 1:
            unit = matches[0]["unit"]
            yield _Figure(_parse_value(matches[0]), _CURRENCY_SYMBOLS.get(unit, unit), report)


def _is_close(one: Decimal, other: Decimal) -> bool:
    return abs(one - other) <= MIN_RELATIVE_DIFFERENCE * max(one, other)


def _is_conflict(one: _Figure, other: _Figure) -> bool:
    if one.unit != other.unit or one.report.source_id == other.report.source_id:
        return False
    # A report that has the other's figure anywhere does not contradict it.
    for figure, report in ((one, other.report), (other, one.report)):
        numbers = _NUMBER.finditer(fold(f"{report.title}\n{report.summary}"))
        if any(_is_close(figure.value, _parse_value(number)) for number in numbers):
            return False
    smaller, larger = sorted((one.value, other.value))
    is_rounding = any(_round_to_one_digit(a) == b for a, b in ((smaller, larger), (larger, smaller)))
    rounds = {name for figure in (one, other) for name in _FUNDING_ROUND.findall(fold(figure.report.title))}
    return not is_rounding and len(rounds) < 2 and _has_same_subject(one.report.title, other.report.title)


def _round_to_one_digit(value: Decimal) -> Decimal:
    return value.quantize(Decimal(1).scaleb(value.adjusted()), ROUND_HALF_UP)


def _has_same_subject(one: str, other: str) -> bool:
    """Return whether the headlines have the same words before their first figure, apart from inserted ones."""
    shorter, longer = sorted((_extract_opening_words(each) for each in (one, other)), key=len)
    return bool(shorter) and shorter <= longer


def _extract_opening_words(headline: str) -> set[str]:
    opening = re.split(r"[$€£]|(?<![\w.-])\d|(?<=[^\x00-\x7f])\d", headline, maxsplit=1)[0]
    return set(tokens(_VERB.sub(" ", fold(opening))))
