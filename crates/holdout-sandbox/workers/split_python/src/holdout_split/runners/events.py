"""Writes the lines that the host reads.

Each starts with a key that the code never sees. So code that has a test write to their descriptor forges no outcome.
"""

from __future__ import annotations

import os
from json.encoder import encode_basestring
from os import _exit, fstat, ftruncate, lseek, pread, write
from typing import Any, NoReturn

from .. import project

_MAX_TEXT = 16_000
_MAX_REASON = 300
_PERMITS_IN_A_LINE = 5000


class Fatal(Exception):
    """Nothing can run."""

    def __init__(self, cause: str, text: str) -> None:
        super().__init__(text)
        self.cause = cause


def shorten(text: str, most: int = _MAX_TEXT) -> str:
    """The start of an explanation has the test's source, and its end has the error."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n… {len(text) - most:,} characters left out …\n{text[-most // 2 :]}"


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:_MAX_REASON]


def _json(value: Any) -> str:
    """A test may have patched `json`."""
    if isinstance(value, str):
        return encode_basestring(value.encode("utf-8", "backslashreplace").decode())
    if isinstance(value, list):
        return f"[{','.join(map(_json, value))}]"
    return {None: "null", True: "true", False: "false"}[value] if type(value) is not int else str(value)


class Events:
    def __init__(self, key: str) -> None:
        self._key = key
        self.descriptor = os.dup(1)
        # All that the runner and the tests print goes to this file. Its end explains a fatal error.
        self._log = project.open_private_file("log")
        os.dup2(self._log, 1)
        os.dup2(self._log, 2)

    def send(self, event: str, **fields: Any) -> None:
        members = ",".join(f'"{name}":{_json(value)}' for name, value in {"event": event, **fields}.items())
        data = f"{self._key}{{{members}}}\n".encode()
        while data:
            data = data[write(self.descriptor, data) :]

    def send_permits(self, permits: list[str]) -> None:
        for start in range(0, len(permits), _PERMITS_IN_A_LINE):
            self.send("permits", permits=permits[start : start + _PERMITS_IN_A_LINE])

    def stop(self, cause: str, text: str) -> NoReturn:
        self.send("fatal", cause=cause, text=shorten(text))
        _exit(0)

    def printed_text(self) -> str:
        start = max(0, fstat(self._log).st_size - _MAX_TEXT)
        return pread(self._log, _MAX_TEXT, start).decode("utf-8", "replace").strip()

    def forget_printed_text(self) -> None:
        ftruncate(self._log, 0)
        lseek(self._log, 0, 0)
