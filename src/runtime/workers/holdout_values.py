"""Between Python values and their tagged JSON form. Nothing is converted quietly: what has no form is an error."""

from __future__ import annotations

import base64
import collections
import contextlib
import datetime
import decimal
import enum
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView
from types import FunctionType, ModuleType
from typing import Any

TAG = "$holdout"
MAX_DEPTH = 128
MAX_BYTES = 4 << 20
TOO_LARGE = "the result is larger than the limit of 4 MiB"
SECONDS = {"W": 604800, "D": 86400, "H": 3600, "M": 60, "S": 1}

# Makes what a tag of the kind `new` or `tool` stands for.
Make = Callable[[str, Any], Any]

tool_names: dict[Callable[..., Any], str] = {}

# Bound now, as the candidate may patch the json module.
parse_json = json.JSONDecoder().decode
format_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


@contextlib.contextmanager
def any_digits() -> Iterator[None]:
    """Lifts Python's limit on the digits of an integer, for the worker alone."""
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
    if isinstance(value, list):
        return [decode(item, make) for item in value]
    if not isinstance(value, dict):
        return value
    inner: Any
    kind, inner = (value[TAG], value.get("value")) if TAG in value else ("object", value)
    if kind in LEAVES:
        with any_digits():
            return LEAVES[kind](inner)
    if kind == "object":
        return {key: decode(item, make) for key, item in inner.items()}
    if kind in ("new", "tool"):
        return make(kind, inner)
    items = decode(inner, make)
    if kind == "map":
        return {hashable(key): item for key, item in items}
    return tuple(items) if kind == "tuple" else set(map(hashable, items))


def hashable(value: Any) -> Any:
    return frozenset(value) if isinstance(value, set) else value


def read_datetime(text: str) -> datetime.datetime:
    # Before 3.11, Python reads neither Z nor a fraction of any length.
    text = re.sub(r"\.(\d+)", lambda match: f".{match[1]:0<6.6}", text.replace("Z", "+00:00"))
    return datetime.datetime.fromisoformat(text)


def read_duration(text: str) -> datetime.timedelta:
    parts = re.findall(r"([\d.]+)([WDHMS])", text.upper().replace(",", "."))
    microseconds = int(sum(decimal.Decimal(amount) * SECONDS[unit] for amount, unit in parts) * 1_000_000)
    return datetime.timedelta(microseconds=-microseconds if text.startswith("-") else microseconds)


LEAVES: dict[str, Callable[[Any], Any]] = {
    "bigint": int,
    "float": float,
    "bytes": base64.b64decode,
    "date": datetime.date.fromisoformat,
    "datetime": read_datetime,
    "duration": read_duration,
    "decimal": decimal.Decimal,
}


def encode(value: Any) -> bytes:
    data = dumps(plain(value, ()))
    if len(data) > MAX_BYTES:
        raise ValueError(TOO_LARGE)
    return data


def plain(value: Any, parents: tuple[int, ...]) -> Any:
    """Goes by the real type, as `__class__` and `__eq__` can say anything."""
    kind = type(value)
    if value is None or issubclass(kind, (str, int)):
        return value
    if issubclass(kind, float):
        return value if math.isfinite(value) else tag("float", float.__repr__(value))
    if issubclass(kind, (bytes, bytearray, memoryview)):
        return tag("bytes", base64.b64encode(value).decode())
    if issubclass(kind, datetime.datetime):
        has_odd_offset = (value.utcoffset() or datetime.timedelta()).seconds % 60 != 0
        return tag("datetime", (value.astimezone(datetime.timezone.utc) if has_odd_offset else value).isoformat())
    if issubclass(kind, datetime.date):
        return tag("date", value.isoformat())
    if issubclass(kind, datetime.timedelta):
        size = abs(value)
        return tag("duration", f"{'-' * (value.days < 0)}P{size.days}DT{size.seconds}.{size.microseconds:06}S")
    if issubclass(kind, decimal.Decimal):
        return tag("decimal", str(value))
    if kind is FunctionType and value in tool_names:
        return tag("tool", tool_names[value])
    if id(value) in parents:
        raise ValueError("the result holds itself")
    if len(parents) >= MAX_DEPTH:
        raise ValueError("the result is deeper than the limit of 128 levels")
    return plain_container(value, (*parents, id(value)))


def plain_container(value: Any, parents: tuple[int, ...]) -> Any:
    kind = type(value)
    if issubclass(kind, (list, tuple, set, frozenset, range, collections.deque, Iterator, MappingView)):
        items = [plain(item, parents) for item in bounded(value)]
        if issubclass(kind, (set, frozenset)):
            return tag("set", items)
        return tag("tuple", items) if issubclass(kind, tuple) else items
    fields = value if issubclass(kind, Mapping) else public_fields(value)
    if not all(issubclass(type(key), str) for key in fields):
        return tag("map", [[plain(key, parents), plain(item, parents)] for key, item in fields.items()])
    written = {key: plain(item, parents) for key, item in fields.items()}
    return tag("object", written) if TAG in written else written


def public_fields(value: Any) -> dict[str, Any]:
    if isinstance(value, enum.Enum):
        return {"name": value.name, "value": value.value}
    names = list(getattr(value, "__dict__", ()))
    for base in type(value).__mro__:
        slots = vars(base).get("__slots__", ())
        names += [slots] if isinstance(slots, str) else slots
    fields = {name: getattr(value, name) for name in names if not name.startswith("_") and hasattr(value, name)}
    # A function, a Fraction or a Path keeps its state where fields do not show it.
    origin = getattr(sys.modules.get(type(value).__module__), "__file__", None) or ""
    is_opaque = not fields and not origin.startswith("/workspace/")
    if is_opaque or isinstance(value, (type, ModuleType, BaseException)) or type(value).__name__ == "function":
        raise TypeError(f"the result holds a value of type {type(value).__name__}")
    return fields


def bounded(items: Iterable[Any]) -> Iterator[Any]:
    """A generator may have no end. Each item takes at least two bytes."""
    for count, item in enumerate(items):
        if count > MAX_BYTES // 2:
            raise ValueError(TOO_LARGE)
        yield item


def tag(kind: str, value: Any) -> dict[str, Any]:
    return {TAG: kind, "value": value}
