"""Keeps the code from hiding a failure of the test's own, or from ending a test's loop early."""

from __future__ import annotations

import sys
from types import CodeType

from ..bridge import libraries
from . import callers
from .ledger import Ledger

__tracebackhide__ = __unittest = True

_ENDS_A_LOOP = (StopIteration, StopAsyncIteration)


def _is_signal(error: BaseException) -> bool:
    """Tells whether this is how Python itself tells a generator or a task to stop. The code can raise the same."""
    is_from_code = "__holdout_frames__" in object.__getattribute__(error, "__dict__")
    cancelled = getattr(sys.modules.get("asyncio"), "CancelledError", GeneratorExit)
    return type(error) in (GeneratorExit, cancelled, *_ENDS_A_LOOP) and not is_from_code


def _has_assertions(code: CodeType) -> bool:
    # pytest rewrites each `assert` to use a helper of this name.
    return any(name == "@pytest_ar" or name.startswith("assert") for name in code.co_names)


def _origin(error: BaseException) -> tuple[str, int] | None:
    """Gives the place in the tests where an exception failed an assertion, or kept one from running."""
    if _is_signal(error):
        return None
    is_failure = issubclass(type(error), AssertionError) or libraries.is_tool(libraries.module_of(type(error)))
    place = None
    entry = object.__getattribute__(error, "__traceback__")
    if entry is None:
        # Nothing has raised it, so it is an input.
        return None
    while entry is not None:
        code = entry.tb_frame.f_code
        if callers.is_test_source(code.co_filename):
            place = (code.co_filename, entry.tb_lineno)
            is_failure = is_failure or _has_assertions(code)
        entry = entry.tb_next
    return (place or ("", 0)) if is_failure else None


class Swallowing:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def notice_sent(self, error: BaseException, is_argument: bool) -> None:
        """A failure that reaches the code fails the test, unless the same one reaches trusted code.

        It makes no difference whether the code raises it again: a test that passes has had it swallowed somewhere.
        """
        origin = _origin(error)
        if origin is not None and not self._ledger.allows("failure reaches the code", origin):
            self._ledger.record(f"{type(error).__name__} was raised on line {origin[1]} of the test, inside the code")

        # This is how `__exit__` and `__aexit__` get an exception, and they can suppress the rest of a block.
        was_raised = object.__getattribute__(error, "__traceback__") is not None
        is_closing = type(error) is GeneratorExit and _is_signal(error)
        if is_argument and was_raised and not is_closing and not self._ledger.allows("handed", callers.site()):
            self._ledger.record(f"{type(error).__name__} ended a block of the test, and was handed to the code")

    def check_raised(self, error: BaseException, is_advancing: bool) -> None:
        """`map(function, inputs)` takes a `StopIteration` from the function for the end of its inputs."""
        if issubclass(type(error), _ENDS_A_LOOP) and not is_advancing:
            self._ledger.require("a call raised StopIteration", "stop", callers.site())
