"""Handles the bounces, complaints and unsubscribes that a mail provider reports after accepting a message."""

from datetime import timedelta
from typing import Any

from django.db import transaction

from aggregator.text.messages import stored_message
from aggregator.text.normalize import one_line
from digest.delivery.addresses import clean_email_address
from digest.delivery.mail.failures import record_returned_delivery
from digest.delivery.mail.reports import is_hard_bounce
from digest.delivery.mail.smtp_codes import find_reply_code
from digest.delivery.results import State
from digest.delivery.subscribers import mark_bounced, mark_unsubscribed
from digest.models import Consent, Delivery, Subscriber

MAX_CLOCK_SKEW = timedelta(minutes=5)
# The field and value by which each provider marks a hard bounce.
_HARD_BOUNCE_MARKERS = [
    ("event", "hard_bounce"),  # Brevo
    ("reason", "bounce"),  # Mailgun
    ("reason", "suppress-bounce"),
    ("hard_bounce", True),  # Mailjet
    ("Type", "HardBounce"),  # Postmark
    ("SuppressionReason", "HardBounce"),
    ("type", "Permanent"),  # Resend
    ("type", "bounce"),  # SendGrid
]


@transaction.atomic
def handle_tracking_event(event: Any) -> None:
    """Apply one django-anymail tracking event. Providers repeat events, and a repeat changes nothing."""
    email = clean_email_address(str(event.recipient or ""))
    subscriber = Subscriber.objects.filter(email=email).select_for_update().first()
    # Ignore a late event about something that happened before they subscribed again.
    joined = subscriber and subscriber.confirmed_at
    if not subscriber or (event.timestamp and joined and event.timestamp < joined.replace(microsecond=0)):
        return
    reply = one_line(str(event.mta_response or event.description or ""))[:400]
    if event.event_type == "complained":
        mark_unsubscribed(subscriber, Consent.Event.COMPLAINED)
    # django-anymail does not know Brevo's present name for this event.
    elif "unsubscribed" in (event.event_type, event.esp_event.get("event")):
        mark_unsubscribed(subscriber)
    elif event.event_type == "bounced" and subscriber.state != Subscriber.State.BOUNCED:
        tried = subscriber.deliveries.filter(state__in=[State.SENT, State.UNKNOWN, State.FAILED])
        if event.timestamp:
            tried = tried.filter(tried_at__lte=event.timestamp + MAX_CLOCK_SKEW)
        latest = Delivery.objects.filter(pk__in=list(tried.order_by("-tried_at").values_list("pk", flat=True)[:1]))
        is_hard = _is_hard_bounce(event, reply)
        detail = stored_message("The provider reported a bounce: %(reply)s", reply=reply)
        record_returned_delivery(latest, detail, is_hard)
        if is_hard:
            mark_bounced(subscriber.email, reply)


def _is_hard_bounce(event: Any, reply: str) -> bool:
    """django-anymail also reports full mailboxes and blocks as "bounced", so check the provider's raw event."""
    # If the event quotes the receiving server's SMTP reply, classify it as we would our own.
    if find_reply_code(reply):
        return is_hard_bounce(reply)
    raw = event.esp_event
    fields = raw | raw.get("event-data", {}) | raw.get("data", {}).get("bounce", {})
    return event.reject_reason == "invalid" or any(fields.get(name) == value for name, value in _HARD_BOUNCE_MARKERS)
