"""Image files for tests."""

from io import BytesIO

from PIL import Image, ImageDraw

from digest.images.resize import resize_image
from digest.models import StoredImage


def picture(size=(800, 450), colour="teal", form="JPEG", mode="RGB", **options):
    Image.new(mode, size, colour).save(file := BytesIO(), form, **options)
    return file.getvalue()


def stored_image(**fields):
    return StoredImage.objects.create(**vars(resize_image(picture())), **fields)


def wordmark(colour):
    """Bars of one colour on a transparent background."""
    image = Image.new("RGBA", (400, 100))
    for left in range(0, 400, 80):
        ImageDraw.Draw(image).rectangle((left + 10, 10, left + 50, 90), colour)
    image.save(file := BytesIO(), "PNG")
    return file.getvalue()
