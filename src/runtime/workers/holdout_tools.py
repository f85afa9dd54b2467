"""Functions whose calls go to the host. witness.rs describes the frames.

Any thread may call. One more thread reads the replies, and hands each to the call that waits for it.
"""

from __future__ import annotations

import _thread
import builtins
import contextlib
import functools
import os
import select
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import holdout_loader as loader
import holdout_values as values

Deliver = Callable[[bytes], None]
LINGER_MS = 100


class Channel:
    """The supervisor sets the descriptors, and says whether the process ends with its case."""

    requests = replies = -1
    serves_one_case = False

    def __init__(self) -> None:
        self.writing = _thread.allocate_lock()
        self.waiting: dict[int, Deliver] = {}
        self.last_id = 0
        # How to stop the reading thread, and the lock that it holds until it has.
        self.reader: tuple[int, _thread.LockType] | None = None

    def start(self, handle: str, args: tuple[Any, ...], kwargs: dict[str, Any], deliver: Deliver) -> None:
        written = b""
        # The call counts, though its arguments may have no form.
        with contextlib.suppress(Exception):
            written = b',"args":%s,"kwargs":%s' % (values.encode(list(args)), values.encode(kwargs))
        with self.writing:
            if self.reader is None:
                stopping, stop = os.pipe()
                self.reader = stop, _thread.allocate_lock()
                self.reader[1].acquire()
                _thread.start_new_thread(self.read, (stopping, self.reader[1]))
            self.last_id += 1
            self.waiting[self.last_id] = deliver
            send(self.replies, b'call {"id":%d,"handle":"%s"%s}\n' % (self.last_id, handle.encode(), written))

    def read(self, stopping: int, running: _thread.LockType) -> None:
        watch, text = select.poll(), bytearray()
        for descriptor in (self.requests, stopping):
            watch.register(descriptor, select.POLLIN)
        # It stops only between lines, as the supervisor reads on from there.
        while text or stopping not in dict(watch.poll()):
            chunk = os.read(self.requests, 1 << 16) or os._exit(0)
            text += chunk
            if b"\n" in chunk:
                *lines, text = text.split(b"\n")
                for _, number, body in (line.split(b" ", 2) for line in lines):
                    if deliver := self.waiting.pop(int(number), None):
                        deliver(bytes(body))
        os.close(stopping)
        running.release()

    def end_case(self) -> None:
        """A call that is still in flight never ends, so that its case does not go on in the next."""
        self.writing.acquire()
        self.waiting.clear()
        if self.reader is not None:
            (stop, running), self.reader = self.reader, None
            os.write(stop, b".")
            running.acquire()
            os.close(stop)
        # Otherwise the end of the process could cut a late call's frame, and spoil the answer's.
        if not self.serves_one_case:
            self.writing.release()


channel = Channel()
made: dict[str, Callable[..., Any]] = {}


def send(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def other_threads() -> int:
    return _thread._count() - (channel.reader is not None)


def linger(threads_before: int, loops: list[Any]) -> None:
    """Lets threads and tasks that the case has left run for a moment, so that a call which nobody waits for is seen."""
    asyncio = sys.modules.get("asyncio")
    # A task may raise anything, and the case has its answer already.
    with contextlib.suppress(BaseException):
        for _ in range(0, LINGER_MS, 5):
            if asyncio and loops and (asyncio.all_tasks(loops[0]) or getattr(loops[0], "_scheduled", None)):
                loops[0].run_until_complete(asyncio.sleep(0.005))
            elif other_threads() > threads_before:
                select.poll().poll(5)
            else:
                break


def end_case() -> None:
    channel.end_case()
    made.clear()
    values.tool_names.clear()


def make(tool: dict[str, Any], module: ModuleType, make_inner: values.Make) -> Callable[..., Any]:
    """A real function, and a real `async def`, as decorators look."""
    name, handle = tool["name"], tool["handle"]
    if handle in made:
        return made[handle]

    def outcome(body: bytes) -> Any:
        reply = values.loads(body)
        if "throws" in reply:
            raise error(reply["throws"], module, make_inner)
        return values.decode(reply.get("value"), make_inner)

    def plain(*args: Any, **kwargs: Any) -> Any:
        bodies: list[bytes] = []
        arrived = _thread.allocate_lock()
        arrived.acquire()

        def deliver(body: bytes) -> None:
            bodies.append(body)
            arrived.release()

        channel.start(handle, args, kwargs, deliver)
        arrived.acquire()
        return outcome(bodies[0])

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        loop = sys.modules["asyncio"].get_running_loop()
        reply = loop.create_future()

        def deliver(body: bytes) -> None:
            # The caller may have been cancelled, and its loop closed.
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(lambda: reply.done() or reply.set_result(body))

        channel.start(handle, args, kwargs, deliver)
        return outcome(await reply)

    if tool["async"] and "asyncio" not in sys.modules:
        with loader.standard_path():
            __import__("asyncio")
    function: Callable[..., Any] = awaiting if tool["async"] else plain
    function.__name__ = function.__qualname__ = name
    made[handle] = function
    values.tool_names[function] = name
    return function


def error(thrown: dict[str, Any], module: ModuleType, make_inner: values.Make) -> BaseException:
    kind, message = error_class(thrown.get("type", "Exception"), module), thrown.get("message", "")
    fields = values.decode(thrown.get("fields", {}), make_inner)

    def filled(made_error: BaseException) -> BaseException:
        for name, value in fields.items():
            setattr(made_error, name, value)
        return made_error

    with contextlib.suppress(Exception):
        return filled(kind(message))
    # Its constructor wants other arguments, or a field is read-only. A subclass needs neither.
    plain = {name: getattr(BaseException, name) for name in ("__init__", "__str__", "__repr__")}
    members = {**dict.fromkeys(fields), **plain, "__module__": kind.__module__, "__qualname__": kind.__qualname__}
    return filled(type(kind.__name__, (kind,), members)(message))


def error_class(name: str, module: ModuleType) -> type[BaseException]:
    """The module's class of this name, a built-in one, one of a module that has been imported, or else a new one."""
    first, *rest = name.split(".")
    for root in (getattr(module, first, None), getattr(builtins, first, None), sys.modules.get(first)):
        found = functools.reduce(lambda part, key: getattr(part, key, None), rest, root)
        if isinstance(found, type) and issubclass(found, BaseException):
            return found
    return new_class(name)


@functools.cache
def new_class(name: str) -> type[BaseException]:
    module, _, own = name.rpartition(".")
    return type(own, (Exception,), {"__module__": module or __name__})
