"""Keeps the items up to date that the stand-in for a subclass of `dict`, `list` or `set` holds itself.

Its methods are all forwarded. But C code, such as that of `json` or of `list.__add__`, reads the items without asking.
"""

from __future__ import annotations

from operator import is_
from typing import Any

# Looking for changes costs every round trip. Past this many items in all, the oldest objects are given up.
_MAX_ITEMS = 10_000
_ITEMS_FOR_AN_OBJECT = 30


def _items(instance: Any, base: Any) -> list[Any]:
    if base.__len__(instance) > _MAX_ITEMS:
        # `json` asks a dict for its real items, as long as it holds any.
        return [None, None] if base is dict else []
    return [*dict.keys(instance), *dict.values(instance)] if base is dict else list(base.__iter__(instance))


def fill(stand_in: Any, base: Any, items: Any) -> None:
    half = len(items) // 2
    base.clear(stand_in)
    base.__init__(stand_in, zip(items[:half], items[half:]) if base is dict else items)


class StoredItems:
    def __init__(self, peer: Any) -> None:
        self._peer = peer
        # The built-in base and the last items that were sent, by the number of the object.
        self._sent: dict[int, tuple[Any, list[Any]]] = {}
        peer.note_sources.append(self._note_changes)
        peer.note_handlers["items"] = self._refill

    def watch(self, instance: Any, base: Any) -> list[Any]:
        """Gives the items to send with an object that crosses for the first time."""
        items = _items(instance, base)
        self._sent[self._peer.exports.number_of(instance)] = (base, items)
        return items

    def _note_changes(self, notes: list[Any]) -> None:
        work = 0
        for number, (base, known) in reversed(list(self._sent.items())):
            if work > _MAX_ITEMS or not self._peer.exports.has_number(number):
                self._sent.pop(number, None)
                continue
            items = _items(self._peer.exports.find(number), base)
            work += len(items) + _ITEMS_FOR_AN_OBJECT
            if len(items) != len(known) or not all(map(is_, items, known)):
                self._sent[number] = (base, items)
                notes.append(("items", number, *items))

    def _refill(self, number: int, *items: Any) -> None:
        stand_in = self._peer.imports.peek(number)
        for base in (dict, list, set):
            if issubclass(type(stand_in), base):
                fill(stand_in, base, items)
