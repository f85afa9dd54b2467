"""Takes standard immutable values apart, and rebuilds them.

Each type has its own builder, so the other side can choose the parts and never the function that gets them.
A module is imported only when one of its values first arrives.
"""

from __future__ import annotations

import datetime
import types
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Callable, NamedTuple

from .errors import BridgeError

# freezegun replaces these classes wherever a module has one as a variable, but not inside a dict.
_REAL: dict[str, Any] = {name: getattr(datetime, name) for name in ("date", "datetime", "time", "timedelta")}

_DATE = ("year", "month", "day")
_TIME = ("hour", "minute", "second", "microsecond", "tzinfo", "fold")


class ValueType(NamedTuple):
    take_apart: Callable[[Any], Sequence[Any]]
    build: Callable[..., Any]


def _fields(*names: str) -> Callable[[Any], Sequence[Any]]:
    return lambda value: [getattr(value, name) for name in names]


def _text(value: Any) -> Sequence[Any]:
    return [str(value)]


def _constructor(module: str, name: str) -> Callable[..., Any]:
    return lambda *parts: getattr(import_module(module), name)(*parts)


def _with_fold(name: str) -> Callable[..., Any]:
    return lambda *parts: _REAL[name](*parts[:-1], fold=parts[-1])


def _zone_parts(zone: Any) -> Sequence[Any]:
    return [] if zone is datetime.timezone.utc else zone.__getinitargs__()


def _build_zone(*parts: Any) -> Any:
    return datetime.timezone(*parts) if parts else datetime.timezone.utc


def _build_pattern(pattern: Any, flags: int) -> Any:
    debug_flag = 128
    return import_module("re").compile(pattern, flags & ~debug_flag)


def _build_parameter(name: str, kind: int, default: Any, annotation: Any) -> Any:
    return import_module("inspect").Parameter(str.__str__(name), kind, default=default, annotation=annotation)


def _build_signature(returns: Any, *parameters: Any) -> Any:
    if any(type(parameter) is not import_module("inspect").Parameter for parameter in parameters):
        raise BridgeError("a signature holds something that is no parameter")
    return import_module("inspect").Signature(parameters, return_annotation=returns)


def _build_named_tuple(module: str, name: str) -> Callable[..., Any]:
    return lambda *parts: getattr(import_module(module), name)(parts)


def dtype_parts(dtype: Any) -> Sequence[Any]:
    return [dtype.str if dtype.names is None else tuple(dtype.descr)]


def build_dtype(description: Any) -> Any:
    return import_module("numpy").dtype(description if type(description) is str else list(description))


def _build_numpy_scalar(description: Any, data: bytes) -> Any:
    dtype = build_dtype(description)
    if dtype.hasobject:
        # The bytes would be taken for addresses.
        raise BridgeError("a numpy scalar cannot hold objects")
    return import_module("numpy").frombuffer(data, dtype)[0] if dtype.itemsize else dtype.type()


_URL_TUPLES = ("ParseResult", "SplitResult", "DefragResult")
_ADDRESSES = ("IPv4Address", "IPv6Address", "IPv4Network", "IPv6Network", "IPv4Interface", "IPv6Interface")
_PATHS = ("PosixPath", "PurePosixPath", "PureWindowsPath")

