"""What a class lets a caller see of its instances: fields, properties, and its own views such as `__repr__`."""

from __future__ import annotations

import _thread
import contextlib
import functools
import re
import struct
import sys
from collections.abc import Callable
from types import FunctionType, MemberDescriptorType
from typing import Any

import holdout_loader as loader

POINTER_BYTES = struct.calcsize("P")
CONSTANT_TYPES = (type(None), bool, int, float, str, bytes)
# Python's own bookkeeping, which says nothing of an instance's state.
NOT_STATE = ("__orig_class__", "__weakref__", "__dict__", "__notes__")
# What a getter gives in a trial where it throws.
THREW = object()
# What takes a value's place in a trial. One is true and one is not, for an `==` that only asks which a value is.
SPOILERS = (object(), None)
LOCK_TYPES = (_thread.LockType, vars(_thread)["RLock"])
# The flag of a class that was made at run time, as all that are written in Python are.
HEAP_TYPE = 1 << 9


class ClassInfo:
    def __init__(self, kind: type) -> None:
        self.kind = kind
        self.is_own = is_own(kind)
        self.slots: dict[str, Any] = {}
        # Properties, and the constants that a caller reads as if they were properties.
        self.properties: dict[str, Any] = {}
        self.library_properties: set[str] = set()
        for base in reversed(kind.__mro__[:-1]):
            self.add_members(base)
        self.has_native_state = self.native_bytes() > 0 or kind.__itemsize__ > 0

    def add_members(self, base: type) -> None:
        is_own_base = is_own(base)
        for name, member in vars(base).items():
            if type(member) is MemberDescriptorType and "__slots__" in vars(base):
                self.slots[name] = member
            if not is_public(name):
                continue
            self.properties.pop(name, None)
            self.library_properties.discard(name)
            if name not in self.slots and is_property(member, is_own_base):
                self.properties[name] = member
                if not is_own_base:
                    self.library_properties.add(name)

    def native_bytes(self) -> int:
        """An instance that is larger than its slots explain has state in C, where no attribute shows it."""
        pointers = len(self.slots) + (self.kind.__dictoffset__ > 0) + (self.kind.__weakrefoffset__ > 0)
        return self.kind.__basicsize__ - object.__basicsize__ - pointers * POINTER_BYTES

    def method(self, name: str) -> Any:
        """The method that the class or a base defines, if that is not `object`'s."""
        return next((vars(base)[name] for base in self.kind.__mro__[:-1] if name in vars(base)), None)

    def overrides(self, *names: str) -> bool:
        return any(isinstance(self.method(name), FunctionType) for name in names)

    def attributes(self, value: Any) -> dict[str, Any]:
        """All that the instance stores, public and private."""
        stored: dict[str, Any] = {}
        for name, slot in self.slots.items():
            with contextlib.suppress(AttributeError):
                stored[name] = slot.__get__(value)
        with contextlib.suppress(AttributeError):
            stored.update(object.__getattribute__(value, "__dict__"))
        return {name: item for name, item in stored.items() if type(name) is str and name not in NOT_STATE}

    def text_views(self) -> dict[str, Callable[[Any], Any]]:
        views: dict[str, Callable[[Any], Any]] = {}
        if self.method("__repr__") and not self.has_generated_repr():
            views["repr"] = lambda value: without_addresses(repr(value), value)
        if self.method("__str__"):
            views["str"] = lambda value: without_addresses(str(value), value)
        return views

    def has_generated_repr(self) -> bool:
        """That of a dataclass or of attrs repeats the fields, and would give the names of the private ones."""
        method = self.method("__repr__")
        code = getattr(getattr(method, "__wrapped__", method), "__code__", None)
        is_generated = code is not None and code.co_filename.startswith("<")
        return is_generated and any(hasattr(self.kind, name) for name in ("__dataclass_fields__", "__attrs_attrs__"))

    def number_views(self) -> dict[str, Callable[[Any], Any]]:
        """What `if`, `len` and a conversion make of an instance."""
        conversions: list[Callable[[Any], Any]] = [bool, len, int, float]
        return {view.__name__: view for view in conversions if self.method(f"__{view.__name__}__")}

    def is_like_a_mapping(self) -> bool:
        return bool(self.method("keys") and self.method("__getitem__"))

    def is_iterable(self) -> bool:
        return bool(self.method("__iter__") or (self.method("__getitem__") and self.method("__len__")))

    def compared_in_private(self, stored: dict[str, Any]) -> list[str]:
        """The private attributes on which the class's own `==` depends. Each is found by spoiling it in a copy."""
        if not self.overrides("__eq__") or self.has_native_state or self.method("__del__"):
            return []
        private = (name for name in stored if not is_public(name))
        return [name for name in private if self.is_compared(stored, name)]

    def is_compared(self, stored: dict[str, Any], name: str) -> bool:
        trials = ((detached(stored), spoiler) for spoiler in SPOILERS)
        return not all(are_equal(self.copy_with({**own, name: bad}), self.copy_with(own)) for own, bad in trials)

    def gives_as_it_is(
        self, stored: dict[str, Any], private: str, compared: list[str], property_values: dict[str, Any]
    ) -> bool:
        """Whether a property has returned this attribute's value, and would return another in its place.

        Both must hold: `self._timeout or 30` hides a zero, and a property that is always true may equal a flag. The
        other `compared` attributes are spoilt for the trial, since `min(self._a, self._b)` shows neither of its own.
        """
        other = another_value(stored[private])
        uncached = {name: item for name, item in stored.items() if name not in self.properties}
        rivals = {name: object() for name in compared if name != private}
        trial = {**uncached, **rivals, private: other}
        return any(
            is_same(value, stored[private])
            and is_same(self.read_from_copy(trial, name), other)
            and not self.may_choose_rival(trial, name, compared, list(rivals.values()))
            for name, value in property_values.items()
        )

    def may_choose_rival(self, trial: dict[str, Any], getter: str, compared: list[str], rivals: list[Any]) -> bool:
        """Whether an attribute that `==` ignores, such as a direction, can make a getter return one of `rivals`.

        A getter that throws at another value of the attribute has read it, and may choose by it. A lock is
        no such attribute, though a getter that takes it throws too.
        """
        ignored = (name for name in trial if not is_public(name) and name not in compared)
        for name in (name for name in ignored if type(trial[name]) not in LOCK_TYPES):
            returned = self.read_from_copy({**trial, name: another_value(trial[name])}, getter)
            if any(returned is rival or returned is THREW for rival in rivals):
                return True
        return False

    def read_from_copy(self, attributes: dict[str, Any], getter: str) -> Any:
        try:
            return getattr(self.copy_with(detached(attributes)), getter)
        except (Exception, SystemExit):
            return THREW

    def copy_with(self, attributes: dict[str, Any]) -> Any:
        # A base that is written in C, such as `tzinfo`, must make the instance even if it has no state.
        native_base: Any = next(base for base in self.kind.__mro__ if not base.__flags__ & HEAP_TYPE)
        copy: Any = native_base.__new__(self.kind)
        for name, item in attributes.items():
            if name in self.slots:
                self.slots[name].__set__(copy, item)
            else:
                vars(copy)[name] = item
        return copy


