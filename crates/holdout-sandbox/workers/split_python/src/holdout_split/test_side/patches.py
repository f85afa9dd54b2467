"""Forwards what `mock.patch` and `monkeypatch` do to a library. A patch of the code goes through its stand-in."""

from __future__ import annotations

import functools
import logging
import sys
from typing import Any, Callable

from ..bridge import libraries, streams
from ..bridge.peer import Note
from ..bridge.proxies import is_proxy
from .importer import Importer
from .peer import TestPeer

__tracebackhide__ = __unittest = True

_MISSING = object()


class _Slot:
    """One attribute of a library, or one entry of `sys.modules`."""

    def __init__(self, owner: Any, name: str) -> None:
        self.owner = owner
        self.name = name
        self.original = self.sent = self.read()

    def read(self) -> Any:
        return (sys.modules if self.owner is None else vars(self.owner)).get(self.name, _MISSING)


def _before(cls: Any, name: str, notice: Callable[..., None]) -> None:
    original = getattr(cls, name)

    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        notice(*args, **kwargs)
        return original(*args, **kwargs)

    setattr(cls, name, method)


class Patches:
    def __init__(self, peer: TestPeer, importer: Importer) -> None:
        self._peer = peer
        self._slots: dict[tuple[int, str], _Slot] = {}
        peer.note_sources.append(self._note_changes)
        importer.after_import("unittest.mock", self._watch_mock)
        importer.after_import("mock.mock", self._watch_mock)
        importer.after_import("_pytest.monkeypatch", self._watch_monkeypatch)

    def forget_undone(self) -> None:
        self._slots = {key: slot for key, slot in self._slots.items() if slot.sent is not slot.original}

    def _watch_mock(self, mock: Any) -> None:
        def notice_dict(patch: Any) -> None:
            if patch.in_dict is sys.modules or (type(patch.in_dict) is str and patch.in_dict == "sys.modules"):
                for name in patch.values:
                    self._watch(None, name)

        _before(mock._patch, "get_original", lambda patch: self._watch_attribute(patch.getter(), patch.attribute))
        _before(mock._patch_dict, "_patch_dict", notice_dict)

    def _watch_monkeypatch(self, module: Any) -> None:
        def notice_attribute(_patch: Any, target: Any, name: Any = None, *_rest: Any, **_options: Any) -> None:
            if type(target) is str:
                name, target = module.derive_importpath(target, False)
            self._watch_attribute(target, name)

        def notice_item(_patch: Any, dic: Any, name: Any, *_rest: Any, **_options: Any) -> None:
            if dic is sys.modules:
                self._watch(None, name)

        for method in ("setattr", "delattr"):
            _before(module.MonkeyPatch, method, notice_attribute)
        for method in ("setitem", "delitem"):
            _before(module.MonkeyPatch, method, notice_item)

    def _watch_attribute(self, owner: Any, name: Any) -> None:
        if is_proxy(owner) or (owner is sys and name in (*streams.NAMES, "argv", "path", "modules")):
            return
        known_as = libraries.name_of(owner)
        is_library = known_as is not None and not libraries.is_tool(known_as[0])
        if is_library or type(owner) is logging.Logger or self._peer.streams.encode(owner) is not None:
            self._watch(owner, name)

    def _watch(self, owner: Any, name: Any) -> None:
        if type(name) is str:
            self._slots.setdefault((id(owner), name), _Slot(owner, name))

    def _note_changes(self, notes: list[Note]) -> None:
        for slot in list(self._slots.values()):
            value = slot.read()
            if value is not slot.sent:
                slot.sent = value
                if value is slot.original:
                    notes.append(("unpatch", slot.owner, slot.name))
                else:
                    notes.append(("patch", slot.owner, slot.name, () if value is _MISSING else (value,)))
