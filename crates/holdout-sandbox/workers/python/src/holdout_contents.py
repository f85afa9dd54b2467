"""Takes the contents of values that are like a list, a mapping, a stream or a table, as plain values."""

from __future__ import annotations

import collections
import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView, Set
from typing import Any

import holdout_scalars as scalars
from holdout_scalars import NoForm

MAX_BYTES = 4 << 20
MANY_ITEMS = 100
TOO_LARGE = "the result is larger than the limit of 4 MiB"


class Ready:
    """Wraps a value that is in its written form already, so that the writer passes it on as it is."""

    def __init__(self, form: Any) -> None:
        self.form = form


class Contents:
    """Holds a value's items, and the `details` that a caller can see besides them, such as the order of its keys."""

    def __init__(self, items: Any, **details: Any) -> None:
        self.items = items
        self.details = {f"[{name}]": detail for name, detail in details.items()}


def of(value: Any) -> Contents | None:
    """Returns the contents of a value, or `None` if it is only an instance.

    The value's real type decides, since `__class__` can say anything.
    """
    kind = type(value)
    for base in kind.__mro__:
        key = scalars.key_of(base)
        if key in LIBRARY_TYPES:
            return LIBRARY_TYPES[key](value)
        if key in scalars.WRITERS:
            zone = scalars.zone_of(value)
            scalar = Ready(scalars.WRITERS[key](value))
            return Contents(scalar, zone=zone) if zone else Contents(scalar)
    if is_stream(value):
        return Contents(Ready(stream(value)))
    if issubclass(kind, tuple):
        names = getattr(kind, "_fields", None) or getattr(kind, "__match_args__", None)
        return Contents(tuple(value), names=list(names)) if names else Contents(tuple(value))
    if issubclass(kind, collections.OrderedDict):
        return Contents(dict(value.items()), order=list(value))
    if issubclass(kind, Mapping):
        return Contents(Pairs(listed(value.items())))
    if issubclass(kind, collections.deque):
        return Contents(list(value), maxlen=value.maxlen)
    if issubclass(kind, (list, MappingView)):
        return Contents(listed(value))
    if issubclass(kind, (set, frozenset)):
        return Contents(set(value))
    return None


class Pairs:
    """Holds a mapping's items. A dict could not hold them all, as a mapping may have equal or unhashable keys."""

    def __init__(self, pairs: list[tuple[Any, Any]]) -> None:
        self.pairs = pairs


def listed(items: Iterable[Any]) -> list[Any]:
    """Lists the items, or raises `NoForm` if there are too many, since an iterator may have no end.

    Each item takes at least two bytes, which gives the longest list that can be within the size limit.
    """
    most = MAX_BYTES // 2
    taken = list(itertools.islice(items, most + 1))
    if len(taken) > most:
        raise NoForm(TOO_LARGE)
    return taken


def iterated(value: Any) -> Any:
    """Returns what iterating over an instance gives: a list, or a set if the instance is one and so has no order."""
    items = listed(value)
    return set(items) if isinstance(value, Set) else items


def by_key(value: Any) -> Pairs:
    """Returns the entries of what is like a mapping. Iterating over it would give only its keys, or only its values."""
    return Pairs([(key, value[key]) for key in listed(value.keys())])


def has_many_items(value: Any) -> bool:
    try:
        return any(True for _ in itertools.islice(value, MANY_ITEMS, MANY_ITEMS + 1))
    except Exception:
        return False


def is_stream(value: Any) -> bool:
    is_temporary_file = scalars.key_of(type(value))[0] == "tempfile" and hasattr(value, "read")
    return is_temporary_file or issubclass(type(value), io.IOBase)


def is_iterator(value: Any) -> bool:
    """Tells whether a value is an iterator, but no stream: iterating over that gives only what follows its position."""
    return issubclass(type(value), Iterator) and not is_stream(value)


