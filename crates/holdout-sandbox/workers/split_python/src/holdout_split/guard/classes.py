"""Decides which of this side's classes and functions the code may name, and which its classes may inherit from."""

from __future__ import annotations

import inspect
import types
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from ..bridge import libraries
from ..bridge.proxies import MirrorType, is_proxy
from .ledger import Ledger
from .names import speaks_for_object
from .reading import plain_path

__tracebackhide__ = __unittest = True

NAMES = frozenset(["__name__", "__qualname__", "__module__"])
_TEXTS = NAMES | {"__str__", "__repr__", "__format__"}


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


def check_answer(name: object, answer: Any) -> Any:
    """Gives the code's answer for an attribute. Libraries trust these few to be of their usual class."""
    if name in _TEXTS and is_proxy(answer):
        # Source is built from such a text, after checks that a stand-in could answer as it likes.
        return str.__str__(answer) if issubclass(type(answer), str) else None
    if name == "__fspath__" and issubclass(type(answer), (str, bytes)):
        return plain_path(answer) if is_proxy(answer) else answer
    if name == "__signature__" and answer is not None and type(answer) is not inspect.Signature:
        # A mock shows its expected arguments to the signature of its spec.
        raise AttributeError(name)
    return answer


def check_container(ledger: Ledger, container: Any, items: list[Any]) -> None:
    if type(container) is types.SimpleNamespace:
        check_attributes(ledger, zip(items, items[len(items) // 2 :]))
    elif type(container).__name__ == "ndarray" and not container.size:
        # Each of its elements is equal to any number, and that satisfies `pytest.approx` and `numpy.testing`.
        ledger.require("the code gave an empty array", "empty array")


def check_attributes(ledger: Ledger, attributes: Iterable[tuple[Any, Any]]) -> None:
    """Checks an object that crosses as a copy. No stand-in is there to guard the use of its attributes."""
    for name, value in attributes:
        if type(name) is not str:
            ledger.refuse("the name of an attribute is no string")
        if name == "__notes__":
            continue
        if speaks_for_object(name, value):
            ledger.require(f"the code gave a plain object the attribute {name!r}", "attribute", name)
