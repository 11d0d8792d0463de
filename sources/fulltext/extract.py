"""Extracts an article's text from its web page, and decides whether an entry is only a teaser. Pure functions."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from aggregator.text.normalize import CJK, one_line
from sources.adapters.base import FetchedDocument, ParseError
from sources.fulltext.topic import overlap, share, terms
from sources.parsing.url_utils import clean_url
lazy from sources.discovery.extract import extract_page_links
lazy from sources.fulltext.main_text import main_text
lazy from sources.parsing.css_selectors import load_page, text_in, value_in

MAX_PAGE_BYTES = 5_000_000
_FULL_TEXT_LENGTH = 900  # In letters; a CJK character counts as three. Teasers are shorter than this.
_SHORTEST_ARTICLE = 40
_LONGEST_NOTICE = 1500
_TEASER_COMPARED = 600
_FEWEST_TEASER_TERMS = 6  # Fewer, as in "Read the whole story", say nothing about the article.

_CJK = re.compile(f"[{CJK}]")
_CUT_OFF = re.compile(
    r"(\.\.\.|…|read (the )?(more|full|rest|whole)\b.{0,40}|continue reading.{0,150}|"
    r"(阅读|閱讀|查看|点击查看)(全文|原文|更多)|the post .{1,200} appeared first on .{1,80})\W{0,6}$"
)
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]?(?:\s|$)|[。！？؟।]")
_DATE_TAGS = "meta[property='article:published_time'], [itemprop=datePublished], meta[name=publishdate], article time"
_FOOTER = re.compile(r"©|all rights reserved|版[权權]所有|ICP备|举报电话|\| (contact|about) us \|", re.IGNORECASE)
_APPEAL = re.compile(
    r"\b(your?|subscri\w+|members?(hip)?|(sign|log) (in|up)|unlimited|cancel)\b|您|订阅|訂閱|会员|會員|登录|登入|付费",
    re.IGNORECASE,
)
_QUOTE = re.compile('["“「]|\\bsa(id|ys)\\b|表示')
_NOTICE = re.compile(
    r"(enable|turn on|activate|allow|requires?|needs?|without) (\w+ ){0,3}(javascript|js|cookies)\b|"
    r"javascript (is |must be |seems to be |appears to be )?"
    r"(disabled|required|not (available|enabled|supported)|enabled|turned off)|"
    r"(we|this (web)?site|our (web)?site|partners) (and our \w+ )?uses? cookies|accept (all )?cookies|"
    r"cookie (settings|preferences)|we (value|care about|respect) your privacy|before you continue to|"
    r"(you('ve| have) been|your (request|ip|access)( address)? (has been|was|is)) (\w+ )?(blocked|denied|banned)|"
    r"^access (to this page has been )?denied|you (do not|don't) have permission to access|"
    r"(verify|verifying|confirm|prove) (that )?you('re| are) (a |not a )?(human|robot|bot)|are you a (ro)?bot\b|"
    r"checking (your browser|if the site connection)|unusual (traffic|activity) from your|wait for verification|"
    r"(complete|solve) the (security check|captcha|challenge)|ray id\b|your browser is (no longer|not) supported|"
    r"(disable|turn off) (your|any) ad ?blocker|"
    r"^(error )?(403|404|429|503)\b.{0,3}(forbidden|not found|too many|service|error)|"
    r"page (you (are|were|'re) looking for|you requested)|^page not found|not available in your (country|region)|"
    r"^(please )?(sign in|log in|subscribe) to (continue|read|view)|"
    r"(启用|啟用|开启|開啟|打开|允许).{0,8}(javascript|cookie)|(我们|我們|本网站|本網站|本站)使用 ?cookie|"
    r"环境异常|完成.{0,4}验证|请.{0,6}验证码|(拖动|按住)滑块|访问(过于|太)频繁|访问被拒绝|您的(访问|请求).{0,10}(拦截|阻断|限制)|"
    r"(页面|内容|文章)(不存在|已被?删除|已被发布者删除)|此内容因违规无法查看|请(先)?登录后|请在微信客户端打开|"
    r"javascript (aktivieren|ist deaktiviert)|(aktivieren sie|activez|activer|habilita|activa) (le )?javascript|"
    r"wir (verwenden|nutzen) cookies|nous utilisons des cookies|utilizamos cookies",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class ExtractedArticle:
    text: str = ""
    title: str = ""
    published: datetime | None = None
    image: str = ""
    canonical: str = ""
    description: str = ""
    outbound_urls: tuple[str, ...] = ()


def weighted_length(text: str) -> int:
    return len(text) + 2 * len(_CJK.findall(text))


def is_teaser(text: str, *, whole: bool) -> bool:
    if (
        len(text) < 3 * _FULL_TEXT_LENGTH
        and _CUT_OFF.search(text[-300:].rpartition("\n")[2].lower())
        and not (whole and len(text) < 400)
    ):
        return True
    return not whole and len(text) < _FULL_TEXT_LENGTH and weighted_length(text) < _FULL_TEXT_LENGTH


def _is_prose(line: str) -> bool:
    """Whether a line reads as prose. A Chinese comma counts, because Chinese paragraphs often lack a full stop."""
    return bool(_SENTENCE_END.search(line) or "，" in line or weighted_length(line) > 200) and not _FOOTER.search(line)


def _notices(text: str) -> set[str]:
    return {found[0].lower() for found in _NOTICE.finditer(text.replace("’", "'"))}


def is_article(text: str, title: str = "") -> bool:
    """False for what sites show instead of an article: block notices, cookie walls, JavaScript shells and bare
    footers.
    """
    size = weighted_length(text)
    if size > 2 * _LONGEST_NOTICE:
        return True
    notices = _notices(text)
    # An article about cookie walls says so in its headline.
    on_topic = re.search(r"cookie|javascript|captcha|验证", title, re.IGNORECASE) and size > 400
    if not on_topic and len(notices) >= (1 if size <= _LONGEST_NOTICE else 3):
        return False
    prose = [line for line in text.split("\n") if _is_prose(line)]
    return size > _LONGEST_NOTICE or sum(map(weighted_length, prose)) >= max(_SHORTEST_ARTICLE, size / 3)


def is_about(article: ExtractedArticle, title: str, teaser: str = "") -> bool:
    """Whether the page's text is about the headline and teaser, which an offer or a notice in its place is not."""
    headline, lead, text = terms(title), terms(teaser[:_TEASER_COMPARED]), article.text
    # A paywall shows the right headline above its offer.
    for heading in (title, article.title):
        text = text.replace(heading, " ") if len(terms(heading)) > 2 else text
    found = terms(text)
    if len(lead) >= _FEWEST_TEASER_TERMS:
        matches = share(headline | lead, found) >= 0.3 or share(headline, found) >= 0.75
    else:
        matches = share(headline, found) >= 1 / 3 and len(headline & found) >= min(2, len(headline) / 2)
    if matches or not headline:
        return True
    # A headline may be playful. If it is the page's too, the page's own description or a long text will do.
    described = article.description and article.description in text and headline & terms(article.description)
    is_long = weighted_length(text) > _LONGEST_NOTICE and not _notices(text) and share(headline | lead, found) >= 0.2
    return bool(described or is_long or _is_feature(text)) and overlap(headline, terms(article.title)) >= 0.5


