"""Makes a case's tools: functions whose calls go to the host. channel/tool_calls.rs describes the frames.

Any thread may call a tool. One more thread reads the replies, and hands each to the call that waits for it. That
thread also tells the host when the code has come to rest, which means that all of its threads are asleep.
"""

from __future__ import annotations

import _thread
import builtins
import contextlib
import functools
import os
import select
import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

import holdout_loader as loader
import holdout_values as values

# Hands a reply to the call that waits for it, given the call's id and the reply's body.
Deliver = Callable[[int, bytes], None]

# The threads and tasks that a case leaves behind may run on for this long.
LINGER_MS = 100
# The code's threads are looked at this often while the host waits for them to come to rest.
LOOK_EVERY_MS = 5
# /proc counts processor time in ticks of this length.
TICK_MS = 10


class RestWatch:
    """Tells whether the code is at rest, by looking at every thread of the container but the one that uses this class.

    A thread that waits for a processor is not asleep, so a busy machine cannot make the code seem to be at rest. A
    thread that waits for the interpreter's lock is woken whenever this class reads a file, so it is seen to have run.
    """

    # The clocks are bound on import, because the candidate may replace them with fake ones.
    now = staticmethod(time.monotonic)
    own_work = staticmethod(time.thread_time)

    def __init__(self) -> None:
        self.own_thread = str(_thread.get_native_id())

    def worked_ms(self) -> float:
        """Returns the processor time that the code has used so far, without that of the watching thread."""
        ticks = 0
        for process in self.processes():
            # If the process has ended, its time counts as its parent's.
            with contextlib.suppress(OSError):
                fields_after_name = self.read(f"/proc/{process}/stat").rpartition(b")")[2].split()
                # These fields are the user and system times of the process, and of the children that it has reaped.
                ticks += sum(map(int, fields_after_name[11:15]))
        return ticks * TICK_MS - self.own_work() * 1000

    def sleeping_threads(self) -> list[bytes] | None:
        """Returns a fingerprint that changes whenever a thread has run, or `None` unless all threads are asleep."""
        state = []
        try:
            for process in self.processes():
                for thread in set(os.listdir(f"/proc/{process}/task")) - {self.own_thread}:
                    status = self.read(f"/proc/{process}/task/{thread}/status")
                    state_letter = status.partition(b"\nState:")[2].lstrip()[:1]
                    # The letters stand for sleeping, zombie and stopped.
                    if state_letter not in (b"S", b"Z", b"T"):
                        return None
                    context_switches = status.partition(b"\nvoluntary_ctxt_switches")[2]
                    state.append(thread.encode() + context_switches)
        except OSError:
            # A thread has just ended, so the code was not at rest.
            return None
        return sorted(state) or None

    @staticmethod
    def processes() -> list[str]:
        return [name for name in os.listdir("/proc") if name.isdigit()]

    @staticmethod
    def read(path: str) -> bytes:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 1 << 14)
        finally:
            os.close(descriptor)


