"""Builds a command's subcommands from the modules of a package."""

from argparse import ArgumentParser
from importlib import import_module
from types import ModuleType

from aggregator.module_loading import module_names


def add_subcommands(parser: ArgumentParser, package: str, shared: ArgumentParser | None = None) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True)
    for name in module_names(package):
        module = load_subcommand(package, name)
        own = kinds.add_parser(name, help=module.__doc__, parents=[shared] if shared else [])
        if hasattr(module, "add_arguments"):
            module.add_arguments(own)


def load_subcommand(package: str, name: str) -> ModuleType:
    return import_module(f"{package}.{name}")
