"""Django models for totals about readers, which name nobody, and for the links that readers get by subject."""

from django.db import models
from django.utils import timezone

from digest.models.issues import Digest
from sources.models import Item

__all__ = ["LinkClicks", "ListChange", "PersonalLink"]


class LinkClicks(models.Model):
    """How often one link of an issue's mail was opened. `filtered` counts the visits that looked automatic."""

    digest = models.ForeignKey(Digest, models.CASCADE, related_name="clicks", db_index=False)
    url = models.TextField()
    url_hash = models.CharField(max_length=64)
    clicks = models.IntegerField(default=0)
    filtered = models.IntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "url_hash"], name="one_total_for_a_link")]


class ListChange(models.Model):
    """People who joined or left the list. It outlives their erasure, so that past totals stay as they were."""

    class Cause(models.TextChoices):
        SIGNED_UP = "signed_up"
        IMPORTED = "imported"
        LEFT = "left"
        BOUNCED = "bounced"

    date = models.DateField(default=timezone.localdate, db_index=True)
    cause = models.CharField(max_length=10, choices=Cause)
    # Negative for people who left.
    count = models.IntegerField()
    ref = models.CharField(max_length=80, blank=True)
    # The last issue that a leaver was sent.
    digest = models.ForeignKey(Digest, models.SET_NULL, null=True, related_name="leavers")


class PersonalLink(models.Model):
    """A story that did not make an issue, for the readers who follow one of its `subjects`."""

    digest = models.ForeignKey(Digest, models.CASCADE, related_name="personal_links")
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    title = models.TextField()
    url = models.TextField()
    source = models.CharField(max_length=200)
    # As in `Subscriber.follows`.
    subjects = models.JSONField(default=list)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.title
