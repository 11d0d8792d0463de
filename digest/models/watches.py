"""Django models for editors' watchlists."""

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from digest.models.delivery import Channel
from sources.models import Item

__all__ = ["Watch", "WatchMatch"]


class Watch(models.Model):
    """A company, person or phrase that an editor wants to be told about."""

    class When(models.TextChoices):
        AT_ONCE = "at_once", _("At once")
        DAILY = "daily", _("Once a day")

    name = models.CharField(_("company, person or phrase"), max_length=80)
    aliases = models.TextField(
        _("also written as"),
        blank=True,
        max_length=5000,
        help_text=_(
            "One on each line or with commas between, in either language. "
            "The spellings of a tag with this name are found too."
        ),
    )
    editor = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", verbose_name=_("editor"))
    channel = models.ForeignKey(
        Channel,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("send to"),
        help_text=_("Only the editors' own chat channels are offered, because nobody approves these messages."),
    )
    when = models.CharField(_("when"), max_length=8, choices=When, default=When.AT_ONCE)
    enabled = models.BooleanField(_("enabled"), default=True)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    # The time of the last search. Null after an edit, so that the recent articles are searched again.
    searched_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["name", "id"]
        verbose_name = _("watch")
        verbose_name_plural = _("watchlist")

    def __str__(self) -> str:
        return self.name


class WatchMatch(models.Model):
    """It refers to an article, and so follows the article's story through merges."""

    watch = models.ForeignKey(Watch, models.CASCADE, related_name="matches", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    found_at = models.DateTimeField(default=timezone.now)
    is_told = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["watch", "item"], name="one_watch_match")]
