"""Renders a feed as Atom, JSON Feed or Markdown."""

import re
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.http import HttpResponse, JsonResponse
from django.utils.feedgenerator import Atom1Feed
from django.utils.translation import gettext as _

from aggregator.signing_keys import stored_key
from digest.web import markdown
from digest.web.dates import clock, short_date
from digest.web.meta_tags import absolute_url

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class FeedPost:
    # The post's id is derived from this, such as "story/7".
    key: str
    title: str
    url: str
    author: str
    published: datetime
    updated: datetime
    html: str
    # Blocks of Markdown.
    text: Sequence[str]
    categories: Sequence[str] = ()
    is_sample: bool = False

    @property
    def headline(self) -> str:
        return f"[{_('Invented sample')}] {self.title}" if self.is_sample else self.title


@dataclass(frozen=True)
class OutputFeed:
    title: str
    description: str
    language: str
    page_path: str
    # The feed's path without its suffix.
    path: str
    posts: Sequence[FeedPost]


class _Ids:
    """Makes feed and post ids. They depend on a key in the database and not on the site's URL, so they survive a
    move.
    """

    def __init__(self) -> None:
        self._space = uuid.uuid5(uuid.NAMESPACE_URL, stored_key("feeds"))

    def __call__(self, key: str) -> str:
        return uuid.uuid5(self._space, key).urn


class _Atom(Atom1Feed):
    def latest_post_date(self) -> datetime:
        """Django gives an empty feed the current time, which would change its ETag with every request."""
        return super().latest_post_date() if self.items else datetime.fromtimestamp(0, UTC)


def _atom(feed: OutputFeed) -> HttpResponse:
    ids = _Ids()

    def clean(text: str) -> str:
        return _NOT_XML.sub("", text)

    atom = _Atom(
        title=clean(feed.title),
        link=absolute_url(feed.page_path),
        description=None,
        subtitle=clean(feed.description) or None,
        language=feed.language,
        feed_url=absolute_url(f"{feed.path}.xml"),
        feed_guid=ids(feed.path),
    )
    for post in feed.posts:
        atom.add_item(
            title=clean(post.headline),
            link=clean(post.url),
            description=clean(post.html),
            author_name=clean(post.author),
            pubdate=post.published,
            updateddate=post.updated,
            unique_id=ids(post.key),
            categories=[clean(name) for name in post.categories],
        )
    return HttpResponse(atom.writeString("utf-8"), atom.content_type)


def _json(feed: OutputFeed) -> HttpResponse:
    ids = _Ids()
    items: list[dict[str, Any]] = [
        {
            "id": ids(post.key),
            "url": post.url,
            "title": post.headline,
            "content_html": post.html,
            "date_published": post.published,
            "date_modified": post.updated,
            "authors": [{"name": post.author}],
            "tags": post.categories,
        }
        for post in feed.posts
    ]
    document = {
        "version": "https://jsonfeed.org/version/1.1",
        "title": feed.title,
        "description": feed.description,
        "language": feed.language,
        "home_page_url": absolute_url(feed.page_path),
        "feed_url": absolute_url(f"{feed.path}.json"),
        "items": items,
    }
    return JsonResponse(document, content_type="application/feed+json", json_dumps_params={"ensure_ascii": False})


def _blocks(feed: OutputFeed) -> Iterator[str]:
    yield f"# {markdown.text(feed.title)}"
    yield markdown.text(feed.description)
    for post in feed.posts:
        yield f"## {markdown.link(post.headline, post.url)}"
        yield f"{markdown.text(post.author)} · {short_date(post.published)} {clock(post.published)}"
        yield from post.text


def feed_response(feed: OutputFeed, form: str) -> HttpResponse:
    return _atom(feed) if form == "xml" else _json(feed) if form == "json" else markdown.response(_blocks(feed))
