"""Restores a backup from this or any earlier release into an empty installation."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DatabaseError, connection, transaction
from django.db.models import Model
from django.utils.translation import gettext as _

from aggregator.db.schema import create_schema
from digest.editorial.audit import ActionRefused
from digest.operations.backups import archive, storage
from digest.operations.backups.create import Progress
from digest.operations.backups.load_rows import replace_rows
from digest.operations.backups.schema import RESTORE_PENDING_KEY, Migration, MigrationSchema, without_transient_apps
lazy from aggregator.db.postgres import widen_columns

Stage = Callable[[str], AbstractContextManager[Progress]]
# An installation with any of these rows is not empty. The default pack, the sample and a first account do not count.
CONTENT: dict[str, dict[str, Any]] = {
    "sources.source": {"is_sample": False},
    "digest.digest": {"edition__is_sample": False},
    "digest.subscriber": {},
    "digest.channel": {},
}


def _has_rows(models: dict[str, type[Model]], wanted: dict[str, dict[str, Any]]) -> bool:
    return any(label in models and models[label]._base_manager.filter(**how).exists() for label, how in wanted.items())


def load(path: Path, stage: Stage) -> archive.BackupHeader:
    """Load the backup, leaving the schema as it was when the file was made, so `migrate` must follow.

    Raises ActionRefused.
    """
    schema = MigrationSchema()
    try:
        header = archive.read_header(path)
        if header.migrations - schema.known:
            raise archive.too_new_error(header.release)
        _require_empty_installation(schema)
        with stage(_("Checking the file")):
            total = sum(1 for _line in archive.read_rows(path))
    except OSError as fault:
        raise ActionRefused(
            _("%(file)s cannot be read (%(reason)s).") % {"file": path, "reason": fault.strerror}
        ) from fault
    if schema.applied and _has_rows(schema.models(schema.applied), {"auth.user": {}, "digest.decision": {}}):
        storage.create_and_rotate("before-restore")
    if without_transient_apps(schema.applied) != header.migrations:
        _recreate_tables(schema, header.migrations)
    models, done = schema.stored(header.migrations), 0
    present = schema.models(MigrationSchema().applied)
    try:
        with stage(_("Restoring")) as progress, transaction.atomic():
            for count in replace_rows(present | models, archive.read_rows(path)):
                progress(done := done + count, total)
            models["aggregator.key"]._base_manager.get_or_create(
                name=RESTORE_PENDING_KEY, defaults={"value": header.made_at.isoformat()}
            )
    except (DatabaseError, ValidationError, KeyError, TypeError, ValueError) as fault:
        text = _("Nothing was restored, because the database did not take the rows: %(reason)s")
        raise ActionRefused(text % {"reason": repr(fault)}) from fault
    return header


def _require_empty_installation(schema: MigrationSchema) -> None:
    if schema.foreign or (schema.applied and _has_rows(schema.models(schema.applied), CONTENT)):
        raise ActionRefused(
            _(
                "This installation already has sources, issues or subscribers, and nothing was changed. "
                "Restore into a new data folder (COPYDESK_DATA_DIR) or an empty database (DATABASE_URL)."
            )
        )


def _recreate_tables(schema: MigrationSchema, migrations: Collection[Migration]) -> None:
    """Drop all our tables and create them as of `migrations`, because a migration may not be reversible."""
    ours = ("django_", *(f"{app}_" for app in schema.loader.migrated_apps))
    drop = "DROP TABLE IF EXISTS %s" + ("" if connection.vendor == "sqlite" else " CASCADE")
    with connection.schema_editor() as editor:
        for table in sorted(connection.introspection.table_names()):
            if table.startswith(ours):
                editor.execute(drop % editor.quote_name(table))
    create_schema(schema.loader, migrations)
    if connection.vendor == "postgresql":
        widen_columns()
