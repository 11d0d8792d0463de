"""Queues and sends a platform's posts: a draft on approval, and an update after each later change."""

from datetime import timedelta

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from aggregator.jobs.alerts import raise_alert, resolve_alert
from aggregator.text.messages import stored_message
from digest.delivery.attempts import (
    MAX_ISSUE_AGE,
    alert_if_failing,
    attempt_delivery,
    is_sending_stopped,
    record_channel_result,
)
from digest.delivery.platforms.sync import PostSync
from digest.delivery.results import MAX_ATTEMPTS, SENT, SendStatus, State, mark_lost, retry_is_due
from digest.models import Channel, Delivery, Digest

# Time for the platform to finish a request whose response we never got, before we search for its result.
LOOKUP_DELAY = timedelta(minutes=2)
SENDABLE_STATES = (Digest.State.APPROVED, Digest.State.PUBLISHED)


def get_conflict_cause(delivery_id: int) -> str:
    return f"post {delivery_id}"


def create_post_delivery(digest: Digest, channel: Channel) -> None:
    Delivery.objects.get_or_create(digest=digest, channel=channel)


def process_platform(channel: Channel) -> None:
    for digest in _find_new_issues(channel):
        create_post_delivery(digest, channel)
    _send_due_posts(channel, channel.deliveries.all(), retry_is_due())


def send_post_now(digest: Digest, channel: Channel) -> None:
    _send_due_posts(channel, channel.deliveries.filter(digest=digest), Q())


def _find_new_issues(channel: Channel) -> QuerySet[Digest]:
    since = timezone.now() - MAX_ISSUE_AGE
    approved = Q(state=Digest.State.APPROVED, date__gte=since.date())
    published = Q(state=Digest.State.PUBLISHED, published_at__gte=max(channel.created_at, since))
    is_queued = Exists(channel.deliveries.filter(digest=OuterRef("pk")))
    return Digest.objects.filter(approved | published, ~is_queued, edition=channel.edition_id, edition__is_sample=False)


def _send_due_posts(channel: Channel, deliveries: QuerySet[Delivery], is_due: Q) -> None:
    if deliveries.filter(state=State.SENDING).update(next_try_at=timezone.now() + LOOKUP_DELAY):
        mark_lost(deliveries)
    deliveries = deliveries.filter(digest__state__in=SENDABLE_STATES)
    # An unknown outcome is retried, because an attempt reads the platform before it writes. A restore sets no time.
    unknown = deliveries.filter(state=State.UNKNOWN, next_try_at__lte=timezone.now(), attempts__lt=MAX_ATTEMPTS)
    unknown.update(state=State.WAITING)
    _requeue_changed(deliveries)
    for delivery in deliveries.filter(is_due, state=State.WAITING).order_by("digest__date"):
        digest = (
            Digest.objects.select_related("edition").filter(pk=delivery.digest_id, state__in=SENDABLE_STATES).first()
        )
        if digest and not is_sending_stopped(digest) and not _send_post(delivery, channel, digest):
            return


def _requeue_changed(deliveries: QuerySet[Delivery]) -> None:
    """Queue the deliveries whose issue has a newer version. A cancelled one is updated if it has a post."""
    finished = deliveries.filter(state__in=[State.SENT, State.FAILED, State.SKIPPED])
    for delivery in finished.filter(post_version__lt=F("digest__version")).select_related("digest"):
        post, published_at = delivery.post or {}, delivery.digest.published_at
        if delivery.state == State.SKIPPED and not post.get("url"):
            continue
        # After an attempt on the published issue has failed, the publisher may have sent that issue manually.
        is_correction = published_at and delivery.tried_at and delivery.tried_at >= published_at
        if delivery.state == State.SKIPPED or (delivery.state == State.FAILED and is_correction):
            post["may_publish"] = False
        row = Delivery.objects.filter(pk=delivery.pk, state=delivery.state)
        row.update(state=State.WAITING, attempts=0, next_try_at=None, post=post)


def _send_post(delivery: Delivery, channel: Channel, digest: Digest) -> bool:
    """Make one attempt. Return False if the platform is unavailable, so that its other posts wait."""
    sync = PostSync(delivery, channel, digest)
    if not (result := attempt_delivery(delivery, sync.run)):
        return True
    row = Delivery.objects.filter(pk=delivery.pk)
    row.filter(state=State.UNKNOWN).update(next_try_at=timezone.now() + LOOKUP_DELAY * (delivery.attempts + 1))
    if sync.state.has_conflict:
        values = {"issue": str(digest), "channel": channel.name, "reason": result.detail}
        message = stored_message("%(issue)s is out of date in %(channel)s. %(reason)s", **values)
        raise_alert(get_conflict_cause(delivery.pk), message, f"/admin/delivery/{digest.pk}/")
        return True
    if result.verdict in (SendStatus.SENT, SendStatus.SKIPPED):
        resolve_alert(get_conflict_cause(delivery.pk))
        result = SENT
    record_channel_result(channel, result)
    alert_if_failing(channel, result, delivery.attempts + 1)
    return result.verdict in (SendStatus.SENT, SendStatus.FAILED)
