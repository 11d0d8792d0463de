"""Django models for editions, which are recurring publications, and their limits."""

from datetime import time

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from aggregator.text.language import LANGUAGES
from digest.models.taxonomy import ONE_A_LINE, Category

MAIN_EDITION, SAMPLE_EDITION = "daily", "sample"
LARGEST_ISSUE = 100
BRIEF_STORIES, BRIEF_QUICK_LINKS = 12, 18
MAX_BLOCK_TEXT = 5000
MARKDOWN_HELP = _("You can use **bold**, *italics*, [links](https://example.org) and lists.")


def every_day() -> list[int]:
    return list(range(7))


class Edition(models.Model):
    class Format(models.TextChoices):
        FULL = "full", _("Full: every story has a summary")
        BRIEF = "brief", _("Brief: up to 12 stories, then up to 18 quick links")
        HEADLINES = "headlines", _("Headlines: quick links only, by category")

    slug = models.SlugField(_("short name"), unique=True, help_text=_("Part of its issues' addresses; fixed once set."))
    name = models.CharField(_("name"), max_length=80)
    language = models.CharField(_("language"), max_length=8, choices=LANGUAGES, default="en")
    tagline = models.CharField(
        _("tagline"), max_length=200, blank=True, help_text=_("If it is empty, the publication's tagline is shown.")
    )
    enabled = models.BooleanField(_("enabled"), default=True)
    is_sample = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    # The latest fetch of every source that was made for one of its issues.
    round_started_at = models.DateTimeField(null=True, editable=False)
    round_finished_at = models.DateTimeField(null=True, editable=False)

    send_time = models.TimeField(_("send time"), default=time(8))
    # Monday is 0. A single day makes a weekly edition.
    weekdays = models.JSONField(_("days"), default=every_day)
    month_day = models.PositiveSmallIntegerField(
        _("or once a month, on day"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(31)],
        help_text=_("This replaces the days of the week. 31 means the last day of every month."),
    )
    skip_dates = models.JSONField(_("dates to skip"), default=list, blank=True)
    unattended = models.BooleanField(
        _("send automatically"),
        default=False,
        help_text=_("A draft that passes the pre-send checks is sent without approval."),
    )

    # These name things in text, one on each line, and not by foreign key. A pack can then carry them, and deleting the
    # last tag of an edition does not turn it into an edition about everything.
    keywords = models.TextField(_("keywords"), blank=True, help_text=ONE_A_LINE)
    topics = models.TextField(_("topics"), blank=True)
    tags = models.TextField(_("tags and companies"), blank=True)
    sources = models.TextField(_("only from these sources"), blank=True)
    story_language = models.CharField(_("only stories reported in"), max_length=8, choices=LANGUAGES, blank=True)
    # The short name of the edition whose published stories this one chooses from.
    review_of = models.CharField(_("review of"), max_length=50, blank=True)

    format = models.CharField(_("format"), max_length=10, choices=Format, default=Format.FULL)
    story_max = models.PositiveSmallIntegerField(
        _("most stories with a summary"), null=True, blank=True, help_text=_("Leave it empty to follow the format.")
    )
    quick_link_max = models.PositiveSmallIntegerField(
        _("most quick links"), null=True, blank=True, help_text=_("Leave it empty to follow the format.")
    )
    house_style = models.TextField(
        _("house style"),
        max_length=2000,
        blank=True,
        help_text=_(
            "A few sentences on who reads this edition and how it sounds. A language model selects and writes by "
            "them, and takes your editors' latest rewrites as examples."
        ),
    )
    # The name of the reference that holds this edition's own back issues.
    back_issues = models.CharField(_("back issues"), max_length=200, blank=True)
    sign_off = models.TextField(_("sign-off"), max_length=MAX_BLOCK_TEXT, blank=True, help_text=MARKDOWN_HELP)
    reply_to = models.EmailField(
        _("Reply-To address"), blank=True, help_text=_("Where readers' replies go. If empty, they go to the sender.")
    )
    source_images = models.BooleanField(
        _("show an image on the top story"),
        default=True,
        help_text=_("It comes from one of the story's articles. Images that editors upload are always shown."),
    )

    count_clicks = models.BooleanField(
        _("count clicks"),
        default=False,
        help_text=_("Links in mail go through this site, which keeps a total for each link and not who clicked."),
    )
    utm_parameters = models.BooleanField(
        _("add UTM parameters"), default=False, help_text=_("They tell the linked sites that a visit came from you.")
    )
    send_welcome = models.BooleanField(
        _("send a welcome mail"),
        default=True,
        help_text=_("It goes to each reader who confirms, with the latest issue."),
    )
    welcome_subject = models.CharField(_("subject of the welcome mail"), max_length=200, blank=True)
    welcome_text = models.TextField(
        _("text of the welcome mail"), max_length=MAX_BLOCK_TEXT, blank=True, help_text=MARKDOWN_HELP
    )
    reserved_for = models.CharField(
        _("only for subscribers with the tag"),
        max_length=80,
        blank=True,
        help_text=_("Others cannot sign up or find it on the site. Each issue opens only by the link in its mail."),
    )

    min_size = models.PositiveSmallIntegerField(_("entries to aim for"), default=20)
    max_size = models.PositiveSmallIntegerField(
        _("maximum entries"), default=30, validators=[MinValueValidator(1), MaxValueValidator(LARGEST_ISSUE)]
    )
    min_top = models.PositiveSmallIntegerField(_("minimum top stories"), default=3)
    max_top = models.PositiveSmallIntegerField(_("maximum top stories"), default=5)
    category_min = models.PositiveSmallIntegerField(_("minimum in a category"), default=2)
    category_max = models.PositiveSmallIntegerField(_("maximum in a category"), default=10)
    source_max = models.PositiveSmallIntegerField(_("maximum with the same main source"), default=4)
    subject_max = models.PositiveSmallIntegerField(_("maximum about one company or running event"), default=4)
    other_language_max = models.PositiveSmallIntegerField(_("maximum in other languages"), default=4)
    discovery_places = models.PositiveSmallIntegerField(_("places for trial sources"), default=4)
    floor = models.PositiveSmallIntegerField(_("minimum score"), default=50, validators=[MaxValueValidator(100)])

    class Meta:
        ordering = ["id"]
        verbose_name = _("edition")
        verbose_name_plural = _("editions")

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.max_size and not sum(self.places):
            raise ValidationError(_("With no stories and no quick links there is nothing to print."))

    @property
    def places(self) -> tuple[int, int]:
        """The most stories and the most quick links in a draft. `max_size` limits their sum."""
        stories, links = {
            self.Format.BRIEF.value: (BRIEF_STORIES, BRIEF_QUICK_LINKS),
            self.Format.HEADLINES.value: (0, self.max_size),
        }.get(self.format, (max(self.max_size - (self.quick_link_max or 0), 0), 0))
        return (
            stories if self.story_max is None else self.story_max,
            links if self.quick_link_max is None else self.quick_link_max,
        )

    @property
    def has_subject(self) -> bool:
        return bool(self.keywords or self.topics or self.tags)

    @property
    def is_filtered(self) -> bool:
        return self.has_subject or bool(self.sources or self.story_language)

    @classmethod
    def main(cls) -> Edition:
        return cls.objects.get(slug=MAIN_EDITION)


class Quota(models.Model):
    """An edition's own limits for one top-level category. A maximum of 0 leaves the category out."""

    edition = models.ForeignKey(Edition, models.CASCADE, related_name="quotas")
    category = models.ForeignKey(
        Category, models.CASCADE, related_name="+", limit_choices_to={"parent": None}, verbose_name=_("category")
    )
    minimum = models.PositiveSmallIntegerField(_("minimum"), default=2)
    maximum = models.PositiveSmallIntegerField(_("maximum"), default=8, help_text=_("0 leaves the category out."))

    class Meta:
        constraints = [models.UniqueConstraint(fields=["edition", "category"], name="one_quota")]
        verbose_name = _("category limit")
        verbose_name_plural = _("category limits")

    def __str__(self) -> str:
        return str(self.category)
