"""Finds what a class lets a caller see of its instances: fields, properties, and its own views such as `__repr__`.

A private attribute counts only if the class's `==` depends on it. A trial finds that out: it copies the instance with
another value in the attribute's place, and sees whether `==`, or a property, gives another result.
"""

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
# These attributes are Python's own bookkeeping, which says nothing of an instance's state.
NOT_STATE = ("__orig_class__", "__weakref__", "__dict__", "__notes__")
# A trial takes this for the result of a getter that throws.
THREW = object()
# A trial puts each of these in a value's place. One is true and one is false, since `==` may compare only the truth.
PROBE_VALUES = (object(), None)
LOCK_TYPES = (_thread.LockType, vars(_thread)["RLock"])
# A class has this flag if it was made at run time, as all classes that are written in Python are.
HEAP_TYPE = 1 << 9


class ClassInfo:
    """Describes one class, and makes the trials on copies of its instances."""

    def __init__(self, kind: type) -> None:
        self.kind = kind
        self.is_own = is_own(kind)
        self.slots: dict[str, Any] = {}
        # The class's constants are among the properties, because a caller reads both in the same way.
        self.properties: dict[str, Any] = {}
        self.library_properties: set[str] = set()
        for base in reversed(kind.__mro__[:-1]):
            self.add_members(base)
        self.has_native_state = self.native_bytes() > 0 or kind.__itemsize__ > 0

    def add_members(self, base: type) -> None:
        """Adds the slots and properties of one base. Its members override those of the bases that were added before."""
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
        """Counts an instance's bytes that its slots do not explain. They are state in C, which no attribute shows."""
        pointers = len(self.slots) + (self.kind.__dictoffset__ > 0) + (self.kind.__weakrefoffset__ > 0)
        return self.kind.__basicsize__ - object.__basicsize__ - pointers * POINTER_BYTES

    def method(self, name: str) -> Any:
        """Returns the method that the class or a base other than `object` defines, or `None`."""
        for base in self.kind.__mro__[:-1]:
            if name in vars(base):
                return vars(base)[name]
        return None

    def overrides(self, *names: str) -> bool:
        """Tells whether any of these methods is written in Python."""
        return any(isinstance(self.method(name), FunctionType) for name in names)

    def attributes(self, value: Any) -> dict[str, Any]:
        """Returns all that the instance stores, public and private."""
        stored: dict[str, Any] = {}
        for name, slot in self.slots.items():
            with contextlib.suppress(AttributeError):
                stored[name] = slot.__get__(value)
        with contextlib.suppress(AttributeError):
            stored.update(object.__getattribute__(value, "__dict__"))
        return {name: item for name, item in stored.items() if type(name) is str and name not in NOT_STATE}

    def text_views(self) -> dict[str, Callable[[Any], Any]]:
        """Returns the views `repr` and `str`, as far as the class defines them."""
        views: dict[str, Callable[[Any], Any]] = {}
        if self.method("__repr__") and not self.has_generated_repr():
            views["repr"] = lambda value: without_addresses(repr(value), value)
        if self.method("__str__"):
            views["str"] = lambda value: without_addresses(str(value), value)
        return views

    def has_generated_repr(self) -> bool:
        """Tells whether dataclasses or attrs wrote `__repr__`.

        Such a `repr` is no view: it only repeats the fields, and would give the names of the private ones.
        """
        method = self.method("__repr__")
        code = getattr(getattr(method, "__wrapped__", method), "__code__", None)
        is_generated = code is not None and code.co_filename.startswith("<")
        return is_generated and any(hasattr(self.kind, name) for name in ("__dataclass_fields__", "__attrs_attrs__"))

    def number_views(self) -> dict[str, Callable[[Any], Any]]:
        """Returns the views `bool`, `len`, `int` and `float`, as far as the class defines them."""
        conversions: list[Callable[[Any], Any]] = [bool, len, int, float]
        return {view.__name__: view for view in conversions if self.method(f"__{view.__name__}__")}

    def is_like_a_mapping(self) -> bool:
        return bool(self.method("keys") and self.method("__getitem__"))

    def is_iterable(self) -> bool:
        return bool(self.method("__iter__") or (self.method("__getitem__") and self.method("__len__")))

    def compared_in_private(self, stored: dict[str, Any]) -> list[str]:
        """Returns the names of the private attributes in `stored` on which the class's own `==` depends."""
        if not self.overrides("__eq__") or self.has_native_state or self.method("__del__"):
            return []
        private = (name for name in stored if not is_public(name))
        return [name for name in private if self.is_compared(stored, name)]

    def is_compared(self, stored: dict[str, Any], name: str) -> bool:
        """Tells whether a copy with another value in the attribute `name` differs from a faithful copy."""
        for probe in PROBE_VALUES:
            attributes = detached(stored)
            if not are_equal(self.copy_with({**attributes, name: probe}), self.copy_with(attributes)):
                return True
        return False

    def is_shown_by_property(
        self, stored: dict[str, Any], private: str, compared: list[str], property_values: dict[str, Any]
    ) -> bool:
        """Tells whether a property has returned the attribute `private`, and would return another value in its place.

        Both must hold: `self._timeout or 30` hides a zero, and a property that is always true may equal a flag. The
        trial puts sentinels in the other `compared` attributes, since `min(self._a, self._b)` shows neither of its own.
        """
        other = another_value(stored[private])
        uncached = {name: item for name, item in stored.items() if name not in self.properties}
        sentinels = {name: object() for name in compared if name != private}
        trial = {**uncached, **sentinels, private: other}
        return any(
            is_same(value, stored[private])
            and is_same(self.read_from_copy(trial, name), other)
            and not self.may_choose_another(trial, name, compared, list(sentinels.values()))
            for name, value in property_values.items()
        )

    def may_choose_another(self, trial: dict[str, Any], getter: str, compared: list[str], sentinels: list[Any]) -> bool:
        """Tells whether an attribute that `==` ignores, such as a direction, can make a getter return a sentinel.

        The getter then chooses between compared attributes, and so shows none of them. A getter that throws at another
        value of the ignored attribute has read it, and may choose by it too. Locks are passed over: a getter that takes
        one throws as well, but chooses nothing by it.
        """
        for name, item in trial.items():
            if is_public(name) or name in compared or type(item) in LOCK_TYPES:
                continue
            returned = self.read_from_copy({**trial, name: another_value(item)}, getter)
            if any(returned is sentinel or returned is THREW for sentinel in sentinels):
                return True
        return False

    def read_from_copy(self, attributes: dict[str, Any], getter: str) -> Any:
        try:
            return getattr(self.copy_with(detached(attributes)), getter)
        except (Exception, SystemExit):
            return THREW

    def copy_with(self, attributes: dict[str, Any]) -> Any:
        """Makes an instance that has these attributes, without running the class's constructor."""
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
    """Tells whether the project defines the class, rather than a library."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return str(file).startswith(f"{loader.WORKSPACE}/")


def is_property(member: Any, is_own_base: bool) -> bool:
    """Tells whether a member of a class counts as a property of its instances.

    In the project's own classes, constants and other descriptors count too. In a library's they do not, because there
    they describe the class, as a model's list of fields does.
    """
    if isinstance(member, (property, functools.cached_property)):
        return True
    if not is_own_base or callable(member) or isinstance(member, (classmethod, staticmethod)):
        return False
    is_tuple_field = type(member).__name__ == "_tuplegetter"
    return type(member) in CONSTANT_TYPES or (hasattr(type(member), "__get__") and not is_tuple_field)


def detached(attributes: dict[str, Any]) -> dict[str, Any]:
    """Copies attributes, with new lists, dicts and sets, since a trial may make a lazy instance fill those again."""
    return {name: item.copy() if type(item) in (list, dict, set) else item for name, item in attributes.items()}


def are_equal(left: Any, right: Any) -> bool:
    try:
        return bool(left == right)
    except Exception:
        return False


def another_value(value: Any) -> Any:
    """Returns a different value, of the same type where that is easy, since a getter may check or convert the type."""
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
    """Tells whether these are one object, or one is a copy of the other such as `int` or `tuple` would make."""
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
    """Takes the addresses of objects out of a value's text, because they differ from run to run."""
    text = text.replace(hex(id(value)), "0x").replace(str(id(value)), "0x")
    return re.sub(r"( at| @) 0x[0-9a-f]{6,}", r"\1 0x", text) if " 0x" in text else text


def shows_state(text: str, info: ClassInfo) -> bool:
    """Tells whether an instance's `repr` or `str` shows its state.

    By convention, a `repr` in angle brackets only describes an object. That of a lock or a hash hides its state.
    """
    if info.has_native_state:
        return not text.startswith("<")
    # The pattern matches a text that has only names and perhaps an address, such as `<Thing object at 0x>`.
    return not re.fullmatch(r"<(?:[^\W\d][\w.<>]* )+(?:0x)?>|<[\w.]+>", text)
