"""Tags for the images in the issue editor."""

from django import template
from unfold.widgets import UnfoldAdminFileFieldWidget

from digest.models import Block, Entry
from digest.publication.images import IMAGE_COLUMNS, ImageRecord, entry_images

register = template.Library()


@register.simple_tag
def printed_image(row: Entry | Block) -> ImageRecord | None:
    if isinstance(row, Entry):
        return entry_images(row.digest_id).get(row.pk) if row.image_id else None
    stored = row.image_id and Block.objects.values_list(*IMAGE_COLUMNS, "credit").get(pk=row.pk)
    return ImageRecord(*stored) if stored else None


@register.simple_tag
def image_input(element_id: str) -> str:
    """See digest.admin.uploads for why it is Unfold's widget."""
    accepted = "image/jpeg,image/png,image/gif,image/webp,image/avif"
    return str(UnfoldAdminFileFieldWidget().render("image", None, {"id": element_id, "accept": accepted}))
