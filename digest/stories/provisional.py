"""Gives a temporary story of its own to each item that has waited too long for grouping."""

from collections.abc import Collection
from datetime import timedelta

from django.utils import timezone

from aggregator.db.locks import editorial_transaction
from aggregator.text.messages import stored_message
from digest.models import Membership, Story
from digest.stories.denormalize import refresh_stories
from sources.models import Item, Stage

MAX_GROUPING_WAIT = timedelta(minutes=3)
BATCH_SIZE = 500


def create_overdue_stories() -> bool:
    """Returns whether there may be more."""
    overdue = Item.objects.filter(
        stage=Stage.ASSESSED, first_seen_at__lte=timezone.now() - MAX_GROUPING_WAIT, membership=None
    )
    ids = list(overdue.order_by("-news_at").values_list("pk", flat=True)[:BATCH_SIZE])
    if ids:
        create_provisional_stories(ids)
    return len(ids) == BATCH_SIZE


@editorial_transaction()
def create_provisional_stories(item_ids: Collection[int]) -> None:
    """Gives each item that has no story one of its own. They stay in the queue."""
    items = list(Item.objects.filter(pk__in=item_ids, membership=None).values_list("pk", "source__is_sample"))
    stories = Story.objects.bulk_create(Story(is_sample=is_sample) for _, is_sample in items)
    why = [stored_message("It has not been grouped yet, so for now it is a story of its own.")]
    Membership.objects.bulk_create(
        Membership(item_id=item, story=story, provisional=True, evidence=why)
        for (item, _), story in zip(items, stories, strict=True)
    )
    refresh_stories(story.pk for story in stories)
