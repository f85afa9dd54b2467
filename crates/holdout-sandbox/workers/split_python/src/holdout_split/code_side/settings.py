"""Takes over the tests' patches of libraries, their clock and the other settings that hold for a whole process."""

from __future__ import annotations

import contextlib
import logging
import sys
import warnings
from importlib import import_module
from random import seed
from typing import Any

from . import pickling
from .peer import CodePeer

_MISSING = object()


class Settings:
    def __init__(self, peer: CodePeer) -> None:
        self._peer = peer
        self._originals: dict[tuple[int, str], Any] = {}
        self._tests_path: list[str] = []
        self._tests_levels: dict[logging.Logger, int] = {}
        self._freezer: Any = None
        peer.note_handlers.update(
            begin=self._begin_test,
            end=self._end_test,
            control=lambda is_on: setattr(peer, "is_control", is_on),
            patch=self._patch,
            unpatch=self._unpatch,
            argv=lambda *words: setattr(sys, "argv", list(words)),
            path=self._set_path,
            clock=self._set_clock,
            decimal=_set_decimal_context,
            log_levels=self._set_log_levels,
        )

    def _begin_test(self, number: int, is_control: bool) -> None:
        seed(number)
        self._peer.is_control = is_control
        # The tests' side has the filters. pytest, too, drops those that the code has set.
        warnings.resetwarnings()
        warnings.simplefilter("always")

    def _end_test(self) -> None:
        self._peer.is_control = False
        self._peer.recent.clear()
        pickling.kept.clear()

    def _patch(self, owner: Any, name: str, value: tuple[Any, ...]) -> None:
        """`owner` is `None` for `sys.modules`. `value` is empty if the tests have deleted the attribute."""
        self._originals.setdefault(
            (id(owner), name), (sys.modules if owner is None else vars(owner)).get(name, _MISSING)
        )
        _assign(owner, name, value[0] if value else _MISSING)

    def _unpatch(self, owner: Any, name: str) -> None:
        if (id(owner), name) in self._originals:
            _assign(owner, name, self._originals.pop((id(owner), name)))

    def _set_path(self, *entries: Any) -> None:
        """Entries that the code has added itself stay."""
        own = [entry for entry in sys.path if entry not in self._tests_path and entry not in entries]
        self._tests_path = list(entries)
        sys.path[:] = [*entries, *own]

    def _set_clock(self, now: Any, offset: Any) -> None:
        """`now` asks the tests' frozen clock for the time."""
        api = import_module("freezegun.api")
        if self._freezer is None and now is not None:
            self._freezer = api.freeze_time("2000-01-01")
            self._freezer.start()
        if now is not None:
            api.freeze_factories[-1], api.tz_offsets[-1] = now, offset
        elif self._freezer is not None:
            self._freezer.stop()
            self._freezer = None

    def _set_log_levels(self, disabled_up_to: int, levels: tuple[tuple[logging.Logger, int], ...]) -> None:
        """Levels that the code has set itself stay, until the tests change the same one."""
        now = dict(levels)
        for logger in {*now, *self._tests_levels}:
            if now.get(logger) != self._tests_levels.get(logger):
                logger.setLevel(now.get(logger, logging.NOTSET))
        self._tests_levels = now
        logging.disable(disabled_up_to)


def _assign(owner: Any, name: str, value: Any) -> None:
    if owner is None and value is _MISSING:
        sys.modules.pop(name, None)
    elif owner is None:
        sys.modules[name] = value
    elif value is _MISSING:
        with contextlib.suppress(AttributeError):
            delattr(owner, name)
    else:
        setattr(owner, name, value)


def _set_decimal_context(precision: int, rounding: str) -> None:
    context = import_module("decimal").getcontext()
    context.prec, context.rounding = precision, rounding
