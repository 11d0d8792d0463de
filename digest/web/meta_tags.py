"""A page's metadata for search engines and link previews: title, canonical URL, alternates and JSON-LD."""

import json
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import Truncator

_JSON_LD_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&"}


def absolute_url(path: str) -> str:
    return f"{settings.SITE_URL}{path}"


@dataclass(frozen=True)
class PageMeta:
    title: str
    path: str
    description: str = ""
    # Which link of the navigation is current.
    tab: str = ""
    has_image: bool = False
    indexed: bool = True
    # Other forms of the page, as (media type, path).
    alternates: tuple[tuple[str, str], ...] = ()
    linked_data: dict[str, Any] | None = None

    @property
    def url(self) -> str:
        return absolute_url(self.path)

    @property
    def summary(self) -> str:
        return self.description if len(self.description) <= 200 else Truncator(self.description).chars(200)

    @property
    def json_ld(self) -> SafeString:
        data = {"@context": "https://schema.org", "url": self.url, **(self.linked_data or {})}
        return mark_safe(json.dumps(data, ensure_ascii=False).translate(_JSON_LD_ESCAPES))
