"""Rebuilds the search index from the rows, after pruning or a restore."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from django.db.models import QuerySet

from aggregator.db.locks import editorial_transaction
from digest.assess.pipeline import index_tags
from sources import search
from sources.models import Item

BATCH_SIZE = 500


def batches(rows: QuerySet[Any]) -> Iterator[list[int]]:
    """Yield batches of ids in ascending order. Each batch is a new query, so the rows may be changed meanwhile."""
    last = 0
    while ids := list(rows.filter(pk__gt=last).order_by("pk").values_list("pk", flat=True)[:BATCH_SIZE]):
        yield ids
        last = ids[-1]


def index_text(ids: Sequence[int]) -> None:
    """Index items' text. An item whose text was pruned is indexed by its opening text and summary."""
    rows = Item.objects.filter(pk__in=ids).order_by("pk")
    columns = rows.values_list("pk", "title", "body__text", "lead", "assessment__summary")
    search.reindex(
        {
            pk: (title, f"{lead}\n{summary or ''}" if text is None else text)
            for pk, title, text, lead, summary in columns
        }
    )


def index_everything(progress: Callable[[int, int], object]) -> None:
    done, total = 0, Item.objects.count()
    for ids in batches(Item.objects.all()):
        with editorial_transaction():
            index_text(ids)
            index_tags(ids)
        progress(done := done + len(ids), total)
