"""Validates that an edition can be drafted. The edition form, the category form and pack imports share it."""

from collections.abc import Collection, Iterable

from django.core.exceptions import ValidationError

from digest.compose.candidates import limits_of
from digest.compose.types import InfeasibleDraft
from digest.models import Category, Edition, Quota
from digest.packs.base import PackContents
from digest.packs.editions import EditionsPart


def find_limit_error(edition: Edition, quotas: Iterable[Quota], categories: Iterable[Category]) -> str:
    """Return why no issue of `edition` can be drafted, or "". The rows need not be saved."""
    try:
        limits_of(edition, quotas, categories).check()
    except InfeasibleDraft as error:
        return str(error)
    return ""


def find_category_errors(categories: Collection[Category]) -> list[str]:
    """Return an error for each edition that can be drafted now, but could not be with `categories`."""
    stored_categories = list(Category.objects.all())
    return [
        f"{edition}: {error}"
        for edition in Edition.objects.filter(is_sample=False).prefetch_related("quotas")
        if (error := find_limit_error(edition, edition.quotas.all(), categories))
        and not find_limit_error(edition, edition.quotas.all(), stored_categories)
    ]


def find_pack_errors(before: PackContents, after: PackContents) -> list[str]:
    """Return an error for each edition that cannot be drafted with the records in `after`.

    An edition that `after` does not change and that already has an error in `before` is skipped.
    """
    return [
        f"{record['name']} [{slug}]: {error}"
        for slug, record in after["editions"].items()
        if (error := _find_record_error(after, slug))
        and not (record == before["editions"].get(slug) and _find_record_error(before, slug))
    ]


def _find_record_error(contents: PackContents, slug: str) -> str:
    categories = {
        key: Category(pk=index, name=record["name"], name_zh=record["name_zh"], retired=record["retired"])
        for index, (key, record) in enumerate(contents["categories"].items(), 1)
        if not record["parent"]
    }
    record = contents["editions"][slug]
    quotas = [
        Quota(category_id=categories[limit["category"]].pk, minimum=limit["minimum"], maximum=limit["maximum"])
        for limit in record["limits"]
        if limit["category"] in categories
    ]
    edition = Edition(**EditionsPart().columns(record))
    try:
        edition.clean()
    except ValidationError as error:
        return " ".join(error.messages)
    return find_limit_error(edition, quotas, categories.values())
