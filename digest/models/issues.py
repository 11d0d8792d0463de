"""Django models for issues, their entries, exclusions and corrections, and saved stories."""

import hashlib
import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from aggregator.text import rich_text
from digest.models.assessment import Origin
from digest.models.decisions import Decision
from digest.models.editions import MAIN_EDITION, Edition
from digest.models.images import StoredImage
from digest.models.stories import Story
from digest.models.taxonomy import Category
from sources.models import Item
from sources.models.fields import SourceUrlField


class SelectionStage(models.TextChoices):
    """How far the LLM's selection has been applied to its draft."""

    ANSWERED = "answered"
    DRAFTED = "drafted"
    WRITTEN = "written"


def hash_entry_texts(entries: Iterable[Any]) -> str:
    """Hash the `id`, `title` and printed `summary` of each of `entries`. A quick link prints no summary."""
    texts = [[each.id, each.title, "" if each.section == Entry.Section.QUICK else each.summary] for each in entries]
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()


class Digest(models.Model):
    """One issue of an edition."""

    class State(models.TextChoices):
        DRAFT = "draft", _("Draft")
        APPROVED = "approved", _("Approved")
        PUBLISHED = "published", _("Published")

    edition = models.ForeignKey(Edition, models.PROTECT, related_name="issues", verbose_name=_("edition"))
    date = models.DateField(_("date"))
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.DRAFT)
    # Incremented by every change, so that a save made from an outdated page is refused.
    version = models.PositiveIntegerField(default=0)
    built_at = models.DateTimeField(_("drafted"), default=timezone.now)
    # Everything first seen before this was considered.
    cutoff = models.DateTimeField(default=timezone.now)
    # It was drafted before the embedding model had grouped the news, and is to be rebuilt once that has happened.
    awaits_embeddings = models.BooleanField(default=False)
    # When a person first opened the draft. From then on the schedule does not replace its entries.
    opened_at = models.DateTimeField(null=True)
    # When the schedule last ranked the stories again for an opened draft, instead of rebuilding it.
    reranked_at = models.DateTimeField(null=True)
    # True once an editor has set the order, which a rebuild then keeps.
    ordered_by_hand = models.BooleanField(default=False)
    introduction = models.TextField(_("introduction"), blank=True)
    # The introduction as an editor wrote it, of which `introduction` is the plain text. Empty if that is only text.
    introduction_markdown = models.TextField(blank=True, default="")
    introduction_origin = models.CharField(max_length=10, choices=Origin, blank=True)
    # The entries that an LLM's introduction mentions. The introduction is dropped when one of them leaves or changes.
    introduction_entries = models.JSONField(default=list)
    # If these are empty, the mail has a default subject and preheader, and goes out at the edition's time.
    subject = models.CharField(_("subject"), max_length=200, blank=True, default="")
    preheader = models.CharField(_("preheader"), max_length=200, blank=True, default="")
    # An LLM's "subject" and "preheader", with the ids of the "entries" that they are about and the "hash" of those.
    model_envelope = models.JSONField(default=dict)
    # An LLM's "verdicts" on the shortlisted stories, and their "stage"; see `digest.llm.selection`.
    model_selection = models.JSONField(default=dict)
    send_time = models.TimeField(_("send time"), null=True, blank=True)
    override_reason = models.TextField(blank=True)
    approved_at = models.DateTimeField(null=True)
    published_at = models.DateTimeField(_("published"), null=True)
    changed_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-date", "edition"]
        constraints = [models.UniqueConstraint(fields=["edition", "date"], name="one_issue_a_day")]
        verbose_name = _("issue")
        verbose_name_plural = _("issues")

    def __str__(self) -> str:
        return f"{self.edition} {self.date}"

    @property
    def path(self) -> str:
        slug = self.edition.slug
        return f"/issues/{self.date}/" if slug == MAIN_EDITION else f"/issues/{slug}/{self.date}/"

    @property
    def editable_introduction(self) -> str:
        return self.introduction_markdown or rich_text.from_text(self.introduction)

    @property
    def ranked_at(self) -> datetime:
        """When the points in `candidates` were computed."""
        return max(self.built_at, self.reranked_at or self.built_at)

    def mark_opened(self, at: datetime) -> None:
        if not self.opened_at:
            Digest.objects.filter(pk=self.pk, opened_at=None).update(opened_at=at)
            self.opened_at = at

    def is_shaped_by_hand(self) -> bool:
        """Whether a person has made an edit that still stands. A rebuild or an approval is not an edit."""
        decisions = Decision.objects.filter(target_type=self._meta.label_lower, target_id=str(self.pk))
        edits = decisions.filter(undone_by=None, undoes=None).exclude(verb__in=["build", "approve"])
        return edits.exclude(actor_name="").exists()


