"""Reads a pack's files from a folder or a zip file, and finds the line number for an error."""

import io
import re
import tomllib
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from django.utils.translation import gettext as _

from aggregator.text.csv_files import CsvError, decode

MAX_PACK_BYTES, MAX_FILES = 2_000_000, 200
PackFiles = dict[str, str]
KeyPath = tuple[str | int, ...]


class InvalidPack(ValueError):
    """The pack is not valid. Each of `faults` is a message, with a file and line where there is one."""

    def __init__(self, *faults: str) -> None:
        super().__init__("\n".join(faults))
        self.faults = faults


def at_line(file: str, line: int, why: object) -> str:
    return _("%(file)s, line %(line)s: %(why)s") % {"file": file, "line": line, "why": why}


def _too_large() -> InvalidPack:
    return InvalidPack(_("A pack may hold at most 2 MB, in at most 200 files."))


def _is_part(name: str) -> bool:
    return name.lower().endswith(".toml") and not PurePosixPath(name).name.startswith(".")


def decode_files(files: Iterable[tuple[str, bytes]]) -> PackFiles:
    """Decode the files and return their text by file name, ignoring folders."""
    texts, size = PackFiles(), 0
    for path, data in files:
        name, size = PurePosixPath(path).name.lower(), size + len(data)
        if size > MAX_PACK_BYTES or len(texts) >= MAX_FILES:
            raise _too_large()
        if name in texts:
            raise InvalidPack(_("There are two files called %(file)s.") % {"file": name})
        try:
            texts[name] = re.sub(r"\r\n?", "\n", decode(data)).removeprefix("\ufeff")
        except CsvError as fault:
            raise InvalidPack(_("%(file)s is not text. Save it in UTF-8.") % {"file": name}) from fault
    return texts


def from_zip(data: bytes) -> PackFiles:
    if len(data) > MAX_PACK_BYTES:
        raise _too_large()
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [each for each in archive.infolist() if _is_part(each.filename)]
            if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members):
                raise NotImplementedError
            return decode_files((each.filename, archive.open(each).read(MAX_PACK_BYTES + 1)) for each in members)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, UnicodeError) as fault:
        raise InvalidPack(
            _("That is not a pack. Give a folder of .toml files, or an ordinary zip file of them.")
        ) from fault


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_PACK_BYTES + 1)


def from_path(path: Path) -> PackFiles:
    try:
        if not path.is_dir():
            return from_zip(_start_of(path))
        return decode_files((each.name, _start_of(each)) for each in sorted(path.iterdir()) if _is_part(each.name))
    except OSError as fault:
        raise InvalidPack(f"{fault.filename}: {fault.strerror}") from fault


def as_zip(texts: Mapping[str, str]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in texts.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def parse_toml(file: str, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as fault:
        found = re.search(r" \(at line (\d+), column \d+\)", str(fault))
        line = int(found[1]) if found else text.rstrip().count("\n") + 1
        why = _("This cannot be read as TOML (%(why)s).") % {"why": str(fault).partition(" (at ")[0]}
        raise InvalidPack(at_line(file, line, why)) from fault


def line_of(text: str, place: KeyPath) -> int:
    """Return the line number of a value. tomllib keeps no positions, so each key is searched for after its parent."""
    text, at = re.sub(r"(?m)^[ \t]*#.*", "", text), 0
    for step in place:
        if isinstance(step, int):
            tables = re.compile(r"(?m)^[ \t]*\[\[|\{[ \t]*\w+[ \t]*=").finditer(text, text.rfind("\n", 0, at) + 1)
            at = next((found.end() for number, found in enumerate(tables) if number == step), at)
            continue
        key = rf"""[ \t]*(["']?){re.escape(step)}\1[ \t]*"""
        pattern = r"(?m)(?:^[ \t]*\[\[?(?:[\w-]+\.)?|^|[{,])" + key + r"[\].=]"
        at = found.end() if (found := re.compile(pattern).search(text, at)) else at
    return text.count("\n", 0, at) + 1
