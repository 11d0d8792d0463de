"""The editions as readers see them, and the addresses of their pages."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef

from digest.models import MAIN_EDITION, Edition
from digest.publication import querysets


@dataclass(frozen=True)
class EditionRecord:
    slug: str
    name: str
    language: str
    tagline: str
    enabled: bool
    has_issues: bool

    @property
    def path(self) -> str:
        return "/" if self.slug == MAIN_EDITION else f"/issues/{self.slug}/"

    @property
    def archive_path(self) -> str:
        return f"/issues/{self.slug}/archive/"

    @property
    def feed_path(self) -> str:
        return f"/feeds/editions/{self.slug}.xml"


_EDITION_ROWS = (
    Edition.objects.filter(is_sample=False, reserved_for="")
    .annotate(has_issues=Exists(querysets.issues().filter(edition=OuterRef("pk"))))
    .values_list("slug", "name", "language", "tagline", "enabled", "has_issues")
)


def public_editions() -> dict[str, EditionRecord]:
    """By slug, without reserved editions. A disabled edition keeps its pages if it has published anything."""
    records = (EditionRecord(*row) for row in _EDITION_ROWS.all())
    return {each.slug: each for each in records if each.enabled or each.has_issues}