def stream(value: Any) -> Any:
    """Returns the form of a stream: all that it holds, and its position."""
    try:
        content, position = read_whole(value)
    except (OSError, ValueError) as error:
        raise NoForm(f"the result holds a stream of type {type(value).__name__} that cannot be read") from error
    if len(content) > MAX_BYTES:
        raise NoForm(TOO_LARGE)
    written = content if isinstance(content, str) else scalars.write_bytes(content)
    return scalars.tag("stream", {"contents": written, "position": position})


def read_whole(value: Any) -> tuple[Any, int]:
    """Returns a stream's content and position. If it can seek, it is left where it was, for the later steps."""
    if hasattr(value, "getvalue"):
        return value.getvalue(), value.tell()
    if hasattr(value, "seekable") and not value.seekable():
        return value.read(MAX_BYTES + 1), 0
    position = value.tell()
    value.seek(0)
    try:
        return value.read(MAX_BYTES + 1), position
    finally:
        value.seek(position)


def numpy_items(value: Any) -> Any:
    """Returns a numpy scalar or array as plain numbers, booleans and lists."""
    if value.size > MAX_BYTES // 2:
        raise NoForm(TOO_LARGE)
    # `tolist` would give a time in nanoseconds as a bare integer, and a long double as itself.
    is_text = value.dtype.kind in "mM" or value.dtype.char in "gG"
    return value.astype(str).tolist() if is_text else value.tolist()


def is_plain_numpy(value: Any) -> bool:
    """Tells whether a value is numpy's and its items say all about it. Those of a subclass, time or record do not."""
    package, name = scalars.key_of(type(value))
    if package != "numpy":
        return False
    is_scalar = any(scalars.key_of(base) == ("numpy", "generic") for base in type(value).__mro__)
    # The letters stand for a duration, a date and a record.
    return (is_scalar or name == "ndarray") and value.dtype.kind not in "mMV"


def numpy_value(value: Any) -> Contents:
    return Contents(numpy_items(value), type=str(value.dtype))


def pandas_type(column: Any) -> Any:
    kind = column.dtype
    if str(kind) != "category":
        return str(kind)
    return {"categories": kind.categories.tolist(), "ordered": bool(kind.ordered)}


def pandas_labels(index: Any) -> Any:
    return {"labels": index.tolist(), "names": list(index.names)}


def pandas_frame(frame: Any) -> Contents:
    columns = [frame.iloc[:, position] for position in range(frame.shape[1])]
    return Contents(
        [column.tolist() for column in columns],
        columns=pandas_labels(frame.columns),
        index=pandas_labels(frame.index),
        types=[pandas_type(column) for column in columns],
    )


def pandas_series(series: Any) -> Contents:
    return Contents(series.tolist(), name=series.name, index=pandas_labels(series.index), type=pandas_type(series))


def pattern_match(match: Any) -> Contents:
    spans = [match.span(group) for group in range(match.re.groups + 1)]
    return Contents([match.group(), *match.groups()], spans=spans, names=dict(match.re.groupindex))


def xml_element(element: Any) -> Contents:
    name = element.tag if isinstance(element.tag, str) else element.tag.__name__
    return Contents(list(element), tag=name, attributes=dict(element.attrib), text=element.text, tail=element.tail)


# These types need readers of their own, because the `repr` of each leaves a part of the value out.
LIBRARY_TYPES: dict[tuple[str, str], Callable[[Any], Contents]] = {
    ("array", "array"): lambda value: Contents(value.tolist(), type=value.typecode),
    ("numpy", "generic"): numpy_value,
    ("numpy", "ndarray"): numpy_value,
    ("pandas", "DataFrame"): pandas_frame,
    ("pandas", "ExtensionArray"): lambda value: Contents(list(value), type=pandas_type(value)),
    ("pandas", "Index"): lambda value: Contents(value.tolist(), names=list(value.names), type=pandas_type(value)),
    ("pandas", "NAType"): lambda _: Contents("NA"),
    ("pandas", "NaTType"): lambda _: Contents("NaT"),
    ("pandas", "Series"): pandas_series,
    ("re", "Match"): pattern_match,
    ("xml", "Element"): xml_element,
}


def is_library_type(kind: type) -> bool:
    return any(scalars.key_of(base) in LIBRARY_TYPES for base in kind.__mro__)
