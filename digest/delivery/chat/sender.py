"""Sends each chat channel its notifications and its issues, part by part and in order."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from aggregator.text.messages import stored_message
from digest.delivery.attempts import MAX_ISSUE_AGE, alert_if_failing, attempt_delivery, is_sending_stopped
from digest.delivery.chat import breaking
from digest.delivery.chat.messages import ChatMessage, issue_message, notification_message
from digest.delivery.chat.registry import messages_of, send_message, wait_for_rate_limit
from digest.delivery.results import SendStatus, State, mark_lost
from digest.delivery.signed_links import LinkSigner
from digest.models import Channel, Delivery, Digest, Memo
from digest.publication.issues import issue_record

MEMOS_AT_ONCE = 10


def send_parts_now(digest: Digest, channel: Channel) -> None:
    mark_lost(channel.deliveries.all())
    _send_parts(digest, channel, at_once=True)


def process_chat(channel: Channel) -> None:
    mark_lost(channel.deliveries.all())
    mark_lost(channel.memos.all())
    breaking.queue_breaking_stories(channel)
    for digest in _new_issues(channel):
        create_part_deliveries(digest, channel)
    for memo in channel.memos.filter(state=State.WAITING).order_by("awaits_approval", "pk")[:MEMOS_AT_ONCE]:
        if breaking.is_stale(memo, channel):
            channel.memos.filter(pk=memo.pk).update(state=State.SKIPPED)
        elif memo.awaits_approval:
            continue
        elif not (_is_due(memo) and _try_send(channel, memo, notification_message(memo))):
            break
    other_kind = channel.deliveries.filter(state=State.WAITING).exclude(is_preview=_takes_drafts(channel))
    other_kind.update(
        state=State.SKIPPED, detail=stored_message("The channel's settings changed before this part was sent.")
    )
    waiting = channel.deliveries.filter(state=State.WAITING).values("digest")
    for digest in Digest.objects.filter(pk__in=waiting).select_related("edition").order_by("date"):
        _send_parts(digest, channel, at_once=False)


def _takes_drafts(channel: Channel) -> bool:
    return channel.takes == Channel.Takes.DRAFT


def _parts(channel: Channel) -> QuerySet[Delivery]:
    """The deliveries of the kind that the channel takes now: previews of drafts, or published issues."""
    return channel.deliveries.filter(is_preview=_takes_drafts(channel))


def _new_issues(channel: Channel) -> QuerySet[Digest]:
    since = max(channel.created_at, timezone.now() - MAX_ISSUE_AGE)
    wanted = {
        Channel.Takes.PUBLISHED.value: Q(state=Digest.State.PUBLISHED, published_at__gte=since),
        Channel.Takes.DRAFT.value: Q(state=Digest.State.DRAFT, cutoff__gte=since),
    }
    issues = Digest.objects.filter(edition=channel.edition_id, edition__is_sample=False)
    listed = Exists(_parts(channel).filter(digest=OuterRef("pk")))
    return issues.filter(wanted[channel.takes], ~listed) if channel.takes in wanted else issues.none()


def create_part_deliveries(digest: Digest, channel: Channel) -> None:
    if _parts(channel).filter(digest=digest).exists() or not (issue := issue_record(digest)).entries:
        return
    rows = [
        Delivery(
            digest=digest,
            channel=channel,
            is_preview=_takes_drafts(channel),
            part=post.part,
            entries=[block.id for block in post.blocks],
        )
        for post in messages_of(issue, channel)
    ]
    with transaction.atomic():
        Delivery.objects.bulk_create(rows, ignore_conflicts=True)


def _is_due(row: Delivery | Memo) -> bool:
    return row.next_try_at is None or row.next_try_at <= timezone.now()


def _send_parts(digest: Digest, channel: Channel, at_once: bool) -> None:
    """Send the parts in order. A failed or waiting part blocks later ones.

    An unknown one does not: it probably arrived.
    """
    parts = list(_parts(channel).filter(digest=digest).order_by("part"))
    for row in parts:
        if row.state not in (State.WAITING, State.FAILED):
            continue
        if row.state == State.FAILED or not (at_once or _is_due(row)) or not wait_for_rate_limit(channel):
            return
        if is_sending_stopped(digest):
            return
        # Rendered again for each part, so that an entry withdrawn meanwhile is not sent.
        current = Digest.objects.get(pk=digest.pk)
        post = issue_message(issue_record(current), channel).with_blocks(row.entries, row.part, len(parts))
        may_see = row.is_preview or current.state == Digest.State.PUBLISHED
        if not (post.blocks and may_see):
            reason = stored_message("Nothing was left to send in this part.")
            channel.deliveries.filter(pk=row.pk).update(state=State.SKIPPED, detail=reason)
        elif not _try_send(channel, row, post):
            return


def _try_send(channel: Channel, row: Delivery | Memo, post: ChatMessage) -> bool:
    """Try to send one message. Returns False if later messages should wait."""
    if not wait_for_rate_limit(channel):
        return False
    key = f"msg_{LinkSigner().mark(type(row).__name__, str(row.pk))}"
    if not (outcome := attempt_delivery(row, lambda: send_message(channel, post, key))):
        return False
    if outcome.verdict in (SendStatus.SENT, SendStatus.UNKNOWN):
        return True
    alert_if_failing(channel, outcome, row.attempts + 1)
    return False
