"""Records that a message did not reach its recipient, and retires an address that keeps failing."""

from django.db.models import QuerySet

from aggregator.text.messages import StoredMessage, render_message, stored_message
from digest.delivery.mail.smtp_codes import is_about_sender
from digest.delivery.results import State
from digest.delivery.subscribers import mark_bounced
from digest.models import Delivery, Subscriber

MAX_CONSECUTIVE_FAILED_ISSUES = 5


def record_returned_delivery(deliveries: QuerySet[Delivery], detail: StoredMessage, is_hard_bounce: bool) -> None:
    """Update `deliveries`, which a server accepted and later returned. A repeated report changes nothing."""
    if is_hard_bounce:
        deliveries.update(state=State.BOUNCED, detail=detail)
        return
    for pk in deliveries.filter(state__in=[State.SENT, State.UNKNOWN]).values_list("pk", flat=True):
        Delivery.objects.filter(pk=pk).update(state=State.FAILED, detail=detail)
        count_permanent_failure(pk, detail)


def count_permanent_failure(delivery_id: int, detail: StoredMessage) -> None:
    """Mark the subscriber as bounced after MAX_CONSECUTIVE_FAILED_ISSUES. A refusal of the sender does not count."""
    Delivery.objects.filter(pk=delivery_id).update(is_recipient_failure=not is_about_sender(render_message(detail)))
    if not (subscriber := Subscriber.objects.filter(deliveries=delivery_id).first()):
        return
    finished = subscriber.deliveries.filter(state__in=[State.SENT, State.UNKNOWN, State.FAILED])
    if subscriber.confirmed_at:
        finished = finished.filter(tried_at__gte=subscriber.confirmed_at)
    latest = list(finished.order_by("-pk").values_list("state", "is_recipient_failure")[:MAX_CONSECUTIVE_FAILED_ISSUES])
    if latest == [(State.FAILED, True)] * MAX_CONSECUTIVE_FAILED_ISSUES:
        reason = stored_message("%(count)s issues in a row failed. %(reason)s", count=len(latest), reason=detail)
        mark_bounced(subscriber.email, render_message(reason))
