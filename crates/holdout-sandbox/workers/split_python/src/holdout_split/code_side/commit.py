"""Finds a plain value of a given type that an object is equal to, for the tests' side to compare."""

from __future__ import annotations

import collections
import contextlib
import itertools
import operator
import os
import pathlib
import warnings
from collections.abc import Iterator
from importlib import import_module
from typing import Any, Callable

from ..bridge import libraries, mirrors, values
from ..bridge.errors import BridgeError

Conversion = Callable[[Any], Any]

_CONVERSIONS: dict[str, tuple[Conversion, ...]] = {
    "builtins.str": (str, os.fspath),
    "builtins.bytes": (
        lambda target: target.__bytes__(),
        lambda target: bytes(memoryview(target)),
        lambda target: str(target).encode(),
    ),
    "builtins.bool": (bool, int, float),
    "builtins.NoneType": (lambda _: None,),
    "pathlib.PosixPath": (pathlib.Path,),
    **dict.fromkeys(
        ["builtins.int", "builtins.float", "builtins.complex", "decimal.Decimal", "fractions.Fraction"],
        (int, float, complex, lambda target: import_module("decimal").Decimal(str(target))),
    ),
}
_MAPPINGS = ("builtins.dict", "collections.OrderedDict", "collections.Counter", "collections.defaultdict")
_COLLECTIONS: dict[str, Conversion] = {
    "builtins.list": list,
    "builtins.tuple": tuple,
    "builtins.set": set,
    "builtins.frozenset": frozenset,
    "collections.deque": collections.deque,
}


def commit(target: Any, key: str, most: int) -> tuple[Any, ...]:
    """Gives a tuple of the value, or an empty one. `most` bounds the size of a collection."""
    if key == "name":
        return (libraries.name_of(target),)
    if key == "members":
        return _members(target, most)
    for convert in _conversions(key, most):
        with _trying():
            with warnings.catch_warnings():
                # The test asked for the comparison, and not for the conversion.
                warnings.simplefilter("ignore")
                value = convert(target)
            if target == value:
                return (value,)
    return ()


def _conversions(key: str, most: int) -> Iterator[Conversion]:
    yield _stored_value
    yield from _CONVERSIONS.get(key, ())
    if key in _MAPPINGS:
        kind = collections.OrderedDict if key == "collections.OrderedDict" else dict
        yield lambda target: kind(_items(target.items(), most))
        yield from map(operator.methodcaller, ("to_dict", "as_dict", "_asdict"))
    if key in _COLLECTIONS:
        yield lambda target: _COLLECTIONS[key](_items(target, most))
    # This is the value of an enum's member.
    yield lambda target: vars(target)["_value_"]


def _members(target: Any, most: int) -> tuple[Any, ...]:
    with _trying():
        if isinstance(target, (str, bytes)):
            return (_stored_value(target),)
        if hasattr(type(target), "lower"):
            return (str(target),)
        return (tuple(_items(target, most)),)
    return ()


def _stored_value(target: Any) -> Any:
    if isinstance(target, pathlib.PurePath):
        return pathlib.Path(target)
    base = mirrors.storing_base(type(target))
    value = base(*values.STORED_VALUES[values.key_of(base)](target))
    return value.replace(fold=target.fold) if hasattr(base, "fold") else value


def _items(target: Any, most: int) -> list[Any]:
    """Looking at the items of an iterator would use them up."""
    if hasattr(type(target), "__next__") or (hasattr(type(target), "__len__") and len(target) > most):
        raise ValueError("the object cannot be listed")
    items = list(itertools.islice(target, most + 1))
    if len(items) > most:
        raise ValueError("the object has too many items")
    return items


@contextlib.contextmanager
def _trying() -> Iterator[None]:
    """Most conversions do not apply to most objects."""
    try:
        yield
    except (BridgeError, Warning):
        raise
    except Exception:
        return
