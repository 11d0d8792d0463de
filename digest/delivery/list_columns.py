"""What each column of a subscriber list means. A column that may be about consent is understood or asked about."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

from aggregator.text.csv_files import Table, normalize_heading
from aggregator.text.normalize import fold
from digest.models import Subscriber

State = Subscriber.State


class Meaning(TextChoices):
    EMAIL = "email", _("E-mail address")
    NAME = "name", _("Name")
    FIRST_NAME = "first-name", _("First name")
    LAST_NAME = "last-name", _("Last name")
    STATUS = "status", _("Status, such as active or bounced")
    SUBSCRIBED = "subscribed", _("Yes or a date means subscribed")
    UNSUBSCRIBED = "unsubscribed", _("Yes or a date means unsubscribed")
    BOUNCED = "bounced", _("Yes or a date means bounced")
    TAGS = "tags", _("Tags, separated by commas")
    REF = "ref", _("Where they signed up")
    EXTRA = "extra", _("Keep as an extra column")
    IGNORE = "ignore", _("Ignore this column")


@dataclass(frozen=True)
class Column:
    number: int  # From 1, as people count.
    heading: str
    meaning: Meaning | None  # None until the publisher has chosen.
    examples: list[str]


CONSENT = (Meaning.STATUS, Meaning.SUBSCRIBED, Meaning.UNSUBSCRIBED, Meaning.BOUNCED)

# Values and headings below are spelled as `normalize_heading` gives them: lower case, simplified, without punctuation.
_YES = {"true", "t", "yes", "y", "1", "是", "真", "对", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "si", "sim"}
_NO = {"false", "f", "no", "n", "0", "否", "假", "不", "falsch", "nein", "faux", "non", "falso", "não", "nee"}
_EMPTY = re.compile(r"null|none|nil|na|nan|无|0{8,}")
_DATE = re.compile(r"\d{4}|\d[-/.月]\d+[-/.日]|\d[- ][a-z]{3}[- ]\d", re.IGNORECASE)
_DATE_WORD = re.compile(
    "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)[a-z]*|"
    "t|z|[ap]m|at|st|nd|rd|th|utc|gmt|[a-z]{1,2}[sd]t|cet|[年月日时分秒上下午]+",
    re.IGNORECASE,
)
_STATUS_WORDS = {
    State.ACTIVE: "active subscribed enabled confirmed free paid comped optedin regular premium gifted trialed "
    "unpaid churning pastdue 已订阅 订阅 订阅中 正常",
    State.PENDING: "pending unconfirmed notyetconfirmed nonsubscribed notsubscribed neversubscribed transactional "
    "unactivated validating needsattention needsapproval paused 待确认 未确认 尚未确认 未订阅",
    State.UNSUBSCRIBED: "unsubscribed unsubscribe unsub optedout optout blocklisted blacklisted blocked suppressed "
    "spammy junk disabled inactive cancelled canceled complained archived deleted removed donotemail donotcontact "
    "退订 已退订 取消订阅 已取消订阅 已取消 黑名单 abgemeldet désabonné désinscrit",
    State.BOUNCED: "bounced hardbounce hardbounced cleaned undeliverable invalid 退信 已退信",
}
_STATES = {word: state for state, words in _STATUS_WORDS.items() for word in words.split()}
# Under Buttondown's type column, these are about payment, and the person still gets the free issues.
_TYPE_HEADINGS, _PAYMENT_TYPES = ("subscribertype", "type"), ("churned", "paused", "upcoming")
_GONE_WORDS = {word for word, state in _STATES.items() if state in (State.UNSUBSCRIBED, State.BOUNCED)}

_WHEN = "(at|on|date|time|timestamp)?"
# A heading must match one of these in full, because a prefix such as "not" reverses its meaning.
_HEADINGS = {
    Meaning.EMAIL: "(subscriber)?(e?mail)(address|adresse)?|courriel|(电子)?(邮箱|邮件)(地址)?|电邮(地址)?",
    Meaning.NAME: "(full)?name|姓名|名字|昵称",
    Meaning.FIRST_NAME: "(first|f|given)name",
    Meaning.LAST_NAME: "(last|l|sur|family)name",
    Meaning.TAGS: "tags?|labels?|groups?|segments?|标签|分组",
    Meaning.REF: "ref",
    Meaning.STATUS: "(member(ship)?|subscri(ption|ber)|email(marketing|subscription)?|marketing|newsletter|contact)?"
    "(status|state)|subscribertype|(订阅|会员|用户)?状态",
    Meaning.SUBSCRIBED: "(is|email|newsletter|marketing)?(subscribed(to(emails?|newsletters?))?|opt(ed)?in|consent|"
    "accepts(email)?marketing|active|enabled|confirmed)|newsletter|(是否|已|同意)订阅",
    Meaning.UNSUBSCRIBED: "(is|has|email|date)?(unsub(scribed?|scription)?|opt(ed)?out|"
    f"donot(e?mail|contact|send)|deleted|disabled|suppressed|complained|bl[ao]cklisted){_WHEN}|"
    "(是否)?已?(退订|取消订阅)(时间|日期)?",
    Meaning.BOUNCED: f"(is|has|email)?(hard)?(bounced|undeliverability|clean(ed|(?=time))){_WHEN}|"
    "(是否)?已?退信(时间|日期)?",
}
# Columns of well-known exports, and counts, that look like consent and are not.
_UNRELATED = re.compile(
    "activesubscription|complimentaryplan|(optin|confirm)(time|ip)|(unsub|clean)(reason(other)?|campaign(title|id))|"
    "cc|country(code)?|region|province|gender|sex|(gmt|dst)off|(member)?rating|opens|clicks|(uu)?id|no|序号|编号|"
    # Substack, beehiiv, Ghost and Buttondown: ids, payment and engagement.
    "(api|stripe)?(subscriber|subscription|secondary|customer|gift)id|(is)?(premium|paid|bestseller)|"
    ".*tiers?(ids|names)?|preferdigests|digestenabled|(cancel|churn)date|subscriptionsource(free|paid)?|"
    "subscriptionsgifted|stateprovince|subscriber(country|stateprovince|importid)|activity(rating)?|daysactive.*|"
    "commentingdisabled|(un(subscription|deliverability)|bounce)reason|riskscore"
)
# A count that happens to be 0 or 1 in every row is not a yes or no.
_COUNT_HEADING = re.compile(
    r"(num|total|unique).+|.+((?<!ac)count|rate|\d(d|mo))|comments|shares|referrals|postviews|linksclicked|revenue"
)
# Columns of our own export that an import cannot set.
_OWN_COLUMNS = ("editions", "added")
_CONSENT_HEADING = re.compile(
    "subscri|unsub|opt(ed)?(in|out)|consent|permission|gdpr|marketing|newsletter|mailable|mailing|donot|noe?mail|"
    "stat(e$|us|ut|o$)|estado|activ|aktiv|enabled|disabled|confirm|verified|bounce|cleaned|block|blacklist|suppress|"
    "spam|complain|cancel|delet|remov|archiv|churn|^left|^gone|^stop|paused|withdr|revok|"
    "abonn|a[bn](ge)?meld|abbestell|k[üu]ndig|einwillig|inscri|suscri|iscri|baja|"
    "订阅|退订|退信|状态|同意|拒收|接收|取消|黑名单|停用|禁用|注销|有效|配信|購読|状態|구독|수신|подпис|статус"
)
_JOINING_DATE = re.compile(f"(date)?(subscribed|subscription|confirmed|optin|consent){_WHEN}|(订阅|确认)(时间|日期)")
_CONSENT_TEXT = re.compile(r"unsubscribed|\bopt(ed)?.?out\b|do not (e-?mail|mail|contact)|退订|取消订阅")
_POSTAL_HEADING = re.compile("city|town|zip(code)?|post(al)?code|country|street|address1?")
_POSTAL_STATE = re.compile(
    "[a-z]{2}|nsw|vic|qld|tas|act|(new|north|south|west)[a-z]+|alabama|alaska|arizona|arkansas|california|colorado|"
    "connecticut|delaware|florida|georgia|hawaii|idaho|illinois|indiana|iowa|kansas|kentucky|louisiana|maine|maryland|"
    "massachusetts|michigan|minnesota|mississippi|missouri|montana|nebraska|nevada|ohio|oklahoma|oregon|pennsylvania|"
    "rhodeisland|tennessee|texas|utah|vermont|virginia|washington|wisconsin|wyoming|queensland|tasmania|victoria"
)


def meaning_of_heading(cell: str) -> Meaning | None:
    name = normalize_heading(cell[:100])
    return next((meaning for meaning, pattern in _HEADINGS.items() if re.fullmatch(pattern, name)), None)


def says_gone(cell: str) -> bool:
    return len(cell) < 30 and normalize_heading(cell) in _GONE_WORDS


def _is_empty(cell: str) -> bool:
    # A tick or a cross is not an empty cell, though it has no letters.
    return bool(_EMPTY.fullmatch(word)) if (word := normalize_heading(cell)) else not cell.strip("-–— ")


def _is_date(cell: str) -> bool:
    """A date alone: “left in 2024” is not one."""
    return bool(_DATE.search(cell)) and all(map(_DATE_WORD.fullmatch, re.findall(r"[^\W\d]+", cell)))


@lru_cache(maxsize=1000)
def state_in(cell: str, meaning: Meaning, heading: str = "") -> State | None:
    """What a cell of a consent column says about its person, or None if it is not understood."""
    word, empty = normalize_heading(cell), _is_empty(cell)
    if meaning == Meaning.STATUS:
        is_payment_type = word in _PAYMENT_TYPES and normalize_heading(heading) in _TYPE_HEADINGS
        return State.ACTIVE if empty or is_payment_type else _STATES.get(word)
    yes = not empty and (word in _YES or _is_date(cell))
    if meaning == Meaning.SUBSCRIBED:
        if empty:
            return State.PENDING
        return State.ACTIVE if yes else State.UNSUBSCRIBED if word in _NO else _STATES.get(word)
    if yes or word in _GONE_WORDS:
        return State.BOUNCED if meaning == Meaning.BOUNCED else State.UNSUBSCRIBED
    return State.ACTIVE if empty or word in _NO else None


def read_columns(table: Table, chosen: Mapping[int, Meaning], is_address: Callable[[str], bool]) -> list[Column]:
    """`chosen` holds the publisher's choices by column number. The other columns are read from heading and values."""
    rows = [row.cells for row in table.rows if not row.problem]
    headed = [n for n, cell in enumerate(table.header) if meaning_of_heading(cell) == Meaning.EMAIL]
    email = max(headed, key=lambda n: sum(is_address(cells[n]) for cells in rows[:100]))
    postal = any(_POSTAL_HEADING.fullmatch(normalize_heading(cell)) for cell in table.header)
    has_status = any(normalize_heading(cell) in ("status", *_TYPE_HEADINGS) for cell in table.header)
    columns = []
    for n, title in enumerate(table.header):
        values = dict.fromkeys(cells[n] for cells in rows)
        if n + 1 in chosen:
            meaning: Meaning | None = chosen[n + 1]
        elif n == email:
            meaning = Meaning.IGNORE if Meaning.EMAIL in chosen.values() else Meaning.EMAIL
        else:
            meaning = _guess_meaning(title, values, postal, has_status)
        if title or any(values):
            columns.append(Column(n + 1, title, meaning, _examples(values, meaning)))
    return columns


