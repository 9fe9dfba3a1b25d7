"""Kernels, entropies, rules and the like are found by their files, so a new one is listed nowhere."""

import pkgutil
from importlib import import_module
from typing import Any


def classes_in(package: str, key: str = "name") -> dict[str, Any]:
    """The classes in the package's modules that set the attribute `key` themselves, by its value."""
    names = [module.name for module in pkgutil.iter_modules(import_module(package).__path__)]
    members = [member for name in names for member in vars(import_module(f"{package}.{name}")).values()]
    found = {vars(kind)[key]: kind for kind in members if isinstance(kind, type) and key in vars(kind)}
    return {name: found[name] for name in sorted(name for name in found if isinstance(name, str))}
