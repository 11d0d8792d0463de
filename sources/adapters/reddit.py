"""Reddit listings. Without an app's credentials Reddit gives only a feed, which has no votes."""

import base64
import html
import re
from datetime import timedelta
from urllib.parse import quote, urlencode, urljoin

from django.utils.translation import gettext_lazy

from aggregator import http
from sources.adapters import feed
from sources.adapters.adapter import Adapter, SourcePreset
from sources.adapters.base import FeedPage, FetchedDocument, ParseError
from sources.adapters.json_path import load_json, text_at
from sources.adapters.json_rows import read_rows, rows_at
from sources.fetch import errors
from sources.fetch.clients import SourceClient
from sources.parsing.url_utils import clean_url, same_origin, site_domain, with_query

FEED_SPACING = timedelta(minutes=1)
MAPPING = {
    "id": "data.name",
    "title": "data.title",
    "link": "https://www.reddit.com{data.permalink}",
    "text": "data.selftext",
    "author": "data.author",
    "date": "data.created_utc",
    "points": "data.score",
    "comments": "data.num_comments",
}


def read(document: FetchedDocument) -> FeedPage:
    if document.body.lstrip().startswith(b"<"):
        page = feed.read(document)
        for entry in page.entries:
            entry.text = re.sub(r"(?<!\s)\s*submitted by /u/\S+\s*\[link\] \[comments\]$", "", entry.text)
            entry.whole = True
        return page
    data = load_json(document)
    rows = rows_at(data, "data.children")
    page = read_rows(rows, MAPPING, document, whole=True)
    articles = {text_at(row, "data.name"): clean_url(html.unescape(text_at(row, "data.url"))) for row in rows}
    for entry in page.entries:
        entry.text = html.unescape(entry.text)
        article = articles.get(entry.guid)
        if article and not site_domain(article).endswith(("reddit.com", "redd.it")):
            entry.url, entry.whole = article, False
    if after := text_at(data, "data.after"):
        page.next = with_query(document.url, after=after)
    return page


class RedditClient(SourceClient):
    """The secret is an app's `id:secret`. Without one Reddit serves the listing only as a feed."""

    token = ""

    @classmethod
    def account_spacing(cls, url: str, secret: str) -> timedelta | None:
        return FEED_SPACING if not secret and http.host_of(url).endswith("reddit.com") else None

    def first_url(self) -> str:
        url = self.source.url
        if not http.host_of(url).endswith("reddit.com"):
            return url
        return (
            re.sub(r"//[^/]+", "//oauth.reddit.com", url, count=1)
            if self.source.secret
            else url.replace(".json", ".rss")
        )

    def credentials(self, url: str) -> dict[str, str]:
        if not (self.source.secret and same_origin(self.first_url(), url)):
            return {}
        self.token = self.token or self._new_token()
        return {"Authorization": f"Bearer {self.token}"}

    def _new_token(self) -> str:
        headers = {
            "Authorization": "Basic " + base64.b64encode(self.source.secret.strip().encode()).decode(),
            "Content-Type": "application/x-www-form-urlencoded",
        }
        address = urljoin(self.source.url, "/api/v1/access_token").replace("//oauth.", "//www.")
        reply = http.post(address, body=b"grant_type=client_credentials", headers=headers, proxy=self.source.proxy)
        if not (reply.ok and isinstance(data := reply.json(), dict) and data.get("access_token")):
            raise ParseError(errors.describe_http_error(reply))
        return str(data["access_token"])


def from_site_url(path: list[str], query: dict[str, str]) -> SourcePreset | None:
    match path:
        case ["r", name, "new" | "hot" | "rising" as order]:
            listing = f"{order}.json?limit=50"
        case ["r", name, "search"] if "q" in query:
            listing = "search.json?" + urlencode({"q": query["q"], "restrict_sr": 1, "sort": "new"})
        case ["r", name, *_]:
            listing = "top.json?t=day&limit=50"
        case _:
            return None
    return SourcePreset(f"https://www.reddit.com/r/{quote(name, safe='+')}/{listing}", f"r/{name}")


ADAPTER = Adapter(
    kind="reddit",
    parse=read,
    client=RedditClient,
    url_pattern=r"^https://\w+\.reddit\.com/.*\.json",
    sites=("reddit.com",),
    from_site_url=from_site_url,
    notice=gettext_lazy(
        "Reddit is reported to have ended its feeds and new API applications in 2026, and to end its public API by "
        "March 2027. This source may stop working."
    ),
    is_aggregator=True,
    secret_applies_to_articles=False,
)
