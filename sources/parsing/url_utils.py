"""URL helpers: removes tracking parameters and redirectors, and reduces a URL to a key for comparison."""

import hashlib
import re
from urllib.parse import parse_qs, parse_qsl, quote, unquote, urlencode, urljoin, urlsplit, urlunsplit

MAX_URL_LENGTH = 2000

# A deny list, because any other parameter may be what identifies the article.
_TRACKER = re.compile(
    r"utm_\w+|(pk|mtm|hsa|ga|itm|at|ns|oly|vero|mc|sc|wt)[_.](?:campaign|source|medium|content|term|kwd|keyword|cid|eid|"
    r"cam|grp|mt|src|ad|acc|net|ver|custom\d|mchannel|linkname|fee|enc_id|anon_id|conv|mc|mc_id|zmc|channel|link_\w+)|"
    r"(fb|g|d|ms|y|tw|tt)clid|gclsrc|[gw]braid|igsh(id)?|_hs(enc|mi)|__hs\w+|mkt_tok|_ga|_gl|spm|scm|cmpid|ncid|ocid|"
    r"icid|smid|smtyp|ref_src|ref_url|xtor|wprss|srsltid|guccounter|guce_\w+|share_(source|medium|token|from)|"
    r"vd_source|spm_id_from|isappinstalled|wfr|_bhlid|mbid|sr_share|__twitter_impression|hmsr|hmpl|hmcu|hmkw|hmci",
    re.IGNORECASE,
)
# These parameters often identify content, so they are removed only when the value is clearly a referrer.
_REFERRAL = re.compile(
    r"(ref|referrer|source|src|from|f|via|feed|cmp|mod|partner|emc|ito|traffic_source|origin)="
    r"(\w*rss[\w.%-]*|atom|feeds?|feedly|feedburner|newsletter|twitter|hackernews|producthunt|timeline|\w+message)",
    re.IGNORECASE,
)
_SITE_TRACKERS = {
    "x.com": {"s", "t"},
    "youtube.com": {"si", "feature", "pp"},
    "youtu.be": {"si", "feature"},
    "news.google.com": {"oc"},
    "mp.weixin.qq.com": {"scene", "srcid", "mpshare", "sharer_sharetime", "sharer_shareid", "sessionid", "subscene"},
}
# The parameter in which each redirector carries its destination.
_REDIRECTORS = {
    "google.com/url": ("url", "q"),
    "news.google.com/news/url": ("url",),
    "bing.com/news/apiclick.aspx": ("url",),
    "l.facebook.com/l.php": ("u",),
    "youtube.com/redirect": ("q",),
    "out.reddit.com": ("url",),
    "link.zhihu.com": ("target",),
    "link.juejin.cn": ("target",),
    "link.csdn.net": ("target",),
    "sspai.com/link": ("target",),
    "weibo.cn/sinaurl": ("u",),
    "t.umblr.com/redirect": ("z",),
    "go.redirectingat.com": ("url",),
    "linkedin.com/redir/redirect": ("url",),
}
_SAME_SITE = {"twitter.com": "x.com", "mobile.twitter.com": "x.com", "m.youtube.com": "youtube.com"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_FEED_SCHEME = re.compile(r"feed:(?://)?(?=(https?://)?)", re.IGNORECASE)
_WWW = re.compile(r"www\d?(?:\.[\w-]+)+\.[a-z]{2,}(?::\d+)?(?:[/?#]|$)", re.IGNORECASE)
_ARXIV = re.compile(r"/(?:abs|pdf|html)/(.+?)(?:v\d+)?(?:\.pdf)?$")


def _site(host: str) -> str:
    host = host.lower().removeprefix("www.")
    return _SAME_SITE.get(host, host)


def site_domain(url: str) -> str:
    return _site(urlsplit(url).hostname or "")


def clean_url(link: str, base: str = "") -> str:
    """Return an absolute HTTP(S) URL without tracking parameters or redirectors, or "" if the link is anything else."""
    if not (link := _CONTROL.sub("", link).strip()):
        return ""
    try:
        parts = urlsplit(link if link.startswith(("http://", "https://")) else _absolute(link, base))
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            return ""
    except ValueError:
        return ""
    site, query = _site(parts.hostname), parts.query
    if len(link) > MAX_URL_LENGTH or " " in site:
        return ""
    if query:
        for name in _REDIRECTORS.get(site + parts.path.rstrip("/")) or _REDIRECTORS.get(site, ()):
            if inner := clean_url(parse_qs(query).get(name, [""])[0]):
                return inner
        query = "&".join(pair for pair in query.split("&") if pair and not _is_tracking_parameter(pair, site))
    fragment = (
        ""
        if _is_tracking_parameter(parts.fragment, site) or parts.fragment in ("rd", "wechat_redirect")
        else parts.fragment
    )
    # Drop credentials, so that a feed's password is not copied into the relative links resolved against its URL.
    host = parts.netloc.rpartition("@")[2].lower()
    return urlunsplit((parts.scheme, host, parts.path, query, fragment)).replace(" ", "%20")


def _absolute(link: str, base: str) -> str:
    """Resolve a link against the base. One that starts with feed:, www. or the base's own host names its host."""
    home = urlsplit(base)
    if feed := _FEED_SCHEME.match(link):
        link = link[feed.end() :]
        if feed[1]:
            return link
    own_host = "." in (home.hostname or "") and _site(link.partition("/")[0]) == _site(home.netloc)
    if own_host or feed or _WWW.match(link):
        return f"{home.scheme if own_host else 'https'}://{link}"
    return urljoin(base, link)


def base_for_links(feed_url: str, site_url: str) -> str:
    """What a feed's relative links are resolved against: its site, if the feed is served from another host."""
    return site_url if site_url and urlsplit(site_url).hostname != urlsplit(feed_url).hostname else feed_url


def _is_tracking_parameter(pair: str, site: str) -> bool:
    name = pair.partition("=")[0]
    return bool(_TRACKER.fullmatch(name) or _REFERRAL.fullmatch(pair)) or name in _SITE_TRACKERS.get(site, ())


def without_fragment(url: str) -> str:
    """Remove the fragment, unless it starts with / or ! and so identifies a page of a single-page site."""
    page, _, fragment = url.partition("#")
    return url if fragment[:1] in ("/", "!") and len(fragment) > 1 else page


def url_key(url: str) -> str:
    """Return a key for a cleaned URL that ignores the scheme, www, escapes, a trailing slash and parameter order."""
    parts = urlsplit(without_fragment(url))
    site, path, pairs = _site(parts.hostname or ""), parts.path.rstrip("/"), parts.query.split("&")
    if site in ("arxiv.org", "export.arxiv.org") and (paper := _ARXIV.match(path)):
        site, path, pairs = "arxiv.org", f"/abs/{paper[1]}", []
    elif site == "youtu.be":
        site, path, pairs = "youtube.com", "/watch", [f"v={path[1:]}"]
    elif site == "x.com" and (post := re.search(r"/status/\d+", path)):
        path, pairs = post[0], []
    elif site == "mp.weixin.qq.com" and any(pair.startswith("mid=") for pair in pairs):
        pairs = [pair for pair in pairs if pair.startswith(("__biz=", "mid=", "idx="))]
    port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    query = "&".join(sorted(_normalize_escapes(pair) for pair in pairs if pair))
    return hash_of(site + port, _normalize_escapes(path), query, parts.fragment)


def _normalize_escapes(text: str) -> str:
    # Undecodable bytes are preserved, because older Chinese sites escape their queries in GBK.
    return quote(unquote(text, errors="surrogateescape"), safe="/=:@,+", errors="surrogateescape")


def hash_of(*parts: object) -> str:
    return hashlib.blake2b("\x1f".join(map(str, parts)).encode(errors="replace"), digest_size=12).hexdigest()


def same_origin(one: str, other: str) -> bool:
    """Whether two URLs have the same origin. An upgrade to HTTPS on the same host counts as the same."""
    first, second = urlsplit(one), urlsplit(other)
    place = [parts.netloc.rpartition("@")[2].lower() for parts in (first, second)]
    return place[0] == place[1] and second.scheme in (first.scheme, "https")


def is_home_page(url: str) -> bool:
    parts = urlsplit(url)
    return parts.path in ("", "/") and not parts.query


def with_query(url: str, **values: object) -> str:
    parts = urlsplit(url)
    kept = [(name, value) for name, value in parse_qsl(parts.query, keep_blank_values=True) if name not in values]
    return parts._replace(query=urlencode([*kept, *values.items()])).geturl()
