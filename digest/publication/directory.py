"""The topics, tags, categories and sources that have pages or feeds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404

from digest.models import Category, Tag, Topic
from digest.publication import querysets
from digest.publication.items import source_name
from digest.publication.paging import CursorPage, parse_cursor
from digest.publication.site import in_active_language
from digest.publication.taxonomy import TaxonomyLabel, label
from sources.models import Source

SOURCES_PER_PAGE = 120


@dataclass(frozen=True)
class TopicRecord:
    id: int
    slug: str
    name: str
    description: str


def topics(slug: str | None = None) -> list[TopicRecord]:
    rows = Topic.objects.filter(slug=slug) if slug else Topic.objects.all()
    return [
        TopicRecord(row[0], row[1], label(*row[1:4]).name, in_active_language(*row[4:]))
        for row in rows.values_list("id", "slug", "name", "name_zh", "description", "description_zh")
    ]


def get_tag_or_category(kind: str, slug: str) -> TaxonomyLabel:
    """Return the label for a slug, or raise Http404. `kind` is "tag" or "category"."""
    rows = Tag.objects.filter(slug=slug) if kind == "tag" else Category.objects.filter(slug=slug)
    for row in rows.values_list("slug", "name", "name_zh"):
        return label(*row)
    raise Http404


@dataclass(frozen=True)
class SourceRecord:
    id: int
    name: str
    is_sample: bool
    home: str

    @property
    def path(self) -> str:
        return f"/sources/{self.id}/"


def _public_sources() -> QuerySet[Source]:
    return Source.objects.filter(Exists(querysets.items().filter(source=OuterRef("pk"))))


def _sources(found: Iterable[Any]) -> list[SourceRecord]:
    return [
        SourceRecord(pk, source_name(name, url), sample, querysets.safe_external_url(home, sample))
        for pk, name, url, sample, home in found
    ]


_SOURCE_COLUMNS = ("id", "name", "url", "is_sample", "site_url")


def _source(pk: int) -> list[Any]:
    return list(_public_sources().filter(pk=pk).values_list(*_SOURCE_COLUMNS))


def source(pk: int) -> SourceRecord | None:
    """Return the source, but only if it has a public item."""
    return next(iter(_sources(_source(pk))), None)


def sources(cursor: str = "") -> CursorPage[SourceRecord]:
    """Return a page of the sources that have public items, ordered by name."""
    rows = _public_sources().order_by("name", "id")
    if cursor:
        pk = parse_cursor(cursor)[1]
        if (name := Source.objects.filter(pk=pk).values_list("name", flat=True).first()) is None:
            raise Http404
        rows = rows.filter(Q(name__gt=name) | Q(name=name, pk__gt=pk))
    found = _sources(rows.values_list(*_SOURCE_COLUMNS)[: SOURCES_PER_PAGE + 1])
    return CursorPage(tuple(found[:SOURCES_PER_PAGE]), f"0_{found[-2].id}" if len(found) > SOURCES_PER_PAGE else "")
