"""Loads aliases, which are different spellings of the same thing: the common ones and the installed pack's."""

import tomllib
from functools import cache
from pathlib import Path

from digest.models import InstalledPart

Aliases = dict[str, dict[str, list[str]]]


@cache
def _read(name: str) -> Aliases:
    return tomllib.loads((Path(__file__).parent / name).read_text("utf-8"))


def _over_common(own: Aliases) -> Aliases:
    common = _read("common-aliases.toml")
    return {table: common.get(table, {}) | dict(sorted(own.get(table, {}).items())) for table in common | own}


def pack_aliases() -> Aliases:
    """Return the aliases by table, as each standard spelling with its alternatives."""
    content = InstalledPart.objects.filter(name="aliases").values_list("content", flat=True).first()
    return _over_common(dict(content or []))


def bundled_aliases(pack: str) -> Aliases:
    """Return the aliases of a pack that is bundled with Copydesk, without using the database."""
    return _over_common(_read(f"{pack}/aliases.toml"))
