from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from aggregator.jobs.models import Leased
from sources.models.source import Source


class Stage(models.IntegerChoices):
    """An item's stage in the pipeline. An edited item starts again."""

    NEW = 0, _("Waiting for rules and full text")
    READ = 1, _("Waiting to be scored")
    ASSESSED = 2, _("Waiting to be grouped")
    GROUPED = 3, _("Done")


class Verdict(models.TextChoices):
    """The result of applying the rules to an item."""

    NONE = "", _("No rule applies")
    BLOCKED = "blocked", _("Blocked")
    PINNED = "pinned", _("Pinned")


class Item(Leased):
    """One article as it was collected, however many sources carried it."""

    key = models.CharField(max_length=64, unique=True)
    source = models.ForeignKey(Source, models.CASCADE, related_name="items", db_index=False, verbose_name=_("source"))
    url = models.TextField(_("address"), blank=True)
    # Where a reprint says that it was first published.
    original_url = models.TextField(blank=True, default="")
    title = models.TextField(_("headline"), blank=True)
    # The first few hundred characters of the text, for lists that should not load the body.
    lead = models.TextField(blank=True, default="")
    author = models.CharField(max_length=200, blank=True, default="")
    language = models.CharField(_("language"), max_length=8, default="en")
    text_length = models.PositiveIntegerField(default=0)
    image_url = models.TextField(blank=True, default="")
    is_teaser = models.BooleanField(default=False)
    # Its web page has yet to be fetched for the full text.
    page_due = models.BooleanField(default=False)
    # When to ask for the page again, after its host was busy or could not be reached.
    page_retry_at = models.DateTimeField(null=True, editable=False)
    # The text came from its page or another source, so the next teaser from its own source must not replace it.
    text_is_borrowed = models.BooleanField(default=False)
    # The highest count of points, stars or likes among its sightings; null where no source counts any.
    engagement = models.PositiveIntegerField(null=True)
    published_at = models.DateTimeField(_("published"), null=True)
    first_seen_at = models.DateTimeField(_("first seen"), default=timezone.now)
    # The time that lists sort by: the published date, but never later than when we first saw it.
    news_at = models.DateTimeField(_("time"), default=timezone.now)
    back_catalogue = models.BooleanField(_("old article"), default=False)
    verdict = models.CharField(max_length=10, choices=Verdict, default=Verdict.NONE, blank=True)
    # Points that rules add to the score or take from it, and a note for each rule that applied.
    boost = models.SmallIntegerField(default=0)
    rule_notes = models.JSONField(default=list)
    stage = models.PositiveSmallIntegerField(_("stage"), choices=Stage, default=Stage.NEW)

    class Meta:
        verbose_name = _("article")
        verbose_name_plural = _("articles")
        indexes = [
            models.Index(fields=["news_at", "id"], name="item_by_time"),
            models.Index(fields=["source", "news_at", "id"], name="item_by_source"),
            models.Index(fields=["language", "news_at", "id"], name="item_by_language"),
            models.Index(fields=["stage", "attempts", "news_at"], name="item_queue"),
            models.Index(
                fields=["page_retry_at"], name="item_page_retry", condition=models.Q(page_retry_at__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return self.title or self.url


class Body(models.Model):
    """An item's full text, kept apart because it is large and seldom read. `text` is plain, with one line per
    paragraph.

    `html` is sanitised, and kept only from a source that permits showing its full text.
    """

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="body")
    text = models.TextField(blank=True)
    html = models.TextField(blank=True, default="")


class Alias(models.Model):
    """A URL or feed id that an item was seen under.

    It outlives the item, so that pruned entries never return as new.
    """

    key = models.CharField(max_length=64, primary_key=True)
    item = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="aliases")


class Sighting(models.Model):
    """Records that a source carried an item."""

    # The source only linked to the item in a roundup.
    VOTE = "vote"

    item = models.ForeignKey(Item, models.CASCADE, related_name="sightings", db_index=False)
    source = models.ForeignKey(Source, models.CASCADE, related_name="sightings")
    first_seen_at = models.DateTimeField(default=timezone.now)
    engagement = models.PositiveIntegerField(null=True)
    comments = models.PositiveIntegerField(null=True)
    # A hash of the entry as this source last gave it, to detect an edit; or VOTE.
    fingerprint = models.CharField(max_length=64, default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "source"], name="one_sighting")]
