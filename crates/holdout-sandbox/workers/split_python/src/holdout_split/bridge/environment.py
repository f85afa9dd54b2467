"""Keeps the environment variables and the working folder of the two processes in step."""

from __future__ import annotations

import contextlib
from os import chdir, environ, environb, getcwd
from typing import Any, Callable

from .peer import Note, Peer

# The dict behind `os.environ`. Comparing it is quick enough to do before every message.
_variables: dict[bytes, bytes] = environ._data  # type: ignore[attr-defined]


class Environment:
    """Tells the other side of each change. `accepts` says whether to take over one of the other side's changes."""

    def __init__(self, peer: Peer, accepts: Callable[[str, Any], bool]) -> None:
        self._accepts = accepts
        self._known_variables = dict(_variables)
        self._known_folder = getcwd()
        peer.note_sources.append(self._note_changes)
        peer.note_handlers.update(variable=self._set_variable, folder=self._set_folder)

    def _note_changes(self, notes: list[Note]) -> None:
        if _variables != self._known_variables:
            for name in {*_variables, *self._known_variables}:
                # pytest's variables name the running test, which is no business of the code's.
                if _variables.get(name) != self._known_variables.get(name) and not name.startswith(b"PYTEST_CURRENT"):
                    notes.append(("variable", name, _variables.get(name)))
            self._known_variables = dict(_variables)
        try:
            folder = getcwd()
        except FileNotFoundError:
            return
        if folder != self._known_folder:
            self._known_folder = folder
            notes.append(("folder", folder))

    def _set_variable(self, name: bytes, value: bytes | None) -> None:
        if not self._accepts("variable", name):
            return
        if value is None:
            environb.pop(name, None)
            self._known_variables.pop(name, None)
        else:
            environb[name] = self._known_variables[name] = value

    def _set_folder(self, folder: str) -> None:
        if type(folder) is str and self._accepts("folder", folder):
            # The folder may exist in one container only.
            with contextlib.suppress(OSError):
                chdir(folder)
                self._known_folder = getcwd()
