"""Creates the schema of an empty database without replaying its migrations."""

from collections.abc import Collection

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder


def create_schema(loader: MigrationLoader, migrations: Collection[tuple[str, str]]) -> None:
    """Create the tables that `migrations` result in, and record `migrations` as applied, in one transaction.

    Replaying them rebuilds the related model classes after every operation, over 5,000 classes in all. This builds each
    class once. `RunPython` operations are skipped, because an empty database has no rows for them to convert.
    """
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in loader.project_state(sorted(migrations)).apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        keys = set(migrations).union(*(loader.graph.nodes[key].replaces for key in migrations))
        recorder.migration_qs.bulk_create(recorder.Migration(app=app, name=name) for app, name in sorted(keys))
