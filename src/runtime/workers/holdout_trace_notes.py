"""Writes down the arguments and results that a project's tests saw, without disturbing those.

authoring/record/trace.rs describes the lines.
"""

from __future__ import annotations

import contextlib
import enum
import itertools
import warnings
from collections.abc import Callable
from os import O_APPEND, O_WRONLY, _exit, close, devnull, dup2, fork, getpid, pipe, read, urandom, waitpid
from os import open as open_descriptor
from os import write as write_descriptor
from signal import SIG_DFL, SIGALRM, alarm, signal
from typing import Any

import holdout_classes as classes
import holdout_contents as contents
import holdout_loader as loader
import holdout_scalars as scalars
import holdout_values as values
import holdout_writer as writer

# The functions of `os` are bound above, as tests patch them.

# No case may be larger, so no more of an iterator is taken.
CASE_BYTES = 256 << 10
READING_SECONDS = 5

Note = dict[str, Any]

calls = open_descriptor(f"{loader.WORKSPACE}/.holdout-record/calls", O_WRONLY | O_APPEND)
run_id = urandom(8).hex()
numbers = itertools.count()
# By identity: each object that a noted call has made, which must stay alive to keep its identity, and that call.
instances: dict[int, tuple[Any, Note]] = {}


def new_id() -> str:
    return f"{run_id}-{getpid()}-{next(numbers)}"


def write(note: Note) -> None:
    with contextlib.suppress(OSError):
        write_descriptor(calls, values.dumps(note) + b"\n")


def argument(value: Any, module: str, depth: int = 0) -> Any:
    """The form of a value that a worker can make again. None of the value's own code runs."""
    kind = type(value)
    if depth > writer.MAX_DEPTH:
        raise TypeError("a value that holds itself")
    if value is None or kind is bool:
        return value
    if scalars.key_of(kind) in scalars.WRITERS and kind not in (bytearray, memoryview) and not classes.is_own(kind):
        return scalars.WRITERS[scalars.key_of(kind)](value)
    if kind in (list, tuple, set):
        items = [argument(item, module, depth + 1) for item in value]
        return items if kind is list else scalars.tag(kind.__name__, items)
    if kind is dict and all(type(key) is str and key != scalars.TAG for key in value):
        return {key: argument(item, module, depth + 1) for key, item in value.items()}
    if kind is dict:
        return scalars.tag("map", [argument(list(pair), module, depth + 1) for pair in value.items()])
    if issubclass(kind, enum.Enum):
        argument(value.value, "", depth + 1)
        return writer.Writer().whole(value)
    made = instances.get(id(value), (None, {}))[1]
    is_as_made = "args" in made and not any(made.get(key) for key in ("kwargs", "steps", "subclass"))
    if made.get("module") == module and is_as_made:
        return scalars.tag("new", {"export": made["export"], "args": made["args"]})
    is_stand_in = kind.__module__ == "holdout_tracer"
    raise TypeError(f"a value of type {'function' if is_stand_in else kind.__name__}")


def returned(value: Any) -> Note:
    """The outcome of a call that gave this value."""
    if type(value) is contents.Ready:
        return {"returned": value.form}
    try:
        return {"returned": argument(value, "")}
    except (TypeError, ValueError, RecursionError):
        return in_a_copy(lambda: read_whole(value))


def threw(error: BaseException) -> Note:
    fields = in_a_copy(lambda: {"fields": values.error_fields(error)}) if has_fields(error) else {"fields": {}}
    return {"threw": [type(error).__name__], **fields}


def has_fields(error: BaseException) -> bool:
    return bool(vars(error)) or type(error) not in (ValueError, TypeError, KeyError, IndexError)


def read_whole(value: Any) -> Note:
    if contents.is_iterator(value):
        try:
            items = list(itertools.islice(value, CASE_BYTES // 2))
        except BaseException as error:
            return {"threw": [type(error).__name__], "fields": values.error_fields(error)}
        if len(items) == CASE_BYTES // 2:
            return {"no_form": "it is larger than 256 KiB"}
        value = writer.Collected(value, items)
    try:
        return {"returned": values.loads(values.encode(value))}
    except Exception as error:
        return {"no_form": str(error)}


def in_a_copy(work: Callable[[], Note]) -> Note:
    """Does the work in a fork. Reading properties and using up iterators could otherwise change how a test ends."""
    try:
        reading, writing = pipe()
        with warnings.catch_warnings():
            # Python warns of a fork while threads run, and a test may be counting warnings.
            warnings.simplefilter("ignore")
            child = fork()
    except OSError:
        return {"no_form": "the tracer could not start a process to read the result"}
    if child == 0:
        try:
            signal(SIGALRM, SIG_DFL)
            alarm(READING_SECONDS)
            for descriptor in (1, 2):
                dup2(open_descriptor(devnull, O_WRONLY), descriptor)
            rest = memoryview(values.dumps(work()))
            while rest:
                rest = rest[write_descriptor(writing, rest) :]
        finally:
            _exit(0)
    close(writing)
    text = b"".join(iter(lambda: read(reading, 1 << 16), b""))
    close(reading)
    with contextlib.suppress(ChildProcessError):
        waitpid(child, 0)
    try:
        return dict(values.loads(text))
    except ValueError:
        return {"no_form": "reading the result takes over 5 seconds, or crashes"}
