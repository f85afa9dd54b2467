"""Finds an instance's helpers: the objects that its `==` looks inside, such as the rules of a schema.

A helper often has no `==` of its own, and so looks like a connection or a lock, whose state must not count. A trial
tells them apart: it replaces one part in a copy of the owner, and sees whether the copy still equals the owner.
"""

from __future__ import annotations

import collections
import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any

import holdout_classes as classes

# Each trial compares the whole owner. Past this many, a part is taken to count, which errs towards red.
MAX_TRIALS = 512
SEQUENCES: tuple[Any, ...] = (list, tuple, set, frozenset, collections.deque)
# `copy.copy` is used on exactly these types. A subclass may keep attributes that its copy would share and change.
COPIED_SAFELY = (list, collections.deque, dict, collections.OrderedDict, collections.defaultdict)

# Takes a value, and returns a copy of the owner that has this value in place of one part.
Substitute = Callable[[Any], Any]


class Helper:
    def __init__(self, value: Any, private_names: set[str]) -> None:
        # The object is kept alive, so that no other gets the same identity.
        self.value = value
        # The owner's `==` depends on these private attributes of the object.
        self.private_names = private_names


class Search:
    """Searches one owner for helpers, starting from the private attributes that are named in `compared`."""

    def __init__(self, info: classes.ClassInfo, stored: dict[str, Any], compared: list[str]) -> None:
        stored = classes.detached(stored)
        self.owner = info.copy_with(stored)
        self.trials_left = MAX_TRIALS
        self.infos: dict[int, classes.ClassInfo] = {}
        # Each part that is still to be searched comes with the function that replaces it in a copy of the owner.
        self.waiting: list[tuple[Any, Substitute]] = [
            (stored[name], functools.partial(with_attribute, info, stored, name)) for name in compared
        ]

    def helpers(self) -> Iterator[Helper]:
        seen: set[int] = set()
        while self.waiting:
            value, substitute = self.waiting.pop()
            if id(value) in seen or type(value) in classes.CONSTANT_TYPES:
                continue
            seen.add(id(value))
            if issubclass(type(value), (dict, *SEQUENCES)):
                self.add_items(value, substitute)
            else:
                yield from self.examine(value, substitute)

    def add_items(self, container: Any, substitute: Substitute) -> None:
        """Queues the items of a container for the search."""
        for key, item in stored_items(container):
            if type(item) not in classes.CONSTANT_TYPES:
                substitute_item = chain(functools.partial(with_item, container, key), substitute)
                self.waiting.append((item, substitute_item))

    def examine(self, value: Any, substitute: Substitute) -> Iterator[Helper]:
        """Yields the object if it is a helper, and queues those of its attributes on which the owner's `==` depends."""
        kind = type(value)
        if id(kind) not in self.infos:
            self.infos[id(kind)] = classes.ClassInfo(kind)
        info = self.infos[id(kind)]
        if info.has_native_state or info.method("__del__"):
            return
        stored = info.attributes(value)
        has_equality = bool(info.method("__eq__"))
        if has_equality and not all(map(classes.is_public, stored)):
            # This object gets a search of its own when it is written.
            return
        if not has_equality and self.is_equal_with(chain(info.copy_with, substitute), stored) is False:
            # The owner tells this object from a copy, so it knows the object by its identity.
            return
        private_names = set()
        for name, item in stored.items():
            if classes.is_public(name) and type(item) in classes.CONSTANT_TYPES:
                continue
            replace_attribute = functools.partial(with_attribute, info, classes.detached(stored), name)
            substitute_item = chain(replace_attribute, substitute)
            if not all(self.is_equal_with(substitute_item, probe) for probe in classes.PROBE_VALUES):
                self.waiting.append((item, substitute_item))
                if not classes.is_public(name):
                    private_names.add(name)
        yield Helper(value, private_names)

    def is_equal_with(self, substitute: Substitute, part: Any) -> bool | None:
        """Tells whether the owner equals a copy that has this part. Returns `None` if the trial cannot be made."""
        self.trials_left -= 1
        if self.trials_left < 0:
            return None
        try:
            changed = substitute(part)
        except Exception:
            return None
        return classes.are_equal(changed, self.owner)


def chain(inner: Substitute, outer: Substitute) -> Substitute:
    return lambda part: outer(inner(part))


def with_attribute(info: classes.ClassInfo, stored: dict[str, Any], name: str, item: Any) -> Any:
    return info.copy_with({**stored, name: item})


def stored_items(container: Any) -> list[tuple[Any, Any]]:
    """Returns each key or index of a container with its item, without running any method of a subclass."""
    kind = type(container)
    if issubclass(kind, dict):
        return list(dict.items(container))
    base = next(base for base in SEQUENCES if issubclass(kind, base))
    return list(enumerate(base.__iter__(container)))


def with_item(container: Any, key: Any, item: Any) -> Any:
    """Returns a copy of a container that has `item` at `key`. Throws if the container cannot be copied safely."""
    kind = type(container)
    if kind in COPIED_SAFELY:
        changed = copy.copy(container)
        changed[key] = item
        return changed
    base: Any = kind.__base__
    if base in (list, dict):
        # The base's own methods fill the copy, so that none of the subclass's is run.
        changed = base.__new__(kind)
        base.__init__(changed, base.copy(container))
        base.__setitem__(changed, key, item)
        getattr(changed, "__dict__", {}).update(classes.detached(getattr(container, "__dict__", {})))
        return changed
    items = [item if index == key else other for index, other in stored_items(container)]
    if kind in (set, frozenset):
        return kind(items)
    # `tuple.__new__` makes a named tuple too. For a subclass of any other container it throws, and no trial is made.
    return tuple.__new__(kind, items)
