"""The backup file format: a header line, one line per row in Django's JSON Lines format, and a closing checksum."""

import gzip
import hashlib
import json
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from io import BufferedIOBase
from pathlib import Path
from typing import Any, cast

from django.utils.translation import gettext as _

from digest.editorial.audit import ActionRefused
from digest.operations.backups.plain_secrets import URL_MIGRATION, decrypt_line

FORMAT = 1
HEADER_PREFIX = b'{"copydesk_backup":'
END = b'{"end":'
MAX_LINE_BYTES = 64_000_000
UNFINISHED = ".unfinished-"


def batch_size(model_label: str) -> int:
    """How many rows to hold in memory at once. An image's row is hundreds of times the usual size."""
    return 10 if model_label == "digest.storedimage" else 500


@dataclass(frozen=True)
class BackupHeader:
    release: str
    made_at: datetime
    migrations: frozenset[tuple[str, str]]


class BackupWriter:
    """Writes text to `file` and keeps its checksum."""

    def __init__(self, file: BufferedIOBase) -> None:
        self.file, self.checksum = file, hashlib.sha256()

    def write(self, text: str) -> None:
        # A lone surrogate can only be inside a JSON string, where this escape is the right one.
        data = text.encode(errors="backslashreplace")
        self.checksum.update(data)
        self.file.write(data)

    def line(self, fields: dict[str, Any]) -> None:
        self.write(json.dumps(fields) + "\n")


@contextmanager
def open_for_writing(path: Path, header: BackupHeader) -> Iterator[BackupWriter]:
    """Write to a temporary file, and rename it only once it is complete and synced. Only its owner can read it."""
    if path.exists() and not (path.is_file() and (not path.stat().st_size or _is_backup(path))):
        raise ActionRefused(_("%(file)s exists and is not a backup. Choose another name.") % {"file": path})
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=UNFINISHED)
    try:
        with open(handle, "wb") as raw:
            with nullcontext(raw) if path.suffix == ".jsonl" else gzip.GzipFile("", "wb", 4, raw) as file:
                writer = BackupWriter(cast(BufferedIOBase, file))
                facts = {"release": header.release, "made_at": header.made_at.isoformat()}
                writer.line({"copydesk_backup": FORMAT, **facts, "migrations": sorted(header.migrations)})
                yield writer
                writer.line({"end": writer.checksum.hexdigest()})
            raw.flush()
            os.fsync(raw.fileno())
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _open(path: Path) -> BufferedIOBase:
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if packed else path.open("rb")


def _is_backup(path: Path) -> bool:
    try:
        with _open(path) as file:
            return file.read(len(HEADER_PREFIX)) == HEADER_PREFIX
    except EOFError, zlib.error, gzip.BadGzipFile:
        return False


def damaged_error(path: Path) -> ActionRefused:
    return ActionRefused(
        _("%(file)s is cut short or damaged. Copy it again, or use an earlier backup.") % {"file": path}
    )


def too_new_error(release: object) -> ActionRefused:
    text = _("This backup was made by a newer Copydesk (%(release)s). Upgrade, then restore it.")
    return ActionRefused(text % {"release": release})


def read_header(path: Path) -> BackupHeader:
    if not _is_backup(path):
        raise ActionRefused(_("%(file)s is not a backup made by `copydesk backup`.") % {"file": path})
    try:
        with _open(path) as file:
            fields = json.loads(file.readline(MAX_LINE_BYTES))
        if fields["copydesk_backup"] > FORMAT:
            raise too_new_error(fields.get("release", "?"))
        migrations = frozenset((app, name) for app, name in fields["migrations"])
        return BackupHeader(fields["release"], datetime.fromisoformat(fields["made_at"]), migrations)
    except EOFError, zlib.error, gzip.BadGzipFile, ValueError, KeyError, TypeError, RecursionError:
        raise damaged_error(path) from None


def read_rows(path: Path) -> Iterator[bytes]:
    """Yield each row's line. Raises ActionRefused at the end if any is missing or altered."""
    has_plain_schema = URL_MIGRATION not in read_header(path).migrations
    try:
        with _open(path) as file:
            checksum = hashlib.sha256(file.readline(MAX_LINE_BYTES))
            while (line := file.readline(MAX_LINE_BYTES)).endswith(b"\n") and not line.startswith(END):
                checksum.update(line)
                yield decrypt_line(line) if has_plain_schema else line
            if json.loads(line) != {"end": checksum.hexdigest()} or file.read(1000).strip():
                raise damaged_error(path)
    except EOFError, zlib.error, gzip.BadGzipFile, ValueError, RecursionError:
        raise damaged_error(path) from None
