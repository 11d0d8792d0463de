"""Classifies linked URLs by their spelling. Pure functions."""

import re
from urllib.parse import urlsplit

from sources.address_secrets import without_secrets
from sources.newsletters.links import news_url
from sources.parsing.url_utils import clean_url, is_home_page, site_domain, without_fragment

# These patterns match the domain followed by the path.
_NAVIGATION = re.compile(
    r"""[^/]+(?:/[a-z]{2}(?:-[a-z]{2})?)?/(?:
          (?:about(?:-us)?|contact(?:-us)?|blog|news(?:room)?|press|research|archives?|home|index\.\w+|feed|rss|faq
            |privacy(?:-policy)?|terms(?:-of-\w+)?|legal|pricing|plans|download|newsletters?|team|donate|sponsors?)/?$
        | (?:tags?|categor(?:y|ies)|topics?|search|explore|hashtag|log-?in|sign-?(?:in|up)|register|subscribe
            |unsubscribe|account|share|sharer|intent|careers|jobs|consent)(?:[/.]|$))""",
    re.VERBOSE | re.IGNORECASE,
)
_PROFILE = re.compile(
    r"""[^/]+/(?:[@~][^/]+|(?:u|users?|authors?|people|profiles?|members?|channel)/[^/]+)/?$
      | (?:x|github|gitlab|instagram|facebook|weibo|tiktok|youtube)\.com/[^/]+/?$ | (?:t\.me|huggingface\.co)/[^/]+/?$
      | (?:\w+\.)?linkedin\.com/(?:in|company)/ | (?:\w+\.)?reddit\.com/r/[^/]+/?$ | space\.bilibili\.com/
      | discord\.(?:gg|com)/ | github\.com/sponsors/""",
    re.VERBOSE | re.IGNORECASE,
)
_SHOP_OR_ADVERTISEMENT = re.compile(
    r"""(?:shop|store|ads?|adclick|adserver)\.[^/]+\.
      | (?:[\w-]+\.)*(?:amzn\.to|(?:ebay|etsy|walmart|bestbuy|aliexpress|taobao|tmall|jd|gumroad|patreon|ko-fi
          |buymeacoffee|eventbrite|googleadservices|taboola|outbrain|awin1|shareasale)\.com|doubleclick\.net)/
      | (?:apps\.apple|play\.google)\.com/
      | [^/]+/(?:shop|store|cart|checkout|buy|deals|coupons?|ads?|aclk|affiliates?|sponsored)(?:/|$)
      | [^/]*amazon\.[^/]+/(?:.*/)?(?:dp|gp)/""",
    re.VERBOSE | re.IGNORECASE,
)
_AFFILIATE_QUERY = re.compile(r"[?&](?:aff(?:iliate)?(?:_?id)?|coupon|promo(?:_?code)?|irclickid|tag=[\w-]+-2\d)\b")
_MEDIA_FILE = re.compile(r"\.(?:png|jpe?g|gif|webp|avif|svg|mp[34]|m4a|mov|webm|zip|gz|dmg|exe|css|js)$", re.IGNORECASE)
# These are kept as evidence, but have no article to extract.
_NOT_AN_ARTICLE = re.compile(
    r"""(?:[\w-]+\.)*(?:(?:x|youtube|instagram|facebook|tiktok|weibo|bilibili|reddit|linkedin)\.com|youtu\.be|bsky\.app
        |t\.me|threads\.(?:net|com)|news\.ycombinator\.com|wikipedia\.org|baike\.baidu\.com|archive\.(?:org|is|ph))/
      | docs\. | [^/]+/(?:docs?|wiki)/ | .*/status(?:es)?/\d+ | [^/]+/@[^/]+/\d+$ | .*\.pdf$""",
    re.VERBOSE | re.IGNORECASE,
)
_SHORTENER = re.compile(
    r"(?:t\.co|t\.cn|bit\.ly|buff\.ly|ow\.ly|dlvr\.it|ift\.tt|lnkd\.in|tinyurl\.com|goo\.gle|aka\.ms|trib\.al|is\.gd)/"
)
# A short code has an upper-case letter or a digit, which tells it from a word.
_SHORT_CODE = re.compile(r"(?:/[a-z]{1,2})?/(?=\w*[A-Z\d])(?=\w*[A-Za-z])[A-Za-z\d]{3,11}")


def _get_location(url: str) -> str:
    return site_domain(url) + (urlsplit(url).path or "/")


def normalize_link(link: str, base_url: str = "") -> str:
    """Return `link` without trackers, or "" if it is navigation, a profile, a shop, an advertisement or a file."""
    if (url := news_url(link, base_url)) is None:
        return ""
    # `news_url` returns "" for a click tracker, which is resolved later as a short link.
    url = without_fragment(url or without_secrets(clean_url(link, base_url)))
    if not url or is_home_page(url) or _AFFILIATE_QUERY.search(link):
        return ""
    location = _get_location(url)
    is_video = location == "youtube.com/watch"
    patterns = (_NAVIGATION, _SHOP_OR_ADVERTISEMENT) if is_video else (_NAVIGATION, _SHOP_OR_ADVERTISEMENT, _PROFILE)
    return "" if _MEDIA_FILE.search(location) or any(pattern.match(location) for pattern in patterns) else url


def is_same_site(first_url: str, second_url: str) -> bool:
    """Return whether the hosts are equal, or one is a subdomain of the other."""
    first, second = f".{site_domain(first_url)}", f".{site_domain(second_url)}"
    return first.endswith(second) or second.endswith(first)


def is_short_link(url: str) -> bool:
    parts = urlsplit(url)
    has_short_code = not parts.query and _SHORT_CODE.fullmatch(parts.path)
    return bool(has_short_code or _SHORTENER.match(_get_location(url))) or news_url(url) == ""


def get_article_url(url: str) -> str:
    """Return the URL from which the article at `url` can be extracted, or "" if there is none."""
    url = re.sub(r"(//arxiv\.org)/pdf/(.+?)(?:\.pdf)?$", r"\1/abs/\2", url)
    return "" if _NOT_AN_ARTICLE.match(_get_location(url)) else url
