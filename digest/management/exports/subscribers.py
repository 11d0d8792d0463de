"""Everyone on the list, whatever their state."""

from collections.abc import Iterator
from typing import Any

from digest.delivery.subscribers import subscriber_details
from digest.models import Subscriber


def rows() -> Iterator[dict[str, Any]]:
    return map(
        subscriber_details, Subscriber.objects.prefetch_related("editions", "fields").order_by("id").iterator(500)
    )
