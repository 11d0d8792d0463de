"""Makes PostgreSQL store and sort what SQLite does, so that both behave alike and a backup of one opens in the other.

This module needs psycopg, so it is imported only when PostgreSQL is in use.
"""

import json
import re
from collections import defaultdict
from typing import Any

from django.apps import apps
from django.db import connection, transaction
from psycopg.adapt import Dumper
from psycopg.postgres import types
from psycopg.types.json import Jsonb
from psycopg.types.string import StrDumperUnknown

_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
# Escaped backslashes and whole surrogate pairs are matched first, so that neither is taken for a bad escape.
_JSON_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\u0000|\\ud[89a-f]..)")
_NARROW_COLUMNS = """
SELECT table_name, column_name, data_type IN ('smallint', 'integer') FROM information_schema.columns
WHERE table_schema = current_schema() AND table_name = ANY(%s) AND (
    data_type IN ('smallint', 'integer', 'character varying')
    OR data_type = 'text' AND collation_name IS DISTINCT FROM 'C'
)
"""
_LIKE_INDEXES = """
SELECT indexname FROM pg_indexes
WHERE schemaname = current_schema() AND tablename = ANY(%s) AND indexdef LIKE '%%_pattern_ops)'
"""


class _TextDumper(StrDumperUnknown):
    def dump(self, obj: str) -> Any:
        return super().dump(_UNSTORABLE.sub("\ufffd", obj))


class _JsonDumper(Dumper):
    oid = types["jsonb"].oid

    def dump(self, obj: Any) -> bytes:
        text = str((obj.dumps or json.dumps)(obj.obj))
        return _JSON_ESCAPE.sub(lambda found: r"\ufffd" if found[1] else found[0], text).encode()


def replace_unstorable_characters(connection: Any, **_: Any) -> None:
    """PostgreSQL refuses NUL and lone surrogates, which feeds and forms do send. Each becomes U+FFFD."""
    connection.connection.adapters.register_dumper(str, _TextDumper)
    connection.connection.adapters.register_dumper(Jsonb, _JsonDumper)


def widen_columns(**_: Any) -> None:
    """Turn the columns that `migrate` has just made into `bigint`, or `text` that sorts by code point.

    Forms enforce the lengths and ranges. SQLite does not, so its backups may hold longer values.
    """
    tables = [model._meta.db_table for model in apps.get_models(include_auto_created=True)]
    quote, changes = connection.ops.quote_name, defaultdict(list)
    with transaction.atomic(), connection.cursor() as cursor:
        # Under the "C" collation a column's ordinary index serves LIKE too.
        cursor.execute(_LIKE_INDEXES, [tables])
        for (index,) in cursor.fetchall():
            cursor.execute(f"DROP INDEX {quote(index)}")
        cursor.execute(_NARROW_COLUMNS, [tables])
        for table, column, is_number in cursor.fetchall():
            changes[table].append(f"ALTER {quote(column)} TYPE " + ("bigint" if is_number else 'text COLLATE "C"'))
        for table, clauses in changes.items():
            cursor.execute(f"ALTER TABLE {quote(table)} {', '.join(clauses)}")
