"""The list pages: all items, selected and hot stories, topics, tags, categories and sources."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime
from html import escape
from itertools import groupby
from typing import Any, Protocol

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.http import urlencode
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from aggregator.text.language import LANGUAGES
from digest.models import Tag
from digest.publication import directory, stories
from digest.publication.filters import ID_PREFIX, ItemFilter, all_items, typed_source
from digest.publication.paging import BadQuery, CursorPage
from digest.publication.taxonomy import Taxonomy, TaxonomyLabel
from digest.web.locale import site_for_request
from digest.web.meta_tags import PageMeta


class HasNewsTime(Protocol):
    @property
    def news_at(self) -> datetime: ...


def by_day[Row: HasNewsTime](rows: Iterable[Row]) -> list[tuple[date, list[tuple[str, Row]]]]:
    """Each day's rows, with the time of day."""
    zone = timezone.get_current_timezone()
    local = [(row.news_at.astimezone(zone), row) for row in rows]
    days = groupby(local, lambda pair: pair[0].date())
    return [(day, [(f"{at.hour:02}:{at.minute:02}", row) for at, row in run]) for day, run in days]


def pagination_context(
    request: HttpRequest, page: CursorPage[Any], asked: dict[str, str] | None = None
) -> dict[str, Any]:
    """What parts/pager.html and the lists by day need."""
    asked = asked or {}
    first = f"{request.path}?{urlencode(asked)}" if asked else request.path
    return {
        "days": by_day(page.rows),
        "older": page.next and f"{request.path}?{urlencode(asked | {'before': page.next})}",
        "newest": first if request.GET.get("before") else "",
    }


def feeds_of(name: str) -> tuple[tuple[str, str], ...]:
    kinds = {"xml": "application/atom+xml", "json": "application/feed+json", "md": "text/markdown"}
    return tuple((kind, f"/feeds/{name}.{suffix}") for suffix, kind in kinds.items())


def _options(labels: Iterable[TaxonomyLabel], chosen: str | None) -> SafeString:
    # Django's select widget renders a template for each option, which took longer than all the rest of the page.
    return mark_safe(
        "".join(
            f'<option value="{escape(each.slug)}"{" selected" * (each.slug == chosen)}>{escape(each.name)}</option>'
            for each in labels
        )
    )


def all_items_page(request: HttpRequest) -> HttpResponse:
    asked = {name: value for name in ItemFilter.base_filters if (value := request.GET.get(name, "").strip())}
    if "source" in asked:
        asked["source"] = typed_source(asked["source"])
    words, fault = Taxonomy(), None
    try:
        page = all_items(asked, site_for_request(request), words, request.GET.get("before", ""))
    except BadQuery as bad:
        page, fault = CursorPage(()), bad
    categories = [
        each
        for top, parts in words.tree()
        for each in (top, *(TaxonomyLabel(p.slug, f"\u2003{p.name}") for p in parts))
    ]
    context = pagination_context(request, page, asked) | {
        "head": PageMeta(_("All articles"), "/all/", indexed=not request.GET, alternates=feeds_of("all")),
        "asked": asked,
        "fault": fault,
        "categories": _options(categories, asked.get("category")),
        "subjects": _options(words.tags(Tag.Kind.SUBJECT), asked.get("tag")),
        "companies": _options(words.tags(Tag.Kind.COMPANY), asked.get("tag")),
        "languages": _options([TaxonomyLabel(*each) for each in LANGUAGES], asked.get("language")),
    }
    return render(request, "site/all.html", context, status=fault.status if fault else 200)


def _list_page(request: HttpRequest, head: PageMeta, page: CursorPage[Any], of: str, **context: Any) -> HttpResponse:
    """`of` is "items" or "stories"."""
    head = replace(head, indexed=head.indexed and not request.GET)
    rows = f"site/parts/{of}.html"
    return render(request, "site/list.html", pagination_context(request, page) | {"head": head, "rows": rows} | context)


def selected(request: HttpRequest) -> HttpResponse:
    about = _("The stories that we think worth reading, newest first, without waiting for the next issue.")
    head = PageMeta(pgettext("page", "Selected stories"), request.path, about, alternates=feeds_of("selected"))
    return _list_page(request, head, stories.selected(Taxonomy(), request.GET.get("before", "")), "stories")


def hot(request: HttpRequest) -> HttpResponse:
    head = PageMeta(
        _("Most covered"),
        request.path,
        _(
            "The stories that the most independent sources have covered in the last two days, whether we selected "
            "them or not."
        ),
    )
    return render(request, "site/hot.html", {"head": head, "stories": stories.hot(Taxonomy())})


def topics(request: HttpRequest) -> HttpResponse:
    words = Taxonomy()
    context = {
        "head": PageMeta(_("Topics"), request.path, tab="topics"),
        "topics": directory.topics(),
        "categories": [(top, _links("categories", parts)) for top, parts in words.tree()],
        "subjects": _links("tags", words.tags(Tag.Kind.SUBJECT)),
        "companies": _links("tags", words.tags(Tag.Kind.COMPANY)),
    }
    return render(request, "site/topics.html", context)


def _links(folder: str, labels: Iterable[TaxonomyLabel]) -> SafeString:
    return mark_safe("".join(f'<li><a href="/{folder}/{escape(x.slug)}/">{escape(x.name)}</a></li>' for x in labels))


def topic(request: HttpRequest, slug: str) -> HttpResponse:
    for found in directory.topics(slug):
        page = stories.in_topic(found.id, Taxonomy(), request.GET.get("before", ""))
        head = PageMeta(found.name, request.path, found.description, "topics")
        return _list_page(request, head, page, "stories", kicker=_("Topic"))
    raise Http404


def tag_or_category(request: HttpRequest, kind: str, slug: str) -> HttpResponse:
    """The page of a "tag" or a "category"."""
    name = directory.get_tag_or_category(kind, slug).name
    page = all_items({kind: slug}, site_for_request(request), Taxonomy(), request.GET.get("before", ""))
    head = PageMeta(name, request.path, tab="topics", alternates=feeds_of(request.path.strip("/")))
    kicker = _("Tag") if kind == "tag" else _("Category")
    return _list_page(request, head, page, "items", kicker=kicker, filters=urlencode({kind: slug}))


def sources(request: HttpRequest) -> HttpResponse:
    page = directory.sources(request.GET.get("after", ""))
    head = PageMeta(_("Sources"), request.path, _("The sources whose articles appear here."), indexed=not request.GET)
    links = format_html_join(
        "", '<li><a href="{}">{}</a></li>', ((each.path, each.name) for each in page.rows if not each.is_sample)
    )
    context = {"head": head, "links": links, "samples": [x for x in page.rows if x.is_sample], "next": page.next}
    return render(request, "site/sources.html", context)


def source(request: HttpRequest, pk: int) -> HttpResponse:
    if not (found := directory.source(pk)):
        raise Http404
    page = all_items({"source": str(pk)}, site_for_request(request), Taxonomy(), request.GET.get("before", ""))
    head = PageMeta(found.name, request.path, indexed=not found.is_sample)
    return _list_page(
        request,
        head,
        page,
        "items",
        kicker=_("Source"),
        filters=f"source={ID_PREFIX}{pk}",
        home=found.home,
        is_sample=found.is_sample,
    )
