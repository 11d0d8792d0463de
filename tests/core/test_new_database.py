"""`migrate` creates an empty database's tables directly. The result must equal that of replaying every migration."""

import json

import pytest

from tests.support.product import Product

REPLAY_MIGRATIONS = """
from django.core.management import call_command
from django.core.management.commands.migrate import Command
call_command(Command(), verbosity=0)
"""
# Column order and the generated names of constraints depend on history, and no code reads them.
DESCRIBE_DATABASE = """
import json
from django.db import connection
tables = {}
with connection.cursor() as cursor:
    for table in connection.introspection.table_names():
        columns = connection.introspection.get_table_description(cursor, table)
        constraints = connection.introspection.get_constraints(cursor, table).values()
        cursor.execute(f'SELECT count(*) FROM "{table}"')
        tables[table] = {
            "row_count": cursor.fetchone()[0],
            "columns": sorted(map(str, columns)),
            "constraints": sorted(json.dumps(constraint, sort_keys=True) for constraint in constraints),
        }
print(json.dumps(tables))
"""


@pytest.mark.slow
def test_created_schema_and_rows_equal_replayed_migrations(tmp_path):
    created, replayed = Product(tmp_path / "created"), Product(tmp_path / "replayed")
    assert "Applying" not in created.run("migrate")
    replayed.run("shell", "-v0", "-c", REPLAY_MIGRATIONS)
    actual, expected = (json.loads(each.run("shell", "-v0", "-c", DESCRIBE_DATABASE)) for each in (created, replayed))
    assert expected["digest_category"]["row_count"] > 0
    assert actual == expected
