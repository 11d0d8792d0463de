"""Helpers to add a feed as a source, fetch it, and inspect the result."""

from datetime import UTC, datetime, timedelta

from django.utils import timezone

from aggregator.text.messages import render_message
from sources.ingest.store import ingest_response
from sources.models import Item, Source
from sources.tasks import fetch_sources
from tests.support.web import FakeResponse, rss

NOW = datetime(2026, 9, 23, 12, tzinfo=UTC)
STORY = (
    "The harbour authority approved a second ferry terminal on Monday after two years of hearings. "
    "Work begins in spring and the first crossings are planned for the following winter."
)


def ago(**span):
    return (timezone.now() - timedelta(**span)).replace(microsecond=0)


def entry(name, **fields):
    return {"title": f"News of {name}", "link": f"http://outlet.example/{name}"} | fields


def ingest_entries(source, *entries, now=None):
    return ingest_response(source, rss(entries), now or timezone.now())


def follow(web, page, path="/feed", **fields):
    """A source at a path that serves a FakeResponse, a function, or RSS made from a list of entries."""
    return Source.objects.create(
        url=web.put(path, FakeResponse(rss(page)) if isinstance(page, list) else page), **fields
    )


def fetched(source):
    """Fetches all sources again, and returns this one reloaded."""
    fetch_sources(everything=True)
    source.refresh_from_db()
    return source


def error_of(source):
    return render_message(fetched(source).last_error)


def titles(**where):
    return sorted(Item.objects.filter(**where).values_list("title", flat=True))


def html(body, head=""):
    return FakeResponse(
        f"<!doctype html><html><head><meta charset=utf-8>{head}</head><body>{body}</body></html>", type="text/html"
    )
