"""Queries for the archive of published issues."""

from calendar import monthrange
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from digest.models import Digest, Entry
from digest.publication import querysets
from digest.publication.issues import IssueRecord, issue_path
from digest.publication.paging import CursorPage, newest_page

FIRST_LINKS = 3


@dataclass(frozen=True)
class ArchiveIssue:
    name: str
    language: str
    date: date
    path: str
    is_sample: bool
    # The headlines of its top stories.
    headlines: tuple[str, ...]


def _issues_of(edition_slug: str | None) -> QuerySet[Digest]:
    return querysets.issues().filter(edition__slug=edition_slug) if edition_slug else querysets.issues()


def months(edition_slug: str | None = None) -> list[date]:
    """The first day of each month that has an issue, newest first."""
    days = _issues_of(edition_slug).order_by("-date").values_list("date", flat=True)
    return list(dict.fromkeys(day.replace(day=1) for day in days))


def _top_headlines(issues: Collection[int]) -> list[Any]:
    reports = Entry.items.through.objects.filter(entry=OuterRef("pk"))
    supported = Exists(reports.filter(item__assessment__rejected=False)) | ~Exists(reports)
    # An issue of quick links alone is listed with its first few.
    first_links = Q(section=Entry.Section.QUICK, position__lt=FIRST_LINKS)
    tops = Entry.objects.filter(supported, Q(section=Entry.Section.TOP) | first_links, digest__in=issues)
    return list(tops.filter(withdrawn_at=None, story__withdrawn_at=None).values_list("digest", "title"))


def issues_in(month: date, edition_slug: str | None = None) -> list[ArchiveIssue]:
    last_day = month.replace(day=monthrange(month.year, month.month)[1])
    issues = _issues_of(edition_slug).filter(date__range=(month, last_day))
    rows = list(
        issues.values_list("id", "edition__name", "edition__language", "date", "edition__slug", "edition__is_sample")
    )
    headlines: dict[int, list[str]] = {row[0]: [] for row in rows}
    for digest, title in _top_headlines(headlines):
        headlines[digest].append(title)
    return [
        ArchiveIssue(name, language, day, issue_path(slug, day), is_sample, tuple(headlines[pk]))
        for pk, name, language, day, slug, is_sample in rows
    ]


@dataclass(frozen=True)
class IssueLink:
    date: date
    path: str


def _adjacent_dates(issue: int) -> list[Any]:
    days = querysets.issues().filter(edition=OuterRef("edition")).values("date")
    before = Subquery(days.filter(date__lt=OuterRef("date")).order_by("-date")[:1])
    after = Subquery(days.filter(date__gt=OuterRef("date")).order_by("date")[:1])
    return list(Digest.objects.filter(pk=issue).values_list(before, after))


def adjacent_issues(issue: IssueRecord) -> list[IssueLink | None]:
    """The edition's issues before and after this one."""
    days = next(iter(_adjacent_dates(issue.id)), (None, None))
    return [day and IssueLink(day, issue_path(issue.edition_slug, day)) for day in days]


@dataclass(frozen=True)
class IssueSummary:
    edition_slug: str
    name: str
    language: str
    date: date
    path: str
    is_sample: bool


def back_issues(cursor: str, size: int) -> CursorPage[IssueSummary]:
    """Return a page of every edition's issues, most recently published first."""
    page = newest_page(querysets.issues().filter(published_at__isnull=False), "id", cursor, size, "published_at")
    issues = querysets.issues().select_related("edition").in_bulk(page.rows)
    found = (issues[pk] for pk in page.rows if pk in issues)
    rows = (
        IssueSummary(i.edition.slug, i.edition.name, i.edition.language, i.date, i.path, i.edition.is_sample)
        for i in found
    )
    return CursorPage(tuple(rows), page.next)
