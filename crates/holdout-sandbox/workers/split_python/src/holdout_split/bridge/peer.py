"""One end of the bridge. It sends a request, and serves the other side's requests until the reply comes.

A message is a kind, values and notes. The kind is an operation, or one of `return`, `raise` and `broken`. Notes carry
what has changed since the last message, such as a list's items, the environment or printed text.

The methods at the end of `Peer` are the points where the two sides differ. The tests' side puts its guard there.
"""

from __future__ import annotations

import _thread
import abc
import weakref
from collections import deque
from operator import index
from typing import Any, Callable

from ..job import Job
from . import exceptions, libraries, link, mirrors, values
from .codec import Decoder, Encoder
from .errors import BridgeError, PeerGone
from .handles import Exports, Imports, RecentValues
from .pairs import Pairs
from .proxies import is_proxy
from .stored_items import StoredItems
from .wire import Connection, Listener, to_frame

__tracebackhide__ = __unittest = True

MAX_CLASSES = 50_000
MAX_THREADS = 200

Note = tuple[Any, ...]
Message = tuple[str, list[Any], list[Any]]


class Peer(abc.ABC):
    # Whether a class of this side may inherit from a mirror, so that `super()` can lead to one.
    can_subclass = False

    def __init__(self, job: Job, *, first_number: int, other_socket: str) -> None:
        link.peer = self
        self.job = job
        self.exports = Exports()
        self.imports = Imports()
        self.pairs = Pairs(first_number)
        self.recent = RecentValues(first_number)
        self.mirrors: dict[int, type] = {}

        # The other side can reach nothing but what is in these three tables.
        self.operations: dict[str, Callable[..., Any]] = {"sync": lambda: None}
        self.note_handlers: dict[str, Callable[..., None]] = {"changed": _nothing, "forget": self._forget}
        self.extra_tags: dict[str, Callable[..., Any]] = {}

        self.note_handlers["release"] = self._plan_releases

        # The operations whose results the other side has only found inside an object.
        self.prying_operations: set[str] = set()
        # Each of these is called before a message is sent, and may append notes to it.
        self.note_sources: list[Callable[[list[Note]], None]] = []
        self.queued_notes: deque[Note] = deque()
        self.stored_items = StoredItems(self)

        self._decoders: list[Decoder] = []
        self._releases: list[tuple[int, int]] = []
        self._other_socket = other_socket
        self._thread = _thread._local()
        self._type_keys: dict[int, tuple[Any, str]] = {}

    def request(self, operation: str, *arguments: Any) -> Any:
        usual: Connection | None = getattr(self._thread, "connection", None)
        if usual is not None and not usual.is_waiting:
            return self._exchange(usual, operation, arguments)
        # This is a new thread, or a signal handler or a finalizer that runs in the middle of a wait.
        connection = self._thread.connection = Connection.to(self._other_socket)
        try:
            return self._exchange(connection, operation, arguments)
        finally:
            self._thread.connection = usual or connection

    def _exchange(self, connection: Connection, operation: str, arguments: tuple[Any, ...]) -> Any:
        connection.send(self._frame(operation, arguments))
        while True:
            message = connection.receive()
            kind = message[0]
            if kind == "return":
                return self._read(message)[0]
            if kind == "raise":
                raise self._raised(operation, self._read(message))
            if kind == "broken":
                raise BridgeError(str(self._read(message)[0])[:500])
            connection.send(self._reply_to(message))

    def serve(self, connection: Connection) -> None:
        """Answers requests on this thread until the other side closes the connection."""
        self._thread.connection = connection
        try:
            while True:
                connection.send(self._reply_to(connection.receive()))
        except PeerGone:
            return

    def serve_threads(self, listener: Listener) -> None:
        """Gives each further thread of the other side a thread of its own on this side."""

        def serve(connection: Connection) -> None:
            self._thread.is_for_other_thread = True
            self.serve(connection)

        def accept() -> None:
            while True:
                connection = listener.accept()
                if _thread._count() < MAX_THREADS:
                    _thread.start_new_thread(serve, (connection,))
                del connection

        _thread.start_new_thread(accept, ())

    def is_serving_other_thread(self) -> bool:
        """Tells whether this thread stands for one that the other side has started."""
        return hasattr(self._thread, "is_for_other_thread")

    def use_connection(self, connection: Connection | None) -> None:
        self._thread.connection = connection

    def _frame(self, kind: str, items: Any, *, is_private: bool = False) -> bytes:
        encoder = Encoder(self, kind, is_private=is_private)
        nodes = encoder.encode_all(items)
        notes: list[Note] = []
        for source in self.note_sources:
            source(notes)
        while self.queued_notes:
            notes.append(self.queued_notes.popleft())
        # Another thread's message could overtake this one, and still name an object that is released here.
        if Connection.count == 1:
            released = self.imports.take_dead()
            if released:
                notes.append(("release", *released))
        if self.pairs.by_number:
            changed, forgotten = self.pairs.review()
            if changed:
                notes.append(("changed", *changed))
            if forgotten:
                notes.append(("forget", *forgotten))
        return to_frame([kind, nodes, [encoder.encode_all(note) for note in notes]])

    def _read(self, message: Message) -> list[Any]:
        """Decodes a message's values, and acts on its notes."""
        kind, nodes, notes = message
        decoder = Decoder(self)
        self._decoders.append(decoder)
        try:
            try:
                return self._decode(decoder, kind, nodes)
            finally:
                for name, *arguments in notes:
                    self.note_handlers[name](*self._decode(decoder, name, arguments))
        except (BridgeError, ReferenceError):
            raise
        except Exception as error:
            raise BridgeError(f"a value cannot cross ({type(error).__name__}: {error})") from None
        finally:
            self._decoders.pop()
            # Decoding can take further requests. Their replies may release an object that this message names.
            while self._releases and not self._decoders:
                self.release(*self._releases.pop())

    def _decode(self, decoder: Decoder, kind: str, nodes: list[Any]) -> list[Any]:
        items = decoder.decode_all(nodes)
        if decoder.returned:
            returned, decoder.returned = decoder.returned, []
            self.check_returned(kind, items, returned)
        return items

    def _reply_to(self, message: Message) -> bytes:
        operation = message[0]
        try:
            try:
                arguments = self._read(message)
                result = self.perform(operation, arguments)
            except BridgeError:
                raise
            except BaseException as error:
                return self._frame("raise", (error, self.frames_to_send(error)))
            # Without this, the arguments would look as if something on this side still used them.
            del arguments
            return self._frame("return", (result,), is_private=operation in self.prying_operations)
        except Exception as error:
            self.notice_broken(error)
            return to_frame(["broken", [str(error)[:500]], []])

    def _raised(self, operation: str, parts: list[Any]) -> BaseException:
        if len(parts) != 2 or not issubclass(type(parts[0]), BaseException):
            raise BridgeError("what was raised is no exception")
        error: BaseException = parts[0]
        self.notice_raised(operation, error, parts[1])
        return error

    def _plan_releases(self, *numbers_and_claims: Any) -> None:
        self._releases += zip(map(index, numbers_and_claims[::2]), map(index, numbers_and_claims[1::2]))

    def _forget(self, *numbers: int) -> None:
        self.pairs.forget(numbers)

    def mirror(self, number: int) -> type:
        """Gives the mirror of one of the other side's classes, and asks for its description the first time."""
        mirror = self.mirrors.get(number)
        if mirror is None:
            if len(self.mirrors) >= MAX_CLASSES:
                raise BridgeError(f"more than {MAX_CLASSES:,} classes have crossed")
            description = mirrors.Description(*self.request("describe", number))
            bases = [self.mirror(base) if type(base) is int else base for base in description.bases]
            mirror = self.mirrors.get(number) or self.make_mirror(number, description, bases)
            self.mirrors[number] = mirror
        return mirror

    def copied_type_key(self, cls: type) -> str:
        """Gives the key of a class whose instances may cross by value, or an empty string."""
        known = self._type_keys.get(id(cls))
        if known is None:
            identity = id(cls)
            key = values.key_of(cls) if libraries.is_library(cls.__module__) else ""
            known = self._type_keys[identity] = (weakref.ref(cls, lambda _: self._type_keys.pop(identity, None)), key)
        return known[1]

    def is_stand_in(self, target: Any) -> bool:
        return is_proxy(target)

    def chain_to_send(self, error: BaseException) -> tuple[Any, ...]:
        return exceptions.chain_of(error)

    def find_export(self, number: int) -> Any:
        return self.exports.find(number)

    def perform(self, operation: str, arguments: list[Any]) -> Any:
        if operation not in self.operations:
            raise BridgeError("the other side asked for an unknown operation")
        return self.operations[operation](*arguments)

    @abc.abstractmethod
    def check_returned(self, kind: str, items: list[Any], returned: list[Any]) -> None: ...

    @abc.abstractmethod
    def release(self, number: int, claims: int) -> None: ...

    @abc.abstractmethod
    def make_mirror(self, number: int, description: mirrors.Description, bases: list[type]) -> type: ...

    @abc.abstractmethod
    def frames_to_send(self, error: BaseException) -> tuple[exceptions.Frame, ...]: ...

    @abc.abstractmethod
    def notice_raised(self, operation: str, error: BaseException, frames: Any) -> None: ...

    @abc.abstractmethod
    def notice_broken(self, error: Exception) -> None: ...


def _nothing(*_arguments: Any) -> None:
    """Handles a note whose decoding is all that there is to do."""