# The key is the top-level package and the name of the class.
TYPES: dict[str, ValueType] = {
    "builtins.int": ValueType(lambda number: [hex(number)], lambda digits: int(digits, 16)),
    "builtins.bytes": ValueType(lambda data: [data.decode("latin-1")], lambda text: str.encode(text, "latin-1")),
    "builtins.complex": ValueType(_fields("real", "imag"), complex),
    "builtins.frozenset": ValueType(list, lambda *items: frozenset(items)),
    "builtins.range": ValueType(_fields("start", "stop", "step"), range),
    "builtins.slice": ValueType(_fields("start", "stop", "step"), slice),
    "builtins.memoryview": ValueType(lambda view: [view.tobytes()], memoryview),
    "builtins.ellipsis": ValueType(lambda _: [], lambda: ...),
    "builtins.NotImplementedType": ValueType(lambda _: [], lambda: NotImplemented),
    "builtins.mappingproxy": ValueType(lambda view: [dict(view)], types.MappingProxyType),
    "datetime.date": ValueType(_fields(*_DATE), _REAL["date"]),
    "datetime.time": ValueType(_fields(*_TIME), _with_fold("time")),
    "datetime.datetime": ValueType(_fields(*_DATE, *_TIME), _with_fold("datetime")),
    "datetime.timedelta": ValueType(_fields("days", "seconds", "microseconds"), _REAL["timedelta"]),
    "datetime.timezone": ValueType(_zone_parts, _build_zone),
    "freezegun.FakeDate": ValueType(_fields(*_DATE), _REAL["date"]),
    "freezegun.FakeDatetime": ValueType(_fields(*_DATE, *_TIME), _with_fold("datetime")),
    "zoneinfo.ZoneInfo": ValueType(_fields("key"), _constructor("zoneinfo", "ZoneInfo")),
    "time.struct_time": ValueType(tuple, _build_named_tuple("time", "struct_time")),
    "os.terminal_size": ValueType(tuple, _build_named_tuple("os", "terminal_size")),
    "decimal.Decimal": ValueType(_text, _constructor("decimal", "Decimal")),
    "fractions.Fraction": ValueType(_fields("numerator", "denominator"), _constructor("fractions", "Fraction")),
    "uuid.UUID": ValueType(_text, _constructor("uuid", "UUID")),
    "re.Pattern": ValueType(_fields("pattern", "flags"), _build_pattern),
    "logging.Logger": ValueType(_fields("name"), _constructor("logging", "getLogger")),
    "logging.RootLogger": ValueType(lambda _: [], _constructor("logging", "getLogger")),
    "http.HTTPStatus": ValueType(lambda status: [int(status)], _constructor("http", "HTTPStatus")),
    "inspect._ParameterKind": ValueType(lambda kind: [int(kind)], _constructor("inspect", "_ParameterKind")),
    "inspect.Parameter": ValueType(_fields("name", "kind", "default", "annotation"), _build_parameter),
    "inspect.Signature": ValueType(lambda it: [it.return_annotation, *it.parameters.values()], _build_signature),
    "numpy.dtype": ValueType(dtype_parts, build_dtype),
    "numpy.generic": ValueType(lambda it: [*dtype_parts(it.dtype), it.tobytes()], _build_numpy_scalar),
    **{f"urllib.{name}": ValueType(tuple, _constructor("urllib.parse", name)) for name in _URL_TUPLES},
    **{f"ipaddress.{name}": ValueType(_text, _constructor("ipaddress", name)) for name in _ADDRESSES},
    **{f"pathlib.{name}": ValueType(_text, _constructor("pathlib", name)) for name in _PATHS},
}


# Only these may have a stand-in among their parts. The others' builders would believe whatever it says.
HOLD_OBJECTS = frozenset(
    """builtins.frozenset builtins.mappingproxy builtins.slice datetime.datetime datetime.time freezegun.FakeDatetime
    inspect.Parameter inspect.Signature urllib.DefragResult urllib.ParseResult urllib.SplitResult""".split()
)

# These keep the text that they were made of, which may be of a subclass, such as an enum.
HOLD_TEXT = frozenset(["logging.Logger", "re.Pattern", "zoneinfo.ZoneInfo"])


def key_of(cls: type) -> str:
    """Gives the key that a class has in `TYPES` or in `containers.KINDS`, if it is in either."""
    package = str(cls.__module__).partition(".")[0]
    if package == "numpy":
        for base in cls.__mro__:
            if base.__name__ in ("dtype", "generic"):
                return f"numpy.{base.__name__}"
    return f"{package}.{cls.__name__}"


# The immutable classes whose subclasses keep their value in the stand-in, because C code reads it from there.
# Each function gives the arguments for `__new__`, and goes round whatever the subclass overrides.
STORED_VALUES: dict[str, Callable[[Any], Sequence[Any]]] = {
    "builtins.str": lambda text: [str.__str__(text)],
    "builtins.bytes": lambda data: [bytes(memoryview(data))],
    "builtins.int": lambda number: [int.__add__(number, 0)],
    "builtins.float": lambda number: [float.__mul__(number, 1.0)],
    "builtins.complex": lambda number: [complex.__mul__(number, 1)],
    "builtins.tuple": lambda items: [tuple(tuple.__iter__(items))],
    "builtins.frozenset": lambda items: [tuple(frozenset.__iter__(items))],
    "decimal.Decimal": lambda number: [import_module("decimal").Decimal.__str__(number)],
    "datetime.datetime": _fields(*_DATE, *_TIME[:-1]),
    "datetime.date": _fields(*_DATE),
    "datetime.time": _fields(*_TIME[:-1]),
    "datetime.timedelta": _fields("days", "seconds", "microseconds"),
}
