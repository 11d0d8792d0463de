"""Loads a pack's files into records, reporting each error with its file and line."""

from pathlib import Path

from django.utils.translation import gettext as _

from digest.packs.base import PackContents, ReportError, unknown_name_message
from digest.packs.components import FORMAT, PARTS
from digest.packs.files import InvalidPack, KeyPath, PackFiles, at_line, line_of, parse_toml

DEFAULT, BLANK = "ai", "blank"
BUNDLED_PACKS = (DEFAULT, "tech", "security", "news", BLANK)
MAX_ENTRIES, MAX_ERRORS = 3000, 20
MANIFEST_FILE = "pack.toml"


def bundled_pack_files(name: str) -> PackFiles:
    return {file.name: file.read_text("utf-8") for file in (Path(__file__).parent / name).glob("*.toml")}


def _refuse_if_newer(texts: PackFiles) -> None:
    """Check the format version first, because the files of a newer format would look like mistakes."""
    if MANIFEST_FILE not in texts:
        raise InvalidPack(_("There is no pack.toml, which every pack has."))
    written = parse_toml(MANIFEST_FILE, texts[MANIFEST_FILE]).get("format")
    if isinstance(written, int) and written > FORMAT:
        why = _("This pack is in format %(theirs)s, and this Copydesk reads up to format %(ours)s. Upgrade Copydesk.")
        raise InvalidPack(
            at_line(
                MANIFEST_FILE, line_of(texts[MANIFEST_FILE], ("format",)), why % {"theirs": written, "ours": FORMAT}
            )
        )


def read_pack(texts: PackFiles) -> PackContents:
    """Parse and validate a pack. Raises InvalidPack."""
    _refuse_if_newer(texts)
    parts = {f"{name}.toml": part for name, part in PARTS.items()}
    faults, pack = [unknown_name_message(file, parts) for file in texts if file not in parts], PackContents()

    def about(file: str) -> ReportError:
        def complain(place: KeyPath, why: object) -> None:
            if len(faults) < MAX_ERRORS:
                faults.append(at_line(file, line_of(texts[file], place), why))

        return complain

    for file in (file for file in parts if file in texts):
        try:
            if len(tables := parse_toml(file, texts[file])) > MAX_ENTRIES:
                raise InvalidPack(_("%(file)s has more than 3,000 records.") % {"file": file})
            pack[parts[file].name] = parts[file].read(tables, about(file))
        except InvalidPack as fault:
            faults += fault.faults
    for name in () if faults else pack:
        PARTS[name].check_references(pack, about(f"{name}.toml"))
    if faults:
        raise InvalidPack(*faults[:MAX_ERRORS])
    return pack
