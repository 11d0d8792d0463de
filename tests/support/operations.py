"""Helpers to run management commands in the test's own process, and to dump or delete every row."""

from io import StringIO

from django.apps import apps
from django.core.management import call_command
from django.db import connection

from aggregator.module_loading import module_names
from digest.management.subcommands import load_subcommand

EXPORTS = "digest.management.exports"


def run(*words):
    call_command(*map(str, words), stdout=(said := StringIO()))
    return said.getvalue()


def plain_exports():
    return [name for name in module_names(EXPORTS) if not hasattr(load_subcommand(EXPORTS, name), "run")]


def every_row(but=()):
    return {
        model._meta.label_lower: list(model._base_manager.order_by("pk").values())
        for model in apps.get_models(include_auto_created=True)
        if model._meta.label_lower not in (*but, "aggregator.editorialversion")
    }


def delete_all_rows():
    with connection.cursor() as cursor:
        for model in apps.get_models(include_auto_created=True):
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)}")
