"""Copies an exception of a library's class, and lists the frames that an exception has passed."""

from __future__ import annotations

from typing import Any

MAX_FRAMES = 30

# Built-in exceptions keep these outside their `args` and their `__dict__`.
_SLOTS = {ImportError: ("name", "path"), AttributeError: ("name",), NameError: ("name",)}

_CHAIN = ("__cause__", "__context__", "__suppress_context__")

Frame = tuple[str, int, str]


def built_in_base(cls: type) -> Any:
    heap_type = 1 << 9
    return next(base for base in cls.__mro__ if not base.__flags__ & heap_type and issubclass(base, BaseException))


def arguments_of(error: BaseException) -> tuple[Any, ...]:
    arguments: tuple[Any, ...] = built_in_base(type(error)).__reduce__(error)[1]
    return arguments


def fields_of(error: BaseException) -> tuple[tuple[str, Any], ...]:
    fields = {name: value for name, value in vars(error).items() if not name.startswith("__holdout")}
    for cls, names in _SLOTS.items():
        if isinstance(error, cls):
            fields.update({name: getattr(error, name) for name in names if getattr(error, name, None) is not None})
    return tuple(fields.items())


def build(cls: type, arguments: tuple[Any, ...], fields: tuple[tuple[str, Any], ...] = ()) -> BaseException:
    """Makes an exception without running its class's own constructor, and without hiding any of its methods."""
    base = built_in_base(cls)
    error: BaseException = base.__new__(cls, *arguments)
    base.__init__(error, *arguments)
    for name, value in fields:
        if name == "__notes__" or not (name.startswith("__") or callable(getattr(cls, name, None))):
            object.__setattr__(error, name, value)
    return error


def frames_of(error: BaseException) -> tuple[Frame, ...]:
    """Gives the file, line and function of the innermost frames, without the bridge's own."""
    frames = []
    entry = object.__getattribute__(error, "__traceback__")
    while entry is not None:
        code = entry.tb_frame.f_code
        if "/holdout_split/" not in code.co_filename and not code.co_filename.startswith("<frozen importlib"):
            frames.append((code.co_filename, entry.tb_lineno or 0, code.co_name))
        entry = entry.tb_next
    return tuple(frames[-MAX_FRAMES:])


def chain_of(error: BaseException) -> tuple[Any, ...]:
    return tuple(object.__getattribute__(error, name) for name in _CHAIN)


def set_chain(error: BaseException, cause: Any, context: Any, suppresses_context: Any) -> None:
    for name, other in zip(_CHAIN, (cause, context)):
        if issubclass(type(other), BaseException) and other is not error:
            object.__setattr__(error, name, other)
    object.__setattr__(error, "__suppress_context__", suppresses_context is True)
