"""Helpers to make subscribers and inspect their deliveries."""

import re

from digest.models import Edition, Subscriber


def make_readers(count, first=0, edition=None, **fields):
    rows = [
        Subscriber(email=f"reader{n:03}@example.org", state="active", **fields) for n in range(first, first + count)
    ]
    Subscriber.objects.bulk_create(rows)
    (edition or Edition.main()).subscribers.add(*rows)
    return [row.email for row in rows]


def states(digest):
    return dict(digest.deliveries.filter(channel=None).values_list("subscriber__email", "state"))


def state_of(email):
    return Subscriber.objects.get(email=email).state


def body(message, kind="plain"):
    return message.get_body([kind]).get_content()


def path_in(message, beginning):
    return re.search(rf"http://news\.example({beginning}\S+)", body(message))[1]
