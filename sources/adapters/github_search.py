"""New repositories that are gaining stars on GitHub, found by its search."""

from datetime import timedelta
from urllib.parse import parse_qs, urlencode, urlsplit

from django.utils import timezone

from sources.adapters.adapter import Adapter, SourcePreset
from sources.adapters.base import FeedPage, FetchedDocument
from sources.adapters.json_path import load_json
from sources.adapters.json_rows import read_rows, rows_at
from sources.fetch.clients import SourceClient
from sources.parsing.url_utils import with_query

RISING_WITHIN = timedelta(days=7)
# No date is mapped: a repository is news on the day that it enters the list, not on the day that it was created.
MAPPING = {
    "id": "id",
    "title": "{full_name}: {description}|full_name",
    "link": "html_url",
    "text": "description",
    "author": "owner.login",
    "points": "stargazers_count",
}


def read(document: FetchedDocument) -> FeedPage:
    return read_rows(rows_at(load_json(document), "items"), MAPPING, document)


class GitHubSearchClient(SourceClient):
    accept = "application/vnd.github+json"

    def first_url(self) -> str:
        """The search URL, limited to recently created repositories unless the query sets its own dates."""
        url = self.source.url
        query = parse_qs(urlsplit(url).query).get("q", [""])[0]
        if "created:" in query or "pushed:" in query:
            return url
        return with_query(url, q=f"{query} created:>{timezone.now() - RISING_WITHIN:%Y-%m-%d}".strip())


def from_site_url(path: list[str], query: dict[str, str]) -> SourcePreset | None:
    match path:
        case ["trending"]:
            words = "stars:>100"
        case ["trending", language]:
            words = f"language:{language} stars:>20"
        case ["topics", topic]:
            words = f"topic:{topic} stars:>20"
        case ["search"] if "q" in query:
            words = query["q"]
        case _:
            return None
    search = urlencode({"q": words, "sort": "stars", "order": "desc", "per_page": 30})
    return SourcePreset(f"https://api.github.com/search/repositories?{search}", f"GitHub: {words}")


ADAPTER = Adapter(
    kind="github_search",
    parse=read,
    client=GitHubSearchClient,
    url_pattern=r"/search/repositories\?",
    sites=("github.com",),
    from_site_url=from_site_url,
    follows_link_header=False,
)
