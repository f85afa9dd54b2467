"""Answers one question by calling the candidate. The crate holdout-protocol describes the questions and the answers."""

from __future__ import annotations

import builtins
import contextlib
import functools
import importlib
import itertools
import sys
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable
from types import ModuleType
from typing import Any

import holdout_contents as contents
import holdout_loader as loader
import holdout_output as output
import holdout_tools as tools
import holdout_values as values
from holdout_writer import Collected

TEXT_LIMIT = 1 << 16
# An iterator may have no end, so it is read only up to this many items, which no list within the size limit can have.
TOO_MANY = contents.MAX_BYTES // 2 + 2

Question = dict[str, Any]

modules: dict[str, ModuleType] = {}
# This list holds the case's event loop, once the case needs one, so that all of its steps share that loop.
loops: list[Any] = []


def answer(operation: bytes, body: bytes) -> bytes:
    """Returns the line that answers a request, and then clears away the case's tools and event loop."""
    threads_before = tools.other_threads() if operation == b"ask-with-tools" else 0
    try:
        question = values.loads(body)
        if "switch" in question:
            return respond_with_mutant(operation, question) + b"\n"
        return respond(operation, question) + b"\n"
    finally:
        if operation == b"ask-with-tools":
            tools.linger(threads_before, loops)
            tools.end_case()
        while loops:
            with contextlib.suppress(Exception):
                loops.pop().close()
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()


def respond_with_mutant(operation: bytes, question: Question) -> bytes:
    """Answers a question, or a batch of them, for calibration. channel/mutant_selector.rs describes the requests.

    The mutated code asks the built-in `_holdout_` whether a mutant is on. `switch` is the number of the one that is,
    or else `trace`, which turns none on and reports the mutants that the code reached.
    """
    reached: set[int] = set()
    is_traced = question["switch"] == "trace"
    vars(builtins)["_holdout_"] = reached.add if is_traced else question["switch"].__eq__
    replies = [respond(operation, one) for one in question.get("batch", [question])]
    reply = b"[%s]" % b",".join(replies) if "batch" in question else replies[0]
    if is_traced:
        return b'{"reply":%s,"reached":%s}' % (reply, values.dumps(list(reached)))
    return reply


def respond(operation: bytes, question: Question) -> bytes:
    """Returns a JSON list with a reply for each export, call or step, or a JSON string if the module fails to load."""
    name = question["module"]
    try:
        if name not in modules:
            modules[name] = loader.load(name)
    except BaseException as error:
        advice = "A dependency must be installed in the image. Files that git ignores are not copied."
        return values.dumps(stack(error) + (advice if isinstance(error, ModuleNotFoundError) else ""))
    module = modules[name]
    if operation == b"load":
        return values.dumps([export and missing_export(module, export) for export in question["exports"]])
    replies = run_steps(module, question) if "steps" in question else call(module, question)
    return b"[" + b",".join(replies) + b"]"


def missing_export(module: ModuleType, path: str) -> str | None:
    """Returns a message if the module has nothing callable at the dotted `path`, and otherwise `None`."""
    with contextlib.suppress(Exception):
        if callable(look_up(module, path)):
            return None
    names = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
    return f"The module has no function named {path}. It has: {', '.join(names[:50]) or 'none'}."


def call(module: ModuleType, question: Question) -> list[bytes]:
    """Calls the export. Returns its reply and, if the question wants them, the arguments as the call left them."""
    args: list[Any] = []
    reply = attempt(lambda: bind(module, module, question["export"], question, args))
    return [reply, value_reply(args)] if question["wants_args"] else [reply]


def run_steps(module: ModuleType, question: Question) -> list[bytes]:
    """Runs each step on what the export returns, or on the module if there is no export. Returns a reply a step."""
    receiver: Any = module
    try:
        if question["export"] is not None:
            receiver = awaited(bind(module, module, question["export"], question, [])())
    except BaseException as error:
        return [error_reply("not_called", error)] * len(question["steps"])

    def prepare(step: Question) -> Callable[[], Any]:
        if "args" in step:
            return bind(module, receiver, step["name"], step, [])
        if step["name"] == ".":
            return lambda: receiver
        return lambda: look_up(receiver, step["name"])

    steps = question["steps"]
    return [attempt(functools.partial(prepare, step), receiver, has_later_step=step is not steps[-1]) for step in steps]


