"""Writes down the arguments and results that a project's tests saw, without disturbing the tests.

A note is one line of JSON. authoring/record/trace.rs describes the lines.
"""

from __future__ import annotations

import contextlib
import datetime
import enum
import itertools
import weakref
from collections.abc import Callable
from os import O_APPEND, O_WRONLY, getpid, urandom
from os import open as open_descriptor
from os import write as write_descriptor
from typing import Any

import holdout_classes as classes
import holdout_contents as contents
import holdout_fork as fork
import holdout_loader as loader
import holdout_scalars as scalars
import holdout_values as values
import holdout_writer as writer

# The functions of `os` are imported by name above, because tests patch that module.

# No case may be larger than this, so no more of an iterator is taken than could fit.
CASE_BYTES = 256 << 10

Note = dict[str, Any]

UNREADABLE: Note = {"no_form": "reading the result takes over 5 seconds, or crashes"}

notes_file = open_descriptor(f"{loader.WORKSPACE}/.holdout-record/calls", O_WRONLY | O_APPEND)
run_id = urandom(8).hex()
numbers = itertools.count()
# Maps the `id` of each object that a noted call has made to that object, or a weak reference to it, and the note.
instances: dict[int, tuple[Any, Note]] = {}
unreadable_classes: set[type] = set()


def new_id() -> str:
    return f"{run_id}-{getpid()}-{next(numbers)}"


def follow(made: Any, note: Note) -> None:
    """Remembers which call made an object, so that the calls of its methods can be noted as steps.

    The reference is weak, since a test may check that the object is freed. An object that allows no weak references is
    kept alive instead, so that no other gets its `id`.
    """
    identity = id(made)
    try:
        instances[identity] = weakref.ref(made, lambda _: instances.pop(identity, None)), note
    except TypeError:
        instances[identity] = made, note


def write(note: Note) -> None:
    with contextlib.suppress(OSError):
        write_descriptor(notes_file, values.dumps(note) + b"\n")


def argument(value: Any, module: str, depth: int = 0) -> Any:
    """Returns the form of a value that a worker can make again, or raises `TypeError`. None of the value's code runs.

    `module` is the module whose call gets the value. It is empty if the value is a result.
    """
    kind = type(value)
    if depth > writer.MAX_DEPTH:
        raise TypeError("a value that holds itself")
    if value is None or kind is bool:
        return value
    # As an argument, a time in a named zone keeps only its offset. As a result it is written whole.
    if not module and issubclass(kind, (datetime.datetime, datetime.time)) and scalars.zone_of(value):
        raise TypeError("a time in a named zone")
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
        # This call only throws if the member's value could not be made again.
        argument(value.value, "", depth + 1)
        return writer.Writer().whole(value)
    # An instance can be made again by the call that made it, if that call was plain and no step has used it since.
    made = instances.get(id(value), (None, {}))[1]
    is_as_made = "args" in made and not any(made.get(key) for key in ("kwargs", "is_used", "subclass"))
    if made.get("module") == module and is_as_made:
        return scalars.tag("new", {"export": made["export"], "args": made["args"]})
    is_stand_in = kind.__module__ == "holdout_tracer"
    raise TypeError(f"a value of type {'function' if is_stand_in else kind.__name__}")


def returned(value: Any) -> Note:
    """Returns the outcome of a call that gave this value. A value whose own code must run is read in a fork."""
    if type(value) is contents.Ready:
        return {"returned": value.form}
    try:
        return {"returned": argument(value, "")}
    except (TypeError, ValueError, RecursionError):
        return in_a_copy(lambda: read_whole(value))


def state(made: Any) -> Note:
    """Returns the outcome of reading an object after a step.

    An unreadable class is tried only once. If reading hangs, as on a lock that a step has taken, it would otherwise
    stall the tests after every step.
    """
    outcome = UNREADABLE if type(made) in unreadable_classes else returned(made)
    if outcome is UNREADABLE:
        unreadable_classes.add(type(made))
    return outcome


def threw(error: BaseException) -> Note:
    """Returns the outcome of a call that threw this error."""
    fields: Note = {"fields": {}}
    if has_fields(error):
        fields = in_a_copy(lambda: {"fields": values.error_fields(error)})
    return {"threw": [type(error).__name__], **fields}


def has_fields(error: BaseException) -> bool:
    """Tells whether an error may have fields. The most common built-in ones have none, which saves a fork."""
    return bool(vars(error)) or type(error) not in (ValueError, TypeError, KeyError, IndexError)


def read_whole(value: Any) -> Note:
    """Returns the outcome of reading a value as a worker would. That runs the value's code and uses up an iterator."""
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
    """Runs `work` in a fork, as reading properties or using up iterators here could change how a test ends."""
    text = fork.in_a_copy(lambda: values.dumps(work()))
    return dict(values.loads(text)) if text else UNREADABLE
