"""Loads, in a few queries, the data about stories that is needed to select them and write their entries."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import F

from aggregator.http import host_of
from digest.models import Membership, Story, Tag, Tagging, Writeup
from digest.stories.credits import MemberMatches, StoryCredits
from digest.stories.independent_sources import Mention, count_independent_sources
from digest.stories.main_report import is_plain_headline
from sources.models import MENTION_GENRES, Genre, Source
from sources.parsing.outlet_names import get_outlet_name


@dataclass(frozen=True)
class StoryItem:
    id: int
    headline: str
    url: str
    language: str
    first_seen_at: datetime
    summary: str
    is_promotion: bool
    verdict: str
    duplicate_of: int | None
    source_id: int
    source_name: str
    source_url: str
    tier: str
    in_discovery: bool
    news_at: datetime
    owner: str
    standing: str
    matches: dict[str, float] | None = field(hash=False)
    credit: str
    source_enabled: bool = True
    genre: str = Genre.REPORT

    @property
    def outlet(self) -> str:
        return self.source_name or host_of(self.source_url)

    def as_link(self) -> dict[str, Any]:
        """Return it in the form of `Entry.links`."""
        return {
            "source": get_outlet_name(self.outlet),
            "url": self.url,
            "title": self.headline,
            "language": self.language,
            "item": self.id,
        }

    @property
    def is_garbled(self) -> bool:
        return "\ufffd" in self.headline


@dataclass
class StoryData:
    story: Story
    # The items that are not rejected and have a headline. Those in the edition's language come first, and then the best
    # first.
    reports: list[StoryItem] = field(default_factory=list)
    # The posts and threads, other than one that is the story's only report.
    mentions: list[StoryItem] = field(default_factory=list)
    companies: set[str] = field(default_factory=set)
    # In the edition's language, by origin.
    writeups: dict[str, Writeup] = field(default_factory=dict)

    def report(self, item: int | None) -> StoryItem | None:
        return next((report for report in self.reports if report.id == item), None)

    @cached_property
    def credits(self) -> StoryCredits:
        return StoryCredits(MemberMatches(r.id, r.duplicate_of, r.matches, r.credit) for r in self.reports)

    def credited(self, main: StoryItem) -> list[StoryItem]:
        """The articles that surely report the same event as `main`: itself first, and then the surest."""
        if main.genre == Genre.PAPER and all(report.genre == Genre.PAPER for report in self.reports):
            return [main]
        by_id = {report.id: report for report in self.reports}
        return [by_id[item] for item in self.credits.credited(main.id)]

    def count_sources(self, main: StoryItem) -> int:
        """The number of independent sources that are credited under `main`."""
        mentions = {
            r.id: Mention(r.source_id, r.owner, r.standing == Source.Standing.AGGREGATOR, r.url, r.news_at)
            for r in self.reports
            if not r.duplicate_of
        }
        return count_independent_sources(mentions, self.credits.credited(main.id))

    def interchangeable_reports(self) -> list[StoryItem]:
        """The best article, and those that could lead in its place with the same news and as plain a headline."""
        best, *others = self.reports
        if not others:
            return [best]
        credited, must_be_plain = self.credits.credited(best.id), is_plain_headline(best.headline)
        same = (r for r in others if r.id in credited and self.credits.reports_central_event(r.id))
        return [best, *(r for r in same if not must_be_plain or is_plain_headline(r.headline))]


_OF_ITEM = ("url", "language", "first_seen_at", "verdict", "source_id", "news_at")
_COLUMNS = {
    "id": F("item_id"),
    **{name: F(f"item__{name}") for name in _OF_ITEM},
    **{name: F(f"item__assessment__{name}") for name in ("summary", "is_promotion", "genre")},
    **{name: F(f"item__source__{name}") for name in ("tier", "in_discovery", "owner", "standing")},
    **{f"source_{name}": F(f"item__source__{name}") for name in ("name", "url", "enabled")},
}
_MEMBER_ROWS = Membership.objects.values("story", "duplicate_of", "headline", "matches", "credit", **_COLUMNS)
_COMPANY_ROWS = Tagging.objects.filter(central=True, removed=False, tag__kind=Tag.Kind.COMPANY).values_list(
    "item", "tag__name", "tag__name_zh"
)


def load_story_data(stories: Iterable[Story], language: str, rejected_too: bool = False) -> dict[int, StoryData]:
    dossiers = {story.pk: StoryData(story) for story in stories}
    if not dossiers:
        return {}
    for row in _MEMBER_ROWS.filter(story__in=list(dossiers), item__assessment__rejected__in={False, rejected_too}):
        columns: dict[str, Any] = dict(row)
        if columns["headline"].strip():
            dossiers[columns.pop("story")].reports.append(StoryItem(**columns))
    for dossier in dossiers.values():
        ranks = {item: rank for items in dossier.story.leads.values() for rank, item in enumerate(items)}
        dossier.reports.sort(
            key=lambda r: (r.is_garbled, r.language != language, r.is_promotion, ranks.get(r.id, len(ranks)), r.id)
        )
        _separate_mentions(dossier)
    for writeup in Writeup.objects.filter(story__in=list(dossiers), language=language):
        dossiers[writeup.story_id].writeups[writeup.origin] = writeup
    _add_companies(dossiers)
    return dossiers


def _separate_mentions(dossier: StoryData) -> None:
    """A story that has only posts and threads is told by the best of them."""
    items = dossier.reports
    dossier.reports = [item for item in items if item.genre not in MENTION_GENRES] or items[:1]
    dossier.mentions = [item for item in items if item.genre in MENTION_GENRES and item is not dossier.reports[0]]


def _add_companies(dossiers: dict[int, StoryData]) -> None:
    """A story is about a company if its best headline names it, or at least half of its headlines do."""
    named: dict[int, list[str]] = defaultdict(list)
    for item, name, name_zh in _COMPANY_ROWS.filter(item__membership__story__in=list(dossiers)):
        named[item].append(str(Tag(name=name, name_zh=name_zh)))
    for dossier in dossiers.values():
        if reports := dossier.reports:
            counts = Counter(name for report in reports for name in named[report.id])
            dossier.companies = {*named[reports[0].id], *(name for name, n in counts.items() if 2 * n >= len(reports))}
