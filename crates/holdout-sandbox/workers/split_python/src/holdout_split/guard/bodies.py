"""Checks that a test still runs its own function. A decorator of the code's could have put another in its place."""

from __future__ import annotations

import contextlib
import re
import types
from collections.abc import Iterator
from typing import Any

from ..bridge.proxies import is_proxy
from . import callers
from .ledger import Ledger

__tracebackhide__ = __unittest = True

_MAX_FUNCTIONS = 50


def check_test(ledger: Ledger, cls: type | None, function: Any) -> None:
    if is_proxy(cls):
        ledger.refuse("the test inherits from a class of the code's")
    places = set()
    names = set()
    functions = [function]
    for found in functions:
        found = found.__func__ if type(found) is types.MethodType else found
        if is_proxy(found):
            ledger.refuse("the test itself is wrapped by the code")
        if type(found) is types.FunctionType:
            if callers.is_test_source(found.__code__.co_filename):
                places.add((found.__code__.co_filename, found.__code__.co_firstlineno))
                names.add(found.__code__.co_name)
            inner = [it for it in _inner_functions(found) if not any(it is seen for seen in functions)]
            functions += inner[: _MAX_FUNCTIONS - len(functions)]
    # The cases of one function share a permit.
    name = ledger.test_id.partition("[")[0]
    # An approved test may be in a file that trusted code cannot import. It has to run a function of its own name.
    is_known = ledger.allows("has a body", name, in_any_test=True)
    if not is_known and re.split(r"::|\.", name)[-1] in names:
        return
    ledger.require("the code put another function in the test's place", "body", name, sorted(places), in_any_test=True)


def check_decorator(ledger: Ledger, arguments: tuple[Any, ...], result: Any) -> None:
    """A helper of the tests' must come back from a decorator of the code's, if it does from the trusted one."""
    helpers = [it for it in arguments if type(it) is types.FunctionType or type(it) is types.MethodType]
    if not helpers:
        return
    site = callers.site()
    position = next((position for position, helper in enumerate(helpers) if helper is result), None)
    ledger.grant("gives back", site, position)
    if position is not None:
        ledger.grant("gives back", site)
    if not ledger.is_learning and ledger.allows("gives back", site):
        ledger.require("the code put something else in the place of a test's function", "gives back", site, position)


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
