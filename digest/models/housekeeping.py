from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

__all__ = ["Housekeeping"]

# Drafting looks back this many days, and a source's page charts the same period.
FEWEST_DAYS = 30


def a_month_or_for_ever(days: int) -> None:
    if 0 < days < FEWEST_DAYS:
        raise ValidationError(_("Keep them for at least 30 days, or write 0 for ever."))


_DAYS: list[Callable[[Any], None]] = [a_month_or_for_ever, MaxValueValidator(36_500)]


class Housekeeping(models.Model):
    """Retention settings and the state of the nightly job. There is only one row."""

    backups_kept = models.PositiveSmallIntegerField(
        _("nightly backups to keep"), default=7, validators=[MaxValueValidator(365)], help_text=_("0 makes none.")
    )
    text_days = models.PositiveIntegerField(
        _("days to keep full text and the model's raw replies"),
        default=90,
        validators=_DAYS,
        help_text=_("The headline, summary and link stay. 0 keeps them for ever."),
    )
    story_days = models.PositiveIntegerField(
        _("days to keep stories that were never selected"),
        default=365,
        validators=_DAYS,
        help_text=_("They then leave the site, and are never collected again. 0 keeps them for ever."),
    )

    backup_wanted = models.BooleanField(default=False, editable=False)
    backup_tried_at = models.DateTimeField(null=True, editable=False)
    backed_up_at = models.DateTimeField(null=True, editable=False)
    pruned_at = models.DateTimeField(null=True, editable=False)
    # When each current problem was first seen, by its cause. It becomes an alert only if it persists.
    suspected = models.JSONField(default=dict, editable=False)

    class Meta:
        verbose_name = _("backups and clean-up")
        verbose_name_plural = _("backups and clean-up")

    def __str__(self) -> str:
        return str(_("Backups and clean-up"))

    @classmethod
    def current(cls) -> Housekeeping:
        return cls.objects.get_or_create(pk=1)[0]
