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
# If a project's version is not known, the host puts metadata for it in this folder. See run/prepare/installed/mod.rs.
FALLBACK_METADATA = f"{WORKSPACE}/.holdout-metadata"
PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")

# Each of these is the name both of a candidate's module and of a module that the worker has imported.
clashing_names: set[str] = set()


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
                clashing_names.add(name)
    if clashing_names:
        route_clashing_imports()


def add_fallback_metadata() -> None:
    if os.path.isdir(FALLBACK_METADATA):
        sys.path.append(FALLBACK_METADATA)


def route_clashing_imports() -> None:
    """Makes the candidate's `import json` find its own json.py, while the standard library keeps the real one."""
    real_import = builtins.__import__

    def routed(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> ModuleType:
        if level == 0 and str((globals or {}).get("__file__")).startswith(f"{WORKSPACE}/"):
            name = importable_name(name)
        return real_import(name, globals, locals, fromlist, level)

    builtins.__import__ = routed


def importable_name(name: str) -> str:
    """Returns the name to import a candidate's module by. If the name clashes, loads it under an alias first."""
    top = name.partition(".")[0]
    if top not in clashing_names:
        return name
    alias = f"_candidate_{top}"
    if alias not in sys.modules:
        spec = PathFinder.find_spec(top, ROOTS)
        execute(importlib.util.spec_from_file_location(alias, spec.origin if spec else None))
    return f"_candidate_{name}"


def execute(spec: ModuleSpec | None) -> ModuleType:
    """Runs a module and enters it in `sys.modules`. As with `import`, a module that fails is taken out again."""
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
    """Imports a module by its dotted name, or by its path if that ends in `.py`. Refuses one outside the tree."""
    module = (
        load_file(f"{WORKSPACE}/{name}") if name.endswith(".py") else importlib.import_module(importable_name(name))
    )
    origin = os.path.realpath(getattr(module, "__file__", None) or "/")
    if not origin.startswith(f"{WORKSPACE}/"):
        raise ImportError(f"{name} is the image's {origin}, not the candidate's. Is an __init__.py missing?")
    return module


def load_file(path: str) -> ModuleType:
    """Imports a file. One in a package is imported by its dotted name, so that its relative imports work."""
    folder, name = os.path.split(path.removesuffix(".py").removesuffix("/__init__"))
    is_in_package = path.endswith("/__init__.py")
    while folder != WORKSPACE and os.path.isfile(f"{folder}/__init__.py"):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
        is_in_package = True
    root = namespace_root(folder, path)
    if root is not None:
        namespace = os.path.relpath(folder, root).replace("/", ".")
        name = f"{namespace}.{name}"
        is_in_package = True
        if root not in sys.path:
            sys.path += [root]
    if folder not in sys.path:
        position = 0 if root is None else len(sys.path)
        sys.path.insert(position, folder)
    if is_in_package:
        return imported_from(path, name)
    known = sys.modules.get(name)
    if known is not None and getattr(known, "__file__", None) == path:
        return known
    free_name = name if known is None else f"_candidate_{name}"
    return execute(importlib.util.spec_from_file_location(free_name, path))


def namespace_root(folder: str, path: str) -> str | None:
    """Returns the folder where the dotted name of the file `path` starts, if `folder` is a namespace package.

    A namespace package is one that has no `__init__.py`. For any other folder the result is `None`.
    """
    root = folder
    while root != WORKSPACE and not is_import_root(root):
        root = os.path.dirname(root)
    packages = os.path.relpath(folder, root).split("/")
    if root == folder or not all(map(str.isidentifier, packages)):
        return None
    # A folder of scripts has no `__init__.py` either. The folder is a package if the file imports from it as one: by a
    # relative import that reaches the folder, or by the name of the outermost package.
    dots = r"\." * os.path.relpath(path, folder).count("/")
    with open(path, encoding="utf-8", errors="replace") as file:
        imports_package = re.search(rf"(?m)^\s*(from\s+{dots}\.|(from|import)\s+{packages[0]}\.)", file.read())
    return root if imports_package or os.path.basename(root) == "src" else None


def is_import_root(folder: str) -> bool:
    is_project = any(os.path.isfile(f"{folder}/{name}") for name in PROJECT_FILES)
    return is_project or folder in sys.path or os.path.basename(folder) == "src"


def imported_from(path: str, name: str) -> ModuleType:
    """Imports the module `name`, and makes sure that Python found it in the file `path`."""
    module = importlib.import_module(importable_name(name))
    origin = getattr(module, "__file__", None)
    if origin is None or not os.path.samefile(origin, path):
        raise ImportError(f"Python finds {origin} for the name {name}, and the plan means {path}.")
    return module


@contextlib.contextmanager
def standard_path() -> Iterator[None]:
    """Takes the candidate's folders off the path for a while, so that its files cannot shadow a late import of ours."""
    path = sys.path[:]
    sys.path[:] = [entry for entry in path if not entry.startswith(WORKSPACE)]
    try:
        yield
    finally:
        sys.path[:] = path
