"""Django models for categories, tags and scoring settings. A pack installs them, and editors may then change them."""

from typing import Any

from django.core.validators import MaxValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from aggregator.text.language import active_language

ONE_A_LINE = _("One word or phrase on each line, in either language.")


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


class Named(models.Model):
    slug = models.SlugField(_("short name"), max_length=80, unique=True, allow_unicode=True)
    name = models.CharField(_("name"), max_length=80)
    name_zh = models.CharField(_("name in Chinese"), max_length=80, blank=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name_in(active_language())

    def name_in(self, language: str) -> str:
        return (language == "zh" and self.name_zh) or self.name


class Category(Named):
    """Categories have two levels. An issue is balanced across the top level."""

    parent = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="children", verbose_name=_("parent category")
    )
    description = models.TextField(_("what belongs here"), blank=True)
    keywords = models.TextField(_("keywords"), blank=True, help_text=ONE_A_LINE)
    position = models.PositiveSmallIntegerField(_("position"), default=0)
    retired = models.BooleanField(
        _("retired"), default=False, help_text=_("It keeps its articles, and gets a new one only if an editor says so.")
    )

    class Meta:
        ordering = ["position", "id"]
        verbose_name = _("category")
        verbose_name_plural = _("categories")

    @property
    def top(self) -> Category:
        return self.parent or self


class Tag(Named):
    class Kind(models.TextChoices):
        SUBJECT = "subject", _("Subject")
        COMPANY = "company", _("Company")

    kind = models.CharField(_("kind"), max_length=10, choices=Kind, default=Kind.SUBJECT)
    aliases = models.TextField(_("also written as"), blank=True, help_text=ONE_A_LINE)

    class Meta:
        ordering = ["name"]
        verbose_name = _("tag")
        verbose_name_plural = _("tags")

    @property
    def spellings(self) -> list[str]:
        return [name for name in (self.name, self.name_zh, *lines_of(self.aliases)) if name]


def _build_points_field(label: Any, default: int) -> models.PositiveSmallIntegerField[int, int]:
    return models.PositiveSmallIntegerField(label, default=default, validators=[MaxValueValidator(100)])


class Standard(models.Model):
    """The scoring settings: keywords, weights and thresholds. There is only one row."""

    field = models.CharField(_("our field"), max_length=300, blank=True)
    keywords = models.TextField(_("keywords of our field"), blank=True, help_text=ONE_A_LINE)
    news_words = models.TextField(_("words that mark hard news"), blank=True, help_text=ONE_A_LINE)
    promotion_words = models.TextField(_("words that mark a promotion"), blank=True, help_text=ONE_A_LINE)
    chatter_words = models.TextField(_("words that mark opinion or discussion"), blank=True, help_text=ONE_A_LINE)
    only_in_field = models.BooleanField(
        _("leave out articles from other fields"),
        default=False,
        help_text=_("They are told by the keywords, by the sentence about our field, and by meaning."),
    )
    default_category = models.ForeignKey(
        Category, models.SET_NULL, null=True, blank=True, verbose_name=_("category when nothing matches")
    )
    tier_weight = _build_points_field(_("points for the source's tier"), 25)
    freshness_weight = _build_points_field(_("points for freshness"), 15)
    engagement_weight = _build_points_field(_("points for engagement"), 10)
    keywords_weight = _build_points_field(_("points for keywords"), 40)
    length_weight = _build_points_field(_("points for length"), 10)
    core_threshold = _build_points_field(_("threshold for core sources"), 60)
    regular_threshold = _build_points_field(_("threshold for regular sources"), 65)
    extra_threshold = _build_points_field(_("threshold for extra sources"), 76)

    class Meta:
        verbose_name = _("selection settings")
        verbose_name_plural = _("selection settings")

    def __str__(self) -> str:
        return str(_("Selection settings"))

    @classmethod
    def current(cls) -> Standard:
        return cls.objects.get_or_create(pk=1)[0]

    @property
    def judges_relevance(self) -> bool:
        return self.only_in_field and bool(self.keywords.strip())

    def threshold(self, tier: str) -> int:
        return int(getattr(self, f"{tier}_threshold"))


class InstalledPart(models.Model):
    """A pack's part as last installed, which is the base for detecting editors' changes; or a marker for a one-time
    step.
    """

    name = models.CharField(max_length=40, primary_key=True)
    pack = models.CharField(max_length=40)
    content = models.JSONField(default=list)
