"""Stores items' outbound links."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from aggregator.db.bulk import chunks, insert_rows
from sources.models import OutboundLink
from sources.parsing.url_utils import url_key


def store_outbound_links(urls_by_item: Mapping[int, Sequence[str]], now: datetime) -> None:
    """Add the links that are new. None is removed, because a published entry's primary source is derived from them."""
    item_ids = [item_id for item_id, urls in urls_by_item.items() if urls]
    for some in chunks(item_ids):
        known = set(OutboundLink.objects.filter(item__in=some).values_list("item", "key"))
        links = {(item_id, url_key(url)): url for item_id in some for url in urls_by_item[item_id]}
        rows = [
            {"item_id": item_id, "key": key, "url": url, "stored_at": now}
            for (item_id, key), url in links.items()
            if (item_id, key) not in known
        ]
        insert_rows(OutboundLink, rows)
