"""Recognises the messages about a subscription, such as a request to confirm it. Pure."""

import re

from aggregator.text.language import length_in_words
from sources.newsletters.lines import Anchor, Line

MAX_NOTICE_WORDS = 400
MIN_ESSAY_WORDS = 50
# A notice says what it is within this many characters. Further down, any issue may thank its subscribers.
OPENING_LENGTH = 600
MAX_LINKS_SHOWN = 3

_CONFIRMATION = re.compile(
    r"""\b(?:confirm|verify|activate|complete|finish)\ (?:that\ )?(?:your?|my|the|this)\b.{0,40}?
        \b(?:subscri|e-?mail|address|account|sign.?up|registration)
    | \b(?:confirm|verify|activate)\ (?:subscription|e-?mail|sign.?up) | ^\W*please\ (?:confirm|verify)\b
    | \b(?:subscription|e-?mail)\ (?:confirmation|verification) | \b(?:verification|sign.?in|log.?in)\ (?:code|link)
    | \byes,?\ subscribe\ me | 订阅确认|验证码
    | (?:确认|验证|激活|確認|驗證).{0,12}(?:订阅|邮箱|邮件|账[户号]|訂閱|郵箱|信箱)""",
    re.VERBOSE | re.IGNORECASE,
)
_NOTICE_SUBJECT = re.compile(
    r"""^\W*(?:thanks?(?:\ you)?\ for\ (?:subscribing|signing|joining)|you.re\ (?:in|on\ the\ list|subscribed)\W*$
        |welcome(?:\ aboard|,\ \w+)?\W*$|your\ .{0,40}\b(?:receipt|invoice)\b|欢迎订阅|感谢.{0,4}订阅|订阅成功)""",
    re.VERBOSE | re.IGNORECASE,
)
# Essays have such subjects too, so the text decides.
_AMBIGUOUS_SUBJECT = re.compile(
    r"^\W*(?:welcome\b|your .{0,40}\b(?:payment|subscription|password)\b|欢迎(?:加入|来到))", re.IGNORECASE
)
_NOTICE_TEXT = re.compile(
    r"""\bthanks?(?:\ you)?(?:\ so\ much)?\ for\ (?:subscribing|signing\ up|joining|becoming)
    | \byou(?:.ve|.re|\ have|\ are)?\ (?:now\ |just\ |successfully\ )*(?:subscribed|signed\ up|on\ the\ list)
    | \byou(?:.ll|\ will)\ (?:now\ )?(?:receive|(?:get|hear)\b.{0,40}\b(?:inbox|e-?mail|issue|every|week))
    | \b(?:glad|happy|excited|thrilled)\ (?:to\ have\ you|you.re\ here) | \breset\ your\ password
    | \byour\ (?:\w+\ )?(?:subscription|payment|password|card)\ (?:has|was|will|is\ (?:now|confirmed|active))
    | 感谢.{0,6}(?:订阅|加入|注册)|订阅成功|[您你]将.{0,10}收到""",
    re.VERBOSE | re.IGNORECASE,
)
_CONFIRMING_LINK = re.compile(r"confirm|verif|activat|\byes\b|sign.?in|log.?in|确认|验证|激活|確認|驗證", re.IGNORECASE)
_URL = re.compile(r"https?://[^\s<>，。）]+", re.IGNORECASE)


def asks_for_confirmation(subject: str, lines: list[Line]) -> bool:
    """A short message whose subject or button asks the reader to confirm something."""
    if sum(length_in_words(line.text) for line in lines) > MAX_NOTICE_WORDS:
        return False
    buttons = [anchor.text for line in lines for anchor in line.anchors if anchor.text == line.text]
    return any(_CONFIRMATION.search(text) for text in (subject, *buttons))


def is_notice(subject: str, sender_name: str, lines: list[Line]) -> bool:
    """Return whether the message is a welcome, a receipt or the like, which is not news."""
    if not _AMBIGUOUS_SUBJECT.search(subject) or _NOTICE_SUBJECT.search(subject):
        return bool(_NOTICE_SUBJECT.search(subject))
    text = " ".join(line.text for line in lines)
    ends_with_sender = bool(sender_name) and re.sub(r"\W+$", "", subject).casefold().endswith(sender_name.casefold())
    is_short = length_in_words(text) < MIN_ESSAY_WORDS
    return ends_with_sender or is_short or bool(_NOTICE_TEXT.search(text[:OPENING_LENGTH]))


def web_links(line: Line) -> list[Anchor]:
    anchors = line.anchors or [Anchor(url, url) for url in _URL.findall(line.text)]
    return [Anchor(anchor.text, anchor.href.strip()) for anchor in anchors if _URL.match(anchor.href.strip())]


def confirmation_links(lines: list[Line]) -> list[Anchor]:
    links: dict[str, Anchor] = {}
    for anchor in (anchor for line in lines for anchor in web_links(line)):
        if _CONFIRMING_LINK.search(f"{anchor.text} {anchor.href}") and "unsubscribe" not in anchor.text.lower():
            links.setdefault(anchor.href, anchor)
    return list(links.values())[:MAX_LINKS_SHOWN]
