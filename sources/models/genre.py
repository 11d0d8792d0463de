from django.db import models
from django.utils.translation import gettext_lazy as _


class Genre(models.TextChoices):
    """The kind of text that an item is."""

    REPORT = "report", _("News report")
    ANNOUNCEMENT = "announcement", _("Announcement")
    PAPER = "paper", _("Research paper")
    ESSAY = "essay", _("Essay or opinion")
    TUTORIAL = "tutorial", _("Tutorial")
    PROMOTION = "promotion", _("Promotion")
    POST = "post", _("Social post")
    THREAD = "thread", _("Forum thread")


# Items of these genres are evidence of attention. They are not credited.
MENTION_GENRES = frozenset({Genre.POST, Genre.THREAD})
# Items of the other genres are clustered by the pair model.
UNCLUSTERED_GENRES = MENTION_GENRES | {Genre.PAPER}
