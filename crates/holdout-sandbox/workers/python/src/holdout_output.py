"""Records what a call prints, because that is its result if it returns nothing. The text still reaches its stream."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

from holdout_contents import Ready
from holdout_scalars import tag, write_bytes

MAX_BYTES = 1 << 20
# These packages' output is left out: it has times and line numbers, and is about the program rather than from it.
DIAGNOSTIC_PACKAGES = ("logging", "warnings", "_py_warnings", "traceback", "loguru", "structlog")


class Tap:
    """Records what is written to one stream.

    It replaces `write` on the stream's own object, rather than the stream in `sys`, since the code may hold the stream
    already.
    """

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
        """Flushes a stream that buffers text, so that the text passes the tap during the call that printed it."""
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
        """Returns what was printed: as text, as bytes if it is not UTF-8, or as `unseen` if it is too long."""
        if len(self.printed) > MAX_BYTES:
            return tag("unseen", "the call printed more than the limit of 1 MiB")
        try:
            return self.printed.decode()
        except UnicodeDecodeError:
            return write_bytes(self.printed)


class Printed:
    """Taps stdout and stderr for the length of a `with` block."""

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
        """Returns `result`, or what was printed if the result is `None` and something was."""
        if result is not None:
            return result
        streams = {name: tap.form() for name, tap in self.taps.items() if tap.printed}
        return Ready(tag("printed", streams)) if streams else None
