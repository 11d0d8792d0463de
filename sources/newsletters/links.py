"""Finds where a newsletter's link leads without requesting it, and tells links to news from the others. Pure."""

import base64
import json
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, unquote, urlsplit

from sources.address_secrets import without_secrets
from sources.parsing.url_utils import clean_url, site_domain

MAX_LINK_LENGTH = 8000
MAX_REDIRECTS = 4

_IS_URL = re.compile(r"https?://", re.IGNORECASE)
_DESTINATION_PARAMETERS = {"url", "u", "q", "target", "redirect", "redirect_url", "dest", "destination", "link", "to"}
# Hosts and paths that only count clicks. Where the destination is not in the link, only a request could reveal it.
_CLICK_TRACKER = re.compile(
    r"""(?:links?|clicks?|track(?:ing)?|trk|e?mail|elink\w*|url\d+)\.[^/]+\.[^/]+/
        (?:[\w-]{5,10}$|.{0,30}?\b(?:click|cl0|c|e3t|ctc|track)/|.{0,30}?[\w-]{40})
    | [^/]*\b(?:list-manage|mailchi|sendgrid|convertkit-mail\d*|kit-mail\d*|hubspotlinks|mlsend\d*|createsend\d*
        |cmail\d+|mjt|awstrack|resend-clicks[\w-]*|mandrillapp|safelinks\.protection\.outlook)\.\w+/
    | [^/]*substack\.com/(?:redirect|app-link)/ | nl\.nytimes\.com/f/ | [^/]+/(?:ls/click|ss/c/|cl0/|r/[\da-f]{8}\?m=)
    | (?:t\.co|bit\.ly|t\.cn|lnkd\.in|buff\.ly|ow\.ly|tinyurl\.com|dub\.sh)/""",
    re.VERBOSE | re.IGNORECASE,
)
# Parameters that identify the subscriber who received the message.
_SUBSCRIBER_PARAMETER = re.compile(
    r"(?:r|j|e|m|email|recipient|(?:subscriber|user|member|contact|ck_subscriber)_?id|last_resource_guid|stream"
    r"|triedredirect|isfreemail|reflink|unlocked_article_code|gift)=|[^=]*=[^&]*(?:@|%40)[\w-]+\.\w",
    re.IGNORECASE,
)
_MAILED_FROM_A_LIST = re.compile(r"utm_|substack|triedredirect|token=|@|%40|subscriber|_bhlid|mc_eid", re.IGNORECASE)
_NOT_NEWS = re.compile(
    r"""(?:x|instagram|facebook|threads|tiktok|weibo|twitch|patreon|buymeacoffee|ko-fi)\.\w+/(?:u/)?[^/]*/?$
    | (?:x|facebook|linkedin|reddit|threads|weibo|service\.weibo|bsky|pinterest)\.\w+/
        (?:intent|share|submit|dialog|pin/c)
    | linkedin\.com/(?:in|company|showcase)/ | youtube\.com/(?:@|c/|channel/|user/) | bsky\.app/profile/[^/]+/?$
    | (?:t\.me|wa\.me|discord\.gg|space\.bilibili\.com|calendly\.com|forms\.gle|[\w.-]*typeform\.com|substackcdn\.com)/
    | substack\.com/(?:@[^/]+/?$|profile|app$|home|signup)
    | (?:refer|referrals?|advertise|jobs|careers|hub\.sparklp|[\w.-]*doubleclick)\.[^/]+\.|[^/]*sparklp\.co/
    | [^/]*\b(?:lever\.co|greenhouse\.io|ashbyhq\.com|workable\.com|myworkdayjobs\.com|zhipin\.com|lagou\.com)/
    | [^/]+/(?:[\w-]+/){0,2}(?:unsubscribe|opt-?out|(?:email-)?preferences|manage|subscribe|sign-?up|log-?in|sign-?in
        |account|disable_email|refer(?:ral)?s?|leaderboard|web-?version|advertise|sponsor(?:ship)?s?|forward|comments
        |privacy(?:-policy)?|terms(?:-of-\w+)?)(?:\.\w+)?(?:/[\w=-]{20,})?/?$
    | [^/]+/(?:jobs|careers|authors?|people|staff|tags?)(?:/|$)
    | .*\.(?:png|jpe?g|gif|webp|svg)$""",
    re.VERBOSE | re.IGNORECASE,
)
_PAID_CAMPAIGN = re.compile(r"[?&]utm_(?:medium|source)=[^&]*(?:sponsor|paid|cpc)", re.IGNORECASE)


def news_url(link: str, base: str = "") -> str | None:
    """The article's address, without anything that identifies the subscriber.

    It is "" if a click tracker hides the address, and None if the link does not lead to news.
    """
    if link.startswith("#") or len(link) > MAX_LINK_LENGTH:
        return None
    try:
        link = unwrap(link.strip())
    except ValueError:
        return None
    if not (url := clean_url(link, base)):
        return "" if _IS_URL.match(link) else None
    parts = urlsplit(url)
    place = f"{site_domain(url)}{parts.path or '/'}"
    if _NOT_NEWS.match(place) or _PAID_CAMPAIGN.search(link):
        return None
    if _CLICK_TRACKER.match(f"{place}?{parts.query}".removesuffix("?")):
        return ""
    if post := re.fullmatch(r"open\.substack\.com/pub/([\w-]+)(/p/.+)", place):
        return f"https://{post[1]}.substack.com{post[2]}"
    return without_secrets(without_subscriber_parameters(url) if _MAILED_FROM_A_LIST.search(link) else url)


def without_subscriber_parameters(url: str) -> str:
    parts = urlsplit(url)
    query = "&".join(pair for pair in parts.query.split("&") if not _SUBSCRIBER_PARAMETER.match(pair))
    return parts._replace(query=query).geturl()


def unwrap(link: str) -> str:
    """Follows the redirects whose destination is written in the link itself."""
    for _ in range(MAX_REDIRECTS):
        if not (inner := next(filter(_IS_URL.match, _possible_destinations(link)), "")):
            break
        link = inner
    return link


def _possible_destinations(link: str) -> Iterator[str]:
    parts = urlsplit(link)
    # A sharing button carries the issue's own address, and is no redirect.
    if _NOT_NEWS.match(f"{site_domain(link)}{parts.path}") and not _CLICK_TRACKER.match(link.partition("//")[2]):
        return
    yield from (value for name, value in parse_qsl(parts.query) if name.lower() in _DESTINATION_PARAMETERS)
    for segment in parts.path.split("/"):
        # Amazon SES escapes the destination, Sailthru encodes it in base64, and Substack puts it in a signed token.
        yield unquote(segment)
        if segment.startswith("aHR0c"):
            yield _from_base64(segment)
        for part in segment.split(".") if segment.startswith("eyJ") else ():
            yield _from_token(_from_base64(part))


def _from_base64(text: str) -> str:
    try:
        return base64.urlsafe_b64decode(unquote(text) + "==").decode()
    except ValueError:
        return ""


def _from_token(text: str) -> str:
    try:
        fields = json.loads(text)
    except ValueError, RecursionError:
        return ""
    return str(fields.get("e") or fields.get("href") or fields.get("url") or "") if isinstance(fields, dict) else ""
