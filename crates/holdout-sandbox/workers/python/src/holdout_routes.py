"""Tracks the way from a result to one of its parts, and tells whether properties make that way go on for ever.

A property such as `negated` makes a new instance each time, whose own `negated` makes another. A linked list whose
`next` is a property looks the same at first, but it must be written to its end.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any

# A loop that goes on for this many rounds counts as endless. More rounds would let a property such as `squared` make
# numbers that take minutes to compute.
ROUNDS = 16
# Only this many of the items in an attribute are searched for the next instance on the way.
SEARCHED_ITEMS = 64


class Hop:
    """One step of the way: from an instance to what one of its attributes holds."""

    def __init__(
        self, instance: Any, name: str, read: Callable[[Any], Any], is_computed: bool, is_required: bool = False
    ) -> None:
        self.instance = instance
        self.name = name
        # This function takes the same step from another instance.
        self.read = read
        # A property or a view computes its value. Any other value is stored.
        self.is_computed = is_computed
        # Fields and contents are required: the instance has no form unless they have one.
        self.is_required = is_required


class Place:
    """Says where in a result a value stands."""

    __slots__ = ("hops", "is_brief", "is_computed", "parents")

    def __init__(self, parents: tuple[int, ...], hops: tuple[Hop, ...], is_computed: bool, is_brief: bool) -> None:
        # These are the `id`s of the containers and instances that hold the value, outermost first.
        self.parents = parents
        self.hops = hops
        # The value is computed if any hop on the way to it is a property or a view.
        self.is_computed = is_computed
        # A brief place is inside an instance whose own instances are given only by their class, as `cut`.
        self.is_brief = is_brief

    def inside(self, value: Any) -> Place:
        return Place((*self.parents, id(value)), self.hops, self.is_computed, self.is_brief)

    def after(self, hop: Hop) -> Place:
        return Place(self.parents, (*self.hops, hop), self.is_computed or hop.is_computed, self.is_brief)

    def briefly(self) -> Place:
        return Place(self.parents, self.hops, self.is_computed, True)

    def loop_to(self, kind: type) -> tuple[Hop, ...]:
        """Returns the hops since the nearest instance of `kind`, or no hops unless one of them is computed."""
        for start in reversed(range(len(self.hops))):
            if type(self.hops[start].instance) is kind:
                loop = self.hops[start:]
                return loop if any(hop.is_computed for hop in loop) else ()
        return ()


TOP = Place(parents=(), hops=(), is_computed=False, is_brief=False)


def is_endless(loop: tuple[Hop, ...]) -> bool:
    """Tells whether going round the loop keeps making new instances."""
    start = loop[0].instance
    reached = go_round(loop, start)
    # If the same way leads to the same instance twice, that instance is stored and not made anew.
    if reached is go_round(loop, start):
        return False
    for _ in range(ROUNDS):
        reached = go_round(loop, reached)
        if reached is None:
            return False
    return True


def go_round(loop: tuple[Hop, ...], instance: Any) -> Any:
    """Returns the instance that the loop leads to from this one, or `None` if the way ends."""
    for hop, following in zip(loop, (*loop[1:], loop[0])):
        if instance is None:
            break
        try:
            instance = first_of_kind(hop.read(instance), type(following.instance), depth=3)
        except Exception:
            return None
    return instance


def first_of_kind(value: Any, kind: type, depth: int) -> Any:
    """Returns the first instance of `kind` that is `value` or lies at most `depth` containers inside it, or `None`."""
    if type(value) is kind:
        return value
    if depth == 0 or isinstance(value, (str, bytes)) or not hasattr(type(value), "__iter__"):
        return None
    items = itertools.islice(value.values() if isinstance(value, Mapping) else value, SEARCHED_ITEMS)
    found = (first_of_kind(item, kind, depth - 1) for item in items)
    return next((item for item in found if item is not None), None)


def reader_of(name: str, member: Any) -> Callable[[Any], Any]:
    """Returns a function that reads the attribute `name` of an instance. `member` is what the class has by that name.

    A cached property is computed anew, because its cache would make a new instance look like a stored one.
    """
    if isinstance(member, functools.cached_property):
        return member.func
    return lambda instance: getattr(instance, name)