def _examples(values: Collection[str], meaning: Meaning | None) -> list[str]:
    """A few values. Where we have to ask, those that may be the reason come first."""
    found = [value for value in values if value]
    if meaning is None:
        found.sort(key=lambda value: not _suggests_leaving(value))
    return [" ".join(value.split())[:40] for value in found[:3]]


def _suggests_leaving(value: str) -> bool:
    return says_gone(value) or bool(_CONSENT_TEXT.search(fold(value)))


def _guess_meaning(
    title: str, values: Collection[str], has_postal_columns: bool, has_status_column: bool
) -> Meaning | None:
    name, meaning = normalize_heading(title), meaning_of_heading(title)
    filled = [value for value in values if value]
    if meaning in (Meaning.NAME, Meaning.FIRST_NAME, Meaning.LAST_NAME):
        return meaning
    if name == "type" and "regular" in values:
        meaning = Meaning.STATUS
    if meaning in CONSENT:
        if not (filled := [value for value in filled if not _is_empty(value)]):
            # An empty "subscribed" column may mean that nobody is, or that it was never filled in.
            return None if meaning == Meaning.SUBSCRIBED and values else meaning
        if any(state_in(value, meaning, title) for value in filled):
            return meaning
        is_postal = name == "state" and not _is_yes_or_no(filled) and not any(map(_suggests_leaving, filled))
        if is_postal and (
            has_postal_columns or all(_POSTAL_STATE.fullmatch(normalize_heading(value)) for value in filled)
        ):
            return Meaning.EXTRA
        return None
    if not filled or name in _OWN_COLUMNS:
        return Meaning.IGNORE
    # Where a status says who is confirmed, a missing joining date says nothing more.
    dates = filled if has_status_column else values
    if _UNRELATED.fullmatch(name) or (_JOINING_DATE.fullmatch(name) and all(map(_is_date, dates))):
        return None if any(map(says_gone, filled)) and "reason" not in name else Meaning.EXTRA
    is_count = _COUNT_HEADING.fullmatch(name) and all(map(str.isdecimal, filled))
    if _CONSENT_HEADING.search(name) or (_is_yes_or_no(filled) and not is_count) or any(map(_suggests_leaving, filled)):
        return None
    return meaning if meaning in (Meaning.TAGS, Meaning.REF) else Meaning.EXTRA


def _is_yes_or_no(values: Collection[str]) -> bool:
    """One odd cell does not hide the words beside it, but numbers must all be 0 or 1."""
    if len(values) >= 20:
        return False
    answers = [word for word in map(normalize_heading, values) if word in _YES | _NO]
    return len(answers) == len(values) or (2 * len(answers) >= len(values) and not all(map(str.isdigit, answers)))
