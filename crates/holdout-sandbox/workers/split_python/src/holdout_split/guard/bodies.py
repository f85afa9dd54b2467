"""Checks that a test still runs its own function. A decorator of the code's could have put another in its place."""

from __future__ import annotations

import contextlib
import re
import types
from collections.abc import Iterator
from typing import Any

from ..bridge.proxies import is_proxy
from . import callers
from .access import is_mock, is_tests_class
from .ledger import Ledger

__tracebackhide__ = __unittest = True

_MAX_FUNCTIONS = 50
_DESCRIPTORS = (staticmethod, classmethod, property)


class Bodies:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        # The tests' functions and classes that the code has sent back outside any test, by their identity.
        self._returned: dict[int, Any] = {}

    def notice_returned(self, returned: list[Any]) -> None:
        self._returned.update((id(found), found) for found in returned if _is_helper(found))

    def check_test(self, cls: type | None, function: Any) -> None:
        ledger = self._ledger
        if is_proxy(cls):
            ledger.refuse("the test inherits from a class of the code's")
        functions = self._functions_in(function)
        codes = [found.__code__ for found in functions if callers.is_test_source(found.__code__.co_filename)]
        # The cases of one function share a permit.
        name = ledger.test_id.partition("[")[0]
        if not ledger.allows("has a body", name, in_any_test=True):
            # Trusted code could not import this test's file. So it must be a test in which the code had no hand.
            has_own_name = any(code.co_name == re.split(r"::|\.", name)[-1] for code in codes)
            if has_own_name and not any(id(found) in self._returned for found in (cls, function, *functions)):
                return
        places = sorted({(code.co_filename, code.co_firstlineno) for code in codes})
        ledger.require("the code put another function in the test's place", "body", name, places, in_any_test=True)

    def check_decorator(self, arguments: tuple[Any, ...], result: Any) -> None:
        """A helper of the tests' must come back from a decorator of the code's, if it does from the trusted one."""
        ledger = self._ledger
        for helper in filter(_is_helper, arguments):
            what = ("gives back", callers.site(), _name_of(helper))
            if result is helper:
                ledger.grant(*what)
            elif ledger.is_learning or ledger.allows(*what):
                ledger.require("the code put something else in the place of a test's function", *what, "or not")

    def check_built_in(self, answer: Any) -> None:
        """As a decorator, `bool` or `type` would replace a helper without any request that could be checked."""
        if type(answer) is type and (issubclass(answer, BaseException) or is_tests_class(answer)):
            return
        # To copy an interface, these read every attribute and call none.
        if callers.direct_caller() not in ("unittest.mock", "mock.mock", "inspect"):
            reason = f"the code gave {answer.__name__} in the place of a function of its own"
            self._ledger.require(reason, "built-in", callers.site(), answer.__name__)

    def _functions_in(self, test: Any) -> list[types.FunctionType]:
        """Lists a test's function, and those that it wraps."""
        functions = []
        unread = [test]
        for found in unread:
            found = found.__func__ if type(found) is types.MethodType else found
            if is_proxy(found):
                self._ledger.refuse("the test itself is wrapped by the code")
            if type(found) is types.FunctionType:
                functions.append(found)
                inner = [it for it in _inner_functions(found) if not any(it is seen for seen in unread)]
                unread += inner[: _MAX_FUNCTIONS - len(unread)]
        return functions


def _is_helper(target: Any) -> bool:
    return (callable(target) or type(target) in _DESCRIPTORS) and not is_proxy(target) and not is_mock(target)


def _name_of(helper: Any) -> tuple[str, int]:
    if type(helper) is types.MethodType:
        helper = helper.__func__
    if type(helper) is types.FunctionType:
        return helper.__qualname__, helper.__code__.co_firstlineno
    return (helper if issubclass(type(helper), type) else type(helper)).__qualname__, 0


def _inner_functions(function: types.FunctionType) -> Iterator[Any]:
    attributes = vars(function)
    if "__wrapped__" in attributes:
        yield attributes["__wrapped__"]
    if "hypothesis" in attributes:
        yield getattr(attributes["hypothesis"], "inner_test", None)
    for cell in function.__closure__ or ():
        # An empty cell raises this.
        with contextlib.suppress(ValueError):
            if type(cell.cell_contents) is types.FunctionType:
                yield cell.cell_contents
