"""Serves the publication's own stylesheet: a readable accent colour, followed by the operator's site/custom.css."""

import zlib

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from digest.publication.colours import DARK_BACKGROUND, LIGHT_BACKGROUND, readable_colour

CACHE_FOREVER = "public, max-age=31536000, immutable"


def custom_css() -> str:
    return render_to_string("site/custom.css").strip()


def custom_css_version() -> str:
    """Goes in the stylesheet's URL, so that browsers can cache it. Empty if there are no custom styles."""
    return f"{zlib.crc32(css.encode()):x}" if (css := custom_css()) else ""


def stylesheet(request: HttpRequest, accent: str) -> HttpResponse:
    light, dark = readable_colour(accent, LIGHT_BACKGROUND), readable_colour(accent, DARK_BACKGROUND, 6)
    css = f":root{{--accent:{light}}}@media screen and (prefers-color-scheme:dark){{:root{{--accent:{dark}}}}}\n"
    return HttpResponse(css + custom_css(), "text/css", headers={"Cache-Control": CACHE_FOREVER})
