"""Django models for stories, their member items, and the data that grouping keeps about them."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from digest.models.taxonomy import Category
from sources.models import Item


class Story(models.Model):
    """One event and all the items about it.

    `stories.denormalize` derives the first group of columns from its members.
    """

    title = models.TextField(_("headline"), blank=True)
    lead = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+")
    # For each language, the ids of its items that are not rejected, with the best main report first.
    leads = models.JSONField(default=dict)
    category = models.ForeignKey(Category, models.SET_NULL, null=True, related_name="+", verbose_name=_("category"))
    score = models.PositiveSmallIntegerField(_("score"), default=0)
    selected = models.BooleanField(_("selected"), default=False)
    size = models.PositiveIntegerField(_("articles"), default=0)
    # Counted among the articles that are credited under the main one. `all_voices` counts the related ones too.
    voices = models.PositiveIntegerField(_("independent sources"), default=0)
    all_voices = models.PositiveIntegerField(default=0)
    # The articles, other than copies, that are not credited under the main one.
    related_count = models.PositiveIntegerField(default=0)
    # By the id of each language's main article: {"items": the ids credited under it, "voices": their count of sources}.
    # Empty if every article is credited.
    credits = models.JSONField(default=dict)
    # Updated every few minutes as it decays, which does not count as a change.
    heat = models.FloatField(_("recent coverage"), default=0)
    first_seen_at = models.DateTimeField(_("first seen"), default=timezone.now, db_index=True)
    # The time of its earliest item.
    news_at = models.DateTimeField(_("time"), default=timezone.now, db_index=True)
    back_catalogue = models.BooleanField(default=False)
    is_roundup = models.BooleanField(_("roundup"), default=False)
    is_sample = models.BooleanField(default=False)
    changed_at = models.DateTimeField(default=timezone.now, db_index=True)

    # Always a story that still has members, never another merged one.
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="absorbed")
    follows = models.ForeignKey("self", models.SET_NULL, null=True, related_name="followed_by")
    # An editor or the LLM set `follows`, so automatic grouping does not change it.
    follows_locked = models.BooleanField(default=False)
    withdrawn_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("story")
        verbose_name_plural = _("stories")
        indexes = [
            models.Index(fields=["news_at", "id"], condition=models.Q(selected=True), name="story_selected"),
            models.Index(fields=["heat"], name="story_by_heat"),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def path(self) -> str:
        return f"/stories/{self.pk}/"


class Membership(models.Model):
    """An item's membership of a story, with messages that explain it. An editor's move locks it."""

    class Credit(models.TextChoices):
        CONFIRMED = "confirmed"
        REMOVED = "removed"
        REMOVED_BY_MODEL = "removed-by-model"

    REMOVED_CREDITS = (Credit.REMOVED, Credit.REMOVED_BY_MODEL)

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="membership")
    story = models.ForeignKey(Story, models.CASCADE, related_name="members")
    duplicate_of = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+")
    evidence = models.JSONField(default=list)
    # The probability that it reports the same event as the most similar member.
    tie = models.FloatField(default=1)
    # By item id, that probability for each member that it was compared with. Null if they were never stored.
    matches = models.JSONField(null=True)
    # Overrides `matches` in deciding whether it is credited. Empty unless an editor or the LLM has decided.
    credit = models.CharField(max_length=20, choices=Credit, blank=True, default="")
    locked = models.BooleanField(default=False)
    # The item's title without column labels or the outlet's name. This is the one to display.
    headline = models.TextField(blank=True, default="")
    # The item is a story by itself for now, because grouping is behind.
    provisional = models.BooleanField(default=False)
    # Grouped on arrival, and still to be reconsidered together with the items that came after it.
    unsettled = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["item"], condition=models.Q(unsettled=True), name="membership_unsettled")]


class Signature(models.Model):
    """An item's clustering features, which can always be recomputed.

    `stories.clustering.documents` explains the columns.
    """

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="signature")
    # Random, and new with every change, so that a worker can tell which of its cached rows are out of date.
    stamp = models.BigIntegerField(unique=True)
    seen_at = models.DateTimeField()
    is_sample = models.BooleanField()
    # The embedding model that made the vectors; empty if there are none.
    model = models.CharField(max_length=40)
    source = models.BigIntegerField()
    language = models.CharField(max_length=8)
    hour = models.FloatField()
    alone = models.CharField(max_length=10)
    length = models.PositiveIntegerField()
    title_key = models.BigIntegerField()
    address = models.BigIntegerField(db_index=True)
    original = models.BigIntegerField()
    sketch = models.BinaryField()
    terms = models.BinaryField()
    kinds = models.BinaryField()
    vectors = models.BinaryField()
    links = models.BinaryField(default=b"")

    class Meta:
        indexes = [models.Index(fields=["is_sample", "seen_at", "stamp", "model", "hour"], name="signature_window")]


class Relation(models.Model):
    """Another story that is close to this one. Stored in both directions, and only between unmerged stories."""

    story = models.ForeignKey(Story, models.CASCADE, related_name="relations", db_index=False)
    other = models.ForeignKey(Story, models.CASCADE, related_name="+")
    closeness = models.FloatField()
    # The two may well be the same event, and nobody has said that they are not.
    near_miss = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["story", "other"], name="one_relation")]


class Apart(models.Model):
    """A cannot-link constraint: two items that grouping must never put in one story. `first` has the lower id."""

    first = models.ForeignKey(Item, models.CASCADE, related_name="+", db_index=False)
    second = models.ForeignKey(Item, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["first", "second"], name="apart_once")]


class Doubt(models.Model):
    """A borderline grouping decision for review: two items that were only just joined, or only just kept apart.

    `first` is the earlier.
    """

    class Answer(models.TextChoices):
        SAME = "same", _("Same story")
        FOLLOW_UP = "follow-up", _("A follow-up")
        DIFFERENT = "different", _("Different stories")

    first = models.ForeignKey(Item, models.CASCADE, related_name="+", db_index=False)
    second = models.ForeignKey(Item, models.CASCADE, related_name="+")
    chance = models.FloatField()
    # The lower of the two stories' scores: an answer matters most when both could be published.
    weight = models.PositiveSmallIntegerField(default=0)
    raised_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Empty while the question is open.
    answer = models.CharField(max_length=10, choices=Answer, blank=True)
    # The LLM's answer. `stories.review_queue` applies it unless that would undo an editor's work.
    model_answer = models.CharField(max_length=10, choices=Answer, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["first", "second"], name="one_doubt")]
