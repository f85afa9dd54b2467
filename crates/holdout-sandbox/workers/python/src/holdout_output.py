"""Notes what a call prints, which is its result where it returns nothing. The text still goes where it was sent."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

from holdout_contents import Ready
from holdout_scalars import tag, write_bytes

MAX_BYTES = 1 << 20
# What these print has times and line numbers, and is about the program rather than from it.
DIAGNOSTIC_PACKAGES = ("logging", "warnings", "_py_warnings", "traceback", "loguru", "structlog")


class Tap:
    """On one stream. It is the stream's own object that gets a new `write`, since the code may hold that already."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.target = getattr(stream, "buffer", stream)
        self.printed = bytearray()
        self.flush()
        self.replaced = vars(self.target).get("write")
        self.pass_on = self.target.write
        self.target.write = self.write

    def write(self, data: Any) -> Any:
        written = self.pass_on(data)
        caller = str(sys._getframe(1).f_globals.get("__name__"))
        if len(self.printed) <= MAX_BYTES and caller.partition(".")[0] not in DIAGNOSTIC_PACKAGES:
            self.printed += data.encode("utf-8", "backslashreplace") if isinstance(data, str) else data
        return written

    def flush(self) -> None:
        with contextlib.suppress(Exception):
            if not getattr(self.stream, "write_through", True):
                self.stream.flush()

    def remove(self) -> None:
        self.flush()
        if self.replaced is None:
            vars(self.target).pop("write", None)
        else:
            self.target.write = self.replaced

    def form(self) -> Any:
        if len(self.printed) > MAX_BYTES:
            return tag("unseen", "the call printed more than the limit of 1 MiB")
        try:
            return self.printed.decode()
        except UnicodeDecodeError:
            return write_bytes(self.printed)


class Printed:
    """A context in which both streams are tapped."""

    def __enter__(self) -> Printed:
        self.taps: dict[str, Tap] = {}
        for name in ("stdout", "stderr"):
            # The code may have put anything in a stream's place, even `None`.
            with contextlib.suppress(AttributeError, TypeError):
                self.taps[name] = Tap(getattr(sys, name))
        return self

    def __exit__(self, *_: object) -> None:
        for tap in reversed(self.taps.values()):
            tap.remove()

    def or_result(self, result: Any) -> Any:
        """The result, unless that is `None` and something was printed."""
        if result is not None:
            return result
        streams = {name: tap.form() for name, tap in self.taps.items() if tap.printed}
        return Ready(tag("printed", streams)) if streams else None
