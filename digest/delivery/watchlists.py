"""Finds the stories that editors watch for, and tells each editor of each story once."""

from collections import defaultdict
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Min, Q, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from aggregator.jobs.sweeps import wake
from aggregator.text.keywords import KeywordMatcher, split_keywords
from aggregator.text.language import locale_of
from aggregator.text.normalize import fold
from digest.compose.send_times import DAY
from digest.delivery.addresses import clean_email_address
from digest.delivery.signed_links import site_url
from digest.models import Edition, Membership, Memo, Publication, Tag, Watch, WatchMatch
from digest.packs.aliases import pack_aliases

TOPIC = "watch "
# After a longer outage, older articles are no longer news.
LOOK_BACK = timedelta(days=1)
STORIES_PER_MESSAGE = 10
# A new article may still be moved to an earlier story when its grouping is reconsidered.
REGROUPING_WAIT = timedelta(minutes=5)
# Each search overlaps the previous one, because a row is visible only once its transaction has committed.
SEARCH_OVERLAP = timedelta(minutes=1)


def spellings(watch: Watch, known: dict[str, list[str]]) -> list[str]:
    own = [watch.name, *split_keywords(watch.aliases)]
    return list(dict.fromkeys([*own, *(other for name in own for other in known.get(fold(name), ()))]))


def known_spellings() -> dict[str, list[str]]:
    """The other spellings of each name. A company's aliases include its people, so they do not lead back to it."""
    known: dict[str, list[str]] = defaultdict(list)
    for tag in Tag.objects.all():
        for name in filter(None, (tag.name, tag.name_zh)):
            known[fold(name)] += tag.spellings
    for first, others in pack_aliases().get("names", {}).items():
        for name in (first, *others):
            known[fold(name)] += [first, *others]
    return known


def notify_watchers() -> None:
    """The "watchlists" sweep."""
    watches = Watch.objects.filter(enabled=True, editor__is_active=True, editor__is_staff=True)
    if not (watches := watches.select_related("editor", "channel")):
        return
    now = timezone.now()
    _find_matches(list(watches), now)
    by_recipient = defaultdict(list)
    for watch in watches:
        by_recipient[_recipient(watch)].append(watch)
    daily_time = _last_daily_time(now)
    for (email, channel), own in by_recipient.items():
        matches = WatchMatch.objects.filter(watch__in=own)
        for when, due_by in ((Watch.When.AT_ONCE, now), (Watch.When.DAILY, daily_time)):
            _tell(
                matches, matches.filter(watch__when=when, found_at__lte=due_by), Memo(email=email, channel_id=channel)
            )


def _recipient(watch: Watch) -> tuple[str, int | None]:
    """A channel that has been switched off or opened to readers is replaced by the editor's own address."""
    if watch.channel and watch.channel.enabled and watch.channel.is_for_editors:
        return "", watch.channel.pk
    return clean_email_address(watch.editor.email) or "", None


def _last_daily_time(now: datetime) -> datetime:
    """The main edition's send time, which is when editors are at the desk."""
    local = timezone.localtime(now, Publication.current().zone)
    today = datetime.combine(local.date(), Edition.main().send_time, local.tzinfo)
    return today if today <= local else today - DAY


def _articles() -> QuerySet[Membership]:
    real = Membership.objects.filter(story__is_sample=False, story__withdrawn_at=None, item__back_catalogue=False)
    return real.filter(item__assessment__rejected=False)


def _find_matches(watches: list[Watch], now: datetime) -> None:
    known = known_spellings()
    matcher = KeywordMatcher((name, watch) for watch in watches for name in spellings(watch, known))
    recent = _articles().filter(item__first_seen_at__gte=now - LOOK_BACK)
    recent = recent.exclude(unsettled=True, item__first_seen_at__gt=now - REGROUPING_WAIT)
    # Tokenizing a whole day's bodies every minute is too slow, so unchanged articles are skipped.
    since = min(min(watch.searched_at or now - LOOK_BACK, now) for watch in watches) - SEARCH_OVERLAP
    recent = recent.filter(
        Q(item__first_seen_at__gte=since - REGROUPING_WAIT)
        | Q(item__assessment__changed_at__gte=since)
        | Q(story__changed_at__gte=since),
        item__first_seen_at__gte=min(watch.created_at for watch in watches),
    )
    rows = recent.values_list(
        "item", "item__first_seen_at", "headline", "item__assessment__summary", "item__body__text"
    )
    found = [
        WatchMatch(watch=watch, item_id=item, found_at=now)
        for item, seen_at, *texts in rows.iterator(200)
        for watch in {watch for text in texts if text for watch in matcher.find(text)}
        if seen_at >= watch.created_at
    ]
    WatchMatch.objects.bulk_create(found, ignore_conflicts=True, batch_size=200)
    for watch in watches:
        Watch.objects.filter(pk=watch.pk, name=watch.name, aliases=watch.aliases).update(searched_at=now)


@transaction.atomic
def _tell(everything: QuerySet[WatchMatch], due: QuerySet[WatchMatch], addressed: Memo) -> None:
    """`everything` holds all of this recipient's matches."""
    if not (new := list(due.filter(is_told=False).select_related("watch").order_by("pk"))):
        return
    articles = _articles().filter(item__in=[match.item_id for match in new])
    told = everything.filter(is_told=True, item__membership__story__in=articles.values("story"))
    untold = articles.exclude(story__in=told.values("item__membership__story"))
    firsts = untold.values("story").annotate(first=Min("item")).values("first")
    shown = Membership.objects.filter(item__in=firsts).select_related("item__source").order_by("-story__score", "pk")
    links = [{"title": each.headline, "url": each.item.url, "source": str(each.item.source)} for each in shown]
    WatchMatch.objects.filter(pk__in=[match.pk for match in new]).update(is_told=True)
    if links and (addressed.email or addressed.channel_id):
        _save_memos(addressed, new, links)


def _save_memos(addressed: Memo, matches: list[WatchMatch], links: list[dict[str, str]]) -> None:
    """A chat message is short, so a long list is sent in parts."""
    language, size = Publication.current().language, STORIES_PER_MESSAGE if addressed.channel_id else len(links)
    values = {"names": ", ".join(dict.fromkeys(match.watch.name for match in matches)), "n": len(links)}
    with translation.override(locale_of(language)):
        title = ngettext("%(names)s: %(n)s new story", "%(names)s: %(n)s new stories", len(links)) % values
        for start in range(0, len(links), size):
            Memo.objects.create(
                topic=f"{TOPIC}{matches[0].pk} {start}",
                email=addressed.email,
                channel_id=addressed.channel_id,
                language=language,
                title=title,
                links=links[start : start + size],
                url=site_url("/admin/digest/watch/"),
                action=_("Open the watchlist"),
            )
    wake("deliver")
