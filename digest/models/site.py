"""Django models for the public site: its settings, logo, topics and access tokens."""

from zoneinfo import ZoneInfo

from django.core.validators import MaxValueValidator, RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from aggregator.text.language import LANGUAGES
from digest.models.stories import Story
from digest.models.taxonomy import ONE_A_LINE, Named, Tag


class Publication(models.Model):
    """The publication's settings. There is only one row."""

    class Theme(models.TextChoices):
        NEWSPAPER = "newspaper", _("Newspaper")
        PLAIN = "plain", _("Plain")
        CARDS = "cards", _("Cards")

    name = models.CharField(_("name"), max_length=80, default="Copydesk")
    tagline = models.CharField(_("tagline"), max_length=200, blank=True)
    tagline_zh = models.CharField(_("tagline in Chinese"), max_length=200, blank=True)
    language = models.CharField(_("language"), max_length=8, choices=LANGUAGES, default="en")
    time_zone = models.CharField(_("time zone"), max_length=64, default="UTC")
    theme = models.CharField(_("theme"), max_length=20, choices=Theme, default=Theme.NEWSPAPER)
    accent = models.CharField(
        _("accent colour"),
        max_length=7,
        default="#b3261e",
        validators=[RegexValidator(r"\A#[0-9a-fA-F]{6}\Z", _("Write the colour like #b3261e."))],
        help_text=_("Pages darken or lighten it as far as readable text needs."),
    )
    # Goes in the logo's URL, so that browsers can cache it. Empty when there is no logo.
    logo_version = models.CharField(max_length=16, blank=True, editable=False)
    logo_has_name = models.BooleanField(
        _("the logo includes the name"), default=False, help_text=_("The name is then not printed beside it.")
    )
    about = models.TextField(_("about page"), blank=True, help_text=_("Plain text. An empty line starts a paragraph."))
    about_zh = models.TextField(_("about page in Chinese"), blank=True)
    invitation = models.CharField(_("invitation to subscribe"), max_length=200, blank=True)
    invitation_zh = models.CharField(_("invitation to subscribe in Chinese"), max_length=200, blank=True)
    footer = models.CharField(
        _("footer"), max_length=300, blank=True, help_text=_("A copyright line or a registration number.")
    )
    postal_address = models.CharField(
        _("postal address"), max_length=300, blank=True, help_text=_("Printed at the foot of every message.")
    )
    low_score = models.PositiveSmallIntegerField(
        _("dim articles that score below"), default=50, validators=[MaxValueValidator(100)]
    )
    private = models.BooleanField(
        _("private"), default=False, help_text=_("Pages need a login. Feeds, the API and MCP need a token.")
    )
    index_now = models.BooleanField(
        _("tell search engines about new pages"),
        default=False,
        help_text=_("By IndexNow, which Bing, Yandex and others share. Never while the site is private."),
    )
    # Search engines have been told of every change up to here.
    announced_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = _("publication")
        verbose_name_plural = _("publication")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def current(cls) -> Publication:
        return cls.objects.get_or_create(pk=1)[0]

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def tagline_in(self, language: str) -> str:
        return (self.tagline_zh if language == "zh" else self.tagline) or self.tagline or self.tagline_zh

    @property
    def has_logo(self) -> bool:
        return bool(self.logo_version)


class Logo(models.Model):
    """The logo image, kept out of the publication's row because every request reads that."""

    publication = models.OneToOneField(Publication, models.CASCADE, primary_key=True, related_name="+")
    png = models.BinaryField()


class Topic(Named):
    """A story belongs to a topic when one of its items has one of the tags, or a keyword in its headline or summary."""

    description = models.CharField(_("description"), max_length=300, blank=True)
    description_zh = models.CharField(_("description in Chinese"), max_length=300, blank=True)
    keywords = models.TextField(_("keywords"), blank=True, help_text=ONE_A_LINE)
    tags = models.ManyToManyField(Tag, blank=True, related_name="topics", verbose_name=_("tags and companies"))

    # The progress of matching: a hash of the definition used, the time of the last change seen, and the id below which
    # older stories are still to be matched.
    matched_as = models.CharField(max_length=64, blank=True, editable=False)
    matched_at = models.DateTimeField(default=timezone.now, editable=False)
    unread_below = models.BigIntegerField(default=0, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = _("topic")
        verbose_name_plural = _("topics")


class TopicMatch(models.Model):
    """Says only that the story matches. Whether it is public is decided when it is read."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="matches", db_index=False)
    story = models.ForeignKey(Story, models.CASCADE, related_name="topic_matches", db_index=False)
    news_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["story", "topic"], name="one_topic_match")]
        indexes = [models.Index(fields=["topic", "news_at", "story"], name="topic_by_time")]


class ReaderToken(models.Model):
    """Lets a program read a private site, and perhaps manage subscribers. Only its hash is stored."""

    name = models.CharField(_("who uses it"), max_length=80, help_text=_("The person or program that will use it."))
    fingerprint = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    used_on = models.DateField(_("last used"), null=True, editable=False)
    manages_subscribers = models.BooleanField(
        _("may manage subscribers"), default=False, help_text=_("It can add, look up and remove them through the API.")
    )
    revoked = models.BooleanField(_("revoked"), default=False)

    class Meta:
        ordering = ["-id"]
        verbose_name = _("access token")
        verbose_name_plural = _("access tokens")

    def __str__(self) -> str:
        return self.name
