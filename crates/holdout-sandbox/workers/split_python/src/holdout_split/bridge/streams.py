"""Keeps `sys.stdin`, `sys.stdout` and `sys.stderr` in step, when either side replaces one."""

from __future__ import annotations

import sys
from typing import Any, Callable

from .codec import Node
from .peer import Note, Peer

NAMES = ("stdin", "stdout", "stderr")

_system = vars(sys)


class Streams:
    """Each side has three streams of its own. One of those crosses by its name, and any other as a handle."""

    def __init__(self, peer: Peer, is_own: Callable[[Any], bool], accepts: Callable[[str], bool]) -> None:
        self._is_own = is_own
        self._accepts = accepts
        self.own = {name: _system[name] for name in NAMES}
        self._known = dict(self.own)
        self._taken_over: set[str] = set()
        peer.note_sources.append(self._note_changes)
        peer.note_handlers["stream"] = self._take_over
        peer.extra_tags["stream"] = lambda _decoder, name: self.own[name]

    def encode(self, target: Any) -> Node | None:
        for name in NAMES:
            if target is self.own[name] or (target is _system.get(name) and self._is_own(target)):
                return ["stream", name]
        return None

    def restore(self) -> None:
        """Removes the streams that the other side has put in place."""
        for name in self._taken_over:
            if _system.get(name) is self._known[name]:
                _system[name] = self.own[name]
        self._taken_over.clear()

    def _note_changes(self, notes: list[Note]) -> None:
        for name in NAMES:
            stream = _system.get(name)
            if stream is not self._known[name]:
                self._known[name] = stream
                if self._is_own(stream):
                    self.own[name] = stream
                notes.append(("stream", name, stream))

    def _take_over(self, name: str, stream: Any) -> None:
        if name in NAMES and self._accepts(name):
            self._taken_over.add(name)
            _system[name] = self._known[name] = stream
