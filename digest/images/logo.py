"""Keeps a transparent logo readable, by putting it on a plate wherever it would vanish into the background."""

from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO

lazy from PIL import Image, ImageChops, ImageDraw, ImageFilter

# Grey levels. What is darker than the first is lost on a dark page, and lighter than the second on a light one.
DARK, LIGHT = 70, 215
# The share of a logo's outline that may be lost before it gets a plate.
MAX_LOST = 0.2
# Mail programs may darken a message without telling it, so the logo in mail must suit both.
BACKGROUNDS = {"light": {"light"}, "dark": {"dark"}, "mail": {"light", "dark"}}


@dataclass(frozen=True)
class LogoImage:
    png: bytes
    width: int
    height: int


@lru_cache(len(BACKGROUNDS))
def logo_for(png: bytes, place: str) -> LogoImage:
    """`place` is a key of BACKGROUNDS."""

    logo = Image.open(BytesIO(png)).convert("RGBA")
    solid = logo.getchannel("A").point(lambda alpha: 255 * (alpha > 127))
    # Only the pixels beside a transparent one touch the page. White letters inside a coloured badge do not.
    outline = ImageChops.subtract(solid, solid.filter(ImageFilter.MinFilter(3)))
    greys = logo.convert("L").histogram(outline)
    lost = {"dark": sum(greys[:DARK]), "light": sum(greys[LIGHT:])}
    worst = max(sorted(BACKGROUNDS[place]), key=lost.__getitem__)
    if lost[worst] <= MAX_LOST * sum(greys):
        return LogoImage(png, *logo.size)
    margin = max(logo.height // 8, min(logo.width // 24, logo.height // 3), 2)
    plate = Image.new("RGBA", (logo.width + 2 * margin, logo.height + 2 * margin))
    colour = "#fff" if worst == "dark" else "#1c1a17"
    ImageDraw.Draw(plate).rounded_rectangle((0, 0, plate.width - 1, plate.height - 1), margin, colour)
    plate.alpha_composite(logo, (margin, margin))
    plate.save(backed := BytesIO(), "PNG")
    return LogoImage(backed.getvalue(), *plate.size)
