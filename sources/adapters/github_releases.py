"""A GitHub repository's releases. Paging uses the Link header."""

import re
from urllib.parse import quote

from sources.adapters.adapter import Adapter, SourcePreset
from sources.adapters.base import FeedPage, FetchedDocument
from sources.adapters.json_path import load_json, value_at
from sources.adapters.json_rows import read_rows, rows_at
from sources.fetch.clients import SourceClient

# GitHub's, and also GitLab's and Gitea's.
_RELEASE_URL = re.compile(r"https?://[^/]+/(?:[^/]+/){1,5}?([^/]+)/(?:releases/tag|-/releases|-/tags)/[^/]")
_NOT_OWNERS = ("trending", "topics", "orgs", "users", "sponsors", "collections", "marketplace", "features", "apps")
MAPPING = {
    "id": "id",
    "title": "name|tag_name",
    "link": "html_url",
    "html": "body_html",
    "text": "body",
    "author": "author.login",
    "date": "published_at",
    "points": "reactions.total_count",
}


def read(document: FetchedDocument) -> FeedPage:
    rows = [row for row in rows_at(load_json(document), "") if not value_at(row, "draft")]
    page = read_rows(rows, MAPPING, document, whole=True)
    for entry in page.entries:
        entry.title = with_project_name(entry.title, entry.url)
    return page


def with_project_name(title: str, url: str) -> str:
    """A version number alone is not a useful headline, so a release's gets its repository's name."""
    repository = _RELEASE_URL.match(url)
    return f"{repository[1]} {title}".strip() if repository and repository[1].lower() not in title.lower() else title


class GitHubReleasesClient(SourceClient):
    accept = "application/vnd.github.full+json"  # Adds the release notes as HTML.


def from_site_url(path: list[str], query: dict[str, str]) -> SourcePreset | None:
    match path:
        case [owner, repository, *_] if owner not in _NOT_OWNERS:
            name = f"{owner}/{repository.removesuffix('.git')}"
            return SourcePreset(f"https://api.github.com/repos/{quote(name)}/releases", name)
    return None


ADAPTER = Adapter(
    kind="github_releases",
    genre="announcement",
    parse=read,
    client=GitHubReleasesClient,
    url_pattern=r"/repos/[^/]+/[^/]+/releases/?(\?|$)",
    sites=("github.com",),
    from_site_url=from_site_url,
)
