"""Django models for the editors' own parts of an issue: blocks, recurring blocks and sponsors' bookings."""

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from digest.models.editions import MARKDOWN_HELP, MAX_BLOCK_TEXT, Edition
from digest.models.images import StoredImage
from digest.models.issues import Digest


class BlockPlace(models.TextChoices):
    """The sections that have no heading and hold no entries."""

    START = "start", _("At the start")
    MIDDLE = "middle", _("After the top stories")
    END = "end", _("At the end")


class BlockText(models.Model):
    title = models.CharField(_("headline"), max_length=300, blank=True)
    text = models.TextField(_("text"), max_length=MAX_BLOCK_TEXT, blank=True, help_text=MARKDOWN_HELP)
    url = models.CharField(_("link"), max_length=2000, blank=True, validators=[URLValidator(["http", "https"])])

    class Meta:
        abstract = True


class Block(BlockText):
    """A part of an issue that is not a story. It has no article, so search, grouping and learning never see it."""

    class Kind(models.TextChoices):
        # Its row holds only its place. The text is the issue's, which a language model may also write.
        INTRODUCTION = "introduction", _("Introduction")
        NOTE = "note", _("Note")
        QUICK_LINK = "quick_link", _("Quick link")
        HEADING = "heading", _("Heading")
        IMAGE = "image", _("Image")
        SPONSOR = "sponsor", _("Sponsor")
        SIGN_OFF = "sign_off", _("Sign-off")

    digest = models.ForeignKey(Digest, models.CASCADE, related_name="blocks")
    kind = models.CharField(max_length=12, choices=Kind)
    # A sponsor's name, a link's source or an image's credit.
    credit = models.CharField(_("name"), max_length=120, blank=True)
    image = models.ForeignKey(StoredImage, models.SET_NULL, null=True, blank=True, related_name="blocks")

    # A BlockPlace, an Entry.Section other than "main", or the id of a top-level category.
    section = models.CharField(max_length=20, default=BlockPlace.START)
    # It stands before its section's entries of this position and later. `order` ranks blocks of one position.
    position = models.PositiveSmallIntegerField(default=0)
    order = models.SmallIntegerField(default=0)

    # "introduction", "sign_off", "recurring ID" or "sponsor ID". A draft's copy follows its original until it is
    # edited. One that is taken out keeps its row, so that it is not copied again.
    copied_from = models.CharField(max_length=30, blank=True)
    edited = models.BooleanField(default=False)
    removed = models.BooleanField(default=False)

    class Meta:
        ordering = ["position", "order", "id"]

    def __str__(self) -> str:
        return self.title or self.credit or self.get_kind_display()

    def clean(self) -> None:
        check_block_content(self.kind, self)
        if self.kind == self.Kind.SPONSOR and not self.credit:
            raise ValidationError(_("Give the sponsor's name."))
        if self.kind == self.Kind.IMAGE and not self.image_id:
            raise ValidationError(_("Choose an image file."))


def check_block_content(kind: str, block: BlockText) -> None:
    if len(block.text) > MAX_BLOCK_TEXT:
        lengths = {"n": len(block.text), "most": MAX_BLOCK_TEXT}
        raise ValidationError(_("That is %(n)s characters, and the maximum is %(most)s.") % lengths)
    if kind in (Block.Kind.HEADING, Block.Kind.QUICK_LINK) and not block.title:
        raise ValidationError(_("Write a headline."))
    if kind == Block.Kind.QUICK_LINK and not block.url:
        raise ValidationError(_("A quick link needs a link."))
    if kind in (Block.Kind.NOTE, Block.Kind.SPONSOR, Block.Kind.SIGN_OFF) and not (block.title or block.text):
        raise ValidationError(_("Write a headline or some text."))


class RecurringBlock(BlockText):
    """A block that every draft of an edition starts with."""

    edition = models.ForeignKey(Edition, models.CASCADE, related_name="recurring_blocks")
    kind = models.CharField(
        _("kind"),
        max_length=12,
        default=Block.Kind.NOTE,
        choices=[(kind.value, kind.label) for kind in (Block.Kind.NOTE, Block.Kind.HEADING, Block.Kind.QUICK_LINK)],
    )
    place = models.CharField(_("where it goes"), max_length=10, choices=BlockPlace, default=BlockPlace.END)

    class Meta:
        ordering = ["id"]
        verbose_name = _("recurring block")
        verbose_name_plural = _("recurring blocks")

    def __str__(self) -> str:
        return self.title or self.get_kind_display()

    def clean(self) -> None:
        check_block_content(self.kind, self)


class Sponsor(BlockText):
    """A sponsor's message, booked for an edition's issues from one date to another."""

    edition = models.ForeignKey(Edition, models.CASCADE, related_name="sponsors", verbose_name=_("edition"))
    name = models.CharField(_("sponsor"), max_length=120)
    first_date = models.DateField(_("date"))
    last_date = models.DateField(
        _("last date"), null=True, blank=True, help_text=_("Leave it empty to book a single issue.")
    )
    place = models.CharField(_("where it goes"), max_length=10, choices=BlockPlace, default=BlockPlace.MIDDLE)

    class Meta:
        ordering = ["-first_date", "id"]
        verbose_name = _("sponsor")
        verbose_name_plural = _("sponsors")

    def __str__(self) -> str:
        return f"{self.name} {self.first_date}"

    def clean(self) -> None:
        check_block_content(Block.Kind.SPONSOR, self)
        if self.first_date and self.last_date and self.last_date < self.first_date:
            raise ValidationError({"last_date": _("The last date is before the first.")})
