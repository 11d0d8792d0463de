"""Corrects what particular services put in their feeds' entries. Pure."""

import re
from datetime import UTC, datetime

from aggregator.text.sentences import sentences

_ALERT_LINK = re.compile(r"https?://(?:www\.)?google\.[a-z.]{2,6}/url\?")
_OUTLET_SUFFIX = re.compile(r"(?<=\S)\s[-–—]\s(?:[\w.-]+\.[a-z]{2,}|(?![a-z]+\s)\S+(?:\s(?![-–—]\s)\S+){0,5})$")

_ARXIV_ID = re.compile(r"(?:arxiv(?:\.org)?:|arxiv\.org/(?:abs|pdf)/)(\d\d)(0[1-9]|1[0-2])\.\d{4,5}(?:v(\d+))?", re.I)
_ARXIV_REPLACEMENT = re.compile(r"Announce Type: replace|\] UPDATED\)")
_BIORXIV_ID = re.compile(r"(?:bio|med)rxiv\.org/\S*?/(20\d\d)\.(0[1-9]|1[0-2])\.\d\d\.\d+v(\d+)")

_OFFER = re.compile(
    r"""\d\ ?%\ (?:off|discount) | [$€£]\d+\ (?:off|in\ (?:free\ )?credits?)
    | \bsave\ (?:up\ to\ )?[$€£]?\d+%?\ (?:on|with)
    | \b(?:promo|discount|coupon|referral|use|using|with)\ (?:the\ |my\ |our\ )?(?:code|coupon)\b
        :?\ ["“']?(?-i:[A-Z\d]{3})
    | \b(?:promo|discount|coupon)\ code | \bfree\ trial\b | \b(?:months?|days?|weeks?)\ (?:for\ )?free\b
    | \btry\ .{1,40}\ (?:for\ free|free\ for|today)\b | \bsponsor(?:ed\ by|ing\ (?:this|today)|s?:|\ of\ (?:this|today))
    | \b(?:today.s|our)\ sponsor | \bbrought\ to\ you\ by | \baffiliate\ links? | \bpatreon\b | \bmerch\b
    | \b(?:use|using|with|through)\ (?:my|our)\ link | \b(?:join|support|subscribe\ to)\ (?:my|our|this|the\ channel)\b
    | 优惠[码券]|折扣码|邀请码|[\d一二三四五六七八九]\ ?折(?!叠)|立减|免费试用|赞助|一键三连""",
    re.VERBOSE | re.IGNORECASE,
)
_CHAPTER = re.compile(r"\W*\d{1,2}:\d\d(?::\d\d)?\b")
_CALL_TO_ACTION = re.compile(
    r"\W*(?:try|get|check out|sign up|download|visit|go to|head to|grab|start)\b.*https?://", re.I
)
# A longer line may also describe the recording, so only its promotional sentences are removed.
MAX_OFFER_SENTENCES = 3


def strip_alert_outlet(title: str, raw_link: str) -> str:
    """Google Alerts, whose links all go through Google's redirector, appends " - Outlet" to each headline."""
    return _OUTLET_SUFFIX.sub("", title) if _ALERT_LINK.match(raw_link) else title


def find_first_version_month(identifiers: str, text: str) -> datetime | None:
    """Return the start of the month in a preprint's identifier if the entry announces a later version, else None."""
    if match := _BIORXIV_ID.search(identifiers):
        return datetime(int(match[1]), int(match[2]), 1, tzinfo=UTC) if int(match[3]) > 1 else None
    opening = f"{identifiers} {text[:80]}" if text.startswith("arXiv:") else identifiers
    matches = _ARXIV_ID.findall(opening)
    if matches and (_ARXIV_REPLACEMENT.search(opening) or any(int(version or 1) > 1 for *_, version in matches)):
        return datetime(2000 + int(matches[0][0]), int(matches[0][1]), 1, tzinfo=UTC)
    return None


def strip_recording_promotions(description: str) -> str:
    """Return the description of a video or podcast without its offers and chapter list."""
    lines = []
    for line in description.split("\n"):
        if _OFFER.search(line):
            parts = sentences(line)
            first_index = next((index for index, part in enumerate(parts) if _OFFER.search(part)), 0)
            line = " ".join(parts[:first_index]) if len(parts) > MAX_OFFER_SENTENCES else ""
        if line and not _CHAPTER.match(line) and not _CALL_TO_ACTION.match(line):
            lines.append(line)
    return "\n".join(lines)
