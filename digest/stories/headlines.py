"""Cleans labels and outlet names from headlines, and detects roundups and opinion pieces."""

import re
import unicodedata

from aggregator.text.language import length_in_words
from aggregator.text.normalize import HAN, simplified
from sources.newsletters.titles import has_roundup_title

MAX_HEADLINE_CHARS = 400  # Wire flashes put their whole text in the title; past this it is not a headline.
MAX_DECORATIONS = 8

_INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufeff]")
_DAY = r"\d{1,2}\s*月\s*\d{1,2}\s*日"
# These labels are kept, because without them the headline would claim more than its outlet did.
_NOT_A_KEPT_LABEL = r"(?!辟谣|传闻|广告|推广|更正|观点|评论|(?i:rumou?r|sponsor|ad\b|correction|opinion|satire))"
_LABELS = re.compile(
    rf"""^\s*(?:
        【{_NOT_A_KEPT_LABEL}[^】]{{1,8}}】 | \[{_NOT_A_KEPT_LABEL}[^\]\d]{{1,12}}\]
      | [\w\s]{{0,8}}?{_DAY}\s*(?:[|｜丨]|(?:电|讯|消息)\s*[,，:：])
      |
      {_NOT_A_KEPT_LABEL}(?:[{HAN}]{{2,4}}|\w{{1,5}}(?:快讯|异动|独家|观察|头条|专访|前线|首发|动态|焦点|深度))\s*[|｜丨]
      | (?:快讯|独家|突发|重磅|刚刚|最新|官宣|首发|快訊|獨家|突發|剛剛)(?:消息|新闻)?\s*[:：!！,，]
      | (?P<speaker>[^：:]{{2,20}})[：:]\s*(?=(?P=speaker))
      | (?i:breaking(?:\ news)?|exclusive|just\ in|updated?(?:\ \d)?|scoop|watch|video|live)\s*(?::|\s[-–—|]\s)
    )\s*""",
    re.VERBOSE,
)
_BYLINE = re.compile(r"\s\([A-Z][^()/\d]{1,30} [^()/\d]{2,30}/[^()/]{2,40}\)$")
EMOJI = "\u2600-\u27bf\u2b00-\u2bff\u23e9-\u23fa\U0001f000-\U0001faff\ufe0f"
_LEADING_DECORATION = re.compile(rf"^(?:[{EMOJI}\s]|#+\s)+")
# What Nitter and RSSHub put before a post that is reposted, forwarded, pinned or a reply.
BRIDGE_PREFIX = re.compile(
    rf"^[{EMOJI}\u21a9\s]*(?:(?:RT by|RT|R to) @[\w.]+:|Pinned:|Forwarded [Ff]rom [^:\n]{{1,40}}[:\n])\s*"
)
# Emoji, an address, a hashtag or a handle. One hashtag or handle after a word may be part of the sentence.
_TRAILING_DECORATION = re.compile(
    rf"""(?: (?<![{EMOJI}])[{EMOJI}]++ | \shttps?://\S++ | (?:\s?\#[^\W\d]\w*+){{2,}}+(?:\s@\w++)?
           | \s\((?:[^()/]{{1,30}}\s?/\s?|via\s)?@\w++\) | \s(?:[-–—|]|via)\s@\w++ )$""",
    re.VERBOSE,
)
# The full stop of a headline that is one sentence. Short words may be abbreviations.
_FULL_STOP = re.compile(r"^((?:(?![.!?]\s)[^。！？])+?)(?:。|(?<=[a-z]{4})\.)$")
# These aggregators end every headline with the name of the outlet that they link to.
_NAMED_BY = (
    (re.compile(r"google\W?(?:news|新闻)|news\.google", re.IGNORECASE), re.compile(r"\s-\s(?:(?!\s-\s).){2,50}$")),
    (re.compile(r"(?:tech|media)(?:meme|gazer)", re.IGNORECASE), re.compile(r"\s\([^()]{2,60}\)$")),
)
# A column, event or site after a bar. A columnist's name stays, because it shows that the piece is an opinion.
_COLUMN = re.compile(
    rf"\s*[|｜丨]\s*(?!Letters|Editorial|Analysis|Review){_NOT_A_KEPT_LABEL}(?:[A-Z][\w.]+|(?=.*[{HAN}])[^|｜丨，：]{{2,12}})$"
)
MIN_WORDS_BEFORE_COLUMN = 7
_SUFFIXES = (
    re.compile(r"(?:\s+[-–—]\s+|\s*[|｜丨]\s*|(?<=[^\x00-\x7f])(?:_|-{1,2}|—{1,2}))([^-–—|｜丨_]{2,40})$"),
    re.compile(r"\s*[(（]([^()（）]{2,40})[)）]$"),
)
_OUTLET = re.compile(
    r"""(?:\w{1,4}(?:(?<![联电])[网網]|(?<![财预举])[报報]|社|新闻|新聞|财经|財經|之家|周刊|频道|氪)
      | [\w-]+\.(?:com|net|org|cn|io|eu|co\.uk)
      | (?:[A-Z][\w.']*\ ){1,3}
        (?:News|Times|Post|Journal|Herald|Tribune|Wire|Magazine|Blog|Press|Insider|Finance|Daily|Today|Gazette|Telegraph)
      | The\ Times\ of\ [A-Z]\w+
      | Reuters|Bloomberg|CNN|CNBC|BBC|NPR|WSJ|Axios|Politico|Forbes|TechCrunch|WIRED|Fortune|Variety|Barron's
      | Al\ Jazeera|Fox\ Business|Engadget|Gizmodo|Mashable|VentureBeat|Ars\ Technica|Euronews|Semafor|ZDNET|CNET
      | The\ (?:Verge|Guardian|Information|Register|Economist|Atlantic|Hill|Independent))""",
    re.VERBOSE,
)
# A ticker, or a site's name and slogan at the end.
_CLUTTER = re.compile(rf"(?<!\s)(?:\s*[(（][A-Z\d]{{1,6}}\.[A-Z]{{1,2}}[)）]|(?:\s*--\s*[{HAN}]{{2,8}}){{2}}$)")
_RECAP = re.compile(
    r"^last week\b.{0,12} in\b|\b(?:news|announcements|updates) .*in the (?:past|last) \d+ (?:hours|days)"
)
_OPINION = re.compile(
    r"""[?？]\s*$ | ^(?:opinion|analysis|comment(?:ary)?|editorial|review|column|why|how|what)\b
      | (?<!\.)\b(?:(?-i:I)|my|your?)\b | \bhere['’]s\b
      | \s\|\s(?-i:Letters|Editorial|[A-Z][a-z]+(?:\ [A-Z][\w'’-]+){1,2})$
      | 评论|观点|社论|解读|为什么|为何|如何|背后|我们|[!！]""",
    re.VERBOSE | re.IGNORECASE,
)


