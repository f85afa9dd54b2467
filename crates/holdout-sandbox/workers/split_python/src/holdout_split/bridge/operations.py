"""Does to this side's objects what the other side's stand-ins ask for. Nothing here checks whether it may be done.

A request's values are the arguments of the function here, in order. So the first is the object, and the second is the
name of the attribute or the special method, if there is one.
"""

from __future__ import annotations

import copy
import inspect
import types
from typing import Any

from .proxies import EQUALITIES, OPERATORS

__tracebackhide__ = __unittest = True

_MISSING = object()


def split_arguments(keywords: tuple[str, ...], values: tuple[Any, ...]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if not keywords:
        return values, {}
    return values[: -len(keywords)], dict(zip(keywords, values[-len(keywords) :]))


def call(target: Any, keywords: tuple[str, ...], *values: Any) -> Any:
    args, kwargs = split_arguments(keywords, values)
    return target(*args, **kwargs)


def get_attribute(target: Any, name: str, start: type | None = None) -> Any:
    try:
        if start is None:
            return getattr(target, name)
        return special(target, "__getattribute__", start, (), name)
    except AttributeError:
        if name != "__signature__" or not callable(target):
            raise
    # `inspect` cannot work a signature out from a stand-in, but it takes a ready one from this attribute.
    try:
        return inspect.signature(target)
    except (TypeError, ValueError):
        raise AttributeError(name) from None


def special(target: Any, name: str, start: type | None, keywords: tuple[str, ...], *values: Any) -> Any:
    """Calls a special method as Python would, by looking in the object's class. The search begins at `start`."""
    method = inherited(start, name, target, type(target), _MISSING)
    if method is _MISSING:
        if name in EQUALITIES or name in OPERATORS - {"__contains__"}:
            return NotImplemented
        raise TypeError(f"{type(target).__name__!r} object has no {name}")
    return call(method, keywords, *values)


def inherited(start: type | None, name: str, instance: Any, cls: type, default: Any = None) -> Any:
    """Finds an attribute in the classes of `cls` from `start` on, and binds it."""
    classes = cls.__mro__
    if start is not None:
        classes = classes[classes.index(start) :] if start in classes else start.__mro__
    for base in classes:
        found = base.__dict__.get(name, _MISSING)
        if found is not _MISSING:
            bind = getattr(type(found), "__get__", None)
            return found if bind is None else bind(found, instance, cls)
    if default is None:
        raise AttributeError(name)
    return default


def copy_of(target: Any, is_deep: bool) -> Any:
    return copy.deepcopy(target) if is_deep else copy.copy(target)


def subscript(target: Any, key: Any) -> Any:
    return target[key]


def namespace_names(owner: type | types.ModuleType) -> tuple[str, ...]:
    return tuple(name for name in vars(owner) if type(name) is str and not name.startswith("__holdout"))


def namespace_item(owner: type | types.ModuleType, name: str) -> Any:
    return vars(owner)[name]


def enum_member(cls: Any, name: Any, value: Any) -> Any:
    """A combination of flags is no named member."""
    return cls.__members__[name] if name in cls.__members__ else cls(value)
