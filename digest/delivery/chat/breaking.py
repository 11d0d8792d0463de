"""Sends breaking stories to chat channels without waiting for the next issue. Readers get them once approved."""

from datetime import datetime, time, timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from aggregator.jobs.pause import Switch, paused
from aggregator.jobs.sweeps import wake
from aggregator.text.language import locale_of
from digest.delivery.addresses import clean_email_address
from digest.delivery.signed_links import site_url
from digest.editorial.roles import Role, role_of
from digest.models import Channel, Digest, Memo, Origin, Publication, Story
from digest.publication import querysets
from digest.publication.stories import StoryRecord, stories_by_id
from digest.publication.taxonomy import Taxonomy

TOPIC = "breaking "
APPROVAL_PAGE = "/admin/breaking/"
MAX_STORY_AGE = timedelta(hours=24)
# A breaking story that could not be sent within this time is dropped.
SEND_WITHIN = timedelta(hours=2)
APPROVE_WITHIN = timedelta(hours=6)


def is_quiet(now: time, start: time | None, end: time | None) -> bool:
    if start is None or end is None:
        return False
    return start <= now < end if start <= end else now >= start or now < end


def _local_now() -> datetime:
    return timezone.localtime(timezone=Publication.current().zone)


def _is_quiet_or_paused(channel: Channel, now: datetime) -> bool:
    return is_quiet(now.time(), channel.quiet_from, channel.quiet_until) or paused(Switch.SENDING)


def _unprinted(channel: Channel) -> QuerySet[Story]:
    public = querysets.stories().filter(merged_into=None, is_sample=False, back_catalogue=False, is_roundup=False)
    printed = Digest.objects.filter(edition=channel.edition_id, state=Digest.State.PUBLISHED)
    return public.exclude(members__item__printed_in__digest__in=printed)


def queue_breaking_stories(channel: Channel) -> None:
    """Queue a notification for each new breaking story, highest heat first, up to the channel's daily cap."""
    if channel.breaking_heat is None or _is_quiet_or_paused(channel, now := _local_now()):
        return
    told = channel.memos.filter(topic__startswith=TOPIC)
    today = told.filter(created_at__gte=now.replace(hour=0, minute=0, second=0, microsecond=0))
    room = max(channel.breaking_cap - today.exclude(state=Memo.State.SKIPPED).count(), 0)
    ids = [int(topic.removeprefix(TOPIC)) for topic in told.values_list("topic", flat=True)]
    hot = _unprinted(channel).filter(heat__gte=channel.breaking_heat, first_seen_at__gte=now - MAX_STORY_AGE)
    new = hot.exclude(Q(pk__in=ids) | Q(absorbed__in=ids))
    hottest = list(new.order_by("-heat", "pk").values_list("pk", flat=True)[:room])
    with translation.override(locale_of(channel.edition.language)):
        for story in stories_by_id(hottest, Taxonomy()):
            (memo := _memo(story, channel)).save()
            if memo.awaits_approval:
                _ask_publishers(story)


def _ask_publishers(story: StoryRecord) -> None:
    """One message for each story, however many channels it is waiting for."""
    language = Publication.current().language
    staff = [user for user in User.objects.filter(is_staff=True) if role_of(user) >= Role.PUBLISHER]
    recipients: list[dict[str, Any]] = [
        {"email": email} for user in staff if (email := clean_email_address(user.email))
    ]
    recipients += [
        {"channel": each} for each in Channel.objects.filter(enabled=True, alerts=True) if each.is_for_editors
    ]
    with translation.override(locale_of(language)):
        content = {
            "topic": f"approval {story.id}",
            "language": language,
            "title": _("Approve a breaking story? %(headline)s") % {"headline": story.title},
            "url": site_url(APPROVAL_PAGE),
            "action": _("Open the desk"),
        }
    Memo.objects.bulk_create([Memo(**recipient, **content) for recipient in recipients], ignore_conflicts=True)
    wake("deliver")


def awaiting_approval() -> QuerySet[Memo]:
    waiting = Memo.objects.filter(state=Memo.State.WAITING, awaits_approval=True, channel__enabled=True)
    return waiting.filter(created_at__gte=timezone.now() - APPROVE_WITHIN)


def _memo(story: StoryRecord, channel: Channel) -> Memo:
    by_model = f" ({Origin.MODEL.label})" if story.origin == Origin.MODEL else ""
    return Memo(
        topic=f"{TOPIC}{story.id}",
        channel=channel,
        awaits_approval=not (channel.is_for_editors or channel.breaking_unapproved),
        language=channel.edition.language,
        title=_("Breaking: %(headline)s") % {"headline": story.title},
        text=f"{story.summary}{by_model}".strip(),
        url=site_url(story.path),
        action=_("Independent sources so far: %(count)s") % {"count": story.voices},
    )


def is_stale(memo: Memo, channel: Channel) -> bool:
    """Whether a queued breaking story is too late, printed or no longer public, or falls in quiet hours or a pause."""
    if not memo.topic.startswith(TOPIC):
        return False
    now = _local_now()
    if memo.awaits_approval:
        late = now - memo.created_at > APPROVE_WITHIN
    else:
        late = now - memo.created_at > SEND_WITHIN or _is_quiet_or_paused(channel, now)
    # It may have been merged into a larger story while it waited.
    story = memo.topic.removeprefix(TOPIC)
    return late or not _unprinted(channel).filter(Q(pk=story) | Q(absorbed=story)).exists()
