"""The stand-ins for the other side's objects, classes and modules. Each use of one becomes a request.

Uses that could tell the other side an expected value go through a method of the peer, where the guard sees them.
"""

from __future__ import annotations

import abc
import types
from collections.abc import Iterator, MutableMapping
from typing import Any, Callable

from . import link

__tracebackhide__ = __unittest = True

_get = object.__getattribute__
_get_of_class = type.__getattribute__

_ARITHMETIC = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
EQUALITIES = frozenset(["__eq__", "__ne__"])
# The special methods whose argument may be the value that a test expects.
OPERATORS = frozenset(
    [f"__{side}{name}__" for name in _ARITHMETIC.split() for side in ("", "r", "i")]
    + ["__lt__", "__le__", "__gt__", "__ge__", "__contains__"]
)
_OTHERS = """abs aenter aexit aiter anext await bool bytes call ceil complex delete delitem dir enter exit float floor
    format fspath get getitem hash index int invert iter len length_hint missing neg next pos repr reversed round set
    set_name setitem sizeof str trunc"""
# The special methods that a stand-in has if its object does. No other is ever forwarded.
SPECIAL_METHODS = EQUALITIES | OPERATORS | {f"__{name}__" for name in _OTHERS.split()}

_COPYING = frozenset(["__copy__", "__deepcopy__", "__reduce__", "__reduce_ex__"])
# `copy.copy` looks for `__copy__` in the class. `itertools.tee` asks the instance, and must hear the truth.
LOCAL_TO_INSTANCES = _COPYING - {"__copy__"} | {"__class__", "__holdout_number__", "_asyncio_future_blocking"}
LOCAL_TO_EXCEPTIONS = frozenset(["__traceback__", "__cause__", "__context__", "__suppress_context__", "with_traceback"])
_IDENTITY = frozenset(["__name__", "__qualname__", "__module__", "__class__", "__holdout__"])
_LAYOUT = frozenset(["__mro__", "__bases__", "__base__", "__flags__", "__weakrefoffset__", "__subclasses__", "mro"])
_LOCAL_TO_CLASSES = _COPYING | _IDENTITY | _LAYOUT
_IMPORT_FIELDS = frozenset(["__name__", "__spec__", "__loader__", "__package__", "__path__", "__file__", "__cached__"])


class MirrorFacts:
    """What this side knows of a class of the other side."""

    def __init__(self, number: int) -> None:
        self.number = number
        # This side's own copy of the class, if it is a library's.
        self.library_class: type | None = None
        self.is_library = False
        # What `__class__` gives for an instance, if that is not the mirror. `isinstance` accepts either.
        self.claimed_class: type | None = None
        # The attributes of an instance that are looked up without asking.
        self.local_names: frozenset[str] = LOCAL_TO_INSTANCES
        self.is_metaclass = False
        self.has_own_subclass_check = False
        self.is_enum = False


def facts_of(mirror: type) -> MirrorFacts:
    facts: MirrorFacts = _get_of_class(mirror, "__holdout__")
    return facts


def is_proxy(target: object) -> bool:
    return type(type(target)) is MirrorType or type(target) is MirrorType or type(target) is ModuleProxy


def number_of(proxy: Any) -> int:
    if type(proxy) is MirrorType:
        return facts_of(proxy).number
    number: int = _get(proxy, "__holdout_number__")
    return number


