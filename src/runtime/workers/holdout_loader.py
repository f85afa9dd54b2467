"""Imports the candidate's modules, from its tree and never from the image."""

from __future__ import annotations

import builtins
import contextlib
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

WORKSPACE = "/workspace"
ROOTS = [WORKSPACE, f"{WORKSPACE}/src"]

# The candidate's modules that are named like one that the worker has imported.
namesakes: set[str] = set()


def open_workspace(startup_modules: frozenset[str]) -> None:
    """Puts the candidate's folders first on the path, as running a script there would."""
    roots = [root for root in ROOTS if os.path.isdir(root)]
    sys.path[:0] = roots
    for root in roots:
        for entry in os.listdir(root):
            name = entry.removesuffix(".py")
            is_module = name != entry or os.path.isfile(f"{root}/{name}/__init__.py")
            if is_module and name in sys.modules and name not in startup_modules:
                namesakes.add(name)
    if namesakes:
        route_namesakes()


def route_namesakes() -> None:
    """The candidate's `import json` finds its own json.py, while the standard library keeps the real one."""
    real_import = builtins.__import__

    def routed(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> ModuleType:
        if level == 0 and str((globals or {}).get("__file__")).startswith(f"{WORKSPACE}/"):
            name = own_name(name)
        return real_import(name, globals, locals, fromlist, level)

    builtins.__import__ = routed


def own_name(name: str) -> str:
    top = name.partition(".")[0]
    if top not in namesakes:
        return name
    alias = f"_candidate_{top}"
    if alias not in sys.modules:
        spec = PathFinder.find_spec(top, ROOTS)
        execute(importlib.util.spec_from_file_location(alias, spec.origin if spec else None))
    return f"_candidate_{name}"


def execute(spec: ModuleSpec | None) -> ModuleType:
    if spec is None or spec.loader is None:
        raise ImportError("the file is not a Python module")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    return module


def load(name: str) -> ModuleType:
    module = load_file(f"{WORKSPACE}/{name}") if name.endswith(".py") else importlib.import_module(own_name(name))
    origin = os.path.realpath(getattr(module, "__file__", None) or "/")
    if not origin.startswith(f"{WORKSPACE}/"):
        raise ImportError(f"{name} is the image's {origin}, not the candidate's. Is an __init__.py missing?")
    return module


def load_file(path: str) -> ModuleType:
    """A file in a package is imported by its dotted name, so that its relative imports work."""
    folder, name = os.path.split(path.removesuffix(".py").removesuffix("/__init__"))
    is_in_package = path.endswith("/__init__.py")
    while folder != WORKSPACE and os.path.isfile(f"{folder}/__init__.py"):
        folder, package = os.path.split(folder)
        name, is_in_package = f"{package}.{name}", True
    if folder not in sys.path:
        sys.path.insert(0, folder)
    if is_in_package:
        return importlib.import_module(own_name(name))
    known = sys.modules.get(name)
    if known is not None and getattr(known, "__file__", None) == path:
        return known
    return execute(importlib.util.spec_from_file_location(name if known is None else f"_candidate_{name}", path))


@contextlib.contextmanager
def standard_path() -> Iterator[None]:
    """For the worker's own late imports, which the candidate's files must not shadow."""
    path = sys.path[:]
    sys.path[:] = [entry for entry in path if not entry.startswith(WORKSPACE)]
    try:
        yield
    finally:
        sys.path[:] = path
