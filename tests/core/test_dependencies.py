"""Every library that the product imports is declared, so that it does not rely on another library's dependencies."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
OWN = {"aggregator", "sources", "digest"}


def imported_at_run_time(node):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield node.module
    elif not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from imported_at_run_time(child)


def test_every_imported_library_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines]
    declared = {canonicalize_name(Requirement(line).name) for line in project["dependencies"] + extras}
    files = [file for package in OWN for file in (ROOT / package).rglob("*.py")]
    imported = {name.partition(".")[0] for file in files for name in imported_at_run_time(ast.parse(file.read_bytes()))}
    libraries, providers = imported - OWN - sys.stdlib_module_names, packages_distributions()
    assert {"django", "feedparser"} <= libraries
    assert {
        name for name in libraries if declared.isdisjoint(map(canonicalize_name, providers.get(name, [name])))
    } == set()