def _is_feature(text: str) -> bool:
    """Return whether `text` is too long for an offer or a notice. Its headline may concern only one of its sections."""
    prose = [line for line in text.split("\n") if _is_prose(line)]
    editorial_length = sum(weighted_length(line) for line in prose if not _APPEAL.search(line) and not _notices(line))
    return editorial_length > max(_LONGEST_NOTICE, sum(map(weighted_length, prose)) / 2)


def without_appeals(text: str, title: str, teaser: str) -> str:
    """Remove the offer that follows the first lines of an article behind a paywall."""
    if weighted_length(text) > _LONGEST_NOTICE:
        return text
    lines, topic = text.split("\n"), terms(f"{title} {teaser}")
    while (
        len(lines) > 1
        and len(terms(lines[-1]) & topic) < 2
        and _APPEAL.search(lines[-1])
        and not _QUOTE.search(lines[-1])
    ):
        lines.pop()
    return "\n".join(lines)


def extract_article(document: FetchedDocument, title: str = "") -> ExtractedArticle:
    """Extract the article. The selectors detail_title, detail_text and detail_date in the options override
    detection.
    """
    try:
        root = load_page(document)
    except ParseError:
        return ExtractedArticle()
    options = document.options
    heading = (
        value_in(root, options.get("detail_title", ""))
        or value_in(root, "meta[property='og:title']@content")
        or value_in(root, "head title")
        or value_in(root, "h1")
    )
    written = value_in(root, options.get("detail_date") or _DATE_TAGS, ("datetime", "content"))
    written = written or _find_json_ld_date(root)
    image = clean_url(value_in(root, "meta[property='og:image']@content"), document.url)
    canonical = clean_url(value_in(root, "link[rel=canonical]@href"), document.url)
    description = value_in(root, "meta[property='og:description'], meta[name=description]@content")
    text = text_in(root, options.get("detail_text", ""))
    if not text:
        text = _main_text(root, document.url, title, description)
        if not is_article(text, title):
            return ExtractedArticle() if text or _NOTICE.search(heading) else ExtractedArticle("", heading, None, image)
    published, outbound_urls = document.date(written, heading), tuple(extract_page_links(root, document.url, text))
    return ExtractedArticle(text, one_line(heading), published, image, canonical, description, outbound_urls)


def _find_json_ld_date(root: Any) -> str:
    scripts = " ".join(script.text or "" for script in root.iter("script") if "ld+json" in script.get("type", ""))
    return match[1] if (match := re.search(r'"datePublished"\s*:\s*"([^"]+)"', scripts)) else ""


def _main_text(root: Any, url: str, title: str, description: str) -> str:
    lines = [line for line in main_text(root, url, description) if line != title]
    for place in range(max(1, len(lines) - 8), len(lines)):
        if _FOOTER.search(lines[place]) and all(weighted_length(line) < 200 for line in lines[place:]):
            lines = lines[:place]
            break
    return "\n".join(lines)
