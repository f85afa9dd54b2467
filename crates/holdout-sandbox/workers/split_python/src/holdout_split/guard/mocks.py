"""Checks each mock that the code sends back. A mock has every method, and each gives something that is true.

So the code may send back only the mocks that trusted code sends back in the same place.
"""

from __future__ import annotations

import types
from typing import Any

from . import callers
from .access import is_mock
from .ledger import Ledger

__tracebackhide__ = __unittest = True

_REPLIES = ("return", "raise")


def _path_to(mock: Any) -> tuple[Any, tuple[str, ...]]:
    """Gives the mock that a test made, and the names that lead from it to this one."""
    mock = vars(mock)["mock"] if type(mock) is types.FunctionType else mock
    names = []
    while (parent := vars(mock).get("_mock_new_parent")) is not None:
        names.append(vars(mock).get("_mock_new_name", ""))
        mock = parent
    return mock, tuple(names)


class Mocks:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        # The number of each mock that this test has handed over, and the mock itself, by its identity.
        self.numbers: dict[int, tuple[int, Any]] = {}

    def notice_export(self, target: Any) -> None:
        if is_mock(target):
            root, _ = _path_to(target)
            self.numbers.setdefault(id(root), (len(self.numbers), root))

    def check_returned(self, kind: str, values: list[Any], returned: list[Any]) -> None:
        """`returned` lists the tests' objects that are anywhere in the values of a message or a note."""
        is_comparison = kind == "special" and values[1] in ("__eq__", "__ne__")
        if kind == "logged" or is_comparison:
            return
        # A request starts with the object that it is about.
        has_target = kind not in _REPLIES and values and returned[0] is values[0]
        for target in filter(is_mock, returned[1:] if has_target else returned):
            root, names = _path_to(target)
            number, _ = self.numbers.get(id(root), (None, None))
            self._ledger.require("the code returned one of the test's mocks", "mock", callers.site(), number, names)
