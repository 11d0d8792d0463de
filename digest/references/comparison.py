"""Decides what became here of each story that a reference printed.

Their issue is compared with our first issue on or after its date. A story that we collected too late for that one is
compared with the next. A result is recorded only once that issue of ours is final, and only a result is learned from,
so that a pick never influences the draft that it is compared with.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.db.models import Max, Min, Q

from aggregator.db.locks import editorial_transaction
from aggregator.text.language import language_of
from aggregator.text.messages import stored_message
from digest.models import Digest, Edition, Entry, Publication, ReferencePick, Story
from sources.models import Item, ReferenceIssue
from sources.newsletters.split import NewsletterLink
lazy from digest.compose.draft_status import DraftStatus
lazy from digest.references.matching import match_links

Result = ReferencePick.Result
MAX_COMPARISONS = 2
# Our issue must come this soon after theirs, which allows for a weekly edition.
MAX_WAIT = timedelta(days=7)
# Their stories are looked for since their previous issue, within these limits.
MIN_LOOK_BACK, MAX_LOOK_BACK = timedelta(days=3), timedelta(days=8)
DAY = timedelta(days=1)


@dataclass(frozen=True)
class ReferenceDay:
    """The issues that one reference published on one date, and the final issues of ours to compare them with."""

    date: date
    issues: list[ReferenceIssue]
    edition: Edition
    ours: list[Digest]
    is_over: bool

    @property
    def comparisons(self) -> int:
        return MAX_COMPARISONS if self.is_over else len(self.ours)


def compare_next(now: datetime) -> bool:
    """Compares the oldest day that has anything new. Returns whether there was one."""
    zone, by_day = Publication.current().zone, defaultdict(list)
    unfinished = ReferenceIssue.objects.filter(Q(compared_with=None) | Q(compared_with__lt=MAX_COMPARISONS))
    rows = unfinished.filter(source__is_reference=True, page_due=False).order_by("published_at", "pk")
    for pk, source, published in rows.values_list("pk", "source", "published_at"):
        by_day[source, published.astimezone(zone).date()].append(pk)
    for (_source, day), ids in by_day.items():
        theirs = _load_day(day, ids, now.astimezone(zone).date())
        if any(issue.compared_with is None or issue.compared_with < theirs.comparisons for issue in theirs.issues):
            _compare(theirs, zone)
            return True
    return False


def edition_for(headlines: str) -> Edition:
    """The main edition, unless only another one is in the reference's language."""
    main, language = Edition.main(), language_of(headlines)
    others = Edition.objects.filter(enabled=True, is_sample=False, language=language).order_by("pk")
    return main if main.language == language else others.first() or main


def _load_day(day: date, ids: list[int], today: date) -> ReferenceDay:
    issues = list(ReferenceIssue.objects.filter(pk__in=ids))
    edition = edition_for(" ".join(link["title"] for issue in issues for link in issue.links))
    ours = list(edition.issues.filter(date__range=(day, day + 2 * MAX_WAIT)).order_by("date")[:MAX_COMPARISONS])
    # An approval can be undone. An issue that was never sent is taken as it stood at the end of its day.
    while open_drafts := [issue for issue in ours if issue.state != Digest.State.PUBLISHED and issue.date >= today]:
        ours = ours[: ours.index(open_drafts[0])]
    if ours and ours[0].date > day + MAX_WAIT:
        ours = []
    return ReferenceDay(day, issues, edition, ours, today > day + 2 * MAX_WAIT)


def _compare(theirs: ReferenceDay, zone: ZoneInfo) -> None:
    new = [
        ReferencePick(issue=issue, title=link["title"], url=link["url"], result=Result.NOT_COLLECTED)
        for issue in theirs.issues
        if issue.compared_with is None
        for link in issue.links
    ]
    undecided = ReferencePick.objects.filter(issue__in=theirs.issues, result__in=[Result.WAITING, Result.NOT_COLLECTED])
    picks = [*undecided, *new]
    first_article = Item.objects.filter(source__is_sample=False).aggregate(at=Min("first_seen_at"))["at"]
    if first_article is None or first_article >= datetime.combine(theirs.date + DAY, time(), zone):
        for pick in new:
            pick.result = Result.NOT_COMPARED
    elif picks:
        _match([pick for pick in picks if not pick.item_id], theirs)
        _decide([pick for pick in picks if pick.item_id], theirs)
    with editorial_transaction():
        # An import may have been undone meanwhile.
        issues = ReferenceIssue.objects.filter(pk__in=[issue.pk for issue in theirs.issues])
        if issues.count() == len(theirs.issues):
            issues.update(compared_with=theirs.comparisons)
            ReferencePick.objects.bulk_update([pick for pick in picks if pick.pk], ["result", "item", "digest", "why"])
            ReferencePick.objects.bulk_create(new, batch_size=200)


def _match(picks: Sequence[ReferencePick], theirs: ReferenceDay) -> None:
    published = max(issue.published_at for issue in theirs.issues)
    earlier = ReferenceIssue.objects.filter(source=theirs.issues[0].source_id, published_at__lt=published - DAY / 2)
    previous = earlier.aggregate(at=Max("published_at"))["at"] or published
    since = published - min(max(published - previous + DAY, MIN_LOOK_BACK), MAX_LOOK_BACK)
    links = [NewsletterLink(pick.title, pick.url) for pick in picks]
    for pick, item in zip(picks, match_links(links, published, since, published + 2 * DAY), strict=True):
        pick.item_id = item


def _decide(picks: Sequence[ReferencePick], theirs: ReferenceDay) -> None:
    found = Item.objects.filter(pk__in={pick.item_id for pick in picks if pick.item_id}).exclude(membership=None)
    stories = {item.pk: item.membership.story for item in found.select_related("membership__story")}
    passed_over = defaultdict(list)
    for pick in picks:
        if not (story := stories.get(pick.item_id or 0)):
            continue
        considered = next((issue for issue in theirs.ours if story.first_seen_at <= issue.built_at), None)
        if printed := _printed_in(story, theirs, considered):
            pick.result, pick.digest_id = Result.PRINTED, printed
        elif considered:
            pick.result, pick.digest = Result.PASSED_OVER, considered
            passed_over[considered].append((pick, story))
        elif theirs.comparisons < MAX_COMPARISONS:
            pick.result = Result.WAITING
        elif theirs.ours:
            pick.result, pick.why = Result.PASSED_OVER, stored_message("Came in after the draft was made")
        else:
            pick.result, pick.why = Result.PASSED_OVER, stored_message("No issue was drafted in the following week")
    for issue, pairs in passed_over.items():
        _explain(issue, pairs)


def _printed_in(story: Story, theirs: ReferenceDay, considered: Digest | None) -> int | None:
    earlier = Q(digest__date__lt=theirs.date) & ~Q(digest__state=Digest.State.DRAFT)
    entries = Entry.objects.filter(earlier | Q(digest=considered), digest__edition=theirs.edition)
    return entries.filter(items__membership__story=story).values_list("digest", flat=True).first()


def _explain(issue: Digest, pairs: Sequence[tuple[ReferencePick, Story]]) -> None:
    status = DraftStatus(issue, list({story.pk: story for _, story in pairs}.values()))
    for pick, story in pairs:
        pick.why = status.why_not(story) or {}
