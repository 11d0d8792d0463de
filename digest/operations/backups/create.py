"""Writes a backup while the installation is running."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from django.core import serializers
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection
from django.db.models import Model
from django.utils import timezone
from django.utils.translation import gettext as _

from aggregator import __version__
from digest.editorial.audit import ActionRefused
from digest.operations.backups import archive
from digest.operations.backups.plain_secrets import URL_MIGRATION, PlainSecretEncrypter
from digest.operations.backups.schema import MigrationSchema, without_transient_apps

Progress = Callable[[int, int], object]


class MicrosecondJSONEncoder(DjangoJSONEncoder):
    """Keeps microseconds, which Django's encoder drops. They order rows and appear in paging cursors."""

    def default(self, o: Any) -> Any:
        return o.isoformat() if isinstance(o, datetime | time) else super().default(o)


@contextmanager
def _read_snapshot() -> Iterator[None]:
    """Read from one consistent snapshot.

    `atomic` is not used, because on SQLite it takes the write lock and would block every worker.
    """
    if connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def back_up(path: Path, progress: Progress = lambda done, total: None) -> int:
    """Write a backup and return the number of rows. Raises ActionRefused."""
    schema = MigrationSchema()
    if not schema.applied:
        raise ActionRefused(_("The database is not ready. Run `copydesk migrate` first."))
    if schema.foreign:
        raise ActionRefused(_("This database was used by a newer Copydesk. Install that release again."))
    header = archive.BackupHeader(__version__, timezone.now(), without_transient_apps(schema.applied))
    stored = schema.stored(schema.applied)
    models, done = stored.values(), 0
    encrypter = None if URL_MIGRATION in schema.applied else PlainSecretEncrypter(stored, schema.applied)
    try:
        with archive.open_for_writing(path, header) as writer, _read_snapshot():
            total = sum(model._base_manager.count() for model in models)
            for model in models:
                for written in _write_model_rows(model, writer, encrypter):
                    progress(done := done + written, total)
    except OSError as fault:
        text = _("%(file)s cannot be written (%(reason)s). Check that its folder exists, is writable and has room.")
        raise ActionRefused(text % {"file": path, "reason": fault.strerror}) from fault
    return done


def _write_model_rows(
    model: type[Model], writer: archive.BackupWriter, encrypter: PlainSecretEncrypter | None
) -> Iterator[int]:
    columns = {field.name for field in model._meta.local_concrete_fields}
    size = archive.batch_size(model._meta.label_lower)
    rows = model._base_manager.order_by("pk").iterator(size)
    while some := list(islice(rows, size)):
        text = serializers.serialize("jsonl", some, fields=columns, cls=MicrosecondJSONEncoder)
        if encrypter:
            lines = text.split("\n")[:-1]
            text = "".join(f"{encrypter.encrypt_line(model._meta.label_lower, line)}\n" for line in lines)
        writer.write(text)
        yield len(some)
