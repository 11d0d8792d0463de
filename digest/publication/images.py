"""Which images an issue prints, and which stored images may be served."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db.models import Q

from digest.models import Block, Entry, StoredImage

IMAGE_COLUMNS = ("image__key", "image__width", "image__height")
# An upload is printed on any story. A source's image is printed on the top story, while source and edition allow it.
_PRINTED = Q(withdrawn_at=None, story__withdrawn_at=None, image__width__gt=0) & (
    Q(image_by_editor=True)
    | Q(section=Entry.Section.TOP, position=0, digest__edition__source_images=True)
    & (Q(image__source=None) | Q(image__source__use_images=True))
)


@dataclass(frozen=True)
class ImageRecord:
    key: str
    width: int
    height: int
    credit: str

    @property
    def path(self) -> str:
        return f"/images/{self.key}.jpg"

    @property
    def url(self) -> str:
        return f"{settings.SITE_URL}{self.path}"


def _of_entries(digest: int) -> list[Any]:
    stories = Entry.objects.filter(_PRINTED, digest=digest).exclude(section=Entry.Section.QUICK)
    return list(stories.values_list("id", "links", "image__article_url", *IMAGE_COLUMNS, "image__credit"))


def entry_images(digest_id: int) -> dict[int, ImageRecord]:
    """By entry. An article's image leaves with the article's credit."""
    return {
        pk: ImageRecord(*image)
        for pk, links, article_url, *image in _of_entries(digest_id)
        if not article_url or any(link["url"] == article_url for link in links)
    }


def stored_jpeg(key: str) -> bytes:
    """Empty unless an issue or a draft prints the image, so removing one also takes it out of mail that was sent."""
    printed = Entry.objects.filter(_PRINTED, image__key=key).exists()
    if not (printed or Block.objects.filter(image__key=key, removed=False).exists()):
        return b""
    return bytes(StoredImage.objects.filter(key=key).values_list("jpeg", flat=True).first() or b"")
