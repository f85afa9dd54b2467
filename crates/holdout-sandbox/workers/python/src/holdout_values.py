"""Converts between Python values and their forms, which are the tagged JSON that docs/values.md describes.

Nothing is converted quietly: a value that has no form is an error.
"""

from __future__ import annotations

import contextlib
import enum
import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

import holdout_classes as classes
import holdout_fork as fork
import holdout_routes as routes
import holdout_scalars as scalars
import holdout_writer as writer
from holdout_contents import MAX_BYTES, TOO_LARGE
from holdout_scalars import TAG

# Makes the instance or the function that a `new` or `tool` tag stands for, given the tag's kind and its value.
Make = Callable[[str, Any], Any]

tool_names = writer.tool_names

# These functions are bound on import, as the candidate may patch the json module later.
parse_json = json.JSONDecoder().decode
format_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


@contextlib.contextmanager
def any_digits() -> Iterator[None]:
    """Lifts Python's limit on the digits of an integer, for the worker alone."""
    # An older Python has neither the limit nor these functions. `int` then stands in for them, and does nothing.
    limit = getattr(sys, "get_int_max_str_digits", int)()
    set_limit = getattr(sys, "set_int_max_str_digits", int)
    set_limit(0)
    try:
        yield
    finally:
        set_limit(limit)


def loads(data: bytes) -> Any:
    try:
        return parse_json(data.decode())
    except ValueError:
        with any_digits():
            return parse_json(data.decode())


def dumps(plain: Any) -> bytes:
    try:
        text = format_json(plain)
    except ValueError:
        with any_digits():
            text = format_json(plain)
    # Half a surrogate pair becomes the escape that JSON has for it.
    return text.encode("utf-8", "backslashreplace")


def decode(value: Any, make: Make) -> Any:
    """Makes the Python value that a form stands for."""
    if isinstance(value, list):
        return [decode(item, make) for item in value]
    if not isinstance(value, dict):
        return value
    inner: Any
    if TAG in value:
        kind = value[TAG]
        inner = value.get("value")
    else:
        kind = "object"
        inner = value
    if kind in scalars.READERS:
        with any_digits():
            return scalars.READERS[kind](inner)
    if kind == "object":
        return {key: decode(item, make) for key, item in inner.items()}
    if kind == "enum":
        return enum_member(inner["class"], inner["name"], decode(inner["value"], make))
    if kind in ("new", "tool"):
        return make(kind, inner)
    items = decode(inner, make)
    if kind == "map":
        return {hashable(key): item for key, item in items}
    return tuple(items) if kind == "tuple" else set(map(hashable, items))


def hashable(value: Any) -> Any:
    return frozenset(value) if isinstance(value, set) else value


def enum_member(class_name: str, name: str | None, value: Any) -> Any:
    """Finds the member that an `enum` form stands for.

    A form names no module, so the class is looked for among those that have been loaded, the project's first.
    """
    found = {kind for kind in subclasses(enum.Enum) if kind.__name__ == class_name}
    own = {kind for kind in found if classes.is_own(kind)}
    matches = own or found
    if len(matches) != 1:
        raise LookupError(f"the module has loaded {len(matches)} enums named {class_name}, and one is needed")
    [kind] = matches
    # A combination of flags has no name of its own, so it is made from its value.
    return kind[name] if name in kind.__members__ else kind(value)


def subclasses(kind: Any) -> Iterator[Any]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from subclasses(subclass)


def encode(value: Any, must_not_disturb: bool = False) -> bytes:
    """Returns a value's form as JSON, or raises `NoForm`.

    Reading a property can fill a cache, which later steps would find stale. With `must_not_disturb`, a fork reads the
    properties instead. If the fork fails, this process reads them after all.
    """
    value_writer = writer.Writer()
    form = value_writer.write(value, routes.TOP)

    def finish() -> bytes:
        value_writer.read_properties()
        data = dumps(form)
        if len(data) > MAX_BYTES:
            value_writer.drop_computed()
            data = dumps(form)
        return data

    data = None
    if must_not_disturb and value_writer.waiting:
        data = fork.in_a_copy(finish)
    if not data:
        data = finish()
    if len(data) > MAX_BYTES:
        raise scalars.NoForm(TOO_LARGE)
    return data


def error_fields(error: BaseException) -> Any:
    """Returns the form of what an error has besides its class and its message."""
    try:
        return loads(encode(error))["value"].get("properties", {})
    except Exception as reason:
        return {"[all]": scalars.tag("unseen", str(reason))}
