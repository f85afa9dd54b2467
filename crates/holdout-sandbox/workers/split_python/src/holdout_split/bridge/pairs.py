"""Keeps a mutable container and its copy on the other side equal.

A list crosses by value, so that comparing it never asks the code. But either side may change its copy later. So both
remember the pair under one number, and look for changes before each message that they send.
"""

from __future__ import annotations

import _thread
import itertools
from collections.abc import Iterable
from operator import is_, lt
from sys import getrefcount
from typing import Any

from .containers import Kind

# Looking for changes costs every round trip. Past this much work, pairs that have not crossed lately are given up.
_MAX_WORK = 20_000
_WORK_FOR_A_PAIR = 30
_RECENT_MESSAGES = 20
# With more pairs than this, those that have not crossed lately are checked all at once, and singly only now and then.
_FEW_PAIRS = 20
_MESSAGES_BETWEEN_FULL_REVIEWS = 500


class Pair:
    """This side's half of a container that both sides have."""

    __slots__ = ("container", "crossed_at", "is_private", "items", "kind", "number", "used_at")

    def __init__(self, number: int, kind: Kind, container: Any) -> None:
        self.number = number
        self.kind = kind
        self.container = container
        # The items when both halves were last equal. It is `None` while this half is being filled.
        self.items: list[Any] | None = None
        # The count of messages when this side last sent the container, and when either side did.
        self.crossed_at = self.used_at = 0
        # Whether the other side only found this container inside an object, and was not handed it.
        self.is_private = False

    def differs_from(self, items: list[Any]) -> bool:
        known = self.items
        if known is None or len(known) != len(items):
            return True
        if self.kind.is_raw and len(items) == 1 and type(items[0]) is type(known[0]) is bytes:
            return items != known
        return not all(map(is_, items, known))


class _Resting:
    """Tells whether any of many lists, dicts and sets has changed, in a twentieth of the time that their pairs take."""

    def __init__(self, containers: list[Any]) -> None:
        self._containers = containers
        self._dicts = [container for container in containers if type(container) is dict]
        self._lengths, self._items = self._read()
        self._references = list(map(getrefcount, containers))

    def _read(self) -> tuple[list[int], list[Any]]:
        parts = itertools.chain(self._containers, map(dict.values, self._dicts))
        return list(map(len, self._containers)), list(itertools.chain.from_iterable(parts))

    def has_changed(self) -> bool:
        # A container that has lost a reference may be due to be forgotten, with all that it keeps alive.
        if any(map(lt, map(getrefcount, self._containers), self._references)):
            return True
        lengths, items = self._read()
        return lengths != self._lengths or not all(map(is_, items, self._items))


class _ThreadState(_thread._local):
    is_reviewing = False


class Pairs:
    def __init__(self, first_number: int) -> None:
        # One side counts with odd numbers and the other with even ones, so that neither has to ask.
        self._numbers = itertools.count(first_number, 2)
        self.by_number: dict[int, Pair] = {}
        self._by_identity: dict[int, Pair] = {}
        self._messages = 0
        # While there are resting pairs, only these others are reviewed singly.
        self._resting: _Resting | None = None
        self._active: dict[int, Pair] = {}
        self._fully_reviewed_at = 0
        self.thread = _ThreadState()

    def for_sending(self, container: Any, kind: Kind) -> Pair:
        pair = self._by_identity.get(id(container)) or self.add(next(self._numbers), kind, container)
        pair.crossed_at = self._messages
        self.notice_use(pair)
        return pair

    def notice_use(self, pair: Pair) -> None:
        pair.used_at = self._messages
        self._active[pair.number] = pair

    def add(self, number: int, kind: Kind, container: Any) -> Pair:
        pair = self.by_number[number] = self._by_identity[id(container)] = Pair(number, kind, container)
        pair.crossed_at = self._messages
        return pair

    def forget(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            pair = self.by_number.pop(number, None)
            self._active.pop(number, None)
            if pair is not None:
                self._by_identity.pop(id(pair.container), None)

    def review(self) -> tuple[list[Any], list[int]]:
        """Gives the containers that this side has changed, and the numbers of those that it has just forgotten."""
        if self.thread.is_reviewing:
            # A key's `__eq__` or a finalizer is sending a message of its own.
            return [], []
        self.thread.is_reviewing = True
        try:
            return self._review()
        finally:
            self.thread.is_reviewing = False

    def _review(self) -> tuple[list[Any], list[int]]:
        self._messages += 1
        is_full = self._needs_full_review()
        if is_full:
            # It refers to its containers, which would keep them from being forgotten.
            self._resting = None
        changed = []
        forgotten = []
        work = 0
        for number in list(self.by_number if is_full else self._active):
            pair = self.by_number.get(number)
            if pair is None or pair.items is None:
                continue
            if pair.differs_from(pair.kind.items(pair.container)):
                changed.append(pair.container)
            elif getrefcount(pair.container) <= 2:
                # Only the pair and this call refer to it. A container comes before its items, so those follow.
                forgotten.append(number)
                self.forget((number,))
            else:
                work += _work_for(pair)
        if work > _MAX_WORK:
            forgotten += self._give_up(work - _MAX_WORK, changed)
        if is_full and len(self.by_number) > _FEW_PAIRS:
            self._let_pairs_rest(changed)
        return changed, forgotten

    def _needs_full_review(self) -> bool:
        resting = self._resting
        is_crowded = len(self._active) > _FEW_PAIRS
        interval = _RECENT_MESSAGES if is_crowded else _MESSAGES_BETWEEN_FULL_REVIEWS
        return resting is None or self._messages - self._fully_reviewed_at > interval or resting.has_changed()

    def _let_pairs_rest(self, changed: list[Any]) -> None:
        in_use = {id(container) for container in changed}
        resting = []
        for pair in list(self.by_number.values()):
            is_idle = pair.used_at <= self._messages - _RECENT_MESSAGES and id(pair.container) not in in_use
            if is_idle and pair.items is not None and type(pair.container) in (list, dict, set):
                resting.append(pair)
        if len(resting) <= _FEW_PAIRS:
            return
        snapshot = _Resting([pair.container for pair in resting])
        # Another thread may have changed a container since its review.
        if not any(pair.differs_from(pair.kind.items(pair.container)) for pair in resting):
            for pair in resting:
                self._active.pop(pair.number, None)
            self._resting, self._fully_reviewed_at = snapshot, self._messages

    def _give_up(self, excess: int, changed: list[Any]) -> list[int]:
        in_use = {id(container) for container in changed}
        numbers = []
        for pair in sorted(self.by_number.values(), key=lambda pair: pair.crossed_at):
            if excess <= 0 or pair.crossed_at > self._messages - _RECENT_MESSAGES:
                break
            if id(pair.container) not in in_use:
                excess -= _work_for(pair)
                numbers.append(pair.number)
        self.forget(numbers)
        return numbers


def _work_for(pair: Pair) -> int:
    items = pair.items or []
    is_one_block = pair.kind.is_raw and len(items) == 1 and type(items[0]) is bytes
    return _WORK_FOR_A_PAIR + (len(items[0]) // 256 if is_one_block else len(items))
