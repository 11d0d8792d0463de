"""Selects an issue's e-mail recipients, creates their delivery rows, and counts the results."""

from datetime import datetime

from django.conf import settings
from django.db import connection
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from digest.delivery.subscriber_fields import TAG, clean_tag, has_field
from digest.models import Channel, Delivery, Digest, Mailing, Subscriber


def recipients_of(digest: Digest) -> QuerySet[Subscriber]:
    not_paused = Q(paused_until=None) | Q(paused_until__lte=timezone.now())
    readers = Subscriber.objects.filter(not_paused, state=Subscriber.State.ACTIVE, editions=digest.edition_id)
    return readers.filter(has_field(TAG, tag)) if (tag := clean_tag(digest.edition.reserved_for)) else readers


def create_deliveries(digest: Digest, joined_by: datetime) -> None:
    """Create a Delivery row for each recipient who had confirmed by `joined_by`. Safe to repeat."""
    readers = recipients_of(digest).exclude(confirmed_at__gt=joined_by)
    select, values = readers.order_by("pk").values(reader=F("pk")).query.sql_with_params()
    # In order, so that two senders listing at once cannot deadlock.
    # One statement, which SQLite and PostgreSQL both take: building the rows in Python was a third of a whole send.
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {Delivery._meta.db_table} (digest_id, subscriber_id, part, entries, state, attempts, detail) "
            f"SELECT %s, reader, 1, '[]', 'waiting', 0, '{{}}' FROM ({select}) AS readers WHERE true "
            "ON CONFLICT DO NOTHING",
            [digest.pk, *values],
        )
    Mailing.objects.filter(digest=digest, listed_at=None).update(listed_at=timezone.now())


def is_superseded(digest: Digest) -> bool:
    later = Digest.objects.filter(edition=digest.edition_id, date__gt=digest.date)
    return later.filter(state=Digest.State.PUBLISHED).exists()


def new_readers(digest: Digest) -> QuerySet[Subscriber]:
    """Those who could be sent the edition's current issue and have not been sent it. None for any other issue."""
    if digest.state != Digest.State.PUBLISHED or digest.edition.is_sample or is_superseded(digest):
        return Subscriber.objects.none()
    deliveries = digest.deliveries.filter(subscriber=OuterRef("pk"))
    if settings.EMAIL_ROUTE.scheme:
        deliveries = deliveries.exclude(state=Delivery.State.NOT_SENT)
    return recipients_of(digest).filter(~Exists(deliveries))


def requeue_not_sent(digest: Digest) -> None:
    """Queue the messages that were only written to files, if EMAIL_URL is now set and `digest` is still current."""
    rows = digest.deliveries.filter(state=Delivery.State.NOT_SENT, subscriber__isnull=False)
    if settings.EMAIL_ROUTE.scheme and rows.exists() and not is_superseded(digest):
        rows.update(state=Delivery.State.WAITING, attempts=0, tried_at=None, detail={})


def delivery_counts(digest: Digest) -> dict[str, int]:
    """How many of the issue's readers are in each state."""
    return _by_state(digest.deliveries.filter(channel=None))


def chat_outcomes(digest: Digest) -> dict[str, int]:
    """How many of the issue's chat messages are in each state. Previews of the draft are not counted."""
    return _by_state(digest.deliveries.filter(channel__service__in=Channel.Service.values, is_preview=False))


def count_post_outcomes(digest: Digest) -> dict[str, int]:
    """How many of the issue's posts on platforms are in each state."""
    return _by_state(digest.deliveries.filter(channel__service__in=Channel.Platform.values))


def get_enabled_platforms() -> QuerySet[Channel]:
    return Channel.objects.filter(enabled=True, service__in=Channel.Platform.values)


def is_sent_by_platform_only(digest: Digest) -> bool:
    return get_enabled_platforms().filter(edition=digest.edition_id).exists() and not recipients_of(digest).exists()


def _by_state(deliveries: QuerySet[Delivery]) -> dict[str, int]:
    counts = dict(deliveries.order_by().values_list("state").annotate(Count("pk")))
    return {state: counts.get(state, 0) for state in Delivery.State.values}
