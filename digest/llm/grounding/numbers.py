"""Parses numbers, amounts and dates in English and Chinese, so that "$1.5B" equals "15 亿美元"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise

from aggregator.text.amounts import HAN_DIGITS, HAN_SCALES, SCALE_WORDS, parse_amount, scale_of
from aggregator.text.normalize import normalize_width, simplified


def _parse_table(text: str) -> dict[str, str]:
    """Maps each spelling to its meaning, from rows of "meaning: spelling spelling...".

    An underscore stands for a space.
    """
    rows = (row.split(":") for row in text.strip().splitlines())
    return {word.replace("_", " "): meaning.strip() for meaning, words in rows for word in words.split()}


def _regex_any_of(words: object) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))  # type: ignore[call-overload]


CURRENCY_WORDS = _parse_table("""
    USD: $ us$ usd dollar dollars us_dollars 美元 美金 刀
    CNY: ¥ cn¥ rmb cny yuan renminbi 元 人民币 元人民币
    EUR: € eur euro euros 欧元
    GBP: £ gbp pound pounds 英镑
    JPY: jpy yen 日元
    HKD: hk$ hkd hong_kong_dollars 港元 港币
    KRW: ₩ krw won 韩元
    INR: ₹ inr rupees 卢比""")
_TIME_UNIT_WORDS = _parse_table("""
    second: second seconds 秒
    minute: minute minutes 分钟
    hour: hour hours 小时 个小时
    day: day days 天
    week: week weeks 周 个星期
    month: month months 个月
    year: year years 年 周年 岁""")
CURRENCIES, TIME_UNITS = frozenset(CURRENCY_WORDS.values()), frozenset(_TIME_UNIT_WORDS.values())
_UNITS = (
    CURRENCY_WORDS
    | _TIME_UNIT_WORDS
    | _parse_table("%: % percent per_cent pct percentage_points percentage_point 个百分点")
)
_ONES = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_WORDS = (
    {word: value for value, word in enumerate(_ONES.split())}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {word: value for value, word in enumerate(_ORDINALS.split(), 1)}
)
# Words that imply a number without stating it.
_IMPLIED = _parse_table("""
    50%: half halve halved halves halving 一半 减半 半数
    2: both pair couple twice double doubled doubles doubling twin 翻倍 翻番 双
    3: trio triple tripled triples
    10year: decade
    100year: century
    1000: per_thousand
    1000000: per_million
    1: a an single last annual""")
_MONTHS = "January February March April May June July August September October November December"
_MONTH_OF = {name[:length]: n for n, name in enumerate(_MONTHS.split(), 1) for length in (3, 9)} | {"Sept": 9}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_DAY, _YEAR, _HAN_SMALL = r"(?:3[01]|[12]\d|0?[1-9])", r"(?:19|20)\d\d", "[一二三四五六七八九十]{1,3}"
_DATES = [
    re.compile(pattern)
    for pattern in (
        rf"(?<!\d)(?P<year>{_YEAR})[-/.](?P<month>1[0-2]|0?[1-9])[-/.](?P<day>{_DAY})(?!\d)",
        rf"(?:(?P<year>{_YEAR}) ?年 ?)?(?<![\d.])(?P<month>1[0-2]|0?[1-9]|{_HAN_SMALL}) ?月"
        rf"(?: ?(?P<day>{_DAY}|{_HAN_SMALL}) ?[日号])?",
        rf"(?:(?<![\w.-])(?P<early>{_DAY})(?:st|nd|rd|th)? (?:of )?)?\b(?P<month>{_regex_any_of(_MONTH_OF)})\b"
        rf"(?:\.? (?P<day>{_DAY})(?:st|nd|rd|th)?\b(?![.,]\d))?(?:\.?,? (?P<year>{_YEAR})\b)?",
        rf"\b(?P<weekday>{'|'.join(_WEEKDAYS)})s?\b|(?:周|星期|礼拜)(?P<han_weekday>[一二三四五六日])",
    )
]
_DIGITS = r"\d{1,3}(?:,\d{3})+(?:\.\d{1,9})?|\d{1,18}(?:\.\d{1,9})?"
_NUMBER = re.compile(
    rf"""(?P<sign>(?:us|hk|cn)?[$¥€£₩₹]|\b(?:usd|rmb|cny|eur|gbp|jpy|hkd)|人民币|百分之)?[ ]?
    (?: (?P<dotted>\d{{1,9}}(?:\.\d{{1,9}}){{2,5}})
      | (?P<han>(?:(?:{_DIGITS})[ ]?[多余]?[百千万亿]{{1,3}}){{1,3}}
          |[{"".join(HAN_DIGITS)}十百千][{"".join(HAN_DIGITS | HAN_SCALES)}]{{0,15}}|[万亿](?=[美欧]?元))
      | (?P<digits>{_DIGITS})(?:st|nd|rd|th)?
      | \b(?P<word>(?:{_regex_any_of(_TENS.split())})[-
      ](?:{_regex_any_of(_ONES.split()[1:10])})|{_regex_any_of(_WORDS)}
          |(?:half[ ])?an?(?=[ ](?:dozen|hundred|thousand|[mb]illion|trillion)))\b)
    (?:(?P<short>[kmbt]|[mbt]n)(?![a-z])|[ -]{{1,3}}(?P<scale>{_regex_any_of(w for w in SCALE_WORDS if len(w) > 1)})\b)?
    (?:[ -]{{0,3}}[多余]?(?P<unit>(?<!\d\d)(?<!\.\d)成(?![本为功员立果交])
        |(?:{_regex_any_of(_UNITS.keys() - set("$¥€£₩₹"))})(?![a-z])))?""",
    re.X | re.I,
)
_IMPLYING = re.compile(
    rf"(?<![a-z])({_regex_any_of(_IMPLIED)})(?![a-z])(?: ({_regex_any_of(_TIME_UNIT_WORDS)})\b)?", re.I
)
_ABOUT = r"about|around|roughly|nearly|almost|approximately|some|close to|an estimated|~|约|近"
_HEDGE = re.compile(
    rf"(?:(?P<over>over|more than|at least|above|超过?|逾)|(?P<under>under|less than|不到)|{_ABOUT}) ?$"
)
_COUNTER = re.compile("[名位家款项倍轮台颗万亿]|个(?![人别体性])|人(?!工)|季度")


@dataclass(frozen=True, slots=True)
class ParsedDate:
    written: str
    year: int | None = None
    month: int | None = None
    day: int | None = None
    weekday: int | None = None


@dataclass(frozen=True, slots=True)
class ParsedNumber:
    written: str
    value: Decimal | str
    unit: str = ""
    # The rounding tolerance: half of the last written digit, if the number may have been rounded.
    slack: Decimal = Decimal(0)
    hedge: str = ""
    # The name before it, if it is a version number, and the word after it, which it counts.
    before: str = ""
    after: str = ""
    # True if it is often just an idiom ("one of", "十分"). It can then support a claim, but is not checked as one.
    loose: bool = False
    start: int = 0

    @property
    def small(self) -> bool:
        """Small numbers occur all over a text, so merely finding one proves little."""
        return not isinstance(self.value, str) and self.value < 100

    def stands_for(self, fact: ParsedNumber) -> bool:
        """Whether this number is an acceptable rounding or approximation of `fact`."""
        if isinstance(self.value, str) or isinstance(fact.value, str):
            return self.value == fact.value
        gap, reach = fact.value - self.value, self.value / 8
        near = {"over": 0 <= gap <= 2 * reach, "under": -reach <= gap <= 0, "about": abs(gap) <= reach}
        return near[self.hedge] if self.hedge else abs(gap) <= self.slack


def normalize_keeping_case(text: str) -> str:
    """Normalizes character width and converts to Simplified Chinese, keeping capitals."""
    return simplified(normalize_width(text)).translate({0x2019: "'", 0x2011: "-", 0x2010: "-"})


def parse_dates_and_numbers(text: str) -> tuple[list[ParsedDate], list[ParsedNumber]]:
    text, dates = normalize_keeping_case(text), []
    for pattern in _DATES:
        for match in pattern.finditer(text):
            if date := _date(match):
                dates.append(date)
                text = text[: match.start()] + "|" * len(match[0]) + text[match.end() :]
    numbers = [_number(match) for match in _NUMBER.finditer(text)]
    for at, (low, high) in enumerate(pairwise(numbers)):
        if re.fullmatch(r" ?(?:-|–|~|to|and|至|到) ?", text[low.start + len(low.written) : high.start]):
            numbers[at] = _range_start(low, high)
    years = [ParsedNumber(str(date.year), Decimal(date.year), loose=True) for date in dates if date.year]
    return dates, [*numbers, *years, *_implied(text)]


def _date(match: re.Match[str]) -> ParsedDate | None:
    parts = match.groupdict()
    if day := parts.get("weekday") or parts.get("han_weekday"):
        return ParsedDate(match[0], weekday=(_WEEKDAYS if day.isascii() else "一二三四五六日").index(day))
    day, year, month = parts["day"] or parts.get("early"), parts["year"], parts["month"]
    # On its own, May is more often a verb, and Jan or Mar a name.
    timely = re.search(
        r"(?i)\b(?:in|of|since|by|until|last|this|next|late|early|mid).$", match.string[: match.start()][-9:]
    )
    if month.isalpha() and month.isascii() and len(month) == 3 and not (day or year or timely):
        return None
    number = _MONTH_OF.get(month) or int(parse_amount(month))
    return ParsedDate(match[0], int(year) if year else None, number, int(parse_amount(day)) if day else None)


def _number(match: re.Match[str]) -> ParsedNumber:
    written = match[0].lstrip()
    start = match.end() - len(written)
    head, tail = match.string[max(0, start - 30) : start], match.string[match.end() : match.end() + 30]
    unit = _UNITS.get((match["sign"] or match["unit"] or "").lower(), "")
    if match["sign"] == "百分之" or match["unit"] == "成":
        unit = "%"
    value, word, han = _value(match), (match["word"] or "").lower(), match["han"] or ""
    scaled = bool(match["short"] or match["scale"] or (han and han[-1] in "万亿"))
    figures = re.sub(r"\D", "", written).strip("0")
    slack = Decimal(0)
    if isinstance(value, Decimal):
        unit = "" if unit == "year" and 1900 < value < 2100 else unit
        if (scaled or unit == "%" or "." in written) and len(figures) > 1:
            slack = Decimal(5).scaleb(value.adjusted() - len(figures))
    in_words = bool(han) and not han[0].isdigit()
    loose = (word in ("zero", "one", "first") and not (scaled or unit)) or (
        in_words
        and (han in ("一", "一两") or (han == "千万" and not unit) or not (unit or scaled or _COUNTER.match(tail)))
    )
    hedge = _HEDGE.search(head.lower())
    name = re.search(r"([A-Za-z]+)-?$|\b([A-Z][A-Za-z]*) $", head) if match["digits"] or match["dotted"] else None
    counted = re.match(r" ([a-z]{3,})", tail)
    return ParsedNumber(
        written,
        value,
        unit,
        slack,
        "over" if re.search("[多余]", written) else (hedge.lastgroup or "about") if hedge else "",
        (name[1] or name[2]).lower() if name and not (unit or scaled) else "",
        counted[1] if counted else "",
        loose,
        start,
    )


def _value(match: re.Match[str]) -> Decimal | str:
    if match["dotted"]:
        return match["dotted"]
    if word := (match["word"] or "").lower():
        value = Decimal("0.5" if "half" in word else sum(_WORDS.get(part, 1) for part in re.split("[- ]", word)))
    else:
        value = parse_amount(match["han"] or match["digits"])
    scale = scale_of(match["short"] or match["scale"] or "")
    return value * scale * (10 if match["unit"] == "成" else 1)


def _range_start(low: ParsedNumber, high: ParsedNumber) -> ParsedNumber:
    """In "5 to 10 billion dollars" the 5 is billions of dollars too."""
    bare = re.fullmatch(rf"[$¥€£]?({_DIGITS})", low.written)
    digits = re.search(_DIGITS, high.written)
    if not (bare and digits and isinstance(high.value, Decimal)) or low.before:
        return low
    first, last = parse_amount(bare[1]), parse_amount(digits[0])
    return replace(low, value=first * high.value / last, unit=low.unit or high.unit) if first < last else low


def _implied(text: str) -> Iterator[ParsedNumber]:
    for match in _IMPLYING.finditer(text):
        meaning = _IMPLIED.get(match[1].lower(), "1")
        value = meaning.rstrip("%year")
        unit = meaning.removeprefix(value) or _TIME_UNIT_WORDS.get((match[2] or "").lower(), "")
        if value != "1" or unit:
            yield ParsedNumber(match[0], Decimal(value), unit, loose=True)
