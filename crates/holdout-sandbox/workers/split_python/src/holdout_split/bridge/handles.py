"""Numbers the objects that stay on their own side, and finds the stand-in for each of the other side's."""

from __future__ import annotations

import itertools
import weakref
from sys import getrefcount
from typing import Any

from .errors import BridgeError

__tracebackhide__ = __unittest = True

MAX_HANDLES = 500_000
_MAX_RECENT_VALUES = 1000


class Exports:
    """This side's objects that the other side has a stand-in for."""

    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._objects: dict[int, Any] = {}
        self._by_identity: dict[int, int] = {}
        # How many claims there are on each object. An object is let go when the last is released.
        self._claims: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._objects)

    def has(self, target: Any) -> bool:
        return id(target) in self._by_identity

    def has_number(self, number: int) -> bool:
        return number in self._objects

    def number_of(self, target: Any) -> int:
        number = self._by_identity.get(id(target))
        if number is None:
            if len(self._objects) >= MAX_HANDLES:
                raise BridgeError(f"more than {MAX_HANDLES:,} objects have crossed")
            number = self._by_identity[id(target)] = next(self._numbers)
            self._objects[number] = target
            self._claims[number] = 0
        return number

    def find(self, number: int) -> Any:
        if number not in self._objects:
            raise ReferenceError("this object belonged to a test or a fixture that has ended")
        return self._objects[number]

    def claim(self, number: int) -> None:
        self._claims[number] += 1

    def release(self, number: int, claims: int = 1) -> None:
        self._claims[number] -= claims
        if self._claims[number] <= 0:
            del self._claims[number]
            del self._by_identity[id(self._objects[number])]
            del self._objects[number]


class _Reference(weakref.ref):  # type: ignore[type-arg]
    """A weak reference to a stand-in, which counts how often its number has arrived."""

    __slots__ = ("arrivals", "number")
    arrivals: int
    number: int


class Imports:
    """The stand-ins for the other side's objects. One that is held weakly lets its object go when it dies."""

    def __init__(self) -> None:
        self._weak: dict[int, _Reference] = {}
        self._strong: dict[int, Any] = {}
        self._strong_arrivals: dict[int, int] = {}
        self._dead: list[_Reference] = []

    def __len__(self) -> int:
        return len(self._weak) + len(self._strong)

    def find(self, number: int) -> Any:
        """Gives the stand-in or `None`, and counts that its number has arrived again."""
        reference = self._weak.get(number)
        if reference is not None:
            stand_in = reference()
            reference.arrivals += stand_in is not None
            return stand_in
        if number in self._strong:
            self._strong_arrivals[number] += 1
        return self._strong.get(number)

    def peek(self, number: int) -> Any:
        reference = self._weak.get(number)
        return self._strong.get(number) if reference is None else reference()

    def add(self, number: int, stand_in: Any, *, is_weak: bool) -> None:
        if len(self) >= MAX_HANDLES:
            raise BridgeError(f"more than {MAX_HANDLES:,} objects have crossed")
        # Subclasses of int, bytes and tuple cannot be held weakly.
        if is_weak and type(stand_in).__weakrefoffset__:
            reference = self._weak[number] = _Reference(stand_in, self._dead.append)
            reference.number = number
            reference.arrivals = 1
        else:
            self._strong[number] = stand_in
            self._strong_arrivals[number] = 1

    def remove(self, number: int) -> Any:
        self._strong_arrivals.pop(number, None)
        return self._strong.pop(number, None)

    def take_dead(self) -> list[int]:
        """Gives the number of each stand-in that has died, followed by how often it had arrived."""
        released: list[int] = []
        while self._dead:
            reference = self._dead.pop()
            if self._weak.get(reference.number) is reference:
                del self._weak[reference.number]
            released += reference.number, reference.arrivals
        return released

    def take_unused(self) -> list[int]:
        """Does as `take_dead` for the stand-ins that are held strongly, and by nothing else."""
        released: list[int] = []
        for number in list(self._strong):
            if getrefcount(self._strong[number]) <= 2:
                released += number, self._strong_arrivals[number]
                self.remove(number)
        return released


class RecentValues:
    """Copies that have crossed lately, so that one which comes back is the same object again."""

    def __init__(self, first_number: int) -> None:
        self._numbers = itertools.count(first_number, 2)
        self.by_number: dict[int, Any] = {}
        self._by_identity: dict[int, int] = {}

    def has(self, value: Any) -> bool:
        return id(value) in self._by_identity

    def number_of(self, value: Any) -> int:
        number = self._by_identity.get(id(value))
        if number is None:
            number = next(self._numbers)
            self.add(number, value)
        return number

    def add(self, number: int, value: Any) -> None:
        if len(self.by_number) >= _MAX_RECENT_VALUES:
            self.clear()
        self.by_number[number] = value
        self._by_identity[id(value)] = number

    def clear(self) -> None:
        self._by_identity.clear()
        self.by_number.clear()
