"""Parses COPYDESK_SITE_URL, the site's public URL."""

from urllib.parse import SplitResult, urlsplit

from django.core.exceptions import ImproperlyConfigured

from aggregator.config.environment import text


def parse_site_url() -> SplitResult:
    given = text("COPYDESK_SITE_URL", "http://127.0.0.1:8000").rstrip("/")
    try:
        parts = urlsplit(given)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not any(parts[2:]):
            return parts
    except ValueError:
        pass
    raise ImproperlyConfigured(
        f"COPYDESK_SITE_URL is {given!r}. Set it to the public address with no path, such as https://news.example.org."
    )
