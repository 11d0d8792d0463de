"""The front page, the editions' pages, issues and the archive."""

from contextlib import nullcontext
from datetime import date
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils import translation
from django.utils.translation import gettext as _

from aggregator.text.language import length_in_words, locale_of
from digest.models import MAIN_EDITION, SAMPLE_EDITION
from digest.publication import archive
from digest.publication.editions import EditionRecord
from digest.publication.issues import IssueRecord, find_reserved_issue_path, latest_issue, published_issue
from digest.web import markdown
from digest.web.dates import long_date, month_name
from digest.web.locale import (
    editions_for_request,
    get_edition_or_404,
    get_front_edition,
    get_reader_edition,
    site_for_request,
    use_edition,
)
from digest.web.meta_tags import PageMeta, absolute_url

WORDS_PER_MINUTE = 220


def front(request: HttpRequest) -> HttpResponse:
    """The front edition's page. A reader of an edition in another language, or in `?edition=`, is redirected to it."""
    edition, current = get_front_edition(request), get_reader_edition(request)
    if edition and current and current != edition and current.has_issues:
        is_other_language = current.language != edition.language and "lang" not in request.GET
        if is_other_language or request.GET.get("edition") == current.slug:
            return HttpResponseRedirect(current.path)
    record = latest_issue(edition.slug) if edition else None
    return _edition_response(request, edition, record or latest_issue(SAMPLE_EDITION))


def edition_page(request: HttpRequest, edition: str) -> HttpResponse:
    if redirect := _redirect_staff_to_reserved_issue(request, edition):
        return redirect
    if edition == MAIN_EDITION:
        if main := editions_for_request(request).get(edition):
            use_edition(request, main.language, edition)
        return HttpResponseRedirect("/")
    return _edition_response(request, get_edition_or_404(request, edition), latest_issue(edition))


def _redirect_staff_to_reserved_issue(
    request: HttpRequest, edition: str, day: date | None = None
) -> HttpResponse | None:
    """The admin links to paths without a key. The static export's requests have no `user`."""
    is_staff = hasattr(request, "user") and request.user.is_staff
    path = is_staff and find_reserved_issue_path(edition, day)
    return HttpResponseRedirect(path) if path else None


def _edition_response(request: HttpRequest, edition: EditionRecord | None, record: IssueRecord | None) -> HttpResponse:
    if record:
        return issue_response(request, record, tab="latest")
    named = edition or site_for_request(request)
    with use_edition(request, named.language, edition.slug if edition else ""):
        head = PageMeta(named.name, request.path, tab="latest")
        return render(request, "site/empty.html", {"head": head})


def get_issue_or_404(day: date, edition: str | None, key: str) -> IssueRecord:
    """Return a published issue or raise Http404. The main edition's slug is valid only in a URL with a `key`."""
    if (edition == MAIN_EDITION and not key) or not (record := published_issue(edition or MAIN_EDITION, day, key)):
        raise Http404
    return record


def issue(request: HttpRequest, day: date, edition: str | None = None, key: str = "") -> HttpResponse:
    redirect = None if key else _redirect_staff_to_reserved_issue(request, edition or MAIN_EDITION, day)
    return redirect or issue_response(request, get_issue_or_404(day, edition, key))


def issue_markdown(request: HttpRequest, day: date, edition: str | None = None, key: str = "") -> HttpResponse:
    record = get_issue_or_404(day, edition, key)
    with translation.override(locale_of(record.language)):
        return markdown.response(markdown.issue_blocks(record))


def issue_response(request: HttpRequest, record: IssueRecord, preview: bool = False, tab: str = "") -> HttpResponse:
    """The page of an issue, in its edition's language unless the visitor has chosen one."""
    before, after = archive.adjacent_issues(record)
    words = sum(
        length_in_words(f"{block.title} {block.text}") for section in record.sections for block in section.blocks
    )
    with use_edition(request, record.language, record.edition_slug):
        head = PageMeta(
            title=f"{record.name}: {long_date(record.date)}",
            path=record.path,
            description=" · ".join(entry.title for entry in record.entries[:3]),
            tab=tab,
            has_image=not preview,
            indexed=not (preview or record.is_sample or record.is_reserved),
            alternates=() if preview else (("text/markdown", markdown_path(record.path)),),
            linked_data=_linked_data(record, site_for_request(request).name),
        )
        context = {
            "head": head,
            "issue": record,
            "contents": record.contents,
            "is_sample": record.is_sample,
            "preview": preview,
            "before": before,
            "after": after,
            "minutes": max(1, round(words / WORDS_PER_MINUTE)),
        }
        return render(request, "site/issue.html", context)


def markdown_path(path: str) -> str:
    return f"{path.removesuffix('/')}.md"


def _linked_data(record: IssueRecord, publisher: str) -> dict[str, Any]:
    parts = [
        {"@type": "ListItem", "position": position, "name": entry.title, "url": absolute_url(entry.story_path)}
        for position, entry in enumerate(record.top, 1)
        if entry.story_path
    ]
    return {
        "@type": "PublicationIssue",
        "name": f"{record.name} {record.date}",
        "datePublished": record.date.isoformat(),
        "inLanguage": record.language,
        "publisher": {"@type": "Organization", "name": publisher},
        "mainEntity": {"@type": "ItemList", "itemListElement": parts},
    }


def archive_page(request: HttpRequest, month: date | None = None, edition: str | None = None) -> HttpResponse:
    """The issues of one edition, in its language, or of all of them."""
    own = get_edition_or_404(request, edition) if edition else None
    months = archive.months(edition)
    if month and month not in months:
        raise Http404
    shown = month or next(iter(months), None)
    with use_edition(request, own.language, own.slug) if own else nullcontext():
        title = f"{_('Archive')}: {month_name(month)}" if month else _("Archive")
        start = own.archive_path if own else "/archive/"
        context = {
            "head": PageMeta(f"{own.name} · {title}" if own else title, request.path, tab="archive"),
            "edition": own,
            "month": shown,
            "months": [(each, f"{start}{each:%Y-%m}/") for each in months],
            "issues": archive.issues_in(shown, edition) if shown else [],
        }
        return render(request, "site/archive.html", context)