class Channel:
    """Carries tool calls to the host, and their replies back."""

    # The supervisor sets the two descriptors, and says whether the process ends with its case.
    requests = replies = -1
    serves_one_case = False

    def __init__(self) -> None:
        # The reading thread never takes this lock, so `end_case` can hold it while it waits for that thread.
        self.calling = _thread.allocate_lock()
        self.writing = _thread.allocate_lock()
        self.waiting: dict[int, Deliver] = {}
        # The host counts these calls as in flight until it hears that the code can have seen their replies.
        self.unconfirmed: set[int] = set()
        self.last_id = 0
        self.last_reported_id = 0
        # While the reading thread runs, this is the pipe that stops it and the lock that it holds until it has stopped.
        self.reader: tuple[int, _thread.LockType] | None = None

    def start(
        self, handle: str, args: tuple[Any, ...], kwargs: dict[str, Any], deliver: Deliver, *, is_held: bool
    ) -> None:
        """Sends a call to the host. The reading thread passes its reply to `deliver`.

        If `is_held`, the host counts the call as in flight until `confirm_reply`.
        """
        arguments = b""
        # The call is sent, and counts, even if its arguments have no form.
        with contextlib.suppress(Exception):
            arguments = b',"args":%s,"kwargs":%s' % (values.encode(list(args)), values.encode(kwargs))
        with self.calling, self.writing:
            if self.reader is None:
                stopping, stop = os.pipe()
                running = _thread.allocate_lock()
                self.reader = stop, running
                running.acquire()
                _thread.start_new_thread(self.read, (stopping, running))
            self.last_id += 1
            self.waiting[self.last_id] = deliver
            if is_held:
                self.unconfirmed.add(self.last_id)
            send(self.replies, b'call {"id":%d,"handle":"%s"%s}\n' % (self.last_id, handle.encode(), arguments))

    def confirm_reply(self, call_id: int) -> None:
        """Tells the host that the code can have seen the reply to a held call. Does nothing for any other call."""
        if call_id not in self.unconfirmed:
            return
        with self.writing:
            # The case may have ended in the meantime.
            if call_id in self.unconfirmed:
                self.unconfirmed.remove(call_id)
                send(self.replies, b"took %d\n" % call_id)

    def read(self, stopping: int, running: _thread.LockType) -> None:
        """Runs the reading thread, which handles the host's frames until the pipe `stopping` is written to."""
        inputs = select.poll()
        for descriptor in (self.requests, stopping):
            inputs.register(descriptor, select.POLLIN)
        text = bytearray()
        # The thread stops only between lines, because the supervisor reads on from there.
        while text or stopping not in dict(inputs.poll()):
            chunk = os.read(self.requests, 1 << 16)
            if not chunk:
                # The input has ended, so the host has gone.
                os._exit(0)
            text += chunk
            if b"\n" in chunk:
                *lines, text = text.split(b"\n")
                for line in lines:
                    # A frame is `rest SLEEP_MS WORK_MS`, or else a reply: `reply ID BODY` or `later ID BODY`.
                    kind, number, body = line.split(b" ", 2)
                    if kind == b"rest":
                        self.report_rest(int(number), int(body), stopping)
                    elif deliver := self.waiting.pop(int(number), None):
                        deliver(int(number), bytes(body))
        os.close(stopping)
        running.release()

    def report_rest(self, sleep_ms: int, work_ms: int, stopping: int) -> None:
        """Tells the host once the code is at rest, and has either slept for `sleep_ms` or made a call.

        Code that has used `work_ms` of processor time by then is reported as busy.
        """
        watch = RestWatch()
        case_end = select.poll()
        case_end.register(stopping, select.POLLIN)
        work_limit = watch.worked_ms() + work_ms
        slept_ms = pause_ms = last_look = 0.0
        last_state = None
        while not case_end.poll(pause_ms):
            # A thread that holds `calling` is not at rest, though it may be asleep in the middle of a long frame.
            state = None if self.calling.locked() else watch.sleeping_threads()
            if state is not None and watch.sleeping_threads() != state:
                # Code that polls may wake during every look, and would take minutes to use its allowance by work alone.
                work_limit -= LOOK_EVERY_MS
                state = None
            look = watch.now() * 1000
            if state is not None:
                if state == last_state:
                    slept_ms += look - last_look
                else:
                    # The code has run since the last look, and may have spent most of that time waiting for a
                    # processor. So only the pause counts as sleep.
                    slept_ms += pause_ms
            is_rested = state is not None and (slept_ms >= sleep_ms or self.last_id != self.last_reported_id)
            if is_rested or watch.worked_ms() >= work_limit:
                with self.writing:
                    self.last_reported_id = self.last_id
                    send(self.replies, b"%s %d\n" % (b"rested" if is_rested else b"busy", slept_ms))
                return
            last_state = state
            last_look = look
            pause_ms = min(LOOK_EVERY_MS, max(1, sleep_ms - slept_ms))

    def end_case(self) -> None:
        """Stops the reading thread. A call still in flight never ends, so that its case does not go on in the next."""
        self.calling.acquire()
        self.waiting.clear()
        with self.writing:
            self.unconfirmed.clear()
        if self.reader is not None:
            stop, running = self.reader
            self.reader = None
            os.write(stop, b".")
            running.acquire()
            os.close(stop)
        # A process that ends with its case keeps the lock. Its end could otherwise cut a late call's frame short, which
        # would spoil the answer's frame.
        if not self.serves_one_case:
            self.calling.release()


