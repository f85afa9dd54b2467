"""Forwards the settings that hold for a whole process: seeds, the clock, the locale, the arguments and log levels."""

from __future__ import annotations

import functools
import logging
import sys
from typing import Any, Callable

from ..bridge import libraries
from ..bridge.peer import Note
from ..guard import callers
from .importer import Importer
from .peer import TestPeer

__tracebackhide__ = __unittest = True

# When a test calls one of these, the same call is made beside the code.
_REPEATED_CALLS = {
    "gc": ("collect",),
    "locale": ("setlocale",),
    "numpy.random": ("seed", "set_state"),
    "os": ("umask",),
    "random": ("seed", "setstate"),
    "sys": ("setrecursionlimit", "set_int_max_str_digits"),
    "time": ("tzset",),
}
# These run a module of the project as a program, so they are called beside the code only.
_MOVED_CALLS = {"runpy": ("run_module", "run_path")}


class Settings:
    def __init__(self, peer: TestPeer, importer: Importer) -> None:
        self._peer = peer
        self._sent: dict[str, Any] = {"argv": None, "path": None, "clock": None, "decimal": None}
        self._freezegun: Any = None
        self._decimal: Any = None
        self._have_levels_changed = True
        peer.note_sources.append(self._note_changes)
        for calls, wrap in ((_REPEATED_CALLS, self._call_on_both_sides), (_MOVED_CALLS, self._call_beside_code)):
            for module, names in calls.items():
                importer.after_import(module, functools.partial(_replace, names, wrap))
        importer.after_import("freezegun.api", lambda module: setattr(self, "_freezegun", module))
        importer.after_import("decimal", lambda module: setattr(self, "_decimal", module))
        self._watch_log_levels()

    def _call_on_both_sides(self, module: str, name: str, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        if callers.caller() is callers.Caller.TEST:
            self._peer.request("call_library", module, name, args, tuple(kwargs.items()))
            if name == "collect":
                # The code's side has just dropped objects of the tests'.
                result += original(*args, **kwargs)
        return result

    def _call_beside_code(self, module: str, name: str, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        return self._peer.request("call_library", module, name, args, tuple(kwargs.items()))

    def _watch_log_levels(self) -> None:
        manager: Any = logging.root.manager
        clear_cache = manager._clear_cache

        def notice() -> None:
            self._have_levels_changed = True
            clear_cache()

        # `logging` calls this whenever a level changes.
        manager._clear_cache = notice

    def _note_changes(self, notes: list[Note]) -> None:
        sent = self._sent
        for name, now in (("argv", sys.argv), ("path", sys.path)):
            if now != sent[name]:
                sent[name] = now[:]
                notes.append((name, *now))
        if self._freezegun is not None:
            clocks = self._freezegun.freeze_factories
            clock = clocks[-1] if clocks else None
            if clock is not sent["clock"]:
                sent["clock"] = clock
                notes.append(("clock", clock, self._freezegun.tz_offsets[-1] if clocks else None))
        if self._decimal is not None:
            context = self._decimal.getcontext()
            if (context.prec, context.rounding) != (sent["decimal"] or (28, "ROUND_HALF_EVEN")):
                sent["decimal"] = (context.prec, context.rounding)
                notes.append(("decimal", *sent["decimal"]))
        if self._have_levels_changed:
            self._have_levels_changed = False
            loggers: list[Any] = [logging.root, *logging.root.manager.loggerDict.values()]
            levels = tuple((it, it.level) for it in loggers if type(it) in (logging.Logger, logging.RootLogger))
            notes.append(("log_levels", logging.root.manager.disable, tuple(pair for pair in levels if pair[1])))


def _replace(names: tuple[str, ...], wrap: Callable[..., Any], module: Any) -> None:
    for name in names:
        original = getattr(module, name, None)
        if original is not None:
            replacement = functools.partial(wrap, module.__name__, name, original)
            setattr(module, name, libraries.Replacement(original, replacement))
