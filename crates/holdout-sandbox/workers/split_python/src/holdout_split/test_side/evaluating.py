"""Runs a text of the code's beside the code, when a test gives it to `eval` or `exec`, as in `eval(repr(x))`."""

# `eval` passes its caller's `__future__` imports on to the text, so this file has none.
import builtins
import functools
import types
from collections import ChainMap
from collections.abc import Iterator
from typing import Any

from ..bridge import libraries, link
from ..bridge.proxies import is_proxy
from ..guard import callers

__tracebackhide__ = __unittest = True


def install() -> None:
    for name in ("eval", "exec"):
        original = getattr(builtins, name)
        setattr(builtins, name, libraries.Replacement(original, functools.partial(_run, original)))


def _run(original: Any, source: Any, /, globals: Any = None, locals: Any = None, **options: Any) -> Any:
    frame = next(callers.outside_frames())
    if globals is None:
        globals, locals = frame.f_globals, frame.f_locals if locals is None else locals
    is_tests_text = type(source) is str and callers.is_test_source(frame.f_code.co_filename)
    if not (is_tests_text and link.peer.guard.execution.runs_beside_code(source)):
        return original(source, globals, locals, **options)

    ledger = link.peer.guard.ledger
    mode = original.__name__
    locals = globals if locals is None else locals
    variables = ChainMap(locals, globals)
    code = compile(source.lstrip(" \t") if mode == "eval" else source, "<string>", mode)
    if ledger.is_learning and "assert" in source:
        ledger.refuse("the test evaluates an assertion that contains text from the code")
    # The text chooses the names, so it gets no plain value that trusted code's text did not use too.
    given = tuple(
        (name, variables[name])
        for name in set(_names_in(code))
        if name in variables and (_is_public(variables[name]) or ledger.allows("variable", name))
    )
    result, made = link.peer.request("evaluate", mode, source, given)
    for name, value in made:
        if ledger.allows("assigned", name):
            locals[name] = value
    return result


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if type(constant) is types.CodeType:
            yield from _names_in(constant)


def _is_public(value: Any) -> bool:
    return (is_proxy(value) and isinstance(value, (type, types.ModuleType))) or libraries.name_of(value) is not None