def call(target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return link.peer.request("call", target, tuple(kwargs), *args, *kwargs.values())


def forwarder(name: str, owner: list[type]) -> Callable[..., Any]:
    """Makes a special method for the mirror class that `owner` will hold.

    If `self` is of a subclass, `super()` may have led here. So the other side starts its own search at that class.
    """

    def start(self: Any) -> type | None:
        return owner[0] if type(self) is not owner[0] and link.peer.can_subclass else None

    def ask(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return link.peer.request("special", self, name, start(self), tuple(kwargs), *args, *kwargs.values())

    def ask_about_operand(self: Any, operand: Any, *rest: Any) -> Any:
        return link.peer.operate(self, name, operand, lambda: ask(self, operand, *rest))

    def get_attribute(self: Any, attribute: str) -> Any:
        if attribute in facts_of(type(self)).local_names:
            return _get(self, attribute)
        return link.peer.get_attribute(self, attribute, start(self))

    def set_attribute(self: Any, attribute: str, value: Any) -> None:
        if attribute in LOCAL_TO_EXCEPTIONS and issubclass(type(self), BaseException):
            object.__setattr__(self, attribute, value)
        else:
            ask(self, attribute, value)

    def hash_it(self: Any) -> Any:
        # Looking for changes in an `OrderedDict` hashes each key, and must not itself send a message.
        state = _get(self, "__dict__")
        if not (link.peer.pairs.thread.is_reviewing and "__holdout_hash__" in state):
            state["__holdout_hash__"] = ask(self)
        return state["__holdout_hash__"]

    def await_it(self: Any) -> Any:
        return link.peer.awaiting.wait_for(self)

    if name in EQUALITIES or name in OPERATORS:
        return ask_about_operand
    others: dict[str, Callable[..., Any]] = {
        "__getattribute__": get_attribute,
        "__setattr__": set_attribute,
        "__hash__": hash_it,
        "__await__": await_it,
    }
    return others.get(name, ask)


class InheritedAttribute:
    """An attribute of a mirror class. Only `super()` finds it, because every other lookup is forwarded at once."""

    def __init__(self, name: str, owner: list[type]) -> None:
        self._name = name
        self._owner = owner

    def __get__(self, instance: Any, cls: type | None = None) -> Any:
        return link.peer.request("inherited", self._owner[0], self._name, instance, cls)


class Proxy:
    """The root of all mirror classes. It stands for the other side's `object`."""

    __slots__ = ()
    # With this, asyncio awaits a future of the other side's instead of treating it as one of its own loop.
    _asyncio_future_blocking = None

    def __init_subclass__(cls, **_options: Any) -> None:
        """The other side has run the real hooks already."""

    def __copy__(self) -> Any:
        return link.peer.request("copy", self, False)

    def __deepcopy__(self, _memo: Any) -> Any:
        return link.peer.request("copy", self, True)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return link.peer.reduce(self, protocol)

    def __reduce__(self) -> Any:
        return link.peer.reduce(self, 2)

    def __new__(cls, *_args: Any, **_kwargs: Any) -> Any:
        return link.peer.request("inherited", object, "__new__", None, cls)(cls)

    __eq__ = object.__eq__
    __hash__ = object.__hash__
    __init__ = object.__init__


# Every mirror class has these, so that `super()` can be told from a plain use.
ALWAYS_FORWARDED = ("__getattribute__", "__setattr__", "__delattr__", "__repr__", "__str__", "__format__", "__dir__")
for _name in ALWAYS_FORWARDED:
    setattr(Proxy, _name, forwarder(_name, [object]))


class Namespace(MutableMapping[str, Any]):
    """The `__dict__` of a class or a module. Copying it would send every object in it across."""

    def __init__(self, owner: Any) -> None:
        self.owner = owner

    def __getitem__(self, name: str) -> Any:
        return link.peer.get_namespace_item(self.owner, name)

    def __setitem__(self, name: str, value: Any) -> None:
        setattr(self.owner, name, value)

    def __delitem__(self, name: str) -> None:
        delattr(self.owner, name)

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __iter__(self) -> Iterator[str]:
        return iter(list(link.peer.get_namespace_names(self.owner)))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def copy(self) -> dict[str, Any]:
        return dict(self)


class MirrorType(abc.ABCMeta):
    """The one metaclass of all mirror classes, whatever metaclass the other side has.

    It uses nothing of `ABCMeta`. That base only lets a test's class have both a mirror and an abstract base.
    """

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any) -> Any:
        return link.peer.make_subclass(None, name, bases, namespace, options)

    def __init__(cls, *_args: Any, **_options: Any) -> None:
        pass

    def __call__(cls, /, *args: Any, **kwargs: Any) -> Any:
        if facts_of(cls).is_metaclass and len(args) == 3:
            return link.peer.make_subclass(cls, *args, kwargs)
        return call(cls, args, kwargs)

    def __getattribute__(cls, name: str) -> Any:
        if name in _LOCAL_TO_CLASSES:
            return _get_of_class(cls, name)
        if name == "__dict__":
            return Namespace(cls)
        if name == "__prepare__" and facts_of(cls).is_metaclass:
            return lambda *_args, **_options: {}
        return link.peer.get_attribute(cls, name, None)

    def __setattr__(cls, name: str, value: Any) -> None:
        _ask_of_class(cls, "__setattr__", name, value)
        if name in SPECIAL_METHODS:
            type.__setattr__(cls, name, None if value is None else forwarder(name, [cls]))
        elif name in _IDENTITY:
            type.__setattr__(cls, name, value)

    def __delattr__(cls, name: str) -> None:
        _ask_of_class(cls, "__delattr__", name)

    def __instancecheck__(cls, instance: Any) -> bool:
        return type.__subclasscheck__(cls, type(instance)) or _is_accepted(cls, "__instancecheck__", instance)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return type.__subclasscheck__(cls, subclass) or _is_accepted(cls, "__subclasscheck__", subclass)

    def __eq__(cls, other: object) -> Any:
        return True if cls is other or (other is not None and facts_of(cls).library_class is other) else NotImplemented

    def __hash__(cls) -> int:
        return type.__hash__(facts_of(cls).library_class or cls)

    def __bool__(cls) -> bool:
        return True

    def __getitem__(cls, key: Any) -> Any:
        return link.peer.request("subscript", cls, key)

    def __contains__(cls, item: Any) -> Any:
        return link.peer.operate(cls, "__contains__", item, lambda: _ask_of_class(cls, "__contains__", item))

    def __dir__(cls) -> list[str]:
        return list(_ask_of_class(cls, "__dir__"))


def _ask_of_class(cls: type, name: str, *args: Any) -> Any:
    return link.peer.request("special", cls, name, None, (), *args)


def _class_forwarder(name: str) -> Callable[..., Any]:
    return lambda cls, *args: _ask_of_class(cls, name, *args)


for _name in ("__repr__", "__iter__", "__reversed__", "__len__", "__or__", "__ror__"):
    setattr(MirrorType, _name, _class_forwarder(_name))


def _is_accepted(cls: type, check: str, target: Any) -> bool:
    """Tells whether a mirror class accepts something that does not inherit from it."""
    facts = facts_of(cls)
    if facts.library_class is not None:
        # A library's abstract class asks the mirrors that are registered with it, so it must not be asked back.
        is_safe_to_ask = check == "__instancecheck__" and not isinstance(facts.library_class, abc.ABCMeta)
        return is_safe_to_ask and isinstance(target, facts.library_class)
    return facts.has_own_subclass_check and link.peer.is_virtual_subclass(lambda: _ask_of_class(cls, check, target))


class ModuleProxy(types.ModuleType):
    """The stand-in for a module. The fields that the import system sets stay on this side."""

    def __getattribute__(self, name: str) -> Any:
        local = _get(self, "__dict__")
        if name in local and name != "__doc__":
            return local[name]
        if name == "__class__":
            return types.ModuleType
        if name == "__dict__":
            return Namespace(self)
        # A module that was only reached as an attribute has no spec on this side.
        if name in _IMPORT_FIELDS and not (name == "__file__" and local.get("__spec__") is None):
            raise AttributeError(name)
        return link.peer.get_attribute(self, name, None)

    def __setattr__(self, name: str, value: Any) -> None:
        is_submodule = issubclass(type(value), types.ModuleType) and value.__name__ == f"{self.__name__}.{name}"
        if name in _IMPORT_FIELDS and not link.peer.is_called_by_import_system():
            _set_import_field(self, name, (value,))
        elif name in _IMPORT_FIELDS or (is_submodule and not is_proxy(value)):
            _get(self, "__dict__")[name] = value
        elif not (is_submodule and link.peer.is_called_by_import_system()):
            link.peer.request("special", self, "__setattr__", None, (), name, value)

    def __delattr__(self, name: str) -> None:
        if name in _IMPORT_FIELDS:
            _set_import_field(self, name, ())
        else:
            link.peer.request("special", self, "__delattr__", None, (), name)

    def __dir__(self) -> list[str]:
        return list(link.peer.get_module_dir(self))


def _set_import_field(module: ModuleProxy, name: str, value: tuple[Any, ...]) -> None:
    """Each side has its own such fields. When a test puts this side's back, the other side puts its own back."""
    local = _get(module, "__dict__")
    original = local.setdefault(f"__holdout{name}", local.get(name))
    local.pop(name, None)
    if value:
        local[name] = value[0]
    is_restored = bool(value) and value[0] is original
    link.peer.queued_notes.append(("unpatch", module, name) if is_restored else ("patch", module, name, value))
