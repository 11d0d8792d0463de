"""Plans the changes that importing a pack would make, and applies them."""

import hashlib
import json
from collections.abc import Collection
from copy import deepcopy
from dataclasses import astuple
from operator import itemgetter

from aggregator.db.locks import editorial_transaction
from digest.models import InstalledPart
from digest.packs.base import SINGLETON_KEY, PackContents
from digest.packs.components import PARTS
from digest.packs.merging import RecordDiff, differences, three_way_merge


class PackImportPlan:
    """The changes for one import.

    A part with no file in the pack is unchanged. `overwrite` discards editors' changes to all parts, or to those named.
    `base` replaces the installed records as the base of the merge.
    """

    def __init__(
        self, pack: PackContents, overwrite: bool | Collection[str] = False, base: PackContents | None = None
    ) -> None:
        if base is None:
            pack = {name: PARTS[name].installed() | new if PARTS[name].adds_only else new for name, new in pack.items()}
        self.pack, self.label = pack, pack["pack"][SINGLETON_KEY]
        self.now = {name: part.current() for name, part in PARTS.items()}
        self.wanted = deepcopy(self.now | pack)
        overwritten = (pack if overwrite else ()) if isinstance(overwrite, bool) else overwrite
        for name in pack:
            if (part := PARTS[name]).editable and name not in overwritten:
                base_records = base[name] if base else part.installed()
                self.wanted[name] = three_way_merge(base_records, self.now[name], pack[name], part.blank)
        for part in PARTS.values():
            part.repair_references(self.wanted, self.now)

    def changes(self, name: str) -> list[RecordDiff]:
        return list(differences(self.now[name], self.wanted[name]))

    def kept(self, name: str) -> list[RecordDiff]:
        """Return where the installation will still differ from the pack after the import."""
        return list(differences(self.pack[name], self.wanted[name])) if name in self.pack else []

    @property
    def mark(self) -> str:
        """A hash of the planned changes, to detect that the installation has changed since a preview."""
        changes = [sorted(map(astuple, self.changes(name)), key=itemgetter(0)) for name in PARTS]
        return hashlib.sha256(json.dumps(changes, sort_keys=True).encode()).hexdigest()

    def save_records(self) -> None:
        for name, part in PARTS.items():
            for change in self.changes(name):
                if change.after is None:
                    part.remove(change.key)
                else:
                    part.save(change.key, change.after)

    @editorial_transaction()
    def carry_out(self) -> None:
        self.save_records()
        for name, records in self.pack.items():
            installed = {"pack": self.label["id"], "content": list(records.items())}
            InstalledPart.objects.update_or_create(name=name, defaults=installed)