def bind(module: ModuleType, holder: Any, path: str, given: Question, args: list[Any]) -> Callable[[], Any]:
    """Returns a function that calls `path` of `holder` with the arguments in `given`, a question or a step.

    The positional arguments are also added to `args`, so that the caller can see how the call changes them.
    """

    def make(kind: str, inner: Any) -> Any:
        if kind == "tool":
            return tools.make(inner, module, make)
        return look_up(module, inner["export"])(*values.decode(inner.get("args", []), make))

    target = look_up(holder, path)
    if not callable(target):
        raise TypeError(f"{path} is not callable")
    args += values.decode(given["args"], make)
    kwargs = {name: values.decode(value, make) for name, value in given.get("kwargs", {}).items()}
    return lambda: target(*args, **kwargs)


def look_up(root: Any, path: str) -> Any:
    return functools.reduce(getattr, path.split("."), root)


def attempt(prepare: Callable[[], Callable[[], Any]], receiver: Any = None, has_later_step: bool = False) -> bytes:
    """Runs the call that `prepare` returns, and returns the reply: what the call gave, or what it threw.

    An error in `prepare` is not the call's, so it is reported as `not_called` and cannot satisfy `throws`. `receiver`
    is the object that a step acts on.
    """
    kind = "not_called"
    try:
        run = prepare()
        kind = "throws"
        with output.Printed() as printed:
            result = awaited(run())
        is_iterator = contents.is_iterator(result)
        if result is receiver and (is_iterator or isinstance(result, AsyncIterator)):
            # Collecting the items would use the iterator up for the steps that follow.
            return values.dumps({"unwritable": "the step returned the iterator that it acts on"})
        if isinstance(result, AsyncIterator):
            result = Collected(result, awaited(collect(result)))
        elif is_iterator:
            result = Collected(result, list(itertools.islice(result, TOO_MANY)))
    except BaseException as error:
        return error_reply(kind, error)
    return value_reply(printed.or_result(result), has_later_step)


def awaited(result: Any) -> Any:
    """Runs an awaitable on the case's event loop and returns its result. Returns any other value as it is."""
    if not isinstance(result, Awaitable):
        return result
    if not loops:
        # asyncio is imported only when a case needs it, as it would add to the cost of every fork.
        with loader.standard_path():
            import asyncio

            loops.append(asyncio.new_event_loop())
        asyncio.set_event_loop(loops[0])
    return loops[0].run_until_complete(result)


async def collect(items: AsyncIterator[Any]) -> list[Any]:
    collected = []
    async for item in items:
        collected.append(item)
        if len(collected) == TOO_MANY:
            break
    return collected


def value_reply(value: Any, must_not_disturb: bool = False) -> bytes:
    try:
        return b'{"value":' + values.encode(value, must_not_disturb) + b"}"
    except BaseException as error:
        return values.dumps({"unwritable": message(error)})


def error_reply(kind: str, error: BaseException) -> bytes:
    """Returns the reply for an error. `kind` is `throws` or `not_called`."""
    bases = type(error).__mro__[:-1]
    types = [base.__name__ for base in bases]
    types += [name for base in bases for name in dotted_names(base)]
    details = {"types": types, "message": message(error), "stack": stack(error), "fields": values.error_fields(error)}
    return values.dumps({kind: details})


def dotted_names(kind: type) -> list[str]:
    """Returns the class's name after each ending of its module's name, such as `a.b.Error` and `b.Error`.

    Every ending is needed because a module that is named by its path may be in any package.
    """
    packages = str(kind.__module__).split(".")
    return [".".join([*packages[start:], kind.__qualname__]) for start in range(len(packages))]


def message(error: BaseException) -> str:
    try:
        return str(error)[:TEXT_LIMIT]
    except BaseException:
        return ""


def stack(error: BaseException) -> str:
    """Formats the error's traceback, without the frames of this worker and of the import system."""
    try:
        with loader.standard_path():
            parts = traceback.format_exception(type(error), error, error.__traceback__)
    except BaseException:
        return ""
    ours = ('  File "<holdout>"', '  File "<frozen', f'  File "{importlib.__file__}"')
    return "".join(part for part in parts if not part.startswith(ours))[-TEXT_LIMIT:]
