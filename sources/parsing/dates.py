"""Parses dates in the many formats that publishers use. A date with no time zone is read in the source's zone."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from email.utils import parsedate_to_datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

lazy import dateparser

_MONTHS = {
    spelling: number
    for number, name in enumerate(
        "january february march april may june july august september october november december".split(),  # noqa: SIM905
        start=1,
    )
    for spelling in (name, name[:3], name[:4])
}
_CHINESE_MONTHS = ["一", "二", "三", "四", "五", "六", "七", "八", "九", "十", "十一", "十二"]
_ZONE_HOURS = {
    **dict.fromkeys(["z", "ut", "utc", "gmt", "wet"], 0),
    **dict.fromkeys(["bst", "cet", "mez", "west", "wat"], 1),
    **dict.fromkeys(["cest", "mesz", "eet", "sast"], 2),
    **dict.fromkeys(["eest", "msk", "idt", "eat"], 3),
    **dict.fromkeys(["hkt", "sgt", "pht", "myt", "awst", "北京时间"], 8),
    "msd": 4,
    "pkt": 5,
    "ist": 5.5,
    "ict": 7,
    "wib": 7,
    "jst": 9,
    "kst": 9,
    "acst": 9.5,
    "acdt": 10.5,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
    "brt": -3,
    "adt": -3,
    "ast": -4,
    "edt": -4,
    "est": -5,
    "cdt": -5,
    "cst": -6,
    "mdt": -6,
    "mst": -7,
    "pdt": -7,
    "pst": -8,
    "akdt": -8,
    "akst": -9,
    "hst": -10,
}
_AMERICAN = {"et": "America/New_York", "ct": "America/Chicago", "pt": "America/Los_Angeles"}
# The IANA zones of the United States and Canada. The rest of the Americas writes the day first.
_MONTH_FIRST_ZONE = re.compile(
    r"US/|Canada/|[ECMP]ST\d|Pacific/Honolulu|America/(?:New_York|Chicago|Denver|Los_Angeles|Phoenix|Anchorage|Detroit|Boise"
    r"|Indiana|Kentucky|North_Dakota|Juneau|Puerto_Rico|Toronto|Montreal|Vancouver|Edmonton|Winnipeg|Regina|Halifax|St_Johns)"
)

_YEAR_FIRST = re.compile(r"(?<!\d)(?P<y>\d{4}) ?[-/.年년] ?(?P<m>\d\d?) ?[-/.月월] ?(?P<d>\d\d?)(?!\d)")
_DAY_MONTH = re.compile(r"(?<![\d:])(?P<d>\d\d?)(?:st|nd|rd|th)?[ .-]+(?P<m>\w{1,9})[ .,-]+(?P<y>\d{4}|\d\d)(?![\d:])")
_MONTH_DAY = re.compile(r"\b(?P<m>[a-z]{3,9})\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?:[\d:]+ \S* ?)?(?P<y>\d{4})\b")
_YEAR_LAST = re.compile(r"(?<!\d)(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<y>\d{4})(?!\d)")
_NO_YEAR = re.compile(r"(?<![\d:])(?P<m>\d\d?)(?:-| ?月 ?)(?P<d>\d\d?)(?![\d/-])")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:t?(\d\d)(\d\d)(\d\d)(z|[+-]\d{4})?)?")
_CLOCK = re.compile(
    r"(?P<before>上午|下午|凌晨|早上|中午|晚上|午前|午後|오전|오후)? ?(?<![\d+])"
    r"(?P<h>\d\d?)(?:[:时時点h](?P<min>\d\d?)(?:[:分](?P<s>\d\d?)(?:[.,]\d+)?)?|(?= ?[ap]\.?m\b)|[时時点])[分秒]?"
    r" ?(?P<after>[ap]\.?m\b\.?)?"
)
_OFFSET = re.compile(r"(?:^ ?|gmt ?|utc ?|\d{4} )(?P<sign>[+-])(?P<h>\d\d?):?(?P<m>\d\d)?(?![\d-])")
_ZONE_NAME = re.compile(r"北京时间|(?<![a-z])[a-z]{1,4}(?![a-z])")
_REGION_ZONE = re.compile(r"[\[(]?(?<![a-z])([a-z]{2,10}(?:/[a-z_-]+){1,2}(?:(?<=gmt)\+\d\d?|(?<=gmt-)\d\d?)?)[\])]?")
_AFTERNOON = ("p", "下午", "晚上", "午後", "오후")
_MORNING = ("a", "上午", "凌晨", "午前", "오전")
_DAYS_AGO = {"今天": 0, "今日": 0, "today": 0, "昨天": 1, "昨日": 1, "yesterday": 1, "前天": 2}
_UNITS = {"秒": 1, "sec": 1, "分": 60, "min": 60, "小时": 3600, "小時": 3600, "h": 3600, "天": 86400, "d": 86400}
_PLAIN_TIME, _PLAIN_OFFSET = r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d", r"(?!-00)[+-](?:0\d|1[0-3]):?[03]0"
_RFC_822 = re.compile(
    rf"[a-z]{{3}}, \d\d (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec) 2\d{{3}} "
    rf"{_PLAIN_TIME} (?:gmt|(?!...:){_PLAIN_OFFSET})",
    re.ASCII,
)
_ISO_8601 = re.compile(rf"2\d{{3}}-(?:0\d|1[0-2])-\d\dt{_PLAIN_TIME}(?:z|{_PLAIN_OFFSET})", re.ASCII)
_AGO = re.compile(rf"(\d{{1,4}}) ?个?({'|'.join(_UNITS)})[a-z钟鐘]* ?(?:前|ago)")


def parse_date(
    written: object, zone: tzinfo, now: datetime, *, chinese: bool = False, thorough: bool = True
) -> datetime | None:
    """Parse a date and return it in UTC, or None.

    `chinese` says that the entry is in Chinese, so CST means China Standard Time. Unless `thorough` is set, the slow
    multilingual parser is not tried.
    """
    text = " ".join(unicodedata.normalize("NFKC", str(written or "")[:120]).lower().split())
    if not text:
        return None
    try:
        moment = _read(text, zone, now, chinese, thorough)
        # Zero timestamps and year 1 are what software writes for "no date".
        return moment.astimezone(UTC) if moment and 1971 <= moment.year <= 2200 else None
    except ValueError, OverflowError:
        return None


@cache
def zone_names() -> dict[str, str]:
    """The IANA time zones, by their names in lower case."""
    return {name.lower(): name for name in available_timezones()}


def _read(text: str, zone: tzinfo, now: datetime, chinese: bool, thorough: bool) -> datetime | None:
    # The two standard forms, for speed.
    if _RFC_822.fullmatch(text):
        return parsedate_to_datetime(text)
    if _ISO_8601.fullmatch(text):
        return datetime.fromisoformat(text.upper())
    if "/" in text and (named := _REGION_ZONE.search(text)) and named[1] in zone_names():
        text, zone = text.replace(named[0], "").strip(), ZoneInfo(zone_names()[named[1]])
    if re.fullmatch(r"\d{9,10}(\.\d+)?|\d{13}", text):
        return datetime.fromtimestamp(int(text[:10].partition(".")[0]), UTC)
    if compact := _COMPACT.fullmatch(text):
        text = "{}-{}-{} {}:{}:{} {}".format(*(part or "00" for part in compact.groups()))
    if ago := _AGO.search(text):
        return now - timedelta(seconds=int(ago[1]) * _UNITS[ago[2]])
    if text in ("刚刚", "剛剛", "just now"):
        return now
    day = _day(text, zone, now.astimezone(zone))
    hour, minute, second, rest = _clock(text)
    if day is None:
        foreign = _in_another_language(text, zone, now) if thorough else None
        if foreign is None or not _CLOCK.search(text):
            return foreign
        day = foreign.year, foreign.month, foreign.day
    moment = datetime(*day, hour % 24, minute, min(second, 59), tzinfo=zone) + timedelta(days=hour // 24)
    return moment.replace(tzinfo=_zone(rest + " 北京时间" * ("北京时间" in text), moment, chinese))


def _month(name: str) -> int | None:
    if name.endswith("月"):
        number = name[:-1]
        if number in _CHINESE_MONTHS:
            return _CHINESE_MONTHS.index(number) + 1
        return int(number) if number.isdecimal() else None
    return _MONTHS.get(name)


def _day(text: str, zone: tzinfo, today: datetime) -> tuple[int, int, int] | None:
    if found := _YEAR_FIRST.search(text):
        return int(found["y"]), int(found["m"]), int(found["d"])
    for pattern in (_DAY_MONTH, _MONTH_DAY):
        if (found := pattern.search(text)) and (month := _month(found["m"])):
            year = int(found["y"])
            return year if year > 99 else year + (2000 if year < 70 else 1900), month, int(found["d"])
    if found := _YEAR_LAST.search(text):
        first, second = int(found["a"]), int(found["b"])
        month_first = second > 12 or (first <= 12 and found["mark"] != "." and _is_month_first(text, zone))
        return (int(found["y"]), first, second) if month_first else (int(found["y"]), second, first)
    for word, days in _DAYS_AGO.items():
        if word in text:
            day = today - timedelta(days=days)
            return day.year, day.month, day.day
    if not re.search(r"\d{4}", text) and (found := _NO_YEAR.search(text)):
        month, number = int(found["m"]), int(found["d"])
        return today.year - ((month, number) > (today.month, today.day + 1)), month, number
    return None


def _is_month_first(text: str, zone: tzinfo) -> bool:
    """Return whether an ambiguous date such as 01/02/2026 starts with the month.

    A time zone in `text` decides, unless it is UTC. Otherwise the source's `zone` or a 12-hour clock does.
    """
    after_clock = _clock(text)[3]
    for name in _ZONE_NAME.findall(after_clock):
        if name in _AMERICAN or _ZONE_HOURS.get(name):
            return name in _AMERICAN or _ZONE_HOURS[name] <= -4
    offset = _OFFSET.search(after_clock)
    if offset and offset["sign"] == "-" and int(offset["h"]) >= 4 and not str(zone).startswith("America/"):
        return True
    return bool(_MONTH_FIRST_ZONE.match(str(zone)) or re.search("[ap]m", text))


def _clock(text: str) -> tuple[int, int, int, str]:
    """Hour, minute and second, and the text after them."""
    found = _CLOCK.search(text)
    if not found:
        return 0, 0, 0, ""
    hour, half = int(found["h"]), found["before"] or (found["after"] or " ")[0]
    if hour > 24:
        raise ValueError(text)
    if (half in _AFTERNOON and hour < 12) or (half == "中午" and hour < 6):
        hour += 12
    elif half in _MORNING and hour == 12:
        hour = 0
    return hour, int(found["min"] or 0), int(found["s"] or 0), text[found.end() :]


def _zone(text: str, local: datetime, chinese: bool) -> tzinfo | None:
    if found := _OFFSET.search(text):
        offset = timedelta(hours=int(found["h"]), minutes=int(found["m"] or 0))
        return timezone(-offset if found["sign"] == "-" else offset)
    for name in _ZONE_NAME.findall(text):
        # CST, IST, BST and PST each name several zones, so the source's own zone is preferred.
        if name == (local.tzname() or "").lower():
            return local.tzinfo
        if name == "cst" and (chinese or local.utcoffset() == timedelta(hours=8)):
            return timezone(timedelta(hours=8))
        if name in _ZONE_HOURS:
            return timezone(timedelta(hours=_ZONE_HOURS[name]))
        if name in _AMERICAN:
            return ZoneInfo(_AMERICAN[name])
    return local.tzinfo


def _in_another_language(text: str, zone: tzinfo, now: datetime) -> datetime | None:
    if not re.search(r"\d", text) or text.isdecimal():
        return None
    # dateparser is slow to import and takes 2 to 20 ms a date, so it gets only what the patterns above cannot parse.

    # Weekdays are dropped: Italian and Spanish "mar," is Tuesday, and would be read as March.
    text = re.sub(r"^[^\W\d]+(-feira)?\.?, ?", "", text)
    options = {
        "RELATIVE_BASE": now.astimezone(zone).replace(tzinfo=None),
        "PREFER_DATES_FROM": "past",
        "REQUIRE_PARTS": ["day", "month"],
    }
    moment: datetime | None = dateparser.parse(text, languages=_LANGUAGES, settings=options)
    return moment.replace(tzinfo=moment.tzinfo or zone) if moment else None


# With this list an unparseable date takes 30 ms. Trying all 200 languages takes seconds.
_LANGUAGES = "en zh de fr es it pt nl ru uk pl cs sk sv da nb fi tr ro hu el bg hr ca id vi th ja ko ar he hi".split()  # noqa: SIM905