def clean_headline(title: str, outlet: str = "") -> str:
    """The headline without column labels, datelines, tickers, credits, emoji, hashtags or the outlet's name."""
    whole = " ".join(_INVISIBLE.sub("", title[:MAX_HEADLINE_CHARS]).split())
    text = _BYLINE.sub("", _CLUTTER.sub("", _without_decoration(BRIDGE_PREFIX.sub("", whole))))
    for aggregator, credit in _NAMED_BY:
        if text == whole and aggregator.search(outlet):
            text = credit.sub("", text)
    for pattern in _SUFFIXES * 2:
        text = _LABELS.sub("", text)
        if (suffix := pattern.search(text)) and _names_an_outlet(suffix[1].strip(), outlet):
            text = text[: suffix.start()]
    if (column := _COLUMN.search(text)) and length_in_words(text[: column.start()]) >= MIN_WORDS_BEFORE_COLUMN:
        text = text[: column.start()]
    return _FULL_STOP.sub(r"\1", _without_decoration(text)) or whole


def _without_decoration(text: str) -> str:
    text = _LEADING_DECORATION.sub("", text).rstrip()
    for _ in range(MAX_DECORATIONS):
        if not (found := _TRAILING_DECORATION.search(text)):
            break
        text = text[: found.start()].rstrip()
    return text


def _names_an_outlet(suffix: str, outlet: str) -> bool:
    ending, name = _letters(suffix), _letters(outlet)
    ours = min(len(ending), len(name)) > 1 and (
        name.startswith(ending) or ending.removeprefix("the") in (name, f"{name}blog")
    )
    return ours or bool(_OUTLET.fullmatch(suffix))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def is_roundup(title: str, series: tuple[str, ...] = ()) -> bool:
    """Whether the piece lists several events."""
    start = simplified(unicodedata.normalize("NFKC", title[:MAX_HEADLINE_CHARS])).lstrip("[").casefold()
    is_series = start.startswith(tuple(name.casefold() for name in series))
    return is_series or bool(_RECAP.search(start)) or has_roundup_title(title)


def is_opinion(title: str) -> bool:
    """Whether the headline argues, asks or teases rather than reports."""
    return bool(_OPINION.search(title[:MAX_HEADLINE_CHARS]))


def is_untitled(title: str, text: str) -> bool:
    """Return whether `title` is only the start of `text`, as in a feed of posts."""
    start, opening = (
        "".join(_LEADING_DECORATION.sub("", BRIDGE_PREFIX.sub("", part)).split())
        for part in (title[:MAX_HEADLINE_CHARS].rstrip(".… "), text[: 2 * MAX_HEADLINE_CHARS])
    )
    return bool(text) and opening.startswith(start[:60])
