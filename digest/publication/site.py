"""The publication's name, appearance and text, as one read-only record."""

from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

from aggregator.text.language import active_language
from digest.models import Logo, Publication


@dataclass(frozen=True)
class Site:
    name: str
    language: str
    zone: ZoneInfo
    accent: str
    theme: str
    logo_version: str
    logo_has_name: bool
    footer: str
    low_score: int
    private: bool
    index_now: bool
    # English, then Chinese. Each is the fallback for the other.
    taglines: tuple[str, str]
    abouts: tuple[str, str]
    invitations: tuple[str, str]

    @property
    def tagline(self) -> str:
        return in_active_language(*self.taglines)

    @property
    def about(self) -> str:
        return in_active_language(*self.abouts)

    @property
    def invitation(self) -> str:
        return in_active_language(*self.invitations)

    @property
    def logo_path(self) -> str:
        return f"/logo.png?v={self.logo_version}" if self.logo_version else ""

    @property
    def theme_stylesheet(self) -> str:
        return f"/static/site/themes/{self.theme}.css"

    @property
    def theme_path(self) -> str:
        return f"/theme/{self.accent[1:].lower()}.css"


def in_active_language(english: str, chinese: str) -> str:
    return (chinese or english) if active_language() == "zh" else (english or chinese)


def _publication() -> list[Any]:
    return list(Publication.objects.values_list(*(field.attname for field in Publication._meta.concrete_fields)))


def current_site() -> Site:
    row = next((Publication(*columns) for columns in _publication()), None) or Publication.current()
    return Site(
        name=row.name,
        language=row.language,
        zone=row.zone,
        accent=row.accent,
        theme=row.theme,
        logo_version=row.logo_version,
        logo_has_name=row.has_logo and row.logo_has_name,
        footer=row.footer,
        low_score=row.low_score,
        private=row.private,
        index_now=row.index_now and not row.private,
        taglines=(row.tagline, row.tagline_zh),
        abouts=(row.about, row.about_zh),
        invitations=(row.invitation, row.invitation_zh),
    )


def logo() -> bytes:
    return bytes(Logo.objects.values_list("png", flat=True).first() or b"")
