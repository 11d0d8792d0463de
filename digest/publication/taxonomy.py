"""Categories and tags with their names in the reader's language."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from aggregator.text.language import active_language
from digest.models import Category, Tag


@dataclass(frozen=True)
class TaxonomyLabel:
    slug: str
    name: str


def label(slug: str, name: str, name_zh: str, language: str = "") -> TaxonomyLabel:
    return TaxonomyLabel(slug, name_zh if name_zh and (language or active_language()) == "zh" else name)


def _all_categories() -> list[Any]:
    return list(Category.objects.values_list("id", "parent", "slug", "name", "name_zh"))


def _all_tags() -> list[Any]:
    return list(Tag.objects.values_list("id", "kind", "slug", "name", "name_zh"))


class Taxonomy:
    """Looks up categories and tags, reading each table at most once. Create one for each request."""

    @cached_property
    def _categories(self) -> dict[int, tuple[int | None, str, str, str]]:
        return {row[0]: row[1:] for row in _all_categories()}

    @cached_property
    def _tags(self) -> list[tuple[int, str, str, str, str]]:
        return _all_tags()

    def category(self, pk: int | None, language: str = "") -> TaxonomyLabel | None:
        return label(*self._categories[pk][1:], language) if pk in self._categories else None

    def levels(self, pk: int | None, language: str = "") -> tuple[TaxonomyLabel | None, TaxonomyLabel | None]:
        """The top-level category, and the second-level one if this is one."""
        parent = self._categories[pk][0] if pk in self._categories else None
        own = self.category(pk, language)
        return (self.category(parent, language), own) if parent else (own, None)

    def top_level_id(self, pk: int | None) -> int | None:
        return (self._categories[pk][0] or pk) if pk in self._categories else None

    def top_level_ids(self) -> list[int]:
        return [pk for pk, row in self._categories.items() if row[0] is None]

    def tree(self) -> list[tuple[TaxonomyLabel, list[TaxonomyLabel]]]:
        language, rows = active_language(), self._categories
        return [
            (label(*top[1:], language), [label(*row[1:], language) for row in rows.values() if row[0] == pk])
            for pk, top in rows.items()
            if top[0] is None
        ]

    def family(self, slug: str) -> list[int]:
        """Return the ids of a category and its subcategories, or an empty list for an unknown slug."""
        own = [pk for pk, row in self._categories.items() if row[1] == slug]
        return own + [pk for pk, row in self._categories.items() if row[0] in own]

    def tags(self, kind: str) -> list[TaxonomyLabel]:
        language = active_language()
        return [label(*row[2:], language) for row in self._tags if row[1] == kind]
