"""Checks that a test still runs its own function. A decorator of the code's could have put another in its place."""

from __future__ import annotations

import ast
import contextlib
import functools
import linecache
import re
import types
from collections.abc import Iterator
from types import CodeType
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
    functions = [function]
    for found in functions:
        found = found.__func__ if type(found) is types.MethodType else found
        if is_proxy(found):
            ledger.refuse("the test itself is wrapped by the code")
        if type(found) is types.FunctionType:
            if callers.is_test_source(found.__code__.co_filename):
                places.add((found.__code__.co_filename, found.__code__.co_firstlineno))
            inner = [it for it in _inner_functions(found) if not any(it is seen for seen in functions)]
            functions += inner[: _MAX_FUNCTIONS - len(functions)]
    # The cases of one function share a permit.
    name = ledger.test_id.partition("[")[0]
    # An approved test may be in a file that trusted code cannot import. It has to run the function that its ID names.
    is_known = ledger.allows("has a body", name, in_any_test=True)
    if not is_known and any(_line_of(filename, name) == line for filename, line in places):
        return
    ledger.require("the code put another function in the test's place", "body", name, sorted(places), in_any_test=True)


def check_decorator(ledger: Ledger, arguments: tuple[Any, ...], result: Any) -> None:
    """A helper of the tests' must come back from a decorator of the code's, if it does from the trusted one."""
    for argument in arguments:
        cls = type(argument)
        if cls is types.FunctionType or cls is types.MethodType or cls is type:
            code = getattr(argument, "__code__", None)
            helper = (getattr(argument, "__qualname__", ""), code.co_firstlineno if type(code) is CodeType else 0)
            what = ("gives back", callers.site(), helper)
            if result is argument:
                ledger.grant(*what)
            elif ledger.is_learning or ledger.allows(*what):
                ledger.require("the code put something else in the place of a test's function", *what, "or not")


def _line_of(filename: str, test_name: str) -> int | None:
    """Finds where a file last defines the function that a test's ID names, with its decorators."""
    parts = re.split(r"::|\.", test_name)
    lines = _definitions(filename)
    return lines.get(tuple(parts[-2:])) or (lines.get((parts[-1],)) if test_name.count("::") == 1 else None)


@functools.lru_cache(maxsize=1)
def _definitions(filename: str) -> dict[tuple[str, ...], int]:
    lines = {}
    scopes: list[tuple[tuple[str, ...], Any]] = [((), ast.parse("".join(linecache.getlines(filename))))]
    for prefix, scope in scopes:
        for node in scope.body:
            if isinstance(node, ast.ClassDef):
                scopes.append(((node.name,), node))
            elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                lines[(*prefix, node.name)] = min(part.lineno for part in (node, *node.decorator_list))
    return lines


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
