"""Where entries, blocks and sub-headings stand in an issue. Readers' outlets and the issue editor both use it."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from digest.models import BlockPlace, Entry

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

NO_CATEGORY = "0"


def section_key(section: str, top_category: int | None) -> str:
    """The section that an entry is printed in: its top-level category, or a section such as "top" or "quick"."""
    return str(top_category or NO_CATEGORY) if section == Entry.Section.MAIN else str(section)


def section_keys(top_categories: Iterable[int]) -> list[str]:
    """Every section, in reading order."""
    before = (BlockPlace.START, Entry.Section.TOP, BlockPlace.MIDDLE)
    after = (NO_CATEGORY, Entry.Section.QUICK, Entry.Section.OTHER_LANGUAGE, BlockPlace.END)
    return [str(key) for key in (*before, *top_categories, *after)]


def section_name(key: str, only_quick_links: bool) -> StrOrPromise:
    """The heading of a section that is not a category. A BlockPlace has none."""
    if key == Entry.Section.QUICK and only_quick_links:
        return _("Headlines")
    return _("More news") if key == NO_CATEGORY else dict(Entry.Section.choices).get(key, "")


def reading_order(position: int, order: int | None = None) -> tuple[int, bool, int]:
    """The sort key within a section. A block has an `order`, and comes before the entry of the same position."""
    return position, order is None, order or 0


def subheadings(section: str, labels: Sequence[str | None], has_own_heading: bool) -> dict[int, str]:
    """Maps the index of each row that starts a group to the group's name, which may be empty.

    `labels` has each entry's category, and None for each block. A section has no sub-headings if one would appear
    twice, or if an editor has put a heading in it. Quick links have them only if most groups have several links.
    """
    entries = [(index, label) for index, label in enumerate(labels) if label is not None]
    starts = dict(next(run) for _label, run in groupby(entries, lambda entry: entry[1]))
    if has_own_heading or len(set(starts.values())) < len(starts):
        return {}
    if section == Entry.Section.QUICK:
        return starts if 2 <= len(starts) <= len(entries) / 2 else {}
    return starts if section.isdigit() and any(starts.values()) else {}
