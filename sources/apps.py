from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class SourcesConfig(AppConfig):
    name = "sources"
    verbose_name = _("Collection")

    def ready(self) -> None:
        import_module("sources.sweeps")
        post_migrate.connect(_prepare_search, sender=self)


def _prepare_search(**_: Any) -> None:
    """Create the search index. This runs after every `migrate`, because SQLite drops triggers when Django alters a
    table.
    """
    from sources.search import backend

    if "sources_item" in connection.introspection.table_names():
        backend().prepare()
