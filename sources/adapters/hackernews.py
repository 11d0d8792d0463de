"""Hacker News, through Algolia's search (which filters by points) or the Firebase lists."""

import re
from datetime import timedelta
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from django.utils import timezone

from aggregator import http
from sources.adapters.adapter import Adapter, SourcePreset
from sources.adapters.base import FeedEntry, FeedPage, FetchedDocument
from sources.adapters.json_path import load_json
from sources.adapters.json_rows import read_rows, rows_at
from sources.fetch.clients import SourceClient
from sources.parsing.url_utils import with_query

FRONT_PAGE = 30  # Firebase needs a request for each story.
FALLBACK_AGE = timedelta(days=2)
MAPPING = {
    "id": "objectID|id",
    "title": "title",
    "link": "url|https://news.ycombinator.com/item?id={objectID}|https://news.ycombinator.com/item?id={id}",
    "html": "story_text|text",
    "author": "author|by",
    "date": "created_at_i|time",
    "points": "points|score",
    "comments": "num_comments|descendants",
}


def read(document: FetchedDocument) -> FeedPage:
    data = load_json(document)
    if isinstance(data, list):
        stories = [number for number in data[:FRONT_PAGE] if isinstance(number, int)]
        return FeedPage([], "Hacker News", parts=[urljoin(document.url, f"item/{number}.json") for number in stories])
    if data is None or (isinstance(data, dict) and "type" in data):
        rows = [data] if data and not (data.get("dead") or data.get("deleted")) else []
    else:
        rows = rows_at(data, "hits")
    page = read_rows(rows, MAPPING, document)
    for entry in page.entries:
        entry.whole = entry.url.startswith("https://news.ycombinator.com/")
    if data and data.get("page", 0) + 1 < data.get("nbPages", 0):
        page.next = with_query(document.url, page=data.get("page", 0) + 1)
    page.title = "Hacker News"
    return page


class HackerNewsClient(SourceClient):
    """Algolia has refused the points filter for months. Its ranked search then gives the most popular stories."""

    least_points = 0

    def get(self, url: str, conditions: dict[str, str]) -> http.Response:
        reply = super().get(url, conditions)
        filters = dict(parse_qsl(urlsplit(url).query)).get("numericFilters", "")
        if reply.status != 400 or not (least := re.search(r"points>=?(\d{1,6})", filters)):
            return reply
        self.least_points = int(least[1])
        recent = f"created_at_i>{int((timezone.now() - FALLBACK_AGE).timestamp())}"
        return super().get(with_query(url.replace("/search_by_date?", "/search?"), numericFilters=recent), {})

    def keeps(self, entry: FeedEntry) -> bool:
        return (entry.points or 0) >= self.least_points


def from_site_url(path: list[str], query: dict[str, str]) -> SourcePreset | None:
    if path not in ([], ["news"], ["newest"], ["best"], ["front"], ["show"]):
        return None
    search = {"tags": "show_hn" if path == ["show"] else "story", "numericFilters": "points>=100", "hitsPerPage": "100"}
    if words := query.get("query") or query.get("q"):
        search |= {"query": words, "numericFilters": "points>=20"}
    name = "Show HN" if path == ["show"] else f"Hacker News: {words}" if words else "Hacker News"
    return SourcePreset(f"https://hn.algolia.com/api/v1/search_by_date?{urlencode(search)}", name)


ADAPTER = Adapter(
    kind="hackernews",
    parse=read,
    client=HackerNewsClient,
    url_pattern=r"^https://(hn\.algolia\.com/api/|hacker-news\.firebaseio\.com/)",
    sites=("news.ycombinator.com", "hn.algolia.com"),
    from_site_url=from_site_url,
    is_aggregator=True,
)
