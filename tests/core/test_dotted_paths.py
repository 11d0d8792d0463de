"""Dotted paths held in strings, which neither mypy nor the import linter follows."""

import ast
import pkgutil
import re
from pathlib import Path

from django.apps import apps
from django.conf import settings

ROOT = Path(__file__).parents[2]
DOTTED_PATH = re.compile(r"(aggregator|sources|digest)(\.\w+)+(:\w+)?")
FILE_NAME = re.compile(r"\w+\.(opml|toml|csv|txt|jsonl)")
# Queued tasks of earlier releases name these.
STORED_TASKS = ["aggregator.jobs.sweeps.run", "aggregator.jobs.sweeps.beat"]


def dotted_paths():
    for package in ("aggregator", "sources", "digest", "benchmarks"):
        for file in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text("utf-8"))):
                if isinstance(node, ast.Constant) and isinstance(node.value, str) and DOTTED_PATH.fullmatch(node.value):
                    yield node.value


def can_be_imported(path):
    try:
        pkgutil.resolve_name(path)
    except ImportError, AttributeError:
        return False
    return True


def test_every_dotted_path_in_a_string_can_be_imported():
    model_labels = {model._meta.label_lower for model in apps.get_models(include_auto_created=True)}
    paths = {path for path in dotted_paths() if path.lower() not in model_labels and not FILE_NAME.fullmatch(path)}
    assert settings.ROOT_URLCONF in paths
    assert [path for path in sorted(paths) + STORED_TASKS if not can_be_imported(path)] == []
