"""Loads a backup's rows into tables that match its schema."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, islice
from typing import Any

from django.core.management.color import no_style
from django.db import connection
from django.db.models import CharField, Model

from aggregator.db.bulk import insert_rows
from aggregator.encryption import EncryptedField, decrypt
from digest.operations.backups.archive import batch_size

_NUL = re.compile(rb"\\(?:u0000|(\\))")


def replace_rows(models: Mapping[str, type[Model]], lines: Iterable[bytes]) -> Iterator[int]:
    """Replace all rows, yielding each batch's size.

    Call it in a transaction, so that foreign keys are checked at its end.
    """
    with connection.cursor() as cursor:
        for model in models.values():
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)}")
        for label, records in groupby(map(_record, lines), lambda record: record["model"]):
            while some := list(islice(records, batch_size(label))):
                # Not `save`, which would overwrite each auto_now column.
                insert_rows(models[label], _columns(models[label], some))
                yield len(some)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _record(line: bytes) -> Any:
    # SQLite stores a NUL in text and PostgreSQL refuses it.
    if b"\\u0000" in line and connection.vendor != "sqlite":
        line = _NUL.sub(rb"\1\1", line)
    return json.loads(line)


def _columns(model: type[Model], records: list[Any]) -> list[dict[str, Any]]:
    key, fields = model._meta.pk, {field.name: field for field in model._meta.local_concrete_fields}
    readers = {name: decrypt if isinstance(each, EncryptedField) else each.to_python for name, each in fields.items()}
    named = [(name, fields[name].attname, readers[name]) for name in records[0]["fields"]]
    rows = [
        {key.attname: key.to_python(record["pk"])}
        | {column: convert(record["fields"][name]) for name, column, convert in named}
        for record in records
    ]
    # SQLite does not enforce column lengths either, so truncate long text for other databases.
    if connection.vendor != "sqlite":
        for field in (each for each in fields.values() if isinstance(each, CharField) and each.attname in rows[0]):
            for row in rows:
                if isinstance(row[field.attname], str):
                    row[field.attname] = row[field.attname][: field.max_length]
    return rows
