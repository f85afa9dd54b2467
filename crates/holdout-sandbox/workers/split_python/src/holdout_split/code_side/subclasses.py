"""Builds the classes that the tests derive from the code's."""

from __future__ import annotations

import types
from typing import Any

from ..bridge import operations
from ..bridge.codec import Decoder, Node
from . import functions
from .peer import CodePeer

Members = tuple[tuple[str, Any], ...]


class Subclasses:
    def __init__(self, peer: CodePeer) -> None:
        self._peer = peer
        peer.operations.update(subclass=self._build, copy_class=self._copy)
        peer.extra_tags.update(enum=self._enum, member=_member)

    def _enum(self, decoder: Decoder, number: int, *parts: Node) -> Any:
        name, bases, members = decoder.decode_all(list(parts))
        return self._peer.stand_in_for(number, lambda: self._build(None, name, bases, members, ()))

    def _copy(self, number: int, metaclass: Any, name: str, bases: tuple[Any, ...], members: Members) -> None:
        """Copies a mixin of the tests'. Its mirror would not do, because that has a metaclass of its own."""
        self._peer.stand_in_for(number, lambda: self._build(metaclass, name, bases, members, ()))

    def _build(self, metaclass: Any, name: str, bases: tuple[Any, ...], members: Members, options: Members) -> Any:
        def fill(namespace: dict[str, Any]) -> None:
            # The namespace of an enum acts on each assignment.
            for key, value in members:
                namespace[key] = value

        keywords = dict(options) if metaclass is None else dict(options, metaclass=metaclass)
        real_bases = tuple(self._peer.stand_in_for(base, _expired) if type(base) is int else base for base in bases)
        cls = types.new_class(name, real_bases, keywords, fill)
        if isinstance(cls, type):
            functions.publish(cls)
        return cls


def _expired() -> Any:
    raise ReferenceError("a base class belonged to a test or a fixture that has ended")


def _member(decoder: Decoder, *parts: Node) -> Any:
    return operations.enum_member(*decoder.decode_all(list(parts)))
