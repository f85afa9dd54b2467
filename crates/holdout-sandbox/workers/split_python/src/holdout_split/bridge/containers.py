"""Keeps a mutable container and its copy on the other side equal.

A list crosses by value, so that comparing it never asks the code. But either side may change its copy later. So both
remember the pair under one number, and look for changes before each message that they send.
"""

from __future__ import annotations

import _thread
import collections
import itertools
import math
import types
from collections.abc import Iterable, Sequence
from importlib import import_module
from operator import is_
from sys import getrefcount
from typing import Any, Callable, NamedTuple

from .errors import BridgeError
from .values import build_dtype, dtype_parts
from .wire import MAX_FRAME_BYTES

# Looking for changes costs every round trip. Past this much work, pairs that have not crossed lately are given up.
_MAX_WORK = 20_000
_WORK_FOR_A_PAIR = 30
_RECENT_MESSAGES = 20


def no_shape(_container: Any) -> Sequence[Any]:
    return ()


class Kind(NamedTuple):
    """How one class of container is read, made and filled."""

    items: Callable[[Any], list[Any]]
    make: Callable[..., Any]
    fill: Callable[[Any, list[Any]], None]
    # Gives the arguments for `make`.
    shape: Callable[[Any], Sequence[Any]] = no_shape
    # Whether the items are one new `bytes`, which has to be compared by its value.
    is_raw: bool = False


def _keys_then_values(mapping: Any) -> list[Any]:
    return [*mapping, *mapping.values()]


def _fill_mapping(mapping: Any, items: list[Any]) -> None:
    half = len(items) // 2
    mapping.clear()
    for key, value in zip(items[:half], items[half:]):
        mapping[key] = value


def _fill_list(sequence: Any, items: list[Any]) -> None:
    sequence[:] = items


def _fill_set(members: Any, items: list[Any]) -> None:
    members.clear()
    members.update(items)


def _fill_deque(queue: Any, items: list[Any]) -> None:
    queue.clear()
    queue.extend(items)


def _fill_array(array: Any, items: list[Any]) -> None:
    del array[:]
    array.frombytes(items[0])


def _make_ndarray(description: Any, *shape: int) -> Any:
    dtype = build_dtype(description)
    if math.prod(shape) * max(dtype.itemsize, 1) > 8 * MAX_FRAME_BYTES:
        raise BridgeError("an array is larger than a message can be")
    return import_module("numpy").zeros(shape, dtype)


def _ndarray_items(array: Any) -> list[Any]:
    return list(array.flat) if array.dtype.hasobject else [array.tobytes()]


def _fill_ndarray(array: Any, items: list[Any]) -> None:
    if array.dtype.hasobject:
        for position, item in enumerate(items):
            array.flat[position] = item
    elif array.nbytes:
        array[...] = import_module("numpy").frombuffer(items[0], array.dtype).reshape(array.shape)


KINDS: dict[str, Kind] = {
    "builtins.list": Kind(list.copy, list, _fill_list),
    "builtins.dict": Kind(_keys_then_values, dict, _fill_mapping),
    "builtins.set": Kind(list, set, _fill_set),
    "builtins.bytearray": Kind(lambda it: [bytes(it)], bytearray, lambda it, new: _fill_list(it, new[0]), is_raw=True),
    "collections.OrderedDict": Kind(_keys_then_values, collections.OrderedDict, _fill_mapping),
    "collections.Counter": Kind(_keys_then_values, collections.Counter, _fill_mapping),
    "collections.defaultdict": Kind(
        _keys_then_values, collections.defaultdict, _fill_mapping, lambda it: [it.default_factory]
    ),
    "collections.deque": Kind(list, lambda most: collections.deque(maxlen=most), _fill_deque, lambda it: [it.maxlen]),
    "types.SimpleNamespace": Kind(
        lambda it: _keys_then_values(vars(it)), types.SimpleNamespace, lambda it, new: _fill_mapping(vars(it), new)
    ),
    "array.array": Kind(
        lambda it: [it.tobytes()],
        lambda code: import_module("array").array(code),
        _fill_array,
        lambda it: [it.typecode],
        is_raw=True,
    ),
    "numpy.ndarray": Kind(
        _ndarray_items, _make_ndarray, _fill_ndarray, lambda it: [*dtype_parts(it.dtype), *it.shape], is_raw=True
    ),
}


