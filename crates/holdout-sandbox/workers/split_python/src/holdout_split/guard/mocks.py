"""Checks each mock that the code sends back. A mock has every method, and each gives something that is true.

So the code may send back only the mocks that trusted code sends back in the same place. Places cannot always be told
apart, as with two lists or two callbacks. So a test may also use such a mock only as it does beside trusted code.
"""

from __future__ import annotations

import functools
import re
import types
from collections import Counter, deque
from collections.abc import Iterable
from typing import Any

from ..bridge.codec import PLAIN
from ..bridge.proxies import is_proxy
from . import callers
from .access import is_mock
from .ledger import Ledger
from .reading import Reading

__tracebackhide__ = __unittest = True

_REPLIES = ("return", "raise")
# A mock keeps each attribute whose name starts like this from the code.
_ORIGIN = "_mock_holdout_origin"
_HASH = "_mock_holdout_hash"
_MAX_DEPTH = 6
# Containers that hold each other could have countless paths to one mock.
_MAX_PLACES = 200
# One line of a test may get the same mock this often before its answers are no longer counted.
_MAX_COUNT = 20
_REASON = "the code returned one of the test's mocks"
# Such a key is a word or a small number, and so will be the same in the next run. A temporary file's name is no word.
_USUAL_KEY = re.compile(r"(?!tmp\w{8})[a-z_]+\d?|[A-Z_]+\d?|\d{1,3}")

Place = tuple[Any, ...]


def _name_of(mock: Any) -> tuple[Any, ...]:
    """Names a mock by where the test made it, and by the attributes that lead from that mock to this one."""
    mock = vars(mock)["mock"] if type(mock) is types.FunctionType else mock
    names = []
    while (parent := vars(mock).get("_mock_new_parent")) is not None:
        names.append(vars(mock).get("_mock_new_name", ""))
        mock = parent
    return vars(mock).get(_ORIGIN), *names


def _parts(value: Any) -> Iterable[tuple[Any, Any]]:
    """Gives what a value holds on this side, each with its key. It asks the code nothing."""
    cls = type(value)
    if cls is types.SimpleNamespace:
        return dict.items(vars(value))
    if issubclass(cls, dict):
        return [*dict.items(value), *((None, key) for key in dict.keys(value))]
    if cls is set or cls is frozenset:
        return ((None, item) for item in value)
    for base in (tuple, list, deque):
        if issubclass(cls, base):
            return enumerate(base.__iter__(value))
    if issubclass(cls, BaseException) and not is_proxy(value):
        return [*enumerate(value.args), *vars(value).items()]
    return ()


def _name_of_target(kind: str, target: Any) -> tuple[Any, ...] | None:
    if is_mock(target):
        return _name_of(target)
    if kind == "call" and type(target) is types.FunctionType:
        code = target.__code__
        return code.co_firstlineno, code.co_names, code.co_freevars
    return None


def _find_mocks(parts: Iterable[tuple[Any, Any]]) -> list[tuple[Place, Any]]:
    """Gives each mock in `parts`, with the keys that lead to it."""
    known: dict[tuple[int, int], list[tuple[Place, Any]]] = {}

    def find(parts: Iterable[tuple[Any, Any]], depth: int) -> list[tuple[Place, Any]]:
        found: list[tuple[Place, Any]] = []
        for key, value in parts:
            if type(value) in PLAIN or type(value) is int:
                continue
            if is_mock(value):
                found.append(((key,), value))
            elif depth:
                if (id(value), depth) not in known:
                    known[id(value), depth] = find(_parts(value), depth - 1)
                found += [((key, *place), mock) for place, mock in known[id(value), depth]]
        return found[:_MAX_PLACES]

    return find(parts, _MAX_DEPTH)


def _steady_hash(mock: Any) -> int:
    """With its address for a hash, a mock would have another place in a set in each run."""
    return int(vars(mock).get(_HASH, 0))


def _keyed_values(kind: str, values: list[Any]) -> Iterable[tuple[Any, Any]]:
    """Names the values of a message: an argument by its position or keyword, and a record's field by its name."""
    if kind == "logged":
        return dict(values[2]).items()
    if kind not in ("call", "special"):
        return ((None, value) for value in values)
    keywords, *arguments = values[1:] if kind == "call" else values[3:]
    return zip([*range(len(arguments) - len(keywords)), *keywords], arguments)


class _LoggedMock:
    """Takes a mock's place in a log record. It can be formatted, and has no other use."""

    def __init__(self, mock: Any) -> None:
        self._mock = mock

    def __repr__(self) -> str:
        return repr(self._mock)

    def __str__(self) -> str:
        return str(self._mock)

    def __float__(self) -> float:
        return float(self._mock)

    def __int__(self) -> int:
        return int(self._mock)


def _defused(value: Any, depth: int = _MAX_DEPTH) -> Any:
    """Copies the lists, tuples and dicts of a value. Whatever else is a mock, or holds one, is replaced."""
    if not _find_mocks([(None, value)]):
        return value
    if depth and type(value) is dict and not any(map(is_mock, value)):
        return {key: _defused(item, depth - 1) for key, item in value.items()}
    if depth and (type(value) is list or type(value) is tuple):
        return type(value)(_defused(item, depth - 1) for item in value)
    return _LoggedMock(value)


