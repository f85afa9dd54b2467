"""Forwards what the code prints, logs and warns to the tests."""

from __future__ import annotations

import io
import logging
import os
import sys
import warnings
from os import SEEK_END, ftruncate, getpid, lseek, pread, write
from typing import Any

from .. import project
from ..bridge.peer import Note
from ..bridge.streams import Streams
from .peer import CodePeer

# Text is sent with the next message, or as soon as this much is waiting.
_MAX_WAITING_BYTES = 1 << 20
_MAX_DESCRIPTOR_BYTES = 4 << 20


class _Printed(io.BufferedIOBase):
    """The bytes under this side's own `sys.stdout` or `sys.stderr`."""

    mode = "wb"

    def __init__(self, output: Output, name: str, descriptor: int) -> None:
        self._output = output
        self._stream = name
        self._descriptor = descriptor
        self._process = getpid()
        self.name = f"<{name}>"

    def write(self, data: Any) -> int:
        if isinstance(data, str):
            raise TypeError("a bytes-like object is required, not 'str'")
        data = bytes(data)
        if getpid() != self._process:
            # A forked process may end before it sends another message.
            return write(self._descriptor, data)
        for start in range(0, len(data), _MAX_WAITING_BYTES):
            part = data[start : start + _MAX_WAITING_BYTES]
            self._output.queue(("printed", self._stream, part), len(part))
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        """The stream serves every test, so it stays open."""


class Output:
    def __init__(self, peer: CodePeer) -> None:
        self._peer = peer
        self._waiting_bytes = 0
        self._files: dict[int, int] = {}
        for name, descriptor in (("stdout", 1), ("stderr", 2)):
            self._files[descriptor] = file = project.open_private_file(name)
            os.dup2(file, descriptor)
            stream = io.TextIOWrapper(_Printed(self, name, descriptor), "utf-8", "backslashreplace", write_through=True)
            setattr(sys, name, stream)
        own = (sys.stdin, sys.stdout, sys.stderr)
        peer.streams = Streams(peer, lambda stream: any(stream is it for it in own), lambda _name: True)
        peer.note_sources.append(self._note_descriptors)

        warnings.simplefilter("always")
        warnings._showwarnmsg_impl = self._warn  # type: ignore[attr-defined]
        # From Python 3.14 on, this module holds the function that is called.
        if "_py_warnings" in sys.modules:
            sys.modules["_py_warnings"]._showwarnmsg_impl = self._warn  # type: ignore[attr-defined]
        self._forward_logs()

    def queue(self, note: Note, size: int) -> None:
        self._peer.queued_notes.append(note)
        self._waiting_bytes += size + 100
        if self._waiting_bytes > _MAX_WAITING_BYTES:
            self._peer.request("sync")

    def _note_descriptors(self, notes: list[Note]) -> None:
        self._waiting_bytes = 0
        for descriptor, file in self._files.items():
            size = lseek(file, 0, SEEK_END)
            if size:
                notes.append(("written", descriptor, pread(file, min(size, _MAX_DESCRIPTOR_BYTES), 0)))
                ftruncate(file, 0)
                lseek(file, 0, 0)

    def _warn(self, shown: warnings.WarningMessage) -> None:
        """The tests' side applies its filters now, because one may turn the warning into an error."""
        frame: Any = sys._getframe()
        while frame is not None and frame.f_code.co_filename != shown.filename:
            frame = frame.f_back
        module = "" if frame is None else frame.f_globals.get("__name__", "")
        is_for_caller = "/holdout_split/" in shown.filename or shown.filename in ("sys", "<sys>")
        self._peer.request("warn", shown.message, None if is_for_caller else shown.filename, shown.lineno, module)

    def _forward_logs(self) -> None:
        call_handlers = logging.Logger.callHandlers

        def forward(logger: logging.Logger, record: logging.LogRecord) -> None:
            last = logger
            while last.propagate and last.parent is not None:
                last = last.parent
            fields = dict(vars(record))
            if record.exc_info and record.exc_info[1] is not None:
                fields["exc_text"] = logging.Formatter().formatException(record.exc_info)
            self.queue(("logged", _plain(logger), _plain(last), tuple(fields.items())), 500)
            # With no handler, `logging` would print the record. The runner always has one.
            if logger.hasHandlers():
                call_handlers(logger, record)

        logging.Logger.callHandlers = forward  # type: ignore[assignment, method-assign]


def _plain(logger: logging.Logger) -> logging.Logger:
    """A logger crosses by its name, but only if it is of the standard class."""
    return logger if type(logger) in (logging.Logger, logging.RootLogger) else logging.Logger(logger.name)
