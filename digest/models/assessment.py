"""Django models for an item's score, category and tags."""

from collections.abc import Container

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from digest.models.taxonomy import Category, Tag
from sources.models import Genre, Item

# A category fits an article that has none of its keywords if their meanings are at least this close.
MIN_MEANING_SCORE = 0.5
MIN_FIELD_RELEVANCE = 0.45


class Origin(models.TextChoices):
    """Who wrote a text, in order of precedence."""

    EDITOR = "editor", _("Written by an editor")
    MODEL = "model", _("Written by a language model")
    EXTRACT = "extract", _("Extracted from the source")


class Assessment(models.Model):
    """An item's scores. Heuristics, the LLM, trained models and editors each write their own columns.

    `digest.ranking.final_score` derives the effective values from those.
    """

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="assessment")

    # The effective values.
    score = models.PositiveSmallIntegerField(_("score"), default=0)
    selected = models.BooleanField(_("selected"), default=False)
    rejected = models.BooleanField(_("rejected"), default=False)
    category = models.ForeignKey(Category, models.SET_NULL, null=True, related_name="+", verbose_name=_("category"))
    genre = models.CharField(_("genre"), max_length=12, choices=Genre, default=Genre.REPORT)
    changed_at = models.DateTimeField(default=timezone.now, db_index=True)
    # A copy of the item's time, so that one index serves a category's list.
    news_at = models.DateTimeField(default=timezone.now)

    # Set by the heuristics. A factor is {"name", "value" from 0 to 1, "points", "why": a stored message}.
    relevance = models.FloatField(default=0)
    rules_score = models.PositiveSmallIntegerField(default=0)
    factors = models.JSONField(default=list)
    rules_category = models.ForeignKey(Category, models.SET_NULL, null=True, related_name="+", db_index=False)
    # Scores by category id. The rules' category has the highest sum. Null until they are computed, which for meaning
    # needs the embedding model.
    keyword_scores = models.JSONField(null=True)
    meaning_scores = models.JSONField(null=True)
    # From 0 to 1: by keywords at first, and then by meaning. Null unless other fields are left out.
    field_relevance = models.FloatField(null=True)
    rules_genre = models.CharField(max_length=12, choices=Genre, default=Genre.REPORT)
    is_promotion = models.BooleanField(default=False)
    summary = models.TextField(blank=True)

    # Set by the LLM; null until it has answered.
    model_relevant = models.BooleanField(null=True)
    model_score = models.PositiveSmallIntegerField(null=True)
    model_category = models.ForeignKey(Category, models.SET_NULL, null=True, related_name="+", db_index=False)

    # Set by the models trained on editors' labels. The category is set only where it overrides the heuristics or the
    # LLM.
    learned_category = models.ForeignKey(Category, models.SET_NULL, null=True, related_name="+", db_index=False)
    learned_at = models.DateTimeField(null=True)

    # Set by an editor; null until one has decided.
    editor_rejected = models.BooleanField(null=True)
    editor_genre = models.CharField(max_length=12, choices=Genre, null=True)
    editor_category = models.ForeignKey(Category, models.SET_NULL, null=True, related_name="+", db_index=False)

    class Meta:
        indexes = [models.Index(fields=["category", "news_at", "item"], name="assessment_by_category")]

    @property
    def effective_category_id(self) -> int | None:
        return self.editor_category_id or self.learned_category_id or self.model_category_id or self.rules_category_id

    @property
    def is_off_topic(self) -> bool:
        if self.model_relevant is not None:
            return not self.model_relevant
        return self.field_relevance is not None and self.field_relevance < MIN_FIELD_RELEVANCE

    @property
    def category_scores(self) -> dict[int, float]:
        keywords, meaning = self.keyword_scores or {}, self.meaning_scores or {}
        return {int(pk): keywords.get(pk, 0) + meaning.get(pk, 0) for pk in keywords | meaning}

    def best_scored_category(self, existing: Container[int]) -> int | None:
        """None if no category fits. `existing` are the categories' ids, since a scored one may have been deleted."""
        if self.field_relevance is not None and self.is_off_topic:
            return None
        scores = {
            pk: score
            for pk, score in self.category_scores.items()
            if pk in existing and (score >= MIN_MEANING_SCORE or str(pk) in (self.keyword_scores or {}))
        }
        return max(sorted(scores), key=scores.__getitem__, default=None)


class Tagging(models.Model):
    """A tag on an item. One that an editor took off stays as a `removed` row, so that no task puts it back."""

    class By(models.TextChoices):
        RULES = "rules"
        MODEL = "model"
        # Added by the trained model or, if `removed`, a keyword tag that the trained model took off.
        LEARNED = "learned"
        EDITOR = "editor"

    item = models.ForeignKey(Item, models.CASCADE, related_name="taggings", db_index=False)
    tag = models.ForeignKey(Tag, models.CASCADE, related_name="taggings", db_index=False)
    by = models.CharField(max_length=10, choices=By, default=By.RULES)
    removed = models.BooleanField(default=False)
    # Named in the headline, so the item is about it and does not merely mention it.
    central = models.BooleanField(default=False)
    # A copy of the item's time, so that one index serves a tag's list.
    news_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["tag", "news_at", "item"], name="tagging_by_tag")]
        constraints = [models.UniqueConstraint(fields=["item", "tag"], name="one_tagging")]
