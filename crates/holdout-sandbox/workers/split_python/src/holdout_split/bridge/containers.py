"""Says how each class of mutable container is read, made and filled, so that it can cross as a copy."""

from __future__ import annotations

import collections
import math
import types
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Callable, NamedTuple

from .errors import BridgeError
from .values import build_dtype, dtype_parts
from .wire import MAX_FRAME_BYTES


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
