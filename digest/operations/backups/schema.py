"""The database schema at a given set of migrations, which lets any release write and read a backup."""

from collections.abc import Collection

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

Migration = tuple[str, str]

# These are left out of backups. They hold current workers and sessions, which would be wrong after a restore.
TRANSIENT_APPS = {"django_q", "sessions"}
TRANSIENT_MODELS = {
    "aggregator.editorialversion",
    "aggregator.heartbeat",
    "aggregator.lease",
    "aggregator.progress",
    "aggregator.sweepstate",
    "aggregator.tally",
}
# The name of a Key, written with the restored rows, that holds the backup's time. It tells `migrate` to finish the
# restore.
RESTORE_PENDING_KEY = "restored from"


def without_transient_apps(migrations: Collection[Migration]) -> frozenset[Migration]:
    return frozenset(each for each in migrations if each[0] not in TRANSIENT_APPS)


class MigrationSchema:
    """The migrations that this release knows, and which of them the database has applied."""

    def __init__(self) -> None:
        self.loader = MigrationLoader(connection)
        recorded = set(self.loader.applied_migrations)
        self.known = set(self.loader.graph.nodes)
        self.applied = recorded & self.known
        # `foreign` holds migrations applied by a later release, not those of a removed app or replaced by a squash.
        replaced = {each for squashed in self.loader.replacements.values() for each in squashed.replaces}
        self.foreign = {each for each in recorded - self.known - replaced if each[0] in self.loader.migrated_apps}

    def models(self, migrations: Collection[Migration]) -> dict[str, type[Model]]:
        """Return the historical models by label, including the tables of many-to-many fields."""
        state = self.loader.project_state(sorted(migrations))
        return {
            model._meta.label_lower: model
            for model in state.apps.get_models(include_auto_created=True)
            if model._meta.managed and not model._meta.proxy
        }

    def stored(self, migrations: Collection[Migration]) -> dict[str, type[Model]]:
        return {
            label: model
            for label, model in sorted(self.models(migrations).items())
            if label not in TRANSIENT_MODELS and model._meta.app_label not in TRANSIENT_APPS
        }
