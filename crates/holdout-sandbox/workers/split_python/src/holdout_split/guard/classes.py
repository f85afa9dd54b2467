"""Decides which of this side's classes and functions the code may name, and which its classes may inherit from."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from ..bridge import libraries
from ..bridge.proxies import MirrorType
from .ledger import Ledger

__tracebackhide__ = __unittest = True

# With these, an object could pass for a test, a fixture or a plugin, or hand numpy an address to read.
_RUNNER_PREFIXES = ("pytest", "_pytest", "__pytest", "__unittest", "_hypothesis", "__array_", "__holdout")
_RUNNER_NAMES = frozenset(["__test__", "__tracebackhide__", "__warningregistry__", "load_tests", "is_hypothesis_test"])


def is_runners_name(name: str) -> bool:
    return name.startswith(_RUNNER_PREFIXES) or name in _RUNNER_NAMES


def find_named(ledger: Ledger, module: str, path: str) -> Any:
    is_harmless = (module, path) in libraries.HARMLESS_NAMES
    found = None
    if is_harmless or module in libraries.EXCEPTION_MODULES:
        import_module(module)
        found = libraries.find_loaded(module, path)
    if found is None or not (is_harmless or libraries.is_common_exception(found)):
        ledger.refuse(f"the code cannot hand the tests their own {module}.{path}")
    return found


def find_library_class(module: str, path: str) -> type | None:
    """Gives the class that a mirror claims to be. It is never one of the runner's, such as the exception for a skip."""
    found = libraries.find_loaded(module, path)
    if not issubclass(type(found), type) or any(libraries.is_tool(libraries.module_of(cls)) for cls in found.__mro__):
        return None
    cls: type = found
    return cls


def check_mirror(ledger: Ledger, mirror: type) -> None:
    """Refuses an exception that would satisfy `pytest.raises` for unrelated classes."""
    errors = [cls for cls in mirror.__mro__ if type(cls) is not MirrorType and issubclass(cls, BaseException)]
    leaves = [cls for cls in errors if not any(other is not cls and issubclass(other, cls) for other in errors)]
    if len(leaves) > 1:
        names = sorted(cls.__name__ for cls in leaves)
        ledger.require(f"an exception inherits from {' and '.join(names)}", "families", names, in_any_test=True)
