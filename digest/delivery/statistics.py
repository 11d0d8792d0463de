"""Totals of what is read and of how the list changes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

from django.db.models import Count, Q, QuerySet, Sum
from django.utils.translation import gettext as _

from digest.delivery.mail.links import links_in
from digest.delivery.mail.render import FORWARD_REF
from digest.models import Block, Delivery, Digest, LinkClicks, ListChange, Subscriber
from digest.publication.blocks import BlockRecord
from digest.publication.issues import issue_record
from digest.publication.taxonomy import Taxonomy

Cause = ListChange.Cause


@dataclass(frozen=True)
class IssueTotals:
    digest: Digest
    sent: int
    clicks: int
    filtered: int
    left: int

    @property
    def per_hundred(self) -> float:
        """Clicks for each 100 messages sent."""
        return 100 * self.clicks / self.sent if self.sent else 0


def issue_totals(issues: Sequence[Digest]) -> list[IssueTotals]:
    mailed = Delivery.objects.filter(digest__in=issues, channel=None, state=Delivery.State.SENT)
    sent = dict(mailed.values_list("digest").annotate(Count("pk")))
    totals = LinkClicks.objects.filter(digest__in=issues).values_list("digest").annotate(Sum("clicks"), Sum("filtered"))
    clicks = {digest: (people, scanners) for digest, people, scanners in totals}
    left = dict(
        ListChange.objects.filter(digest__in=issues, cause=Cause.LEFT).values_list("digest").annotate(Sum("count"))
    )
    return [
        IssueTotals(each, sent.get(each.pk, 0), *clicks.get(each.pk, (0, 0)), -left.get(each.pk, 0)) for each in issues
    ]


@dataclass
class ClickBreakdown:
    """Clicks by the name of each entry, section, category and source."""

    entries: Counter[str] = field(default_factory=Counter)
    sections: Counter[str] = field(default_factory=Counter)
    categories: Counter[str] = field(default_factory=Counter)
    sources: Counter[str] = field(default_factory=Counter)

    def add(self, clicks: int, entry: str, section: str, category: str = "", source: str = "") -> None:
        self.entries[entry] += clicks
        self.sections[section] += clicks
        self.categories.update({category: clicks} if category else {})
        self.sources.update({source: clicks} if source else {})


def _links_of(block: BlockRecord) -> dict[str, str]:
    """Each address that the block prints, with the name of its source if it has one."""
    own = dict.fromkeys(links_in(block.html), "") | ({block.url: ""} if block.url else {})
    return own | ({link.url: link.source for link in block.entry.links} if block.entry else {})


def click_breakdown(issues: Sequence[Digest]) -> ClickBreakdown:
    """An address that an issue prints twice counts for the first place."""
    by_issue: dict[int, dict[str, int]] = defaultdict(dict)
    for pk, url, clicks in LinkClicks.objects.filter(digest__in=issues, clicks__gt=0).values_list(
        "digest", "url", "clicks"
    ):
        by_issue[pk][url] = clicks
    found, words = ClickBreakdown(), Taxonomy()
    for digest in (each for each in issues if each.pk in by_issue):
        unplaced = by_issue[digest.pk]
        for section in issue_record(digest, words).sections:
            for block in section.blocks:
                place = _("Sponsors") if block.kind == Block.Kind.SPONSOR else str(section.name) or _("Your own blocks")
                title, category = (
                    block.title or block.credit or block.text[:80],
                    block.entry.category if block.entry else "",
                )
                for url, source in _links_of(block).items():
                    if url in unplaced:
                        found.add(unplaced.pop(url), title, place, category, source)
        for link in digest.personal_links.filter(url__in=list(unplaced)):
            found.add(unplaced.pop(link.url, 0), link.title, _("Links for followers"), source=link.source)
        for url, clicks in unplaced.items():
            found.add(clicks, url, _("Other links"))
    return found


def list_sizes(first: date, last: date) -> list[tuple[date, int]]:
    """The number of active subscribers at the end of each day, counted back from now."""
    changes = dict(ListChange.objects.filter(date__gte=first).values_list("date").annotate(Sum("count")))
    size = Subscriber.objects.filter(state=Subscriber.State.ACTIVE).count()
    sizes = []
    for day in (last - timedelta(back) for back in range((last - first).days + 1)):
        sizes.append((day, max(size, 0)))
        size -= changes.get(day, 0)
    return sizes[::-1]


def joined_by_origin(since: date) -> Counter[str]:
    names = {"": _("This site"), FORWARD_REF: _("A forwarded issue")}
    joined = ListChange.objects.filter(date__gte=since, count__gt=0).values_list("cause", "ref").annotate(Sum("count"))
    origins = Counter[str]()
    for cause, ref, count in joined:
        origins[_("Imported") if cause == Cause.IMPORTED else names.get(ref, ref)] += count
    return origins


def lost_since(since: date) -> int:
    return -(ListChange.objects.filter(date__gte=since, count__lt=0).aggregate(n=Sum("count"))["n"] or 0)


def printed_sponsors() -> QuerySet[Block]:
    published = Q(digest__state=Digest.State.PUBLISHED, digest__edition__is_sample=False)
    return Block.objects.filter(published, kind=Block.Kind.SPONSOR, removed=False)


def sponsor_rows(name: str) -> Iterator[list[object]]:
    """A row for each of the sponsor's links in each issue. The counts are empty where clicks were not counted."""
    blocks = printed_sponsors().filter(credit=name).select_related("digest__edition").order_by("digest__date", "pk")
    for block in blocks:
        digest, (totals,) = block.digest, issue_totals([block.digest])
        counts = {url: counted for url, *counted in digest.clicks.values_list("url", "clicks", "filtered")}
        unopened = [0, 0] if counts or digest.edition.count_clicks else ["", ""]
        for url in _links_of(BlockRecord(block.kind, block.section, url=block.url, markdown=block.text)) or [""]:
            yield [digest.edition.name, digest.date, totals.sent, url, *counts.get(url, unopened)]
