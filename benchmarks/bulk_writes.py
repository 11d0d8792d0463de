"""Times aggregator.db.bulk.insert_rows beside Django's bulk_create, for a round's 10,000 articles."""

import time

import rig
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from aggregator.db.bulk import chunks, insert_rows
from sources.models import Item, Source

WRITERS = {
    "insert_rows": lambda rows: insert_rows(Item, rows),
    "bulk_create": lambda rows: Item.objects.bulk_create(Item(**row) for row in rows),
}

rig.print_machine_info()
call_command("migrate", verbosity=0)
now = timezone.now()
shared = {"source_id": Source.objects.create(url="http://127.0.0.1/").pk, "first_seen_at": now, "news_at": now}
seconds = {name: [] for name in WRITERS}
for trial, (name, write) in enumerate(list(WRITERS.items()) * 3):
    rows = [{"key": f"{trial}-{n}", "title": f"Headline {n}", "url": f"http://a/{n}", **shared} for n in range(10_000)]
    began = time.perf_counter()
    with transaction.atomic():
        for feed in chunks(rows, 20):
            write(feed)
    seconds[name].append(time.perf_counter() - began)
ours, django = map(min, seconds.values())
print(f"insert_rows {ours:.2f} s, bulk_create {django:.2f} s: {django / ours:.1f} times as long")
