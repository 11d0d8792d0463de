from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from sources.models.source import Source, Tier


class Rule(models.Model):
    """An editor's filter rule. Rules mark items and never delete them, so that changed rules can be applied again."""

    class Action(models.TextChoices):
        BLOCK = "block", _("Block")
        ALLOW = "allow", _("Allow only")
        BOOST = "boost", _("Boost or demote")
        PIN = "pin", _("Pin")

    class Test(models.TextChoices):
        KEYWORDS = "keywords", _("A keyword or one of its synonyms")
        PATTERN = "pattern", _("A pattern (RE2)")
        ENGAGEMENT = "engagement", _("Minimum engagement")

    class Place(models.TextChoices):
        HEADLINE = "headline", _("The headline")
        TEXT = "text", _("The headline and text")
        ADDRESS = "address", _("The address")

    name = models.CharField(_("name"), max_length=100)
    enabled = models.BooleanField(_("enabled"), default=True)
    action = models.CharField(_("action"), max_length=10, choices=Action, default=Action.BLOCK)
    points = models.SmallIntegerField(
        _("points"),
        default=10,
        validators=[MinValueValidator(-100), MaxValueValidator(100)],
        help_text=_("Added to the score. A negative number demotes."),
    )
    test = models.CharField(_("match by"), max_length=12, choices=Test, default=Test.KEYWORDS)
    keywords = models.TextField(
        _("keywords"),
        blank=True,
        help_text=_("One to a line, or with commas between. Case, width and Chinese script do not matter."),
    )
    pattern = models.CharField(_("pattern"), max_length=1000, blank=True)
    minimum = models.PositiveIntegerField(
        _("minimum engagement"),
        null=True,
        blank=True,
        help_text=_(
            "Points, stars or likes. Block and Allow rules stop articles with fewer. Sources with no counts are "
            "not affected."
        ),
    )
    place = models.CharField(_("look in"), max_length=10, choices=Place, default=Place.HEADLINE)
    tier = models.CharField(
        _("only this tier"),
        max_length=10,
        choices=Tier,
        blank=True,
        help_text=_("With no tier and no source, Block and Allow rules do not apply to core sources."),
    )
    source = models.ForeignKey(
        Source, models.CASCADE, null=True, blank=True, related_name="rules", verbose_name=_("only this source")
    )

    class Meta:
        ordering = ["id"]
        verbose_name = _("rule")
        verbose_name_plural = _("rules")

    def __str__(self) -> str:
        return self.name
