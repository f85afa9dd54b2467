"""Keeps an empty list from passing for a number. numpy finds it close to every number, and equal to it."""

from __future__ import annotations

import array
import functools
import linecache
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


def _has_empty_sequence(value: Any, depth: int = _MAX_DEPTH) -> bool:
    """A value that is nested too deeply to tell counts as having one."""
    cls = type(value)
    if issubclass(cls, _FLAT_SEQUENCES):
        return not is_proxy(value) and not value
    if issubclass(cls, tuple):
        items: Any = tuple(tuple.__iter__(value))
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
        self._uses_numpy = functools.cache(self._mentions_numpy)
        self._ledger = ledger
        self.is_numpy_loaded = False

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

    def check_answer(self, operation: str, name: str | None, answer: Any) -> None:
        """A test's own arithmetic may turn the list into an array, where no other check sees it."""
        if operation == "commit":
            is_empty = type(answer) is tuple and any(map(_has_empty_sequence, answer))
        elif name == "__len__":
            is_empty = type(answer) is not int or answer == 0
        else:
            is_empty = (operation == "call" or name is not None) and _has_empty_sequence(answer)
        if is_empty:
            site = callers.site()
            if any(self._uses_numpy(filename) for filename, _ in site):
                self._ledger.require("the code gave an empty list to a test that uses numpy", "empty result", site)

    def _mentions_numpy(self, filename: str) -> bool:
        with self._reading.trusting(filename):
            return any("numpy" in line for line in linecache.getlines(filename))

    def _compare(self, compare: Any, a: Any, b: Any, *args: Any, **options: Any) -> Any:
        result = compare(a, b, *args, **options)
        size = import_module("numpy").size
        if (size(a) == 0) != (size(b) == 0):
            self._ledger.require("the code gave an empty list for a number", "empty list")
        return result
