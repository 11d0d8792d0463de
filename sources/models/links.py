from django.db import models
from django.utils import timezone

from sources.models.item import Item


class OutboundLink(models.Model):
    """A link from an item's text to a page on another site. An item's links have ascending ids in reading order."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="outbound_links")
    # The `url_key` of `url`, which is also the key of the linked item's `Alias`.
    key = models.CharField(max_length=64, db_index=True)
    url = models.TextField()
    # When `url` was stored, or was replaced by the target of its redirect.
    stored_at = models.DateTimeField(default=timezone.now, db_index=True)


class LinkedPage(models.Model):
    """The record of requests for a linked URL, which prevents repeating them."""

    class Level(models.IntegerChoices):
        """What the links to a URL justify. It is requested again only when they justify a higher level."""

        NONE = 0
        RESOLVE = 1  # Find the target of a short link.
        COLLECT_DATED = 2  # Store the page as an item if it has a date.
        COLLECT = 3  # Store it even without a date.

    key = models.CharField(max_length=64, primary_key=True)
    completed_level = models.PositiveSmallIntegerField(choices=Level, default=Level.NONE)
    redirect_url = models.TextField(blank=True, default="")
    # Requests since the last one that completed.
    attempt_count = models.PositiveSmallIntegerField(default=0)
    attempted_at = models.DateTimeField(default=timezone.now, db_index=True)
