"""Turns the objects of one message into JSON, and back.

`None`, booleans, strings, floats and small integers stand for themselves. Everything else is a list that starts with
one of the tags in `Decoder`. The decoder calls no function that a message could choose, and its work is bounded by the
length of the message.
"""

from __future__ import annotations

import types
from typing import Any, Callable

from . import containers, exceptions, libraries, mirrors, values
from .errors import BridgeError
from .pairs import Pair
from .proxies import ModuleProxy, is_proxy

__tracebackhide__ = __unittest = True

MAX_DEPTH = 150
_MAX_CHAIN = 4
_SMALL = 1 << 63
PLAIN = frozenset([type(None), bool, str, float])

Node = Any


class Encoder:
    def __init__(self, peer: Any, kind: str, *, is_private: bool = False) -> None:
        self.peer = peer
        self._is_request = kind not in ("return", "raise", "awaited")
        # Whether the other side has found these objects inside another, and was not handed them.
        self.is_private = is_private
        self._containers: dict[int, Pair] = {}
        self._depth = 0
        self._chain_length = 0

    def encode_all(self, items: Any) -> list[Node]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise BridgeError(f"a value is nested more than {MAX_DEPTH} deep")
        nodes = [
            item if type(item) in PLAIN or (type(item) is int and -_SMALL < item < _SMALL) else self._encode(item)
            for item in items
        ]
        self._depth -= 1
        return nodes

    def _encode(self, target: Any) -> Node:
        cls = type(target)
        if cls is tuple:
            return self._keeping_identity(target, ["tuple", *self.encode_all(target)]) if target else ["tuple"]
        if issubclass(cls, BaseException):
            return self._exception(target)
        if is_proxy(target):
            return self.peer.encode_proxy(self, target)
        if cls is types.TracebackType:
            # A traceback leads to frames. `__exit__` is the usual receiver, and seldom looks at it.
            return None
        key = self.peer.copied_type_key(cls)
        if key in containers.KINDS:
            return self._container(target, key)
        if key in values.TYPES:
            parts = values.TYPES[key].take_apart(target)
            if key in values.HOLD_TEXT:
                parts = [str.__str__(part) if isinstance(part, str) else part for part in parts]
            return self._keeping_identity(target, ["value", key, *self.encode_all(parts)])
        node = self.peer.encode_special(self, target)
        if node is not None:
            return node
        if issubclass(cls, type):
            return ["class", self.peer.export_class(target)]
        return self.handle(target)

    def _exception(self, error: BaseException) -> Node:
        self.peer.notice_sent(error, self._is_request)
        cls = type(error)
        if is_proxy(error):
            node = self.peer.encode_proxy(self, error)
        elif libraries.is_common_exception(cls):
            parts = self.encode_all([cls, exceptions.arguments_of(error), exceptions.fields_of(error)])
            node = ["same", self.peer.recent.number_of(error), ["error", *parts]]
        else:
            node = self.handle(error)
        chain = self.peer.chain_to_send(error)
        if all(part is None or part is False for part in chain) or self._chain_length >= _MAX_CHAIN:
            return node
        self._chain_length += 1
        node = ["chained", node, *self.encode_all(chain)]
        self._chain_length -= 1
        return node

    def handle(self, target: Any) -> Node:
        is_new = not self.peer.exports.has(target)
        number = self.peer.export(target)
        stored = mirrors.stored_value(target, is_new) if self.peer.may_store_value(target) else ()
        return ["object", number, self.peer.export_class(type(target)), *self.encode_all(stored)]

    def _keeping_identity(self, value: Any, node: Node) -> Node:
        """Only arguments and results keep their identity, because a test seldom asks for that of their parts."""
        return ["same", self.peer.recent.number_of(value), node] if self._depth == 1 else node

    def _container(self, container: Any, key: str) -> Node:
        if id(container) in self._containers:
            return ["again", self._containers[id(container)].number]
        kind = containers.KINDS[key]
        pair = self._containers[id(container)] = self.peer.pairs.for_sending(container, kind)
        if pair.items is None:
            pair.is_private = self.is_private
        self.peer.keep_pair(pair)
        items = kind.items(container)
        has_changed = pair.differs_from(items)
        pair.items = items
        shape = self.encode_all(kind.shape(container))
        return ["container", key, pair.number, has_changed, shape, self.encode_all(items)]


