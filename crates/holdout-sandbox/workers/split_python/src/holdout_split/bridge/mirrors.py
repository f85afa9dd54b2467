"""Describes a class to the other side, and makes the local class that mirrors one of the other side's.

A mirror inherits from the mirrors of its class's bases, so `isinstance` and `except` are decided on this side.
"""

from __future__ import annotations

import abc
import enum
import types
from typing import Any, NamedTuple, cast

from . import containers, exceptions, link, stored_items, values
from .errors import BridgeError
from .proxies import (
    ALWAYS_FORWARDED,
    LOCAL_TO_EXCEPTIONS,
    LOCAL_TO_INSTANCES,
    SPECIAL_METHODS,
    InheritedAttribute,
    MirrorFacts,
    MirrorType,
    Proxy,
    facts_of,
    forwarder,
)

__tracebackhide__ = __unittest = True

# A mirror inherits from no library's class but exceptions and these,
# because C code accepts nothing else in their place.
_INHERITED = frozenset(values.STORED_VALUES) | {
    "builtins.dict",
    "builtins.list",
    "builtins.set",
    "collections.Counter",
    "collections.OrderedDict",
    "collections.defaultdict",
    "collections.deque",
    "datetime.tzinfo",
    # Tests often ask `isinstance` about these, and their special methods are harmless.
    *"""argparse.Action argparse.ArgumentParser collections.UserDict collections.UserList collections.UserString
    json.JSONDecoder json.JSONEncoder logging.Filter logging.Formatter logging.Handler logging.LoggerAdapter
    logging.StreamHandler pathlib.Path pathlib.PosixPath pathlib.PurePath pathlib.PurePosixPath threading.Thread
    """.split(),
}

_COPIED = {*values.TYPES, *containers.KINDS, "builtins.bool", "builtins.NoneType", "pathlib.Path", "pathlib.PurePath"}
# A stand-in holds the whole value of these, so their own methods run on this side.
_SELF_CONTAINED = (str, bytes, int, float, tuple, frozenset)
_MUTABLE: tuple[Any, ...] = (dict, list, set)
_FOUND_BY_SUPER = frozenset(["__init__", "__new__", "__getstate__", "__setstate__", "__getattr__", "__post_init__"])


class Description(NamedTuple):
    name: str
    qualname: str
    module: str
    # The number of each base. A base that the receiver itself defined is given as that class.
    bases: tuple[Any, ...]
    attributes: tuple[str, ...]
    # The special methods that the class switches off by setting them to `None`.
    disabled: tuple[str, ...]
    is_library: bool
    is_metaclass: bool
    has_own_subclass_check: bool
    is_enum: bool
    # The token of the `class` statement on the receiver's side that made this class, or 0.
    statement: int


def describe(cls: type, *, is_library: bool) -> tuple[Any, ...]:
    namespace = vars(cls)
    names = [name for name in namespace if type(name) is str]
    return tuple(
        Description(
            name=cls.__name__,
            qualname=cls.__qualname__,
            module=str(cls.__module__),
            bases=tuple(link.peer.describe_base(base) for base in cls.__bases__ if base is not object),
            attributes=tuple(names),
            disabled=tuple(name for name in names if name in SPECIAL_METHODS and namespace[name] is None),
            is_library=is_library,
            is_metaclass=issubclass(cls, type),
            has_own_subclass_check=type(cls).__instancecheck__ is not type.__instancecheck__,
            is_enum=issubclass(cls, enum.Enum),
            statement=namespace.get("__holdout_statement__", 0),
        )
    )


def make_mirror(number: int, description: Description, bases: list[type], cell: Any) -> type:
    """Makes a mirror. `cell` is the `__classcell__` of the class statement that it is for, or `None`."""
    facts = MirrorFacts(number)
    facts.is_metaclass = description.is_metaclass is True
    facts.has_own_subclass_check = description.has_own_subclass_check is True
    facts.is_enum = description.is_enum is True
    facts.is_library = description.is_library is True
    if facts.is_library:
        facts.library_class = link.peer.find_library_class(description.module, description.qualname)
    library_class = facts.library_class
    is_inherited = library_class is not None and _may_inherit(library_class)

    owner: list[type] = []
    namespace = _namespace(description, owner)
    namespace["__holdout__"] = facts
    if cell is not None:
        namespace["__classcell__"] = cell
    if library_class in _SELF_CONTAINED:
        namespace.update(_own_methods(library_class))
    if library_class is types.CoroutineType:
        namespace.update(link.peer.awaiting.COROUTINE_METHODS)
    # An instance of a class that crosses by value is never a stand-in.
    if library_class is not None and not is_inherited and values.key_of(library_class) not in _COPIED:
        facts.claimed_class = library_class
    namespace["__class__"] = property(lambda self: facts_of(type(self)).claimed_class or type(self))

    if not any(type(base) is MirrorType for base in bases):
        bases = [*bases, Proxy]
    if library_class is not None and is_inherited:
        bases = [*bases, library_class]
        # The library's finalizer would run on the stand-in.
        namespace["__del__"] = lambda _self: None
    mirror: Any = type.__new__(MirrorType, str(description.name), tuple(bases), namespace)
    owner.append(mirror)
    facts.local_names = _local_names(mirror)
    if isinstance(library_class, abc.ABCMeta) and not is_inherited:
        abc.ABCMeta.register(library_class, mirror)
    return cast(type, mirror)


