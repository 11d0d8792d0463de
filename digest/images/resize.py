"""Decodes and re-encodes images, so that nothing in a file but its pixels reaches readers. Pure functions."""

import struct
from dataclasses import dataclass
from io import BytesIO

from django.utils.translation import gettext as _
lazy from PIL import ExifTags, Image

MAX_IMAGE_BYTES = 10_000_000
MAX_PIXELS = 50_000_000
# A decoded pixel takes 4 bytes. Only JPEG can be decoded at a reduced size.
MAX_DECODED_PIXELS = 25_000_000
STRIP_HEIGHT = 64
# Not SVG, which can hold scripts.
FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF")
# Twice the width of an e-mail, for sharp screens.
IMAGE_BOX = (1200, 3600)
LOGO_BOX = (768, 192)


class BadImage(ValueError):
    """Its message is for the person who chose the file."""


@dataclass(frozen=True)
class Resized:
    jpeg: bytes
    width: int
    height: int


def _read_transposition(image: Image.Image) -> Image.Transpose | None:
    """Return the operation for the EXIF orientation of `image`, or None if the tag is absent or malformed.

    `ImageOps.exif_transpose` also serializes every other tag, and raises an error if one has the wrong type.
    """
    names = ["FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_270", "TRANSVERSE", "ROTATE_90"]
    try:
        return Image.Transpose[dict(enumerate(names, 2))[image.getexif()[ExifTags.Base.Orientation]]]
    except KeyError, TypeError, ValueError, SyntaxError, struct.error:
        return None


def _reduce_to_rgba(image: Image.Image, box: tuple[int, int]) -> Image.Image:
    """Reduce `image` by the largest integer factor that still fills `box`, in strips to avoid full-size copies."""
    factor = max(image.width // box[0], image.height // box[1], 1)
    reduced = Image.new("RGBA", (-(-image.width // factor), -(-image.height // factor)))
    for top in range(0, image.height, STRIP_HEIGHT * factor):
        strip = image.crop((0, top, image.width, min(top + STRIP_HEIGHT * factor, image.height)))
        # Converting 16-bit grey would clip it to white.
        strip = strip.point(lambda value: value / 256) if strip.mode == "I;16" else strip
        reduced.paste(strip.convert("RGBA").reduce(factor), (0, top // factor))
    return reduced


def _fit_image(content: bytes, box: tuple[int, int]) -> Image.Image:
    """The first frame in RGBA, upright and no larger than the box."""
    too_large = BadImage(_("That image is too large. Choose one under 10 MB and 25 megapixels, or 50 for a JPEG."))
    if len(content) > MAX_IMAGE_BYTES:
        raise too_large
    try:
        image: Image.Image = Image.open(BytesIO(content), formats=FORMATS)
        pixel_count = image.width * image.height
        image.draft(None, (box[0], box[0]))
        if pixel_count > MAX_PIXELS or image.width * image.height > MAX_DECODED_PIXELS:
            raise too_large
        image.load()
        transposition = _read_transposition(image)
        swaps_axes = transposition is not None and transposition not in (
            Image.Transpose.FLIP_LEFT_RIGHT,
            Image.Transpose.FLIP_TOP_BOTTOM,
            Image.Transpose.ROTATE_180,
        )
        box = (box[1], box[0]) if swaps_axes else box
        image = _reduce_to_rgba(image, box)
    except BadImage:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except OSError, ValueError, SyntaxError, RuntimeError, struct.error:
        raise BadImage(_("That is not a JPEG, PNG, GIF, WebP or AVIF image, or it is damaged.")) from None
    image.thumbnail(box, Image.Resampling.LANCZOS)
    return image if transposition is None else image.transpose(transposition)


def resize_image(content: bytes) -> Resized:
    """Transparent parts become white."""

    image = _fit_image(content, IMAGE_BOX)
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    flat.save(jpeg := BytesIO(), "JPEG", quality=82, optimize=True)
    return Resized(jpeg.getvalue(), *flat.size)


def resize_logo(content: bytes) -> bytes:
    _fit_image(content, LOGO_BOX).save(png := BytesIO(), "PNG")
    return png.getvalue()
