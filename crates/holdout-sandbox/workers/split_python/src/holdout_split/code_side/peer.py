"""The code's peer. It trusts the tests, so it does whatever they ask."""

from __future__ import annotations

import _thread
import enum
import types
from importlib import import_module
from typing import Any, Callable

from ..bridge import exceptions, libraries, mirrors, operations
from ..bridge.awaiting import Awaiting
from ..bridge.codec import Decoder, Encoder, Node, is_module
from ..bridge.environment import Environment
from ..bridge.errors import BridgeError
from ..bridge.loops import Loops, running_loop
from ..bridge.pairs import Pair
from ..bridge.peer import Peer
from ..bridge.proxies import MirrorType, facts_of, number_of
from ..job import Job
from . import functions, pickling
from .control import Agreeable


class CodePeer(Peer):
    def __init__(self, job: Job) -> None:
        super().__init__(job, first_number=2, other_socket=f"{job.shared}/tests")
        # Whether each call gives an object that agrees to everything.
        self.is_control = False
        # The real functions and classes that stand for objects of the tests', by their identity.
        self._stand_ins: dict[int, int] = {}
        self._held: dict[int, Any] = {}
        self._lock = _thread.RLock()
        self.streams: Any = None

        self.operations.update(
            call=operations.call,
            copy=operations.copy_of,
            describe=self._describe,
            dir=lambda module: tuple(dir(module)),
            getattr=operations.get_attribute,
            inherited=operations.inherited,
            namespace_item=operations.namespace_item,
            namespace_names=operations.namespace_names,
            special=operations.special,
            subscript=operations.subscript,
        )
        self.note_handlers["expired"] = self._expire
        self.extra_tags.update(
            function=self._function, method=self._method, bound=self._bound, build=_build, mock=_mock
        )
        self.reduce = pickling.reduce
        Environment(self, lambda _kind, _name: True)
        self.loops = Loops(self)
        self.awaiting = Awaiting(self, self.loops)

    def request(self, operation: str, *arguments: Any) -> Any:
        if operation == "inherited":
            # Only `object.__getattribute__` and its like get here, because nothing on this side uses `super()`.
            _, name, instance, cls = arguments
            return self.request("getattr", cls if instance is None else instance, name, None)
        if arguments and type(arguments[0]) is MirrorType and facts_of(arguments[0]).is_library:
            return self._ask_own_class(operation, *arguments)
        return super().request(operation, *arguments)

    def perform(self, operation: str, arguments: list[Any]) -> Any:
        if self.is_control and (operation == "call" or (operation == "special" and arguments[1] == "__call__")):
            return Agreeable()
        return super().perform(operation, arguments)

    def _ask_own_class(self, operation: str, mirror: type, *arguments: Any) -> Any:
        """The tests' side does nothing with a library's class. This side has the same libraries."""
        own = facts_of(mirror).library_class
        if own is not None:
            return self.operations[operation](own, *arguments)
        if operation == "getattr":
            return (
                type.__getattribute__(mirror, arguments[0]) if arguments[0].startswith("__") else _missing(arguments[0])
            )
        if operation == "special" and arguments[0] == "__repr__":
            return type.__repr__(mirror)
        raise TypeError(f"cannot use the class {mirror.__name__!r}")

    def notice_broken(self, error: Exception) -> None:
        """The tests' side has been told, and fails the test."""

    def notice_raised(self, operation: str, error: BaseException, frames: Any) -> None:
        """The tests send no frames."""

    def frames_to_send(self, error: BaseException) -> tuple[exceptions.Frame, ...]:
        return exceptions.frames_of(error)

    # What the code sends

    def notice_sent(self, error: BaseException, is_argument: bool) -> None:
        """The code may send any exception."""

    def encode_proxy(self, encoder: Encoder, proxy: Any) -> Node:
        if type(proxy) is MirrorType and facts_of(proxy).library_class is not None:
            return encoder.encode_all([facts_of(proxy).library_class])[0]
        return ["yours", number_of(proxy)]

    def encode_special(self, encoder: Encoder, target: Any) -> Node | None:
        if id(target) in self._stand_ins:
            return ["yours", self._stand_ins[id(target)]]
        if id(type(target)) in self._stand_ins and issubclass(type(target), enum.Enum):
            return ["member", *encoder.encode_all([type(target), target._name_, target._value_])]
        if type(target) is functions.Handle:
            return ["yours", target.number]
        if is_module(target):
            return ["module", self.export(target), str(vars(target).get("__name__"))]
        # No function that is written in Python is among the harmless ones.
        name = None if type(target) is types.FunctionType else libraries.name_of(_unfrozen(target))
        if name is not None and (name in libraries.HARMLESS_NAMES or libraries.is_common_exception(target)):
            return ["named", *name]
        if target is running_loop():
            return ["loop"]
        stream: Node | None = self.streams.encode(target)
        return stream

    def export(self, target: Any) -> int:
        with self._lock:
            number = self.exports.number_of(target)
            self.exports.claim(number)
        return number

    def export_class(self, cls: type) -> int:
        return self.export(_unfrozen(cls))

    def describe_base(self, base: type) -> Any:
        return base if id(base) in self._stand_ins else self.export_class(base)

    def may_store_value(self, _target: Any) -> bool:
        return True

    def keep_pair(self, _pair: Pair) -> None:
        """The tests' side says when a pair ends."""

    def _describe(self, number: int) -> tuple[Any, ...]:
        cls = self.exports.find(number)
        return mirrors.describe(cls, is_library=libraries.name_of(cls) is not None)

    # What the tests send

    def find_named(self, module: str, path: str) -> Any:
        found = libraries.find_loaded(module, path)
        if found is None:
            found = import_module(module)
            for part in filter(None, path.split(".")):
                found = getattr(found, part)
        return found

    def find_library_class(self, module: str, path: str) -> type | None:
        if libraries.is_tool(module):
            return None
        try:
            found = self.find_named(module, path)
        except (ImportError, AttributeError):
            return None
        return found if isinstance(found, type) else None

    def make_mirror(self, number: int, description: mirrors.Description, bases: list[type]) -> type:
        mirror = mirrors.make_mirror(number, description, bases, None)
        if not description.is_library:
            functions.publish(mirror)
        return mirror

    def check_change(self, _pair: Pair, _items: list[Any]) -> None:
        """The tests may change what they like."""

    def check_returned(self, kind: str, items: list[Any], returned: list[Any]) -> None:
        """The tests may send back any object of the code's."""

    def check_fields(self, _fields: Any) -> None:
        """The tests' exceptions may have any attribute."""

    def add_import(self, number: int, proxy: Any) -> None:
        self.imports.add(number, proxy, is_weak=True)

    def stand_in_for(self, number: int, make: Callable[[], Any]) -> Any:
        """Gives the real object that stands for one of the tests', and keeps it until that has expired."""
        if number not in self._held:
            self._held[number] = made = make()
            self._stand_ins[id(made)] = number
        return self._held[number]

    def is_held(self, target: Any) -> bool:
        return id(target) in self._stand_ins

    def _function(self, decoder: Decoder, number: int, *parts: Node) -> Any:
        def forward(keywords: tuple[str, ...], *arguments: Any) -> Any:
            return self.request("call", functions.Handle(number), keywords, *arguments)

        # The function exists before its attributes are decoded, because they may refer to it.
        is_new = number not in self._held
        signature = decoder.decode_all([parts[0]])[0]
        function = self.stand_in_for(number, lambda: functions.make(signature, forward))
        attributes = decoder.decode_all([parts[1]])[0]
        if is_new:
            functions.set_attributes(function, attributes)
        return function

    def _bound(self, decoder: Decoder, number: int, *parts: Node) -> Any:
        """Makes a method whose object stays with the tests."""

        def forward(keywords: tuple[str, ...], _instance: Any, *arguments: Any) -> Any:
            return self.request("call", functions.Handle(number), keywords, *arguments)

        def make() -> Any:
            function = functions.make(signature, forward)
            functions.set_attributes(function, attributes)
            return types.MethodType(function, functions.Handle(number))

        signature, attributes = decoder.decode_all(list(parts))
        return self.stand_in_for(number, make)

    def _method(self, decoder: Decoder, number: int, *parts: Node) -> Any:
        function, instance = decoder.decode_all(list(parts))
        return self.stand_in_for(number, lambda: types.MethodType(function, instance))

    def release(self, number: int, claims: int) -> None:
        with self._lock:
            self.exports.release(number, claims)

    def _expire(self, *numbers: int) -> None:
        for number in numbers:
            self.mirrors.pop(number, None)
            self.imports.remove(number)
            if number in self._held:
                del self._stand_ins[id(self._held.pop(number))]

    # What the stand-ins ask

    def operate(self, _proxy: Any, _name: str, _operand: Any, ask: Callable[[], Any]) -> Any:
        return ask()

    def get_attribute(self, proxy: Any, name: str, _start: type | None) -> Any:
        return self.request("getattr", proxy, name, None)

    def get_namespace_item(self, owner: Any, name: str) -> Any:
        try:
            return self.request("namespace_item", owner, name)
        except AttributeError:
            # The guard keeps the item from the code. The mirror has a placeholder, which serves to look at.
            return type.__getattribute__(owner, "__dict__").get(name) if name in vars(owner) else _no_item(name)

    def get_namespace_names(self, owner: Any) -> Any:
        return self.request("namespace_names", owner)

    def is_virtual_subclass(self, ask: Callable[[], Any]) -> bool:
        return False

    def make_subclass(self, _metaclass: Any, name: str, *_rest: Any) -> Any:
        raise BridgeError(f"the code's class {name} cannot inherit from a class of the tests'")


def _missing(name: str) -> Any:
    raise AttributeError(name)


def _no_item(name: str) -> Any:
    raise KeyError(name)


def _unfrozen(target: Any) -> Any:
    """Gives the real class for one of freezegun's, which the tests' side may no longer have in place."""
    if issubclass(type(target), type) and target.__module__ == "freezegun.api":
        real = {"FakeDate": "date", "FakeDatetime": "datetime"}.get(target.__name__)
        return target if real is None else libraries.find_loaded("datetime", real)
    return target


def _build(decoder: Decoder, *parts: Node) -> Any:
    function, *arguments = decoder.decode_all(list(parts))
    return function(*arguments)


def _mock(decoder: Decoder, *parts: Node) -> Any:
    """A mock with a spec passes for an instance of it. Each mock has a class of its own, which can say so."""
    mock, spec = decoder.decode_all(list(parts))
    facts_of(type(mock)).claimed_class = spec
    return mock
