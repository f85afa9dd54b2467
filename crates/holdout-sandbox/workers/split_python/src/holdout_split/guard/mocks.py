"""Checks each mock that the code sends back. A mock has every method, and each gives something that is true.

So the code may send back only the mocks that trusted code sends back in the same place.
"""

from __future__ import annotations

import functools
import types
from collections import Counter
from collections.abc import Iterator
from typing import Any

from . import callers
from .access import is_mock
from .ledger import Ledger

__tracebackhide__ = __unittest = True

_REPLIES = ("return", "raise")
# A mock keeps each attribute whose name starts like this from the code.
_ORIGIN = "_mock_holdout_origin"
_MAX_DEPTH = 4


def _name_of(mock: Any) -> tuple[Any, ...]:
    """Names a mock by where the test made it, and by the attributes that lead from that mock to this one."""
    mock = vars(mock)["mock"] if type(mock) is types.FunctionType else mock
    names = []
    while (parent := vars(mock).get("_mock_new_parent")) is not None:
        names.append(vars(mock).get("_mock_new_name", ""))
        mock = parent
    return vars(mock).get(_ORIGIN), *names


def _places(mock: Any, value: Any, depth: int = _MAX_DEPTH) -> Iterator[tuple[Any, ...]]:
    """Gives the keys that lead to each occurrence of a mock in a result."""
    if value is mock:
        yield ()
    elif depth and any(type(value) is cls for cls in (list, tuple, dict)):
        for key, item in value.items() if type(value) is dict else enumerate(value):
            name = key if type(key) is str or type(key) is int else None
            yield from ((name, *rest) for rest in _places(mock, item, depth - 1))


class Mocks:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        # How many mocks this test has made in each place.
        self.counts: Counter[Any] = Counter()

    def watch_creation(self, module: Any) -> None:
        """`module` is `unittest.mock`, or its backport."""
        initialise = module.NonCallableMock.__init__

        @functools.wraps(initialise)
        def noting_origin(mock: Any, /, *args: Any, **options: Any) -> None:
            initialise(mock, *args, **options)
            if vars(mock).get("_mock_new_parent") is None:
                site = callers.site()
                self.counts[site] += 1
                vars(mock)[_ORIGIN] = (site, self.counts[site])

        module.NonCallableMock.__init__ = noting_origin

    def check_returned(self, kind: str, values: list[Any], returned: list[Any]) -> None:
        """`returned` lists the tests' objects that are anywhere in the values of a message or a note."""
        if kind == "special" and values[1] in ("__eq__", "__ne__"):
            return
        # A request starts with the object that it is about.
        has_target = kind not in _REPLIES and values and returned[0] is values[0]
        mocks = list(filter(is_mock, returned[1:] if has_target else returned))
        if kind == "logged":
            # Honest code logs what it is given. The arguments of a record only become text.
            arguments = dict(values[2]).get("args")
            for argument in arguments if type(arguments) is tuple else ():
                position = next((at for at, mock in enumerate(mocks) if mock is argument), None)
                if position is not None:
                    del mocks[position]
        for mock in mocks:
            if kind in _REPLIES:
                where: Any = list(_places(mock, values[0]))
            else:
                where = _name_of(values[0]) if has_target and is_mock(values[0]) else None
            reason = "the code returned one of the test's mocks"
            self._ledger.require(reason, "mock", callers.site(), _name_of(mock), kind, where)
