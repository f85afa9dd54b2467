"""Makes a real function that calls one of the tests'. It has the same signature and kind, for code that inspects it."""

from __future__ import annotations

import functools
import importlib.util
import inspect
import sys
import types
from typing import Any, Callable

_BODIES = {
    0: "def function({parameters}): return {call}",
    inspect.CO_GENERATOR: "def function({parameters}): return (yield from {call})",
    inspect.CO_COROUTINE: "async def function({parameters}): return await {call}",
    inspect.CO_ASYNC_GENERATOR: """async def function({parameters}):
    _holdout_source = {call}
    _holdout_step = _holdout_source.asend(None)
    while True:
        try:
            _holdout_item = await _holdout_step
        except StopAsyncIteration:
            return
        try:
            _holdout_step = _holdout_source.asend((yield _holdout_item))
        except BaseException as _holdout_error:
            _holdout_step = _holdout_source.athrow(_holdout_error)""",
}
_KINDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Handle:
    """Names the tests' function in a request. It outlives the function, so that a late call gets a clear error."""

    def __init__(self, number: int) -> None:
        self.number = number


def make(signature: tuple[Any, ...], forward: Callable[..., Any]) -> Any:
    def call(*args: Any, **kwargs: Any) -> Any:
        return forward(tuple(kwargs), *args, *kwargs.values())

    return types.FunctionType(_compile(*signature), {"_holdout_call": call, "__builtins__": __builtins__})


def set_attributes(function: Any, attributes: tuple[tuple[str, Any], ...]) -> None:
    for name, value in attributes:
        setattr(function, name, value)
    publish(function)


def publish(target: Any) -> None:
    """Puts a function or a class where `pickle` and `typing` look for it: in a module of the tests' module's name."""
    name = target.__module__
    if type(name) is not str:
        return
    if name not in sys.modules:
        package = name.partition(".")[0]
        sys.modules[name] = _Stub(name)
        if package not in sys.modules and importlib.util.find_spec(package) is None:
            sys.modules[package] = _Stub(package)
    if type(sys.modules[name]) is _Stub and target.__qualname__.isidentifier():
        setattr(sys.modules[name], target.__qualname__, target)


class _Stub(types.ModuleType):
    """Stands for a module of the tests', whose source this container does not have."""


@functools.lru_cache(maxsize=1000)
def _compile(names: tuple[str, ...], only: int, positional: int, keyword: int, flags: int) -> types.CodeType:
    """`only` counts the parameters that are positional only."""
    keywords = names[positional : positional + keyword]
    starred = iter(names[positional + keyword :])
    rest = [f"*{next(starred)}"] if flags & inspect.CO_VARARGS else []
    options = [f"**{next(starred)}"] if flags & inspect.CO_VARKEYWORDS else []
    parameters = [*names[:only], *(["/"] if only else []), *names[only:positional]]
    parameters += [*(rest or (["*"] if keywords else [])), *keywords, *options]
    arguments = [*names[:positional], *rest, *(f"{name}={name}" for name in keywords), *options]
    body = _BODIES[flags & _KINDS].format(
        parameters=", ".join(parameters), call=f"_holdout_call({', '.join(arguments)})"
    )
    constants = compile(body, __file__, "exec", dont_inherit=True).co_consts
    return next(constant for constant in constants if type(constant) is types.CodeType)
