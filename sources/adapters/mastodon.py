"""A Mastodon account, tag or timeline."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from sources.adapters.adapter import Adapter, SourcePreset
from sources.adapters.base import FeedPage, FetchedDocument
from sources.adapters.json_path import load_json, text_at, value_at
from sources.adapters.json_rows import read_rows, rows_at

MAPPING = {
    "id": "uri",
    "link": "url|uri",
    "html": "content",
    "author": "account.display_name|account.acct",
    "date": "created_at",
    "image": "media_attachments.0.preview_url|card.image",
    "points": "favourites_count",
    "comments": "replies_count",
}


def read(document: FetchedDocument) -> FeedPage:
    statuses = [value_at(status, "reblog") or status for status in rows_at(load_json(document), "")]
    shown = [status for status in statuses if text_at(status, "visibility") not in ("private", "direct")]
    return read_rows(shown, MAPPING, document, whole=True)


def discover(page_url: str, get_json: Callable[[str], Any]) -> SourcePreset | None:
    """Any host may be a Mastodon server, so turn whatever looks like a profile or a tag into an API URL."""
    named = re.fullmatch(r"/(@|tags/)([^/]+)/?", urlsplit(page_url).path)
    if not named:
        return None
    api = urljoin(page_url, "/api/v1/")
    if named[1] != "@":
        return SourcePreset(f"{api}timelines/tag/{named[2]}", f"#{named[2]}")
    account = get_json(f"{api}accounts/lookup?acct={named[2]}")
    if not (number := text_at(account, "id")):
        return None
    return SourcePreset(
        f"{api}accounts/{quote(number)}/statuses?exclude_replies=true", text_at(account, "display_name|acct")
    )


ADAPTER = Adapter(
    kind="mastodon",
    genre="post",
    parse=read,
    url_pattern=r"/api/v1/(timelines/|accounts/\d+/statuses|trends/statuses)",
    discover=discover,
)
