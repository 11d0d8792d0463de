"""A three-way merge of the pack as last installed, the installation's current records, and the new pack."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]
Records = dict[str, Record]


def _value(base: Any, ours: Any, theirs: Any) -> Any:
    if ours == base:
        return theirs
    if theirs == base or not all(isinstance(each, list) for each in (base, ours, theirs)):
        return ours
    if any(isinstance(each, dict) for each in (*base, *ours, *theirs)):
        # A list of tables is one value.
        return ours
    dropped, known = set(base) - set(theirs), {*base, *ours}
    return [word for word in ours if word not in dropped] + [word for word in theirs if word not in known]


def three_way_merge(base: Records, ours: Records, theirs: Records, blank: Record) -> Records:
    """Merge field by field, and lists word by word. Where both sides changed the same value, the editors' change wins.

    `blank` is used as the base of a record that both sides have added.
    """
    merged = {}
    for key, record in theirs.items():
        if key in ours:
            was = blank | base.get(key, {})
            # An undo's record may come from a release that had other fields.
            merged[key] = {name: _value(was.get(name), own, record.get(name, own)) for name, own in ours[key].items()}
        elif key not in base:
            merged[key] = dict(record)
    # A record that an older release installed lacks the fields that have been added since.
    changed = {key for key, record in ours.items() if key not in base or blank | record != blank | base[key]}
    return merged | {key: dict(record) for key, record in ours.items() if key not in theirs and key in changed}


@dataclass(frozen=True)
class RecordDiff:
    """The change to one record. If it exists on both sides, `fields` lists each differing field with its two values."""

    key: str
    before: Record | None
    after: Record | None

    @property
    def fields(self) -> list[tuple[str, Any, Any]]:
        if self.before is None or self.after is None:
            return []
        pairs = ((name, self.before.get(name), self.after.get(name)) for name in self.after | self.before)
        return [(name, old, new) for name, old, new in pairs if old != new]


def differences(before: Records, after: Records) -> Iterator[RecordDiff]:
    for key in after | before:
        if before.get(key) != after.get(key):
            yield RecordDiff(key, before.get(key), after.get(key))
