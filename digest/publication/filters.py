"""Filters and pages the list of all public items, newest first."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import Any

import django_filters
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from digest.models import Assessment, Tag, Tagging
from digest.publication import querysets
from digest.publication.items import ItemRecord, items_by_id
from digest.publication.paging import PAGE_SIZE, BadQuery, CursorPage, NotFound, bounded_scan_page, newest_page
from digest.publication.site import Site
from digest.publication.taxonomy import Taxonomy
from sources.models import Item, Source

MAX_SOURCES = 10
ID_PREFIX = "id:"
FIRST_DAY, LAST_DAY = date(1900, 1, 1), date(2999, 12, 31)


class ItemFilter(django_filters.FilterSet):
    """Each filter narrows the items and may suggest an index to scan.

    The first suggestion, in the order below, is used.
    """

    source = django_filters.CharFilter(method="by_source", max_length=200)
    tag = django_filters.CharFilter(method="by_tag", max_length=80)
    category = django_filters.CharFilter(method="by_category", max_length=80)
    language = django_filters.CharFilter(method="by_language", max_length=8)
    date = django_filters.DateFilter(method="by_date")
    hide_low = django_filters.ChoiceFilter(method="by_score", choices=[("1", "1")])

    def __init__(self, asked: Mapping[str, Any], site: Site, words: Taxonomy) -> None:
        super().__init__(asked, querysets.items())
        self.site, self.words = site, words
        self.index_hints: list[tuple[QuerySet[Any], str]] = []
        self.period = Q()

    def by_source(self, items: QuerySet[Item], name: str, value: str) -> QuerySet[Item]:
        """Match a source by id, then by exact name, then by part of its name."""
        number = value.removeprefix(ID_PREFIX)
        guesses = [Q(pk=number)] if number.isascii() and number.isdecimal() and len(number) < 19 else []
        for guess in (*guesses, Q(name__iexact=value), Q(name__icontains=value)):
            if ids := list(Source.objects.filter(guess).values_list("pk", flat=True)[: MAX_SOURCES + 1]):
                if len(ids) > MAX_SOURCES:
                    raise NotFound(_("Many sources have “%(name)s” in their name. Type more of it.") % {"name": value})
                self.index_hints.append((Item.objects.filter(source__in=ids), "id"))
                return items.filter(source__in=ids)
        raise NotFound(_("No source is called “%(name)s”.") % {"name": value})

    def by_tag(self, items: QuerySet[Item], name: str, value: str) -> QuerySet[Item]:
        if not (tag := Tag.objects.filter(slug=value).values_list("pk", flat=True).first()):
            raise NotFound(_("There is no tag “%(name)s”.") % {"name": value})
        tagged = Tagging.objects.filter(tag=tag, removed=False)
        self.index_hints.append((tagged, "item_id"))
        return items.filter(taggings__tag=tag, taggings__removed=False)

    def by_category(self, items: QuerySet[Item], name: str, value: str) -> QuerySet[Item]:
        if not (family := self.words.family(value)):
            raise NotFound(_("There is no category “%(name)s”.") % {"name": value})
        self.index_hints.append((Assessment.objects.filter(category__in=family), "item_id"))
        return items.filter(assessment__category__in=family)

    def by_language(self, items: QuerySet[Item], name: str, value: str) -> QuerySet[Item]:
        self.index_hints.append((Item.objects.filter(language=value), "id"))
        return items.filter(language=value)

    def by_date(self, items: QuerySet[Item], name: str, value: Any) -> QuerySet[Item]:
        if not FIRST_DAY <= value <= LAST_DAY:
            raise NotFound(_("There is no news for that date."))
        start, end = (datetime.combine(value + timedelta(days), time(), self.site.zone) for days in (0, 1))
        self.period = Q(news_at__gte=start, news_at__lt=end)
        return items.filter(self.period)

    def by_score(self, items: QuerySet[Item], name: str, value: str) -> QuerySet[Item]:
        return items.filter(Q(assessment__score__gte=self.site.low_score) | Q(assessment__selected=True))

    def filtered_queryset(self) -> QuerySet[Item]:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise BadQuery(f"{name}: {errors[0]}")
        return self.qs  # type: ignore[no-any-return]


def typed_source(typed: str) -> str:
    """A number that someone types is the start of a name, such as 36氪, if any source has such a name."""
    if not typed.isdecimal():
        return typed
    names = Source.objects.filter(name__startswith=typed).order_by("pk").values_list("name", flat=True)
    return next((name for name in names if name != typed and not name[len(typed)].isdecimal()), typed)


def all_items(
    asked: Mapping[str, Any], site: Site, words: Taxonomy, cursor: str = "", size: int = PAGE_SIZE
) -> CursorPage[ItemRecord]:
    """Return a page of items. Reprints appear only on their story's page, unless the list is filtered by source."""
    items, walk, key, combined = querysets.items(), Item.objects.all(), "id", False
    if any(asked.get(name) for name in ItemFilter.base_filters):
        filters = ItemFilter(asked, site, words)
        items = filters.filtered_queryset()
        walk, key = filters.index_hints[0] if filters.index_hints else (walk, key)
        walk, combined = walk.filter(filters.period), len(filters.index_hints) > 1 or bool(asked.get("hide_low"))
    if not asked.get("source"):
        # A reprint is shown if its original is rejected.
        items = items.filter(Q(membership__duplicate_of=None) | Q(membership__duplicate_of__assessment__rejected=True))
    # A subquery, so that the database scans one index in order and stops when the page is full.
    wanted = Exists(items.filter(pk=OuterRef(key)))
    page = (
        bounded_scan_page(walk, wanted, key, cursor, size)
        if combined
        else newest_page(walk.filter(wanted), key, cursor, size)
    )
    return CursorPage(items_by_id(page.rows, words), page.next)