channel = Channel()
tools_by_handle: dict[str, Callable[..., Any]] = {}


def send(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def other_threads() -> int:
    """Counts the running threads, apart from the main one and the reading thread."""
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
    tools_by_handle.clear()
    values.tool_names.clear()


def make(tool: dict[str, Any], module: ModuleType, make_inner: values.Make) -> Callable[..., Any]:
    """Returns the function for a `tool` tag among a case's arguments.

    It is a real function, or a real `async def`, because decorators look at which it is.
    """
    name, handle = tool["name"], tool["handle"]
    if handle in tools_by_handle:
        return tools_by_handle[handle]

    def outcome(body: bytes) -> Any:
        reply = values.loads(body)
        if "throws" in reply:
            raise make_error(reply["throws"], module, make_inner)
        return values.decode(reply.get("value"), make_inner)

    # The candidate's code gets one of the next two functions, and would see a docstring of theirs.
    def plain(*args: Any, **kwargs: Any) -> Any:
        delivered: list[tuple[int, bytes]] = []
        arrived = _thread.allocate_lock()
        arrived.acquire()

        def deliver(call_id: int, body: bytes) -> None:
            delivered.append((call_id, body))
            arrived.release()

        channel.start(handle, args, kwargs, deliver, is_held=tool["held"])
        arrived.acquire()
        call_id, body = delivered[0]
        channel.confirm_reply(call_id)
        return outcome(body)

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        loop = sys.modules["asyncio"].get_running_loop()
        reply = loop.create_future()

        def settle(call_id: int, body: bytes) -> None:
            channel.confirm_reply(call_id)
            # The caller may have been cancelled.
            if not reply.done():
                reply.set_result(body)

        def deliver(call_id: int, body: bytes) -> None:
            try:
                loop.call_soon_threadsafe(settle, call_id, body)
            except RuntimeError:
                # The loop is closed, so nothing will ever look at the reply.
                channel.confirm_reply(call_id)

        channel.start(handle, args, kwargs, deliver, is_held=tool["held"])
        return outcome(await reply)

    if tool["async"] and "asyncio" not in sys.modules:
        with loader.standard_path():
            __import__("asyncio")
    function: Callable[..., Any] = awaiting if tool["async"] else plain
    function.__name__ = function.__qualname__ = name
    tools_by_handle[handle] = function
    values.tool_names[function] = name
    return function


def make_error(thrown: dict[str, Any], module: ModuleType, make_inner: values.Make) -> BaseException:
    """Returns the error that a tool's reply tells it to throw."""
    kind = error_class(thrown.get("type", "Exception"), module)
    message = thrown.get("message", "")
    fields = values.decode(thrown.get("fields", {}), make_inner)

    def with_fields(error: BaseException) -> BaseException:
        for name, value in fields.items():
            setattr(error, name, value)
        return error

    with contextlib.suppress(Exception):
        return with_fields(kind(message))
    # The class's constructor wants other arguments, or a field is read-only. A subclass that has the plain constructor
    # and overrides the fields has neither problem.
    plain = {name: getattr(BaseException, name) for name in ("__init__", "__str__", "__repr__")}
    members = {**dict.fromkeys(fields), **plain, "__module__": kind.__module__, "__qualname__": kind.__qualname__}
    subclass = type(kind.__name__, (kind,), members)
    return with_fields(subclass(message))


def error_class(name: str, module: ModuleType) -> type[BaseException]:
    """Finds an error class by its dotted name: in `module`, among the built-ins, or in an imported module.

    Makes a new class if none of those has it.
    """
    first, *rest = name.split(".")
    for root in (getattr(module, first, None), getattr(builtins, first, None), sys.modules.get(first)):
        found = root
        for attribute in rest:
            found = getattr(found, attribute, None)
        if isinstance(found, type) and issubclass(found, BaseException):
            return found
    return new_class(name)


@functools.cache
def new_class(name: str) -> type[BaseException]:
    module, _, own = name.rpartition(".")
    return type(own, (Exception,), {"__module__": module or __name__})
