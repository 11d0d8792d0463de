import struct
from io import BytesIO

import pytest
from PIL import Image, ImageChops, ImageOps

from digest.images.resize import BadImage, resize_image, resize_logo


def encode_image(image, image_format, **options):
    image.save(buffer := BytesIO(), image_format, **options)
    return buffer.getvalue()


def encode_exif(*tags):
    """Each tag is (id, type, count, value)."""
    entries = b"".join(struct.pack("<HHI4s", *tag) for tag in tags)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)


@pytest.mark.parametrize(
    ("exif", "expected_size"),
    [
        (encode_exif((0x112, 3, 1, b"\6"), (0x11A, 2, 3, b"72")), (40, 80)),
        (encode_exif((0x112, 3, 1, b"\6"), (0x128, 2, 3, b"in")), (40, 80)),
        (encode_exif((0x10F, 11, 1, b"\0\0\x80?"), (0x112, 3, 1, b"\6")), (40, 80)),
        (encode_exif((0x112, 2, 3, b"up")), (80, 40)),
        (b"Exif\0\0II", (80, 40)),
    ],
    ids=range(5),
)
def test_malformed_exif_tag_is_ignored(exif, expected_size):
    resized = resize_image(encode_image(Image.new("RGB", (80, 40)), "JPEG", exif=exif))
    assert (resized.width, resized.height) == expected_size


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(orientation):
    gradient = Image.radial_gradient("L").crop((0, 0, 150, 100))
    content = encode_image(gradient, "PNG", exif=encode_exif((0x112, 3, 1, bytes([orientation]))))
    expected = ImageOps.exif_transpose(Image.open(BytesIO(content)))
    assert Image.open(BytesIO(resize_logo(content))).convert("L").tobytes() == expected.tobytes()


def test_png_above_decoded_pixel_limit_is_refused():
    with pytest.raises(BadImage, match="25 megapixels"):
        resize_image(encode_image(Image.new("1", (8000, 6000)), "PNG"))


def test_reducing_in_strips_matches_resizing_whole_image():
    original = Image.radial_gradient("L").resize((2501, 701))
    actual = Image.open(BytesIO(resize_image(encode_image(original, "PNG")).jpeg)).convert("L")
    assert actual.width == 1200
    assert ImageChops.difference(actual, original.resize(actual.size)).getextrema()[1] < 8
