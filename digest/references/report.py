"""The figures for the References screen: each week's counts, and the stories and sites behind one week's."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from urllib.parse import urlsplit

from django.db.models import QuerySet

from digest.models import Publication, ReferencePick
from sources.models import Source
from sources.parsing.url_utils import site_domain

Result = ReferencePick.Result
WEEK = timedelta(days=7)
MAX_WEEKS = 26
# On these sites the first part of the path names the account, and that is what can be followed.
_ACCOUNT_PATH_PARTS = {"x.com": 1, "github.com": 2, "medium.com": 1, "reddit.com": 2, "bsky.app": 2}
# These hold many publishers' pages under addresses that do not name them.
_NOT_FOLLOWABLE = {"threadreaderapp.com", "youtube.com", "youtu.be", "mp.weixin.qq.com", "archive.ph", "archive.is"}


@dataclass
class WeekCounts:
    start: date
    results: Counter[str] = field(default_factory=Counter)

    @property
    def end(self) -> date:
        return self.start + WEEK - timedelta(days=1)

    @property
    def ran(self) -> int:
        return self.results.total()

    @property
    def collected(self) -> int:
        return self.ran - self.not_collected

    @property
    def not_collected(self) -> int:
        return self.results[Result.NOT_COLLECTED]

    @property
    def printed(self) -> int:
        return self.results[Result.PRINTED]

    @property
    def waiting(self) -> int:
        return self.results[Result.WAITING]


@dataclass
class MissedSite:
    # Empty for the stories whose link was missing or hidden.
    name: str
    # The address to follow; empty if there is none.
    url: str = ""
    followed: Source | None = None
    picks: list[ReferencePick] = field(default_factory=list)


def weekly_counts(source: Source) -> list[WeekCounts]:
    """The newest week first. Weeks start on Monday, in the publication's time zone."""
    zone, weeks = Publication.current().zone, defaultdict[date, Counter[str]](Counter)
    compared = ReferencePick.objects.filter(issue__source=source).exclude(result=Result.NOT_COMPARED)
    for published, result in compared.values_list("issue__published_at", "result"):
        day = published.astimezone(zone).date()
        weeks[day - timedelta(days=day.weekday())][result] += 1
    return [WeekCounts(start, weeks[start]) for start in sorted(weeks, reverse=True)[:MAX_WEEKS]]


def picks_of_week(source: Source, start: date) -> QuerySet[ReferencePick]:
    since = datetime.combine(start, time(), Publication.current().zone)
    picks = ReferencePick.objects.filter(
        issue__source=source, issue__published_at__gte=since, issue__published_at__lt=since + WEEK
    )
    picks = picks.select_related("issue", "item__membership__story").defer("issue__links")
    return picks.order_by("-issue__published_at", "pk")


def missed_sites(picks: list[ReferencePick]) -> list[MissedSite]:
    """The sites behind these picks, the one with the most first."""
    ordinary = Source.objects.filter(is_sample=False, is_reference=False, url__startswith="http")
    followed = {
        _site_of(url)[0]: source
        for source in ordinary.only("name", "url", "site_url", "enabled").order_by("enabled")
        for url in (source.url, source.site_url)
        if url
    }
    sites: dict[str, MissedSite] = {}
    for pick in picks:
        name, url = _site_of(pick.url) if pick.url else ("", "")
        sites.setdefault(name, MissedSite(name, url, followed.get(name))).picks.append(pick)
    return sorted(sites.values(), key=lambda site: (not site.name, -len(site.picks), site.name))


def _site_of(url: str) -> tuple[str, str]:
    parts, domain = urlsplit(url), site_domain(url)
    account = "/".join(parts.path.split("/")[: 1 + _ACCOUNT_PATH_PARTS.get(domain, 0)])
    return domain + account, "" if domain in _NOT_FOLLOWABLE else f"{parts.scheme}://{parts.netloc}{account or '/'}"