class Mocks:
    def __init__(self, ledger: Ledger, reading: Reading) -> None:
        self._ledger = ledger
        self._reading = reading
        # How many mocks this test has made in each place, and how often it has got each of them back.
        self._counts: Counter[Any] = Counter()
        self.are_in_use = False

    def forget_test(self) -> None:
        self._counts.clear()

    def watch_creation(self, module: Any) -> None:
        """`module` is `unittest.mock`, or its backport."""
        initialise = module.NonCallableMock.__init__

        @functools.wraps(initialise)
        def noting_origin(mock: Any, /, *args: Any, **options: Any) -> None:
            self._counts[_HASH] += 1
            vars(mock)[_HASH] = self._counts[_HASH]
            initialise(mock, *args, **options)
            self.are_in_use = True
            if vars(mock).get("_mock_new_parent") is None:
                site = callers.site()
                self._counts[site] += 1
                vars(mock)[_ORIGIN] = (site, self._counts[site])

        module.NonCallableMock.__init__ = noting_origin
        module.NonCallableMock.__hash__ = module._calculate_return_value["__hash__"] = _steady_hash

    def check_returned(self, kind: str, values: list[Any], returned: list[Any]) -> None:
        """`returned` lists what the values of a message or a note take from this side, at any depth."""
        # A request starts with the object that it is about.
        target = values[0] if kind not in _REPLIES and values and is_mock(values[0]) else None
        places = _find_mocks(_keyed_values(kind, values))
        unplaced = Counter(id(mock) for mock in returned if is_mock(mock))
        unplaced.subtract(id(mock) for _, mock in places)
        if target is not None and kind in ("call", "special"):
            unplaced[id(target)] -= 1
        elif target is not None:
            del places[0]
        if kind == "special" and values[1] in ("__eq__", "__ne__"):
            places = [(place, mock) for place, mock in places if len(place) > 1]
        places += [((), mock) for mock in returned if unplaced[id(mock)] > 0]
        if not places:
            return

        key = self._steady(values[4]) if kind == "special" and values[1] in ("__setattr__", "__setitem__") else None
        context = (callers.site(), kind, None if kind in _REPLIES else _name_of_target(kind, values[0]), key)
        seen: Counter[Any] = Counter()
        refused = []
        for place, mock in places:
            what = self._describe(mock, place)
            seen[what] += 1
            # A note has several containers, and nothing but their number tells them apart.
            count = min(seen[what], _MAX_COUNT) if kind == "changed" else 1
            if self._ledger.allows("mock", context, what, count):
                self._watch_use(mock)
            else:
                refused.append(place)
        if kind == "logged" and refused and () not in refused:
            # Honest code logs what it is given.
            values[2] = tuple((name, _defused(value)) for name, value in values[2])
            refused = [place for place, _ in _find_mocks(_keyed_values(kind, values))]
        if refused:
            # Raising would leave a test that awaits this value waiting for ever.
            fail = self._ledger.record if kind == "awaited" else self._ledger.refuse
            fail(f"{_REASON}, which the trusted code does not do")

    def _watch_use(self, mock: Any) -> None:
        """Checks each line of the tests' that touches this mock, which has a class of its own.

        The watch never ends, because a shared fixture or a module may carry the mock into any later test.
        """
        cls = type(mock)
        if cls is types.FunctionType or "__getattribute__" in vars(cls):
            return
        get_attribute: Any = cls.__getattribute__
        name_of_mock = _name_of(mock)

        def checking_use(used: Any, name: str) -> Any:
            # Any call of a mock, or of one of its special methods, makes its library read `mock_calls`.
            is_by_test = callers.is_test_reading(through_unittest=name == "mock_calls")
            if is_by_test and not self._ledger.allows("use of a mock", callers.site(), name_of_mock, name):
                self._ledger.record(f"{_REASON} where the test expects something else")
            return get_attribute(used, name)

        type.__setattr__(cls, "__getattribute__", checking_use)

    def check_answer(self, name: object, answer: Any) -> None:
        """One line of a test may ask several things. A mock may answer only those that it answers on the base."""
        for place, mock in _find_mocks([(None, answer)]):
            what = ("mock as answer", callers.site(), name, self._describe(mock, place))
            self._counts[what] += 1
            self._ledger.require(_REASON, *what, min(self._counts[what], _MAX_COUNT))

    def _describe(self, mock: Any, place: Place) -> tuple[Any, ...]:
        keys = [self._steady(key) for key in place]
        if type(mock) is types.FunctionType:
            # A function's hash is its address, so its position in a list that was a set changes with each run.
            keys[1:] = [None if type(key) is int else key for key in keys[1:]]
        return _name_of(mock), *keys

    def _steady(self, key: Any) -> str | int | None:
        """Gives `None` for a key that may be new in each run, such as a temporary path or a token."""
        if type(key) is not str and type(key) is not int:
            return None
        is_steady = _USUAL_KEY.fullmatch(f"{key}") or self._reading.running_test_mentions(f"{key}")
        return key if is_steady else None
