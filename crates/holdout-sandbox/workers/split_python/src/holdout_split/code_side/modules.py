"""Imports the project's modules, reads its files and evaluates its texts, for the tests."""

from __future__ import annotations

import importlib
import importlib.util
import io
import linecache
import sys
from typing import Any, Callable

from ..bridge import link
from ..bridge.exceptions import Frame

# These are the image's, and the tests' side asks for them all the same.
_FRAMEWORKS = ("flask", "quart", "werkzeug")

# The submodules of each package that a test has taken out of `sys.modules`.
_set_aside: dict[int, tuple[Any, dict[str, Any]]] = {}


def _is_projects(path: str) -> bool:
    return bool(link.peer.job.is_in_tree(path) or link.peer.job.is_shared(path))


def import_module(name: str) -> Any:
    importlib.invalidate_caches()
    module = importlib.import_module(name)
    file = getattr(module, "__file__", None)
    if type(file) is str and file.startswith("/") and not _is_projects(file) and not name.startswith(_FRAMEWORKS):
        # The project's own module is gone, and the image has one of the same name.
        raise ModuleNotFoundError(f"No module named {name!r} in the checkout", name=name)
    return module


def set_loaded(name: str, module: Any) -> None:
    """A package takes its submodules along, because the tests' side does not know those that the code imported."""
    inside = [key for key in sys.modules if key.startswith(f"{name}.")]
    old = sys.modules.pop(name, None)
    if old is not None and inside:
        _set_aside[id(old)] = (old, {key: sys.modules.pop(key) for key in inside})
    if module is not None:
        sys.modules[name] = module
        sys.modules.update(_set_aside.pop(id(module), (module, {}))[1])


def find_module(name: str) -> tuple[str, bool] | None:
    """Gives the file of a module of the project's, and whether it is a package."""
    loaded = sys.modules.get(name)
    if loaded is not None and "." in name:
        return str(getattr(loaded, "__file__", None)), hasattr(loaded, "__path__")
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    places = [spec.origin] if spec.has_location else spec.submodule_search_locations or []
    if "." not in name and not any(_is_projects(str(place)) for place in places):
        return None
    return str(spec.origin), spec.submodule_search_locations is not None


def star_names(module: Any) -> tuple[str, ...]:
    return tuple(getattr(module, "__all__", None) or (name for name in vars(module) if not name.startswith("_")))


def doctest_names(module: Any) -> tuple[str, ...]:
    return tuple(name for name in vars(module) if not name.startswith("__"))


def read_file(path: str) -> bytes:
    with io.FileIO(path) as file:
        return file.readall()


def evaluate(mode: str, source: str, given: tuple[tuple[str, Any], ...]) -> tuple[Any, Any]:
    """Gives the result, and the variables that the text has set."""
    before = dict(given)
    variables = dict(given)
    result = eval(
        compile(source.lstrip(" \t") if mode == "eval" else source, "<string>", mode, dont_inherit=True), variables
    )
    del variables["__builtins__"]
    return result, tuple((name, value) for name, value in variables.items() if before.get(name, before) is not value)


def call_library(module: str, name: str, args: tuple[Any, ...], kwargs: tuple[tuple[str, Any], ...]) -> Any:
    result = getattr(importlib.import_module(module), name)(*args, **dict(kwargs))
    if type(result) is dict:
        # `runpy` gives the variables of a module.
        return {key: value for key, value in result.items() if key == "__name__" or not key.startswith("__")}
    return result


def format_frames(frames: tuple[Frame, ...]) -> str:
    job = link.peer.job
    lines = [
        f"{job.relative(file)}:{line}: in {name}\n    {linecache.getline(file, line).strip()}"
        for file, line, name in frames
    ]
    return "\n".join(lines)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "import": import_module,
    "reload": importlib.reload,
    **{
        function.__name__: function
        for function in (find_module, star_names, doctest_names, read_file, evaluate, call_library, format_frames)
    },
}
