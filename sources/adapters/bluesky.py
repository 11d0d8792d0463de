"""A Bluesky account, feed, search or thread."""

from typing import Any
from urllib.parse import urlencode

from sources.adapters.adapter import Adapter, SourcePreset
from sources.adapters.base import FeedPage, FetchedDocument
from sources.adapters.json_path import load_json, text_at, value_at
from sources.adapters.json_rows import read_rows, rows_at
from sources.parsing.url_utils import with_query

MAPPING = {
    "id": "uri",
    "link": "https://bsky.app/profile/{author.did}/post/{key}",
    "text": "record.text|embed.external.title",
    "author": "author.displayName|author.handle",
    "date": "record.createdAt|indexedAt",
    "image": "embed.images.0.thumb|embed.external.thumb",
    "points": "likeCount",
    "comments": "replyCount",
}


def read(document: FetchedDocument) -> FeedPage:
    data = load_json(document)
    if thread := value_at(data, "thread"):
        rows = [thread]
    else:
        rows = rows_at(data, "posts" if value_at(data, "posts") is not None else "feed")
    posts = [value_at(row, "post") or row for row in rows]
    keyed = [post | {"key": text_at(post, "uri").rpartition("/")[2]} for post in posts if isinstance(post, dict)]
    page = read_rows(keyed, MAPPING, document, whole=True)
    posts_by_uri = {text_at(post, "uri"): post for post in keyed}
    for entry in page.entries:
        entry.outbound_urls = _find_linked_urls(posts_by_uri.get(entry.guid))
    if cursor := text_at(data, "cursor"):
        page.next = with_query(document.url, cursor=cursor)
    return page


def _find_linked_urls(post: Any) -> list[str]:
    """Return the URLs of the post's link card and inline links, which its text only abbreviates."""
    facets = value_at(post, "record.facets")
    inline_urls = [text_at(facet, "features.0.uri") for facet in facets] if isinstance(facets, list) else []
    return list(filter(None, [text_at(post, "embed.external.uri"), *inline_urls]))


def from_site_url(path: list[str], query: dict[str, str]) -> SourcePreset | None:
    match path:
        case ["profile", actor]:
            search = urlencode({"actor": actor, "filter": "posts_no_replies", "limit": 50})
            return SourcePreset(f"https://public.api.bsky.app/xrpc/app.bsky.feed.getAuthorFeed?{search}", f"@{actor}")
    return None


ADAPTER = Adapter(
    kind="bluesky",
    genre="post",
    parse=read,
    url_pattern=r"/xrpc/app\.bsky\.feed\.",
    sites=("bsky.app",),
    from_site_url=from_site_url,
)