class Decoder:
    def __init__(self, peer: Any) -> None:
        self.peer = peer
        # What the message has named that was on this side already: its own objects, and earlier copies.
        self.returned: list[Any] = []
        self._containers: dict[int, Any] = {}
        self._depth = 0

    def decode_all(self, nodes: list[Node]) -> list[Any]:
        self._depth += 1
        if self._depth > 2 * MAX_DEPTH or type(nodes) is not list:
            raise BridgeError("a message is nested too deeply, or is malformed")
        items = [node if type(node) in PLAIN or type(node) is int else self._decode(node) for node in nodes]
        self._depth -= 1
        return items

    def _decode(self, node: Node) -> Any:
        if type(node) is not list:
            raise BridgeError("a message is malformed")
        read = _TAGS.get(node[0]) or self.peer.extra_tags.get(node[0])
        if read is None:
            raise BridgeError("a message has an unknown tag")
        return read(self, *node[1:])

    def _tuple(self, *items: Node) -> Any:
        return tuple(self.decode_all(list(items)))

    def _value(self, key: str, *parts: Node) -> Any:
        arguments = self.decode_all(list(parts))
        if key not in values.HOLD_OBJECTS and any(map(is_proxy, arguments)):
            raise BridgeError(f"a {key} cannot be made of stand-ins")
        return values.TYPES[key].build(*arguments)

    def _same(self, number: int, node: Node) -> Any:
        # The copy is decoded in any case, because the handles in it have been counted as sent.
        (value,) = self.decode_all([node])
        recent = self.peer.recent
        if _integer(number) not in recent.by_number:
            recent.add(number, value)
        else:
            self.returned.append(recent.by_number[number])
        return recent.by_number[number]

    def _container(self, key: str, number: int, has_changed: bool, shape: list[Node], nodes: list[Node]) -> Any:
        kind = containers.KINDS[key]
        arguments = self.decode_all(shape)
        if arguments and kind.shape is containers.no_shape:
            raise BridgeError("a container is malformed")
        pair = self.peer.pairs.by_number.get(_integer(number))
        is_new = pair is None
        if pair is None:
            pair = self.peer.pairs.add(number, kind, kind.make(*arguments))
        elif pair.kind is not kind:
            raise BridgeError("a container has changed its class")
        self.peer.keep_pair(pair)
        self.peer.pairs.notice_use(pair)
        self._containers[number] = pair.container
        items = self.decode_all(nodes)
        if is_new or has_changed:
            self.peer.check_change(pair, items)
            pair.items = None
            kind.fill(pair.container, items)
            pair.items = kind.items(pair.container)
        else:
            self.returned.append(pair.container)
        return pair.container

    def _again(self, number: int) -> Any:
        return self._containers[number]

    def _yours(self, number: int) -> Any:
        target = self.peer.find_export(_integer(number))
        self.returned.append(target)
        return target

    def _object(self, number: int, class_number: int, *stored: Node) -> Any:
        parts = self.decode_all(list(stored))
        proxy = self.peer.imports.find(_integer(number))
        if proxy is None:
            mirror = self.peer.mirror(_integer(class_number))
            # Asking for the class may have brought the object along.
            proxy = self.peer.imports.find(number)
            if proxy is None:
                proxy = mirrors.make_instance(mirror, number, parts)
                self.peer.add_import(number, proxy)
        return proxy

    def _module(self, number: int, name: str) -> Any:
        proxy = self.peer.imports.find(_integer(number))
        if proxy is None:
            proxy = ModuleProxy(name)
            object.__setattr__(proxy, "__holdout_number__", number)
            self.peer.add_import(number, proxy)
        return proxy

    def _class(self, number: int) -> Any:
        return self.peer.mirror(_integer(number))

    def _named(self, module: str, path: str) -> Any:
        return self.peer.find_named(module, path)

    def _error(self, *parts: Node) -> Any:
        cls, arguments, fields = self.decode_all(list(parts))
        if not libraries.is_common_exception(cls) or type(arguments) is not tuple:
            raise BridgeError("an exception is malformed")
        if type(fields) is not tuple or any(type(field) is not tuple for field in fields):
            raise BridgeError("an exception is malformed")
        self.peer.check_fields(fields)
        return exceptions.build(cls, arguments, fields)

    def _chained(self, *parts: Node) -> Any:
        error, *chain = self.decode_all(list(parts))
        if not issubclass(type(error), BaseException):
            raise BridgeError("an exception is malformed")
        exceptions.set_chain(error, *chain)
        return error


def _integer(number: Any) -> int:
    if type(number) is not int:
        raise BridgeError("a handle is no integer")
    return number


def named(target: Any) -> Node | None:
    """Encodes a library's class, function or module by its name, if it has one."""
    name = libraries.name_of(target)
    return None if name is None else ["named", *name]


def is_module(target: Any) -> bool:
    return issubclass(type(target), types.ModuleType)


_TAGS: dict[str, Callable[..., Any]] = {
    "tuple": Decoder._tuple,
    "value": Decoder._value,
    "same": Decoder._same,
    "container": Decoder._container,
    "again": Decoder._again,
    "yours": Decoder._yours,
    "object": Decoder._object,
    "module": Decoder._module,
    "class": Decoder._class,
    "named": Decoder._named,
    "error": Decoder._error,
    "chained": Decoder._chained,
}
