from urllib.parse import urlsplit

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from aggregator.encryption import EncryptedField
from aggregator.jobs.models import Leased
from sources.adapters import DEFAULT_KIND, KIND_CHOICES, adapter_for
from sources.models.fields import SourceUrlField
from sources.models.genre import Genre
lazy from sources.adapters.adapter import Adapter


class Tier(models.TextChoices):
    CORE = "core", _("Core")
    REGULAR = "regular", _("Regular")
    EXTRA = "extra", _("Extra")


class Source(Leased):
    """A feed, API or page that items come from.

    `next_try_at` is a wait that the server asked for; even `fetch --all` obeys it.
    """

    class FullText(models.TextChoices):
        AUTO = "auto", _("When the feed gives only a teaser")
        NEVER = "never", _("Never")

    class Standing(models.TextChoices):
        FIRST_HAND = "first-hand", _("First-hand: it announces its own news")
        PRESS = "press", _("Press: it reports on others")
        AGGREGATOR = "aggregator", _("Aggregator: it passes on others' articles")

    url = SourceUrlField(_("address"), max_length=2000, unique=True)
    name = models.CharField(_("name"), max_length=200, blank=True)
    kind = models.CharField(_("kind"), max_length=20, choices=KIND_CHOICES, default=DEFAULT_KIND)
    tier = models.CharField(_("tier"), max_length=10, choices=Tier, default=Tier.REGULAR)
    standing = models.CharField(_("type of source"), max_length=12, choices=Standing, default=Standing.PRESS)
    genre = models.CharField(
        _("genre"),
        max_length=12,
        choices=Genre,
        blank=True,
        default="",
        help_text=_("Leave empty to detect it for each article. Posts and threads count as attention to a story."),
    )
    owner = models.CharField(
        _("owner"),
        max_length=200,
        blank=True,
        help_text=_("Sources with the same owner count as one independent source."),
    )
    folder = models.CharField(_("folder"), max_length=200, blank=True)
    time_zone = models.CharField(_("time zone"), max_length=64, default="UTC")
    enabled = models.BooleanField(_("enabled"), default=True)
    in_discovery = models.BooleanField(_("trial source"), default=False)
    is_reference = models.BooleanField(
        _("reference"),
        default=False,
        help_text=_("A newsletter to compare your issues with and to learn from. Nothing in it is collected as news."),
    )
    rating = models.PositiveSmallIntegerField(
        _("rating"), null=True, blank=True, choices=[(stars, "★" * stars) for stars in range(1, 6)]
    )
    full_text = models.CharField(_("get the full text"), max_length=10, choices=FullText, default=FullText.AUTO)
    permits_full_text = models.BooleanField(_("permits showing its full text"), default=False)
    use_images = models.BooleanField(_("use its images in issues"), default=True)
    # A JSON API's mapping, or a list's selectors.
    options = models.JSONField(default=dict, blank=True)
    poll_minutes = models.PositiveSmallIntegerField(
        _("minutes between fetches"),
        null=True,
        blank=True,
        validators=[MinValueValidator(5), MaxValueValidator(10_080)],
        help_text=_("Leave empty to go by its tier and by how often it publishes."),
    )
    secret = EncryptedField(_("secret header"), max_length=2000, blank=True)
    proxy = EncryptedField(_("proxy"), max_length=500, blank=True)
    # The SHA-256 of a push source's token.
    token_digest = models.CharField(max_length=64, default="", editable=False)
    encoding = models.CharField(
        _("encoding"), max_length=40, blank=True, help_text=_("Only if its text is garbled: gb18030 or big5, say.")
    )
    is_sample = models.BooleanField(default=False, editable=False)
    # The mean score of its recent items, from 0 to 100. The scoring code in `digest` writes it.
    quality = models.FloatField(null=True, editable=False)
    last_error = models.JSONField(default=dict, editable=False)
    last_fetch_at = models.DateTimeField(null=True, editable=False)
    last_success_at = models.DateTimeField(null=True, editable=False)
    first_read_at = models.DateTimeField(null=True, editable=False)
    last_entry_at = models.DateTimeField(null=True, editable=False)
    typical_gap = models.DurationField(null=True, editable=False)
    next_poll_at = models.DateTimeField(default=timezone.now, editable=False)
    failures = models.PositiveIntegerField(default=0, editable=False)
    # State kept between fetches: ETag and Last-Modified, a hash of the body, and a service's cursor.
    memo = models.JSONField(default=dict, editable=False)
    # Hashes of the sentences that it repeats under unrelated headlines.
    boilerplate = models.JSONField(default=list, editable=False)
    site_url = models.TextField(default="", editable=False)
    # Its original URL, once it has moved, so that importing the same list does not add it again.
    moved_from = SourceUrlField(default="", editable=False)
    # A feed that its site advertises while this URL fails; null until we have looked.
    suggested_url = SourceUrlField(null=True, editable=False)
    health = models.PositiveSmallIntegerField(_("health"), null=True, editable=False)
    health_parts = models.JSONField(default=dict, editable=False)
    watched_since = models.DateTimeField(null=True, editable=False)
    # Set after a week of poor health. A paused source is polled only once a day.
    paused = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        verbose_name = _("source")
        verbose_name_plural = _("sources")

    def __str__(self) -> str:
        return self.name or urlsplit(self.url).hostname or self.url

    @property
    def adapter(self) -> Adapter:
        return adapter_for(self.kind)

    @property
    def keeps_html(self) -> bool:
        """Whether its entries' HTML is needed: to show it to readers, or to split it into links."""
        return self.permits_full_text or self.is_reference


class FetchRun(models.Model):
    """The log of one fetch of a source."""

    class Cause(models.TextChoices):
        SCHEDULE = "schedule", _("Scheduled")
        RETRY = "retry", _("Retry")
        PROBE = "probe", _("Daily retry")
        EVERYTHING = "everything", _("Fetch of all sources")
        EDITOR = "editor", _("Started by an editor")
        PUSH = "push", _("Pushed")

    source = models.ForeignKey(Source, models.CASCADE, related_name="runs", db_index=False, verbose_name=_("source"))
    at = models.DateTimeField(_("time"), default=timezone.now, db_index=True)
    cause = models.CharField(_("started by"), max_length=12, choices=Cause, default=Cause.SCHEDULE)
    ok = models.BooleanField(_("succeeded"), default=True)
    status = models.PositiveSmallIntegerField(_("HTTP status"), null=True)
    error = models.JSONField(default=dict)
    seconds = models.FloatField(_("seconds"), default=0)
    entries = models.PositiveIntegerField(_("articles read"), default=0)
    new = models.PositiveIntegerField(_("new"), default=0)
    updated = models.PositiveIntegerField(_("updated"), default=0)

    class Meta:
        verbose_name = _("fetch")
        verbose_name_plural = _("fetch log")
        indexes = [models.Index(fields=["source", "at"], name="run_by_source")]

    def __str__(self) -> str:
        return f"{self.source} {self.at:%Y-%m-%d %H:%M}"
