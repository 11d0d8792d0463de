"""Draws the Open Graph image that is shown when a link to an issue or a story is shared."""

from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO

from PIL import Image, ImageDraw

from digest.publication.colours import LIGHT_BACKGROUND, readable_colour
from digest.web.fonts import font_for, wrap_text

WIDTH, HEIGHT, MARGIN = 1200, 630, 72
PAPER, INK, FAINT = "#fbf8f2", "#1c1a17", "#69635a"


@dataclass(frozen=True)
class ShareImage:
    name: str
    accent: str
    dateline: str
    headline: str
    foot: str


@lru_cache(32)
def render_share_image(card: ShareImage) -> bytes:
    """Render the image as PNG. The cache key is its text, so a corrected headline gets a new image."""
    image, accent, width = (
        Image.new("RGB", (WIDTH, HEIGHT), PAPER),
        readable_colour(card.accent, LIGHT_BACKGROUND),
        WIDTH - 2 * MARGIN,
    )
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, WIDTH, 14), card.accent)
    for y in (142, 148):
        pen.line((MARGIN, y, WIDTH - MARGIN, y), INK, 2)
    for text, size, room, place, colour, anchor in (
        (card.name, 54, 600, (MARGIN, 116), INK, "ls"),
        (card.dateline, 28, 440, (WIDTH - MARGIN, 116), FAINT, "rs"),
        (card.foot, 30, width, (MARGIN, HEIGHT - 56), accent, "ls"),
    ):
        if font := font_for(text, size):
            pen.text(place, wrap_text(text, font, room, 1)[0], colour, font, anchor)
    for size, most in ((80, 3), (60, 4)):
        font = font_for(card.headline, size)
        lines = wrap_text(card.headline, font, width, most) if font else []
        if not (lines and lines[-1].endswith("…")):
            break
    for number, line in enumerate(lines):
        pen.text((MARGIN, 340 + (number - (len(lines) - 1) / 2) * size * 1.3), line, INK, font, "lm")
    png = BytesIO()
    image.save(png, "PNG", compress_level=3)
    return png.getvalue()
