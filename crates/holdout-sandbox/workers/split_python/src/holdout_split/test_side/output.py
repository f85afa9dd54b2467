"""Takes in what the code prints, logs and warns, so that the runner's fixtures see it."""

from __future__ import annotations

import contextlib
import linecache
import logging
import sys
from collections.abc import Iterator
from os import write
from typing import Any
from warnings import warn_explicit

from ..bridge import libraries
from ..bridge.errors import BridgeError
from ..guard import access, callers

__tracebackhide__ = __unittest = True

# What one test's code prints past this is dropped, so that a flood cannot fill the runner's capture files.
MAX_BYTES = 8 << 20


def is_runners_stream(stream: Any) -> bool:
    is_original = stream is sys.__stdin__ or stream is sys.__stdout__ or stream is sys.__stderr__
    return is_original or (libraries.is_tool(type(stream).__module__) and not access.is_mock(stream))


@contextlib.contextmanager
def _without_source_lines() -> Iterator[None]:
    """A warning or a traceback quotes lines, which may hold expected values. The code can read some streams."""
    read_lines, linecache.getlines = linecache.getlines, lambda *_args, **_options: []
    try:
        yield
    finally:
        linecache.getlines = read_lines


def _record(logger_name: str, fields: tuple[tuple[str, Any], ...]) -> logging.LogRecord:
    """A formatter acts on a record's standard fields. Given a made-up traceback, it would quote any file."""
    record = logging.LogRecord(logger_name, logging.NOTSET, "", 0, "", (), None)
    standard = set(vars(record)) - {"msg", "args"}
    for name, value in fields:
        if name == "exc_info":
            error: Any = value[1] if type(value) is tuple else None
            record.exc_info = (type(error), error, None) if issubclass(type(error), BaseException) else None
        elif type(name) is not str or hasattr(logging.LogRecord, name):
            continue
        elif name not in standard or type(value) in (str, int, float, type(None)):
            vars(record)[name] = value
    return record


class Output:
    def __init__(self, peer: Any) -> None:
        self._peer = peer
        self.bytes_left = MAX_BYTES
        peer.note_handlers.update(printed=self._print, written=self._write, logged=self._log)
        peer.operations["warn"] = self._warn

    def _admit(self, data: bytes) -> bytes:
        admitted = bytes.__getitem__(data, slice(self.bytes_left))
        self.bytes_left -= len(admitted)
        return admitted

    def _print(self, name: str, data: bytes) -> None:
        stream = self._peer.streams.own[name]
        data = self._admit(data)
        if getattr(stream, "closed", False):
            return
        if hasattr(stream, "buffer"):
            stream.flush()
            stream.buffer.write(data)
        else:
            stream.write(data.decode("utf-8", "replace"))

    def _write(self, descriptor: int, data: bytes) -> None:
        if type(descriptor) is not int or descriptor not in (1, 2):
            raise BridgeError("the code may write only to stdout and stderr")
        write(descriptor, self._admit(data))

    def _log(self, logger: Any, last: Any, fields: tuple[tuple[str, Any], ...]) -> None:
        """`last` is the logger at which the record stops, because the code does not let it propagate further."""
        if type(logger) not in (logging.Logger, logging.RootLogger):
            raise BridgeError("a log record has no logger")
        if self._peer.guard.arrays.is_numpy_loaded:
            self._peer.guard.arrays.check_logged(fields)
        record = _record(logger.name, fields)
        self.bytes_left -= min(self.bytes_left, 100 + len(str(record.msg)))
        while logger is not None and self.bytes_left:
            for handler in logger.handlers:
                if record.levelno >= handler.level:
                    with _without_source_lines():
                        handler.handle(record)
            logger = logger.parent if logger.propagate and logger is not last else None

    def _warn(self, warning: Any, filename: str | None, line: int, module: str) -> None:
        """A warning with no file of its own is meant for the caller, which is the test."""
        if not issubclass(type(warning), Warning):
            raise BridgeError("what the code warned of is no warning")
        registry = None
        if filename is None:
            frame = next((it for it in callers.outside_frames() if not callers.is_import_system(it)), sys._getframe())
            filename, line, module = frame.f_code.co_filename, frame.f_lineno, callers.module_name(frame)
            registry = frame.f_globals.setdefault("__warningregistry__", {})
        with _without_source_lines():
            warn_explicit(warning, type(warning), str(filename), int(line), str(module), registry)
