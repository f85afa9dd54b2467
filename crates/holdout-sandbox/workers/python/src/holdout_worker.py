"""Answers one question by calling the candidate. wire.rs describes the answers."""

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
# One more than any list within the size limit can have.
TOO_MANY = contents.MAX_BYTES // 2 + 2

Question = dict[str, Any]

modules: dict[str, ModuleType] = {}
# The case's event loop, once it needs one. Its steps share it.
loops: list[Any] = []


def answer(operation: bytes, body: bytes) -> bytes:
    threads = tools.other_threads() if operation == b"ask-with-tools" else 0
    try:
        question = values.loads(body)
        return (respond_switched if "switch" in question else respond)(operation, question) + b"\n"
    finally:
        if operation == b"ask-with-tools":
            tools.linger(threads, loops)
            tools.end_case()
        while loops:
            with contextlib.suppress(Exception):
                loops.pop().close()
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()


def respond_switched(operation: bytes, question: Question) -> bytes:
    """Only calibration sends a switch. switch.rs describes it."""
    reached: set[int] = set()
    is_traced = question["switch"] == "trace"
    vars(builtins)["_holdout_"] = reached.add if is_traced else question["switch"].__eq__
    replies = [respond(operation, one) for one in question.get("batch", [question])]
    reply = b"[%s]" % b",".join(replies) if "batch" in question else replies[0]
    return b'{"reply":%s,"reached":%s}' % (reply, values.dumps(list(reached))) if is_traced else reply


def respond(operation: bytes, question: Question) -> bytes:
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
    return b"[" + b",".join(run_steps(module, question) if "steps" in question else call(module, question)) + b"]"


def missing_export(module: ModuleType, path: str) -> str | None:
    with contextlib.suppress(Exception):
        if callable(look_up(module, path)):
            return None
    names = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
    return f"The module has no function named {path}. It has: {', '.join(names[:50]) or 'none'}."


def call(module: ModuleType, question: Question) -> list[bytes]:
    args: list[Any] = []
    reply = attempt(lambda: bind(module, module, question["export"], question, args))
    return [reply, written(args)] if question["wants_args"] else [reply]


def run_steps(module: ModuleType, question: Question) -> list[bytes]:
    subject: Any = module
    try:
        if question["export"] is not None:
            subject = awaited(bind(module, module, question["export"], question, [])())
    except BaseException as error:
        return [thrown("not_called", error)] * len(question["steps"])

    def prepare(step: Question) -> Callable[[], Any]:
        if "args" in step:
            return bind(module, subject, step["name"], step, [])
        return lambda: subject if step["name"] == "." else look_up(subject, step["name"])

    steps = question["steps"]
    return [attempt(functools.partial(prepare, step), subject, step is not steps[-1]) for step in steps]


def bind(module: ModuleType, holder: Any, path: str, given: Question, args: list[Any]) -> Callable[[], Any]:
    """Makes a call ready, and leaves its arguments in `args`."""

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


def attempt(prepare: Callable[[], Callable[[], Any]], subject: Any = None, has_later_step: bool = False) -> bytes:
    """An error in preparing is not the call's, so it must not satisfy `throws`."""
    kind = "not_called"
    try:
        run = prepare()
        kind = "throws"
        with output.Printed() as printed:
            result = awaited(run())
        is_iterator = contents.is_iterator(result)
        if result is subject and (is_iterator or isinstance(result, AsyncIterator)):
            # Collecting it would use it up for the steps that follow.
            return values.dumps({"unwritable": "the step returned the iterator that it acts on"})
        if isinstance(result, AsyncIterator):
            result = Collected(result, awaited(collect(result)))
        elif is_iterator:
            result = Collected(result, list(itertools.islice(result, TOO_MANY)))
    except BaseException as error:
        return thrown(kind, error)
    return written(printed.or_result(result), has_later_step)


def awaited(result: Any) -> Any:
    if not isinstance(result, Awaitable):
        return result
    if not loops:
        # Imported late, as it would add to the cost of every fork.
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


def written(value: Any, must_not_disturb: bool = False) -> bytes:
    try:
        return b'{"value":' + values.encode(value, must_not_disturb) + b"}"
    except BaseException as error:
        return values.dumps({"unwritable": message(error)})


def thrown(kind: str, error: BaseException) -> bytes:
    bases = type(error).__mro__[:-1]
    types = [base.__name__ for base in bases] + [name for base in bases for name in dotted_names(base)]
    words = {"message": message(error), "stack": stack(error)}
    return values.dumps({kind: {"types": types, **words, "fields": values.error_fields(error)}})


def dotted_names(kind: type) -> list[str]:
    """With each ending of its module's name, as a module that is named by its path may be in any package."""
    packages = str(kind.__module__).split(".")
    return [".".join([*packages[start:], kind.__qualname__]) for start in range(len(packages))]


def message(error: BaseException) -> str:
    try:
        return str(error)[:TEXT_LIMIT]
    except BaseException:
        return ""


def stack(error: BaseException) -> str:
    """Without the frames of this worker and of the import system."""
    try:
        with loader.standard_path():
            parts = traceback.format_exception(type(error), error, error.__traceback__)
    except BaseException:
        return ""
    ours = ('  File "<holdout>"', '  File "<frozen', f'  File "{importlib.__file__}"')
    return "".join(part for part in parts if not part.startswith(ours))[-TEXT_LIMIT:]
