"""Describes a pack import plan for the preview screen."""

from dataclasses import dataclass
from difflib import unified_diff
from typing import Any

from django.utils.translation import gettext as _

from digest.packs.catalog import localized_field
from digest.packs.components import PARTS
from digest.packs.merging import RecordDiff
from digest.packs.plan import PackImportPlan


@dataclass(frozen=True)
class PreviewLine:
    what: str
    name: str
    details: list[str]
    tone: str = ""


@dataclass(frozen=True)
class PreviewSection:
    title: object
    changes: list[PreviewLine]
    kept: list[PreviewLine]


def _words(listed: list[Any] | None) -> dict[str, None]:
    return dict.fromkeys(" ".join(map(str, each.values())) if isinstance(each, dict) else each for each in listed or [])


def _detail(name: str, old: Any, new: Any) -> str:
    if isinstance(old, list) or isinstance(new, list):
        had, has = _words(old), _words(new)
        signed = {"+": [word for word in has if word not in had], "−": [word for word in had if word not in has]}
        said = "; ".join(f"{sign} {', '.join(words)}" for sign, words in signed.items() if words)
        return f"{name}: {said}" if said else name
    if name == "text":
        lines = list(unified_diff(old.splitlines(), new.splitlines(), n=0))[2:]
        return "\n".join(f"{line[0]} {line[1:]}" for line in lines if line[0] in "+-" and line[1:].strip())
    return f"{name}: {'–' if old in ('', None) else old} → {'–' if new in ('', None) else new}"


def _line(difference: RecordDiff, added: str, changed: str, removed: str) -> PreviewLine:
    record = difference.after or difference.before or {}
    name = localized_field(record) if isinstance(record.get("name"), str) else difference.key
    if difference.before is None:
        return PreviewLine(added, name, [], "good")
    if difference.after is None:
        return PreviewLine(removed, name, [], "bad")
    return PreviewLine(changed, name, [_detail(*field) for field in difference.fields], "warn")


def sections(plan: PackImportPlan) -> list[PreviewSection]:
    changing = _("New"), _("Changed"), _("Removed")
    keeping = _("Kept: you added it, or it is in use"), _("Your version is kept"), _("Stays deleted")
    every = (
        PreviewSection(
            part.title,
            [_line(each, *changing) for each in plan.changes(name)],
            [_line(each, *keeping) for each in plan.kept(name)],
        )
        for name, part in PARTS.items()
        if name != "pack"
    )
    return [section for section in every if section.changes or section.kept]