class Pair:
    """This side's half of a container that both sides have."""

    __slots__ = ("container", "crossed_at", "is_private", "items", "kind", "number")

    def __init__(self, number: int, kind: Kind, container: Any) -> None:
        self.number = number
        self.kind = kind
        self.container = container
        # The items when both halves were last equal. It is `None` while this half is being filled.
        self.items: list[Any] | None = None
        self.crossed_at = 0
        # Whether the other side only found this container inside an object, and was not handed it.
        self.is_private = False

    def differs_from(self, items: list[Any]) -> bool:
        known = self.items
        if known is None or len(known) != len(items):
            return True
        if self.kind.is_raw and len(items) == 1 and type(items[0]) is type(known[0]) is bytes:
            return items != known
        return not all(map(is_, items, known))


class _ThreadState(_thread._local):
    is_reviewing = False


class Pairs:
    def __init__(self, first_number: int) -> None:
        # One side counts with odd numbers and the other with even ones, so that neither has to ask.
        self._numbers = itertools.count(first_number, 2)
        self.by_number: dict[int, Pair] = {}
        self._by_identity: dict[int, Pair] = {}
        self._messages = 0
        self.thread = _ThreadState()

    def for_sending(self, container: Any, kind: Kind) -> Pair:
        pair = self._by_identity.get(id(container)) or self.add(next(self._numbers), kind, container)
        pair.crossed_at = self._messages
        return pair

    def add(self, number: int, kind: Kind, container: Any) -> Pair:
        pair = self.by_number[number] = self._by_identity[id(container)] = Pair(number, kind, container)
        pair.crossed_at = self._messages
        return pair

    def forget(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            pair = self.by_number.pop(number, None)
            if pair is not None:
                self._by_identity.pop(id(pair.container), None)

    def review(self) -> tuple[list[Any], list[int]]:
        """Gives the containers that this side has changed, and the numbers of those that it has just forgotten."""
        if self.thread.is_reviewing:
            # A key's `__eq__` or a finalizer is sending a message of its own.
            return [], []
        self.thread.is_reviewing = True
        try:
            return self._review()
        finally:
            self.thread.is_reviewing = False

    def _review(self) -> tuple[list[Any], list[int]]:
        self._messages += 1
        changed = []
        forgotten = []
        work = 0
        for number in list(self.by_number):
            pair = self.by_number.get(number)
            if pair is None or pair.items is None:
                continue
            if pair.differs_from(pair.kind.items(pair.container)):
                changed.append(pair.container)
            elif getrefcount(pair.container) <= 2:
                # Only the pair and this call refer to it. A container comes before its items, so those follow.
                forgotten.append(number)
                self.forget((number,))
            else:
                work += _work_for(pair)
        if work > _MAX_WORK:
            forgotten += self._give_up(work - _MAX_WORK, changed)
        return changed, forgotten

    def _give_up(self, excess: int, changed: list[Any]) -> list[int]:
        in_use = {id(container) for container in changed}
        numbers = []
        for pair in sorted(self.by_number.values(), key=lambda pair: pair.crossed_at):
            if excess <= 0 or pair.crossed_at > self._messages - _RECENT_MESSAGES:
                break
            if id(pair.container) not in in_use:
                excess -= _work_for(pair)
                numbers.append(pair.number)
        self.forget(numbers)
        return numbers


def _work_for(pair: Pair) -> int:
    items = pair.items or []
    is_one_block = pair.kind.is_raw and len(items) == 1 and type(items[0]) is bytes
    return _WORK_FOR_A_PAIR + (len(items[0]) // 256 if is_one_block else len(items))
