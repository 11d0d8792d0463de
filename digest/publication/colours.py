"""Adjusts the accent colour so that text has enough contrast."""

Rgb = tuple[int, ...]
# The darkest light surface and the lightest dark one in site.css.
LIGHT_BACKGROUND, DARK_BACKGROUND = (0xF1, 0xEC, 0xE1), (0x24, 0x22, 0x20)
MIN_CONTRAST = 4.6


def _luminance(colour: Rgb) -> float:
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (v / 255 for v in colour))
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


def contrast(one: Rgb, other: Rgb) -> float:
    """Return the WCAG contrast ratio."""
    darker, lighter = sorted((_luminance(one), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def readable_colour(accent: str, paper: Rgb, least: float = MIN_CONTRAST) -> str:
    """Darken or lighten the accent just enough to reach the contrast ratio `least` on this background."""
    colour, pole = bytes.fromhex(accent.removeprefix("#")), 0 if _luminance(paper) > 0.5 else 255
    steps = (tuple(round(value + (pole - value) * step / 50) for value in colour) for step in range(51))
    return "#" + bytes(next(mixed for mixed in steps if contrast(mixed, paper) >= least)).hex()
