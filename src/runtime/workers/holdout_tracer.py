"""Runs as `sitecustomize` in a project's own tests, and notes the outermost calls to the chosen modules.

authoring/record/trace.rs describes the lines.
"""

from __future__ import annotations

import contextlib
import datetime
import decimal
import enum
import functools
import inspect
import os
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import holdout_values as values

WORKSPACE = "/workspace/"
CHOSEN = os.environ.get("HOLDOUT_RECORD", "").split("\n")
TIMES = (datetime.date, datetime.datetime, datetime.timedelta)
LEAVES = (str, int, float, bool, bytes, type(None), decimal.Decimal, *TIMES)
OPERATORS = ["call", "contains", "delitem", "eq", "getitem", "len", "setitem", "str", "add", "sub", "mul", "truediv"]

Note = dict[str, Any]

# Bound now, as tests patch these.
append, own_id = os.write, os.getpid
calls = os.open(f"{WORKSPACE}.holdout-record/calls", os.O_WRONLY | os.O_APPEND) if CHOSEN != [""] else -1
run_id = os.urandom(8).hex()
inside = threading.local()
# The module and the name of each exported class.
classes: dict[type, tuple[str, str]] = {}
patched: set[type] = set()
library_files: set[str] = set()
# By id: the object, which must stay alive to keep its id, and the call that made it.
instances: dict[int, tuple[Any, Note]] = {}


def written(value: Any, module: str, depth: int = 0) -> Any:
    """Only a value that a worker can make again. Nothing is iterated that iterating would use up."""
    kind = type(value)
    if depth > values.MAX_DEPTH:
        raise TypeError("a value that holds itself")
    if kind in LEAVES:
        return values.plain(value, ())
    if kind in (list, tuple, set):
        items = [written(item, module, depth + 1) for item in value]
        return items if kind is list else values.tag(kind.__name__, items)
    if kind is dict and all(type(key) is str and key != values.TAG for key in value):
        return {key: written(item, module, depth + 1) for key, item in value.items()}
    if kind is dict:
        return values.tag("map", [written(list(pair), module, depth + 1) for pair in value.items()])
    made = instances.get(id(value), (None, {}))[1]
    if made.get("module") == module and "args" in made and not made.get("kwargs") and not made.get("is_used"):
        return values.tag("new", {"export": made["export"], "args": made["args"]})
    raise TypeError(f"a value of type {kind.__name__}")


def observe(note: Note, args: Sequence[Any], kwargs: Note, run: Callable[[], Any], made: Any = None) -> Any:
    """`made` is the object that `run` initialises."""
    # A generator or a coroutine of the library's runs after its call has returned.
    if getattr(inside, "is_set", False) or sys._getframe(2).f_code.co_filename in library_files:
        return run()
    module = note["module"]
    try:
        note.update(args=written(list(args), module), kwargs=written(kwargs, module))
    except (TypeError, ValueError, RecursionError) as error:
        note["unwritable"] = str(error)
    inside.is_set = True
    try:
        result = run()
        subject = result if made is None else made
        if "of" not in note and type(subject) in classes and id(subject) not in instances:
            note["id"] = f"{run_id}-{own_id()}-{len(instances)}"
            instances[id(subject)] = (subject, note)
        elif type(subject) not in classes:
            with contextlib.suppress(Exception):
                note["returned"] = written(subject, "")
        return result
    except BaseException as error:
        note["threw"] = [type(error).__name__]
        raise
    finally:
        with contextlib.suppress(Exception):
            note["changes_args"] = written(list(args), module) != note["args"]
        with contextlib.suppress(Exception):
            append(calls, values.dumps(note) + b"\n")
        inside.is_set = False


def traced_function(function: Any, module: str, export: str) -> Any:
    @functools.wraps(function)
    def traced(*args: Any, **kwargs: Any) -> Any:
        return observe({"module": module, "export": export}, args, kwargs, lambda: function(*args, **kwargs))

    for name in ("cache_clear", "cache_info"):
        if hasattr(function, name):
            setattr(traced, name, getattr(function, name))
    return traced


def traced_method(method: Any, name: str, kind: str) -> Any:
    """`kind` is `call`, `get`, `new` or `class`."""

    @functools.wraps(method)
    def traced(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        def run() -> Any:
            return method(self, *args, **kwargs)

        if kind in ("new", "class"):
            module, export = classes.get(self if kind == "class" else type(self), ("", ""))
            note = {"module": module, "export": export if kind == "new" else f"{export}.{name}"}
            return observe(note, args, kwargs, run, self if kind == "new" else None) if module else run()
        made = instances.get(id(self), (None, None))[1]
        if made is None:
            return run()
        try:
            return observe({"module": made["module"], "of": made["id"], kind: name}, args, kwargs, run)
        finally:
            made["is_used"] = made.get("is_used") or not getattr(inside, "is_set", False)

    return traced


def inherited_init(owner: Any) -> Any:
    """Something to trace in a class that has no `__init__`. As a mixin, it must not hide the next base's."""

    def initialise(self: Any, /, *args: Any, **kwargs: Any) -> None:
        following: Any = super(owner, self).__init__
        kind: Any = type(self)
        # Where `__new__` takes the arguments, `object` ignores them only if nothing has overridden it.
        if getattr(following, "__objclass__", None) is not object or kind.__new__ is object.__new__:
            following(*args, **kwargs)

    return initialise


def trace_class(exported: Any, module: str, export: str) -> None:
    classes.setdefault(exported, (module, export))
    if exported.__init__ is object.__init__ and exported.__new__ is object.__new__:
        exported.__init__ = inherited_init(exported)
    for base in [base for base in exported.__mro__ if is_own(base) and base not in patched]:
        patched.add(base)
        for name, member in list(vars(base).items()):
            if name.startswith("_") and name.strip("_") not in ["init", *OPERATORS]:
                continue
            if isinstance(member, staticmethod):
                member = staticmethod(traced_function(member.__func__, module, f"{export}.{name}"))
            elif isinstance(member, classmethod):
                member = classmethod(traced_method(member.__func__, name, "class"))
            elif isinstance(member, property) and member.fget:
                member = member.getter(traced_method(member.fget, name, "get"))
            elif inspect.isfunction(member):
                member = traced_method(member, name, "new" if name == "__init__" else "call")
            setattr(base, name, member)


def is_own(thing: Any) -> bool:
    """Whether the project defines it. The file is then one of the library's."""
    file = getattr(sys.modules.get(getattr(thing, "__module__", None) or ""), "__file__", None) or ""
    if file.startswith(WORKSPACE):
        library_files.add(file)
    return file.startswith(WORKSPACE)


def trace_module(loaded: ModuleType, module: str) -> None:
    for name, member in list(vars(loaded).items()):
        if name.startswith("_") or not callable(member) or not is_own(member):
            continue
        if isinstance(member, type) and not issubclass(member, (BaseException, enum.Enum)):
            with contextlib.suppress(TypeError, AttributeError):
                trace_class(member, module, name)
        elif inspect.isfunction(inspect.unwrap(member)):
            setattr(loaded, name, traced_function(member, module, name))


class Finder:
    """Traces a chosen module as soon as it has been executed."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        origin = (spec.origin or "") if spec else ""
        module = next((one for one in CHOSEN if one in (name, origin.removeprefix(WORKSPACE))), None)
        if spec is None or module is None or not origin.startswith(WORKSPACE):
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_trace(loaded: ModuleType) -> None:
            execute(loaded)
            trace_module(loaded, module)

        loader.exec_module = execute_and_trace
        return spec


if calls >= 0:
    sys.meta_path.insert(0, Finder)