def is_public(name: object) -> bool:
    return type(name) is str and not name.startswith("_")


def is_own(kind: type) -> bool:
    """Whether the project defines the class, and not a library."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return str(file).startswith(f"{loader.WORKSPACE}/")


def is_property(member: Any, is_own_base: bool) -> bool:
    """A library's other descriptors and constants describe its class, as a model's list of fields does."""
    if isinstance(member, (property, functools.cached_property)):
        return True
    if not is_own_base or callable(member) or isinstance(member, (classmethod, staticmethod)):
        return False
    is_tuple_field = type(member).__name__ == "_tuplegetter"
    return type(member) in CONSTANT_TYPES or (hasattr(type(member), "__get__") and not is_tuple_field)


def detached(attributes: dict[str, Any]) -> dict[str, Any]:
    """With lists, dicts and sets of their own, since a trial may make a lazy instance fill those again."""
    return {name: item.copy() if type(item) in (list, dict, set) else item for name, item in attributes.items()}


def are_equal(left: Any, right: Any) -> bool:
    try:
        return bool(left == right)
    except Exception:
        return False


def another_value(value: Any) -> Any:
    """A different value. It has the same type where that is easy, since a getter may check or convert the type."""
    kind = type(value)
    if kind is bool:
        return not value
    if kind in (int, float):
        return kind(2 if value == 1 else 1)
    if kind is str:
        return value + "x"
    if kind is bytes:
        return value + b"x"
    if kind is dict:
        return {**value, object(): None}
    if kind in (list, tuple, set, frozenset):
        return kind([*value, object()])
    return object()


def is_same(left: Any, right: Any) -> bool:
    """Whether these are one object, or one is a copy of the other such as `int` or `tuple` would make."""
    if left is right:
        return True
    if type(left) is not type(right):
        return False
    if type(left) in (list, tuple):
        return len(left) == len(right) and all(one is other for one, other in zip(left, right))
    if type(left) is dict:
        return is_same(list(left), list(right)) and is_same(list(left.values()), list(right.values()))
    if type(left) in (set, frozenset):
        return set(map(id, left)) == set(map(id, right))
    return type(left) in CONSTANT_TYPES and bool(left == right)


def without_addresses(text: str, value: Any) -> str:
    """An object's address differs from run to run."""
    text = text.replace(hex(id(value)), "0x").replace(str(id(value)), "0x")
    return re.sub(r"( at| @) 0x[0-9a-f]{6,}", r"\1 0x", text) if " 0x" in text else text


def shows_state(text: str, info: ClassInfo) -> bool:
    """By convention, a `repr` in angle brackets only describes an object. That of a lock or a hash hides its state."""
    if info.has_native_state:
        return not text.startswith("<")
    return not re.fullmatch(r"<(?:[^\W\d][\w.<>]* )+(?:0x)?>|<[\w.]+>", text)