def _may_inherit(library_class: type) -> bool:
    return issubclass(library_class, BaseException) or values.key_of(library_class) in _INHERITED


def _namespace(description: Description, owner: list[type]) -> dict[str, Any]:
    namespace: dict[str, Any] = {"__module__": str(description.module), "__qualname__": str(description.qualname)}
    for name in description.attributes:
        if type(name) is not str:
            raise BridgeError("the name of an attribute is no string")
        if name in SPECIAL_METHODS:
            namespace[name] = None if name in description.disabled else forwarder(name, owner)
        elif name in _FOUND_BY_SUPER - {"__getattr__"} or not (name.startswith("__") or name in LOCAL_TO_INSTANCES):
            namespace[name] = InheritedAttribute(name, owner)
    for name in ALWAYS_FORWARDED:
        namespace[name] = forwarder(name, owner)
    if namespace.get("__eq__") is not None:
        namespace.setdefault("__ne__", _not_equal)
    return namespace


def _not_equal(self: Any, other: Any) -> Any:
    is_equal = type.__getattribute__(type(self), "__eq__")(self, other)
    return is_equal if is_equal is NotImplemented else not is_equal


def _own_methods(cls: Any) -> dict[str, Any]:
    return {
        name: method
        for name, method in vars(cls).items()
        if name not in ALWAYS_FORWARDED
        and (name in SPECIAL_METHODS or not name.startswith("__"))
        and not isinstance(method, (staticmethod, types.ClassMethodDescriptorType))
    }


def _local_names(mirror: type) -> frozenset[str]:
    attributes: dict[str, Any] = {}
    for cls in reversed(mirror.__mro__):
        if type(cls) is MirrorType:
            attributes.update(type.__getattribute__(cls, "__dict__"))
    names = {
        name
        for name, value in attributes.items()
        if name in SPECIAL_METHODS or not (name.startswith("__") or type(value) is InheritedAttribute)
    }
    if issubclass(mirror, BaseException):
        names |= LOCAL_TO_EXCEPTIONS
    return LOCAL_TO_INSTANCES | names


def storing_base(cls: type) -> Any:
    """Gives the built-in class whose value an instance of `cls` holds, or `None`."""
    for base in cls.__mro__:
        if type(base) is type and (base in _MUTABLE or values.key_of(base) in values.STORED_VALUES):
            return base
    return None


def stored_value(instance: Any, is_new: bool) -> Any:
    """Gives what a stand-in for this object must hold itself, because C code reads it without asking."""
    if issubclass(type(instance), BaseException):
        return exceptions.arguments_of(instance)
    base = storing_base(type(instance))
    if base is None:
        return ()
    if base not in _MUTABLE:
        return values.STORED_VALUES[values.key_of(base)](instance)
    return link.peer.stored_items.watch(instance, base) if is_new else ()


def make_instance(mirror: type, number: int, stored: list[Any]) -> Any:
    base = storing_base(mirror)
    instance: Any
    if issubclass(mirror, BaseException):
        instance = exceptions.build(mirror, tuple(stored))
    elif base in _MUTABLE:
        instance = _allocate(mirror)
        stored_items.fill(instance, base, stored)
    elif base is not None:
        instance = base.__new__(mirror, *stored)
    else:
        instance = _allocate(mirror)
    object.__setattr__(instance, "__holdout_number__", number)
    return instance


def _allocate(mirror: type) -> Any:
    """Makes an empty instance, with the `__new__` of the nearest base that is written in C."""
    base: Any = mirror
    while type(base) is MirrorType or not isinstance(vars(base).get("__new__"), types.BuiltinFunctionType):
        base = base.__base__
    return base.__new__(mirror)
