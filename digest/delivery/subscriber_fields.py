"""Subscribers' tags and extra columns."""

import re
from collections.abc import Collection, Iterable, Mapping

from django.db.models import Exists, OuterRef

from aggregator.text.normalize import one_line
from digest.models import Subscriber, SubscriberField

TAG = SubscriberField.TAG
MAX_NAME = 80
# Pairs of a column's heading, or TAG, and a value.
Fields = tuple[tuple[str, str], ...]


def clean_tag(typed: str) -> str:
    return one_line(typed).strip("\"' ").lower()[:MAX_NAME]


def tags_in(typed: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(clean_tag, re.split(r"[,;|，；、\n]", typed)))))


def has_field(name: str, value: str) -> Exists:
    """A condition on subscribers."""
    return Exists(SubscriberField.objects.filter(subscriber=OuterRef("pk"), name=name, value=value))


def tags_of(subscriber: Subscriber) -> list[str]:
    return [field.value for field in subscriber.fields.all() if field.name == TAG]


def columns_of(subscriber: Subscriber) -> dict[str, str]:
    return {field.name: field.value for field in subscriber.fields.all() if field.name != TAG}


def store_fields(by_subscriber: Mapping[int, Iterable[tuple[str, str]]]) -> None:
    """Tags are added to those that a subscriber has. A column's value replaces the one stored under its heading."""
    wanted = dict.fromkeys((pk, name, value) for pk, fields in by_subscriber.items() for name, value in fields)
    if not wanted:
        return
    rows = SubscriberField.objects.filter(subscriber__in=by_subscriber).values_list("pk", "subscriber", "name", "value")
    stored = {(subscriber, name, value): pk for pk, subscriber, name, value in rows}
    columns = {(pk, name) for pk, name, _value in wanted if name != TAG}
    replaced = [pk for key, pk in stored.items() if key[:2] in columns and key not in wanted]
    SubscriberField.objects.filter(pk__in=replaced).delete()
    new = (key for key in wanted if key not in stored)
    SubscriberField.objects.bulk_create(
        (SubscriberField(subscriber_id=pk, name=name, value=value) for pk, name, value in new), batch_size=1000
    )


def remove_tags(subscribers: Collection[int], tags: Collection[str]) -> None:
    SubscriberField.objects.filter(subscriber__in=subscribers, name=TAG, value__in=tags).delete()
