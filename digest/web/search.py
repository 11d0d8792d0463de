"""The search page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from aggregator.text.language import active_language, language_of
from digest.publication.search import MAX_QUERY_LENGTH, nearest_results, search, with_translated_stories
from digest.publication.taxonomy import Taxonomy
from digest.web.highlight import Highlighter
from digest.web.locale import site_for_request
from digest.web.meta_tags import PageMeta
from sources.search import parse_query, query_terms


def search_page(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "").replace("\0", " ").strip()
    words = Taxonomy()
    page = search(query, {}, site_for_request(request), words, request.GET.get("after", ""))
    found = [*parse_query(query), *(phrase for term in query_terms(query) for phrase in term)]
    if is_nearest := not (page.rows or "after" in request.GET):
        page, found = nearest_results(query, words)
    mark = Highlighter(found)
    language = "zh" if language_of(query) == "zh" else active_language()
    context = {
        "head": PageMeta(
            f"{query} · {_('Search')}" if query else _("Search"), request.path, tab="search", indexed=False
        ),
        "query": query,
        "is_nearest": is_nearest,
        "longest": MAX_QUERY_LENGTH,
        "results": [
            (item, story, mark((story or item).title), mark((story or item).summary), mark(item.title))
            for item, story in with_translated_stories(page.rows, language, words)
        ],
        "more": page.next and f"{request.path}?{urlencode({'q': query, 'after': page.next})}",
    }
    return render(request, "site/search.html", context)
