"""Writes and reads the tagged forms of values that have no parts to look into: bytes, times, paths and the like."""

from __future__ import annotations

import base64
import datetime
import decimal
import math
import re
from collections.abc import Callable
from typing import Any

import holdout_loader as loader

TAG = "$holdout"
SECONDS = {"W": 604800, "D": 86400, "H": 3600, "M": 60, "S": 1}
PATTERN_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "L": re.LOCALE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}

Write = Callable[[Any], Any]


class NoForm(Exception):
    """Says that a value cannot be written. The message names the type or the limit."""


def tag(kind: str, value: Any) -> dict[str, Any]:
    return {TAG: kind, "value": value}


def write_float(value: float) -> Any:
    return float.__float__(value) if math.isfinite(value) else tag("float", float.__repr__(value))


def write_bytes(value: Any) -> Any:
    return tag("bytes", base64.b64encode(value).decode())


def write_datetime(value: datetime.datetime) -> Any:
    # The format has no place for the seconds of an offset, which some historical time zones have.
    offset = value.utcoffset() or datetime.timedelta()
    if offset.seconds % 60 != 0:
        value = value.astimezone(datetime.timezone.utc)
    return tag("datetime", value.isoformat())


def zone_of(value: Any) -> str | None:
    """Returns the name of a time's zone, or `None` if it has none or is UTC.

    The name matters because two zones can have the same offset today and different ones in summer.
    """
    zone = value.tzinfo if isinstance(value, (datetime.datetime, datetime.time)) else None
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return name if isinstance(name, str) and name != "UTC" else None


def write_duration(value: datetime.timedelta) -> Any:
    sign = "-" if value.days < 0 else ""
    size = abs(value)
    # pandas counts nanoseconds too.
    nanoseconds = getattr(size, "nanoseconds", 0)
    fraction = f"{size.microseconds:06}{nanoseconds:03}" if nanoseconds else f"{size.microseconds:06}"
    return tag("duration", f"{sign}P{size.days}DT{size.seconds}.{fraction}S")


def write_pattern(value: re.Pattern[Any]) -> Any:
    source = value.pattern if isinstance(value.pattern, str) else write_bytes(value.pattern)
    flags = "".join(letter for letter, flag in PATTERN_FLAGS.items() if value.flags & flag)
    return tag("regexp", {"source": source, "flags": flags})


def write_path(value: Any) -> Any:
    return tag("path", str(value))


# The keys are those of `key_of`, so that the worker need not import a module to know its classes.
WRITERS: dict[tuple[str, str], Write] = {
    ("builtins", "str"): str.__str__,
    ("builtins", "int"): int.__int__,
    ("builtins", "float"): write_float,
    ("builtins", "bytes"): write_bytes,
    ("builtins", "bytearray"): write_bytes,
    ("builtins", "memoryview"): lambda value: write_bytes(value.tobytes()),
    ("builtins", "complex"): lambda value: tag("complex", [write_float(value.real), write_float(value.imag)]),
    ("builtins", "range"): lambda value: tag("range", [value.start, value.stop, value.step]),
    ("datetime", "datetime"): write_datetime,
    ("datetime", "date"): lambda value: tag("date", value.isoformat()),
    ("datetime", "time"): lambda value: tag("time", value.isoformat()),
    ("datetime", "timedelta"): write_duration,
    ("decimal", "Decimal"): lambda value: tag("decimal", decimal.Decimal.__str__(value)),
    ("fractions", "Fraction"): lambda value: tag("fraction", f"{value.numerator}/{value.denominator}"),
    ("pathlib", "PosixPath"): write_path,
    ("pathlib", "PurePosixPath"): write_path,
    ("pathlib", "PurePath"): write_path,
    ("re", "Pattern"): write_pattern,
    ("uuid", "UUID"): lambda value: tag("uuid", str(value)),
}


def key_of(kind: type) -> tuple[str, str]:
    """Returns the name of a class's top-level package, and the class's own name."""
    return str(kind.__module__).partition(".")[0], kind.__name__


def with_six_decimals(text: str) -> str:
    """Rewrites a time for Python before 3.11, which reads neither `Z` nor a fraction of just any length."""
    return re.sub(r"\.(\d+)", lambda match: f".{match[1]:0<6.6}", text.replace("Z", "+00:00"))


def read_duration(text: str) -> datetime.timedelta:
    parts = re.findall(r"([\d.]+)([WDHMS])", text.upper().replace(",", "."))
    microseconds = int(sum(decimal.Decimal(amount) * SECONDS[unit] for amount, unit in parts) * 1_000_000)
    return datetime.timedelta(microseconds=-microseconds if text.startswith("-") else microseconds)


def read_part(part: Any) -> Any:
    """Reads a part of a complex number or of a pattern, which may be tagged itself."""
    return READERS[part[TAG]](part["value"]) if isinstance(part, dict) else part


def read_pattern(value: dict[str, Any]) -> re.Pattern[Any]:
    flags = sum(PATTERN_FLAGS[letter] for letter in set(value.get("flags", "")))
    return re.compile(read_part(value["source"]), flags)


def reader_from(module: str, name: str) -> Callable[[Any], Any]:
    """Returns a reader that calls the class `name` of `module`.

    The module is imported only when a case needs it, as each import adds to the start of every container.
    """

    def read(text: str) -> Any:
        with loader.standard_path():
            return getattr(__import__(module), name)(text)

    return read


READERS: dict[str, Callable[[Any], Any]] = {
    "bigint": int,
    "float": float,
    "bytes": base64.b64decode,
    "complex": lambda parts: complex(*map(read_part, parts)),
    "date": datetime.date.fromisoformat,
    "datetime": lambda text: datetime.datetime.fromisoformat(with_six_decimals(text)),
    "decimal": decimal.Decimal,
    "duration": read_duration,
    "fraction": reader_from("fractions", "Fraction"),
    "path": reader_from("pathlib", "Path"),
    "range": lambda bounds: range(*bounds),
    "regexp": read_pattern,
    "time": lambda text: datetime.time.fromisoformat(with_six_decimals(text)),
    "uuid": reader_from("uuid", "UUID"),
}