class Entry(models.Model):
    """A story as it appears in one issue, with its own copy of the text.

    Once published, it changes only by a Correction.
    """

    class Section(models.TextChoices):
        TOP = "top", _("Top stories")
        MAIN = "main", _("By category")
        QUICK = "quick", _("Quick links")
        OTHER_LANGUAGE = "other", _("In other languages")

    digest = models.ForeignKey(Digest, models.CASCADE, related_name="entries")
    story = models.ForeignKey(Story, models.SET_NULL, null=True, related_name="entries")
    lead = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+")
    # The story's items when it was published. The "already published" check follows these through merges and splits.
    items = models.ManyToManyField(Item, related_name="printed_in")
    section = models.CharField(max_length=10, choices=Section, default=Section.MAIN)
    position = models.PositiveSmallIntegerField(default=0)
    category = models.ForeignKey(Category, models.PROTECT, null=True, related_name="+")

    title = models.TextField()
    summary = models.TextField(blank=True)
    # The summary as an editor wrote it, of which `summary` is the plain text. Empty if that is only text.
    summary_markdown = models.TextField(blank=True, default="")
    reason = models.TextField(blank=True)
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.EXTRACT)
    language = models.CharField(max_length=8)
    # The credited articles, the main report first: {"source": its name, "url", "title", "language"}.
    # For editors, each also has the id of its "item" and whether it is "doubtful", unless an earlier release stored it.
    links = models.JSONField(default=list)
    # Other stories about the same event, such as its analysis and benchmarks, in the form of `links`.
    related = models.JSONField(default=list)
    source_url = SourceUrlField(blank=True)
    voices = models.PositiveIntegerField(default=1)
    news_at = models.DateTimeField(default=timezone.now)
    from_reserve = models.BooleanField(default=False)
    follows = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    # In a review, the ids of the reviewed edition's entries about the other developments of this story.
    gathered = models.JSONField(default=list)
    withdrawn_at = models.DateTimeField(null=True)
    image = models.ForeignKey(StoredImage, models.SET_NULL, null=True, related_name="entries")
    # True once an editor has uploaded or removed the image. Until then it follows the credited articles.
    image_by_editor = models.BooleanField(default=False)

    # Used only in the admin. `edited` lists what an editor has set: "text", "lead" (the main report), "section",
    # "category", "order", "form" (story or quick link), "image", "related", "credits", or "chosen" for an entry
    # that was swapped in.
    pinned = models.BooleanField(default=False)
    edited = models.JSONField(default=list)
    checked = models.BooleanField(default=False)

    class Meta:
        ordering = ["position", "id"]
        verbose_name = _("entry")
        verbose_name_plural = _("entries")

    def __str__(self) -> str:
        return self.title

    @property
    def editable_summary(self) -> str:
        return self.summary_markdown or rich_text.from_text(self.summary)

    @property
    def is_chosen(self) -> bool:
        """Whether an editor added, pinned or edited it, so that a rebuild leaves it unchanged."""
        return self.pinned or bool(self.edited)

    def mark(self, aspect: str) -> None:
        self.edited = sorted({*self.edited, aspect})


class Exclusion(models.Model):
    """A story that an editor took out of a draft, so that neither a rebuild nor a later issue's reserve brings it back.

    It refers to one of the story's items, and so follows the story through merges.
    """

    digest = models.ForeignKey(Digest, models.CASCADE, related_name="exclusions")
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "item"], name="excluded_once")]


class SavedLink(models.Model):
    """A page that an editor saved for an edition's next issue. `digest` is null until a draft has taken it."""

    edition = models.ForeignKey(Edition, models.CASCADE, related_name="saved_links")
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    note = models.TextField(blank=True)
    digest = models.ForeignKey(Digest, models.CASCADE, null=True, related_name="saved_links")

    def __str__(self) -> str:
        return str(self.item)


class Correction(models.Model):
    """A dated change to something published."""

    class Kind(models.TextChoices):
        CORRECTION = "correction", _("Correction")
        WITHDRAWAL = "withdrawal", _("Withdrawal")

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="corrections")
    kind = models.CharField(max_length=12, choices=Kind)
    text = models.TextField()
    made_at = models.DateTimeField(default=timezone.now)
    noted_in = models.ForeignKey(Digest, models.SET_NULL, null=True, related_name="notices")

    class Meta:
        ordering = ["made_at", "id"]


class Saved(models.Model):
    """A story in the editors' library. It is never pruned."""

    story = models.OneToOneField(Story, models.PROTECT, related_name="saved", verbose_name=_("story"))
    notes = models.TextField(_("notes"), blank=True)
    saved_at = models.DateTimeField(_("saved"), default=timezone.now)

    class Meta:
        ordering = ["-saved_at"]
        verbose_name = _("saved story")
        verbose_name_plural = _("library")

    def __str__(self) -> str:
        return str(self.story)
