"""Reports the unfollowed sites that keep turning up behind printed stories or in reference newsletters."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from posixpath import commonpath, dirname
from urllib.parse import urlsplit

from digest.calibration.reports import MAX_LINES, MONTH
from digest.models import Entry
from digest.stories.independent_sources import SHARED_PLATFORMS
from sources.adapters import kinds_where
from sources.discovery.urls import get_article_url, is_short_link
from sources.models import OutboundLink, ReferenceIssue, Source
from sources.parsing.url_utils import clean_url, site_domain, url_key

MIN_OCCURRENCE_COUNT = 3


@dataclass
class SiteSuggestion:
    domain: str
    entry_ids: set[int] = field(default_factory=set)
    reference_keys: set[str] = field(default_factory=set)
    urls_by_key: dict[str, str] = field(default_factory=dict)

    @property
    def occurrence_count(self) -> int:
        return len(self.entry_ids) + len(self.reference_keys)

    @property
    def list_url(self) -> str:
        """The page that probably lists the articles: their common directory, without its date segments."""
        parts = [urlsplit(url) for url in self.urls_by_key.values()]
        directory = commonpath([dirname(each.path.rstrip("/")) or "/" for each in parts]).rstrip("/")
        return f"{parts[0].scheme}://{parts[0].netloc}{re.sub(r'/(?:\d+|p|posts?|index)(?:/.*|$)', '', directory)}/"


def suggest_sites(now: datetime) -> list[SiteSuggestion]:
    sites: dict[str, SiteSuggestion] = {}
    occurrences = defaultdict(set)
    for url, entry_id in _list_occurrences(now - MONTH):
        occurrences[clean_url(url)].add(entry_id)
    excluded = _list_followed_domains() | SHARED_PLATFORMS | {""}
    for url, entry_ids in occurrences.items():
        if (domain := site_domain(url)) not in excluded and get_article_url(url) and not is_short_link(url):
            site, key = sites.setdefault(domain, SiteSuggestion(domain)), url_key(url)
            site.urls_by_key[key] = url
            site.entry_ids.update(filter(None, entry_ids))
            site.reference_keys.update([key] if None in entry_ids else [])
    # One page that is linked again and again is background, and says nothing about its site's news.
    frequent = [s for s in sites.values() if s.occurrence_count >= MIN_OCCURRENCE_COUNT and len(s.urls_by_key) > 1]
    return sorted(frequent, key=lambda site: (-site.occurrence_count, site.domain))[:MAX_LINES]


def _list_occurrences(since: datetime) -> Iterator[tuple[str, int | None]]:
    """Yield each URL with the id of the printed entry that it is behind, or with None if a reference linked to it."""
    entries = Entry.objects.filter(digest__published_at__gte=since, digest__edition__is_sample=False, withdrawn_at=None)
    yield from entries.filter(items__isnull=False).values_list("items__url", "pk")
    yield from OutboundLink.objects.filter(item__printed_in__in=entries).values_list("url", "item__printed_in")
    for links in ReferenceIssue.objects.filter(published_at__gte=since).values_list("links", flat=True):
        yield from ((link["url"], None) for link in links)


def _list_followed_domains() -> set[str]:
    """A source that is switched off counts too, because an editor has judged its site."""
    sources = Source.objects.exclude(kind__in=kinds_where(lambda adapter: adapter.is_manual), enabled=True)
    domains = set()
    for url, site_url in sources.values_list("url", "site_url"):
        domain = site_domain(url) or url.partition(":")[2]
        domains |= {domain, re.sub(r"^(?:feeds?|rss)\.", "", domain), site_domain(site_url)}
    return domains
