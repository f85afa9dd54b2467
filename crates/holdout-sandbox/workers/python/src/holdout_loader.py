"""Imports the candidate's modules, from its tree and never from the image."""

from __future__ import annotations

import builtins
import contextlib
import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

WORKSPACE = "/workspace"
ROOTS = [WORKSPACE, f"{WORKSPACE}/src"]
# installed.rs puts the metadata of a project whose version is not known here.
FALLBACK_METADATA = f"{WORKSPACE}/.holdout-metadata"
PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")

# The candidate's modules that are named like one that the worker has imported.
namesakes: set[str] = set()


def open_workspace(startup_modules: frozenset[str]) -> None:
    """Puts the candidate's folders first on the path, as running a script there would."""
    roots = [root for root in ROOTS if os.path.isdir(root)]
    sys.path[:0] = roots
    add_fallback_metadata()
    for root in roots:
        for entry in os.listdir(root):
            name = entry.removesuffix(".py")
            is_module = name != entry or os.path.isfile(f"{root}/{name}/__init__.py")
            if is_module and name in sys.modules and name not in startup_modules:
                namesakes.add(name)
    if namesakes:
        route_namesakes()


def add_fallback_metadata() -> None:
    if os.path.isdir(FALLBACK_METADATA):
        sys.path.append(FALLBACK_METADATA)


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
    root = namespace_root(folder, path)
    if root is not None:
        name, is_in_package = f"{os.path.relpath(folder, root).replace('/', '.')}.{name}", True
        sys.path += [root] if root not in sys.path else []
    if folder not in sys.path:
        sys.path.insert(0 if root is None else len(sys.path), folder)
    if is_in_package:
        return imported_from(path, name)
    known = sys.modules.get(name)
    if known is not None and getattr(known, "__file__", None) == path:
        return known
    return execute(importlib.util.spec_from_file_location(name if known is None else f"_candidate_{name}", path))


def namespace_root(folder: str, path: str) -> str | None:
    """Where the dotted name starts, if the folder is a namespace package: one that has no `__init__.py`."""
    root = folder
    while root != WORKSPACE and not is_import_root(root):
        root = os.path.dirname(root)
    packages = os.path.relpath(folder, root).split("/")
    if root == folder or not all(map(str.isidentifier, packages)):
        return None
    # A folder of scripts has no `__init__.py` either. The file's imports tell which it is.
    dots = r"\." * os.path.relpath(path, folder).count("/")
    with open(path, encoding="utf-8", errors="replace") as file:
        imports_package = re.search(rf"(?m)^\s*(from\s+{dots}\.|(from|import)\s+{packages[0]}\.)", file.read())
    return root if imports_package or os.path.basename(root) == "src" else None


def is_import_root(folder: str) -> bool:
    is_project = any(os.path.isfile(f"{folder}/{name}") for name in PROJECT_FILES)
    return is_project or folder in sys.path or os.path.basename(folder) == "src"


def imported_from(path: str, name: str) -> ModuleType:
    module = importlib.import_module(own_name(name))
    origin = getattr(module, "__file__", None)
    if origin is None or not os.path.samefile(origin, path):
        raise ImportError(f"Python finds {origin} for the name {name}, and the plan means {path}.")
    return module


@contextlib.contextmanager
def standard_path() -> Iterator[None]:
    """For the worker's own late imports, which the candidate's files must not shadow."""
    path = sys.path[:]
    sys.path[:] = [entry for entry in path if not entry.startswith(WORKSPACE)]
    try:
        yield
    finally:
        sys.path[:] = path
