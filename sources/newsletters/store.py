"""Stores the issues of references, from their feeds, their web pages and imported files."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from aggregator.db.bulk import look_up
from aggregator.jobs.sweeps import wake
from sources.adapters.base import FeedEntry
from sources.ingest.parse import ParsedEntry
from sources.models import ReferenceIssue, Sighting, Source
from sources.newsletters.files import BackIssue
from sources.newsletters.links import news_url
from sources.newsletters.split import NewsletterLink, clean_title, is_advert, split_issue
from sources.parsing.url_utils import hash_of, site_domain, url_key

# With fewer links than this, a feed's entry is one article and not an issue.
MIN_LINKS_IN_ISSUE = 3
# Splitting happens while the database is locked, so a feed's long archive is not taken whole.
MAX_ISSUES_PER_FETCH, MAX_ARTICLES_PER_FETCH = 60, 1000
MAX_PAGE_AGE = timedelta(days=30)


def store_feed_issues(source: Source, records: Sequence[ParsedEntry], now: datetime) -> list[datetime]:
    """Returns the time of each new issue. Must be called inside a transaction."""
    newest = sorted(records, key=lambda record: record.entry.published or now, reverse=True)[:MAX_ARTICLES_PER_FETCH]
    long_ones = [record for record in newest if record.entry.html.count("<a ") >= MIN_LINKS_IN_ISSUE]
    archive = {id(record) for record in long_ones[MAX_ISSUES_PER_FETCH:]}
    entries = {hash_of(source.pk, r.names.guid or r.names.own(False)[0]): r for r in newest if id(r) not in archive}
    known = look_up(ReferenceIssue, "key", list(entries), "id")
    # What was collected as news before the source became a reference has counted as coverage.
    sighted = Sighting.objects.filter(source=source, item__back_catalogue=False)
    collected = set(sighted.values_list("item__aliases__key", flat=True))
    # A feed that links to many sites lists articles. One that links to a single site may list teasers of its issues.
    is_one_site = len({site_domain(record.entry.url) for record in newest}) == 1
    has_pages = is_one_site and (len(newest) > 1 or site_domain(newest[0].entry.url) == site_domain(source.url))
    issues = []
    for key, record in entries.items():
        if key not in known:
            issue = _from_entry(source, key, record.entry, now, has_pages)
            if record.names.address in collected:
                issue.links = [link for link in issue.links if url_key(link["url"]) not in collected]
            if len(issue.links) > 1 or issue.page_due or record.names.address not in collected:
                issues.append(issue)
    ReferenceIssue.objects.bulk_create(issues, batch_size=200, ignore_conflicts=True)
    if issues:
        wake("reference-pages")
        wake("references")
    return [issue.published_at for issue in issues]


def _from_entry(source: Source, key: str, entry: FeedEntry, now: datetime, has_pages: bool) -> ReferenceIssue:
    published = min(entry.published or now, now)
    issue = ReferenceIssue(source=source, key=key, title=entry.title, published_at=published)
    url = news_url(entry.url) if entry.url else ""
    issue.url, links = url or "", split_issue(entry.html, entry.url) if entry.html else []
    if len(links) < MIN_LINKS_IN_ISSUE:
        is_news = url is not None and not is_advert(entry.title)
        links = [NewsletterLink(clean_title(entry.title), issue.url)] if is_news else []
        may_fetch = source.full_text == Source.FullText.AUTO and now - published < MAX_PAGE_AGE
        issue.page_due = has_pages and bool(url) and may_fetch and not entry.whole
    issue.links = links_as_json(links)
    return issue


def links_as_json(links: Sequence[NewsletterLink]) -> list[dict[str, str]]:
    return [{"title": link.title, "url": link.url} for link in links if link.title]


def store_back_issue(source: Source, issue: BackIssue) -> ReferenceIssue | None:
    """Returns None if the reference already has an issue with these stories, in any format."""
    links, day = links_as_json(issue.links), timedelta(days=1)
    near = source.reference_issues.filter(published_at__range=(issue.published_at - day, issue.published_at + day))
    titles = {link["title"] for link in links}
    for known in near.values_list("links", flat=True):
        if 2 * len(titles & {link["title"] for link in known}) > len(titles):
            return None
    key = hash_of(source.pk, issue.published_at, *sorted(titles))
    return source.reference_issues.create(key=key, title=issue.title, published_at=issue.published_at, links=links)
