"""Settings for django-unfold, the admin's theme."""

from django.utils.translation import gettext_lazy as _

# The shades of the red accent colour that unfold needs, as OKLCH lightness and chroma.
_SHADES = {
    "50": (97, 0.013),
    "100": (94, 0.03),
    "200": (88, 0.06),
    "300": (81, 0.1),
    "400": (71, 0.15),
    "500": (62, 0.18),
    "600": (52, 0.18),
    "700": (46, 0.16),
    "800": (40, 0.14),
    "900": (35, 0.11),
    "950": (25, 0.08),
}

UNFOLD = {
    "SITE_TITLE": "Copydesk",
    "SITE_HEADER": "Copydesk",
    "SITE_SUBHEADER": _("The desk"),
    "SITE_SYMBOL": "newspaper",
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": "/static/desk/icon.svg"}],
    "SHOW_LANGUAGES": True,
    "SHOW_HISTORY": True,
    "STYLES": ["/static/desk/desk.css"],
    "SCRIPTS": ["/static/desk/keys.js"],
    "COLORS": {"primary": {step: f"oklch({light}% {chroma} 29)" for step, (light, chroma) in _SHADES.items()}},
    "SIDEBAR": {"navigation": "digest.admin.navigation.sidebar"},
}
