"""Lists and imports the modules of a package, for the places where adding a file adds a feature."""

import pkgutil
from importlib import import_module


def module_names(package: str) -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(import_module(package).__path__))


def import_all(package: str) -> None:
    for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
        import_module(module.name)
