"""Has a class that a test derives from one of the code's built beside the code. Its methods stay on this side."""

from __future__ import annotations

import itertools
import types
import weakref
from collections.abc import Mapping
from typing import Any

from ..bridge import libraries
from ..bridge.proxies import MirrorType, is_proxy
from ..guard import access
from ..guard.ledger import Ledger

__tracebackhide__ = __unittest = True

# Python makes these anew for each class.
_MADE_BY_PYTHON = frozenset(["__classcell__", "__classdictcell__", "__annotate_func__", "__abstractmethods__"])
_SLOTS = (types.MemberDescriptorType, types.GetSetDescriptorType)


def _members(namespace: Mapping[str, Any]) -> tuple[tuple[str, Any], ...]:
    members = {
        name: value
        for name, value in namespace.items()
        if name not in _MADE_BY_PYTHON and name not in ("_abc_impl", "pytestmark") and type(value) not in _SLOTS
    }
    # From Python 3.14 on, a function works the annotations out. Its argument asks for their values.
    annotate = namespace.get("__annotate_func__")
    if annotate is not None:
        members["__annotations__"] = annotate(1)
    return tuple(members.items())


class Subclasses:
    def __init__(self, peer: Any, ledger: Ledger) -> None:
        self._peer = peer
        self._ledger = ledger
        self._tokens = itertools.count(1)
        # The cell through which `super()` finds its class, for each class statement that is under way.
        self._cells: dict[int, Any] = {}
        self._copied: weakref.WeakSet[type] = weakref.WeakSet()

    def make(self, metaclass: Any, name: str, bases: tuple[type, ...], namespace: Any, options: Any) -> Any:
        token = next(self._tokens)
        self._cells[token] = namespace.get("__classcell__")
        members = (*_members(namespace), ("__holdout_statement__", token))
        try:
            parts = (metaclass, name, tuple(map(self._base, bases)), members, tuple(options.items()))
            return self._peer.request("subclass", *parts)
        finally:
            self._cells.pop(token, None)

    def take_cell(self, token: Any) -> Any:
        return self._cells.pop(token, None) if type(token) is int else None

    def check_bases(self, bases: list[type]) -> None:
        if not all(type(base) is MirrorType or (not is_proxy(base) and base in self._copied) for base in bases):
            self._ledger.refuse("a class of the code's claims to inherit from one of the tests'")

    def _base(self, base: type) -> Any:
        """A mixin of the tests' is copied to the code's side first. It is then given by its number."""
        if is_proxy(base):
            return base
        if any(libraries.is_tool(cls.__module__) for cls in base.__mro__):
            self._ledger.refuse(f"a class inherits both from the code and from the runner's {base.__name__}")
        if not access.is_tests_class(base):
            return base
        self._copied.add(base)
        number = self._peer.export_class(base)
        members = (*_members(vars(base)), ("__qualname__", base.__qualname__))
        bases = tuple(map(self._base, base.__bases__))
        self._peer.request("copy_class", number, type(base), base.__name__, bases, members)
        return number
