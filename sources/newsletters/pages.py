"""Fetches and splits the web page of a reference's issue, where its feed gave only a teaser."""

import time

from django.utils import timezone

from aggregator.http import HttpError
from aggregator.jobs.pause import Switch, paused
from aggregator.jobs.sweeps import stopping, wake
from sources.adapters.base import ParseError
from sources.fetch.politeness import HostThrottle
from sources.fulltext.fetch import fetch_page
from sources.models import ReferenceIssue
from sources.newsletters.split import NewsletterLink, split_issue
from sources.newsletters.store import MAX_PAGE_AGE, MIN_LINKS_IN_ISSUE, links_as_json
from sources.parsing.url_utils import site_domain

SWEEP_SECONDS = 60


def fetch_issue_pages() -> bool:
    """Returns whether more are waiting. A site that cannot be reached is tried again by the next sweep."""
    if paused(Switch.COLLECTION):
        return False
    due = ReferenceIssue.objects.filter(page_due=True, source__is_reference=True, source__enabled=True)
    recent = due.filter(published_at__gt=timezone.now() - MAX_PAGE_AGE).select_related("source")
    throttle, deadline, unreachable = HostThrottle(), time.monotonic() + SWEEP_SECONDS, set[int]()
    for issue in recent.order_by("-published_at"):
        if stopping() or time.monotonic() > deadline:
            return not unreachable
        if issue.source_id in unreachable:
            continue
        try:
            links = _links_on_page(issue, throttle)
        except HttpError:
            unreachable.add(issue.source_id)
        else:
            due.filter(pk=issue.pk).update(page_due=False, links=links_as_json(links) or issue.links)
            wake("references")
    return False


def _links_on_page(issue: ReferenceIssue, throttle: HostThrottle) -> list[NewsletterLink]:
    """Nothing if the page is an ordinary article, which links mostly within its own site, or may not be read."""
    try:
        page = fetch_page(issue.source, issue.url, throttle)
    except ParseError:
        return []
    except HttpError as fault:
        if fault.refused:
            return []
        raise
    links = split_issue(page.text(), page.url)
    elsewhere = sum(site_domain(link.url) != site_domain(page.url) for link in links)
    return links if elsewhere >= max(MIN_LINKS_IN_ISSUE, len(links) / 2) else []
