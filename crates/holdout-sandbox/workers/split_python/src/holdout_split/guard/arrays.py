"""Keeps an empty list from passing for a number. numpy finds it close to every number, and equal to it."""

from __future__ import annotations

import array
import functools
import gc
import types
from collections import deque
from importlib import import_module
from typing import Any

from ..bridge.libraries import Replacement
from ..bridge.proxies import is_proxy
from . import callers
from .ledger import Ledger
from .reading import Reading

__tracebackhide__ = __unittest = True

_FLAT_SEQUENCES = (range, array.array, bytearray, memoryview)
_MAX_DEPTH = 8
_EMPTY_LIST = "the code gave an empty list to a test that uses numpy"
_GIVE_RESULTS = ("await", "call", "getattr", "special", "namespace_item")
# Where each request that brings the test values has them. The rest of it is the bridge's own.
_VALUES = {"call": slice(2, None), "special": slice(4, None), "awaited": slice(2, 3)}


def _has_empty_sequence(value: Any, depth: int = _MAX_DEPTH) -> bool:
    """A value that is nested too deeply to tell counts as having one."""
    cls = type(value)
    if issubclass(cls, _FLAT_SEQUENCES):
        return not is_proxy(value) and not value
    if issubclass(cls, tuple):
        items: Any = tuple(tuple.__iter__(value))
    elif cls is types.SimpleNamespace:
        return _has_empty_sequence(vars(value), depth)
    elif cls is types.MappingProxyType:
        return _has_empty_sequence(gc.get_referents(value)[0], depth)
    elif cls.__name__ == "ndarray" and not is_proxy(value) and value.dtype.hasobject:
        items = list(value.flat)
    elif issubclass(cls, BaseException) and not is_proxy(value):
        fields = [field for name, field in vars(value).items() if name != "__holdout_frames__"]
        return depth == 0 or any(_has_empty_sequence(item, depth - 1) for item in (*value.args, *fields))
    elif issubclass(cls, (list, deque, dict)) and not is_proxy(value):
        items = value.values() if issubclass(cls, dict) else value
    else:
        return False
    if not items:
        return not issubclass(cls, dict)
    return depth == 0 or any(_has_empty_sequence(item, depth - 1) for item in items)


class Arrays:
    def __init__(self, ledger: Ledger, reading: Reading) -> None:
        self._reading = reading
        self._ledger = ledger
        self.is_numpy_loaded = False
        # The stand-ins that numpy has made arrays of during this test, by their identity.
        self.converted: dict[int, Any] = {}

    def watch_numpy(self, numpy: Any) -> None:
        self.is_numpy_loaded = True
        for name in ("allclose", "isclose"):
            compare = getattr(numpy, name)
            setattr(numpy, name, Replacement(compare, functools.partial(self._compare, compare)))

    def watch_assertions(self, testing: Any) -> None:
        """`testing` is the module that defines the functions of `numpy.testing`."""
        compare = testing.assert_array_compare

        def checked(comparison: Any, x: Any, y: Any, *args: Any, **options: Any) -> Any:
            return self._compare(functools.partial(compare, comparison), x, y, *args, **options)

        testing.assert_array_compare = checked

    def check_answer(self, operation: str, request: tuple[Any, ...], answer: Any) -> None:
        """A test's own arithmetic may turn the list into an array, where no other check sees it."""
        if operation == "commit":
            is_empty = type(answer) is tuple and any(map(_has_empty_sequence, answer))
        elif operation == "special" and request[1] == "__len__":
            is_empty = id(request[0]) in self.converted and (type(answer) is not int or answer == 0)
        else:
            is_empty = operation in _GIVE_RESULTS and _has_empty_sequence(answer)
        if is_empty:
            self._require(_EMPTY_LIST, "empty result")

    def check_request(self, operation: str, arguments: list[Any]) -> None:
        if operation in _VALUES and any(map(_has_empty_sequence, arguments[_VALUES[operation]])):
            self._require(_EMPTY_LIST, "empty argument")

    def check_raised(self, error: BaseException) -> None:
        """The fields of a stand-in are checked when they are asked for."""
        if _has_empty_sequence(error):
            self._require(_EMPTY_LIST, "empty field")

    def check_logged(self, fields: tuple[tuple[str, Any], ...]) -> None:
        """Honest code logs empty lists. That matters only to a test that looks into the records."""
        values = [value for name, value in fields if name != "args" or type(value) is not tuple or value]
        if any(map(_has_empty_sequence, values)) and self._reading.running_test_mentions("records"):
            self._require(_EMPTY_LIST, "empty log field")

    def check_change(self, container: Any, items: list[Any]) -> None:
        """`items` are about to replace those of a container that the test has already."""
        if any(map(_has_empty_sequence, [items] if type(container) in (list, deque) else items)):
            self._require(_EMPTY_LIST, "emptied")

    def check_conversion(self, proxy: Any) -> None:
        """numpy is about to read a stand-in. One that has items could claim any length, and then give none."""
        if any("__getitem__" in type.__getattribute__(cls, "__dict__") for cls in type(proxy).__mro__):
            self.converted[id(proxy)] = proxy
            self._require("the code gave numpy its own kind of list, which may be an empty list", "own list")

    def _require(self, reason: str, what: str) -> None:
        if self._reading.running_test_mentions("numpy") and not self._ledger.allows(what, callers.site()):
            # Raising would leave a test that awaits this value waiting for ever.
            self._ledger.record(f"{reason}, which the trusted code does not do")

    def _compare(self, compare: Any, a: Any, b: Any, *args: Any, **options: Any) -> Any:
        result = compare(a, b, *args, **options)
        size = import_module("numpy").size
        if (size(a) == 0) != (size(b) == 0):
            self._ledger.require("the code gave an empty list for a number", "empty list")
        return result
