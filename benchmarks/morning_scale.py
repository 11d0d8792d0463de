"""The CPU time of an item from the queue to the draft, for mornings of growing size.

    python benchmarks/morning_scale.py DIRECTORY [SIZE...]

DIRECTORY holds full mornings as DATE.jsonl.gz. A larger morning is several of them, moved into one day.
"""

import sys
import time
from datetime import timedelta
from pathlib import Path

import rig
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone
from ranker.collected import read_rows

from aggregator.text.language import language_of
from digest.editorial import draft_entries
from digest.models import Edition
from digest.stories import grouping
from digest.stories.word_vectors import _extract_terms
from sources.models import Body, Item, Sighting, Source

WARM_UP_SIZE, DEFAULT_SIZES = 300, (2_000, 7_000, 20_000)


def load_rows(directory, size):
    """Each morning keeps its own sources, and its rows are in the order of their ids, which is random."""
    rows = {}
    for path in sorted(directory.iterdir(), reverse=True):
        for row in sorted(read_rows(path), key=lambda row: row["id"]):
            rows.setdefault(row["url"], row | {"feed": (path.name, row["source"])})
        if len(rows) >= size:
            return list(rows.values())[:size]
    raise SystemExit(f"{directory} has fewer than {size} rows.")


def store_rows(rows):
    now, feeds = timezone.now(), dict.fromkeys(row["feed"] for row in rows)
    sources = {
        feed: Source.objects.create(url=f"http://127.0.0.1/{index}", name=feed[1], full_text="never")
        for index, feed in enumerate(feeds)
    }
    items = Item.objects.bulk_create(
        Item(
            key=str(index),
            source=sources[row["feed"]],
            url=f"http://127.0.0.1/news/{index}",
            title=row["title"],
            lead=row["text"][:300],
            text_length=len(row["text"]),
            language=language_of(row["title"]),
            news_at=now - timedelta(minutes=index % 1200),
        )
        for index, row in enumerate(rows)
    )
    Body.objects.bulk_create(Body(item=item, text=row["text"]) for item, row in zip(items, rows, strict=True))
    Sighting.objects.bulk_create(Sighting(item=item, source=item.source) for item in items)


def measure_seconds_per_item(rows):
    _extract_terms.cache_clear()
    with transaction.atomic():
        store_rows(rows)
        start = time.process_time()
        call_command("process")
        draft_entries.build(None, Edition.main(), timezone.localdate())
        seconds = time.process_time() - start
        transaction.set_rollback(True)
    return seconds / len(rows)


if __name__ == "__main__":
    rig.print_machine_info()
    call_command("migrate", verbosity=0)
    grouping.ensure_embedding_model()
    directory, sizes = Path(sys.argv[1]), list(map(int, sys.argv[2:])) or DEFAULT_SIZES
    measure_seconds_per_item(load_rows(directory, WARM_UP_SIZE))
    costs = [measure_seconds_per_item(load_rows(directory, size)) for size in sizes]
    for size, cost in zip(sizes, costs, strict=True):
        print(f"{size} items: {1000 * cost:.1f} ms an item, {cost / costs[0]:.2f} times that of the smallest")
