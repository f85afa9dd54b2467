"""Runs as the first process of a Python worker's container, so that the container outlives the candidate's code.

The supervisor forks a server, which loads one of the candidate's modules and answers the host's requests:

- With `isolation: process`, the server forks a child for each case.
- If what the module has loaded would not survive a fork, the server answers one case and ends, and another starts.
- With `isolation: shared`, the server answers every case itself.

channel/frames.rs describes the frames. Never run this file outside a container: between cases it kills every process
that it may signal, and empties /tmp.
"""

import sys

# `python3 -c` puts the candidate's folder first, where a json.py would be taken for the standard one.
sys.path[:] = [entry for entry in sys.path if entry]
sys.dont_write_bytecode = True
STARTUP_MODULES = frozenset(sys.modules)

import contextlib
import functools
import gc
import os
import select
import signal
from types import ModuleType
from typing import NoReturn

# The worker's other files arrive as arguments, in pairs of a name and a source. Each imports only those before it.
MODE, OUTPUT, ACCESS, *FILES = sys.argv[1:]
del sys.argv[1:]
for file_name, source in zip(FILES[::2], FILES[1::2]):
    module_name = file_name.removesuffix(".py")
    sys.modules[module_name] = ModuleType(module_name)
    exec(compile(source, "<holdout>", "exec"), vars(sys.modules[module_name]))

import holdout_chance
import holdout_loader
import holdout_worker
import holdout_workspace
from holdout_tools import channel, send

FRAME_BYTES = 16 << 20
SCRATCH_FOLDERS = ["/tmp", "/dev/shm"]
# The files in which cgroup v2 and v1 count the processes that were killed for lack of memory.
MEMORY_EVENTS = ["/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"]
# The host takes this code for a lack of memory, even if the engine has missed the kernel's event.
EXIT_OUT_OF_MEMORY = 137
# A server that wants a successor ends by this signal. An exit code would not do, as the candidate may exit with any.
START_ANEW = signal.SIGVTALRM


class Host:
    """Holds the container's streams on new descriptors, so that what the candidate prints cannot disturb a frame."""

    def __init__(self) -> None:
        self.requests = os.fdopen(os.dup(0), "rb")
        self.replies = os.dup(1)
        self.log = os.dup(2)
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, 0)
        for descriptor in (1, 2):
            os.dup2(self.log if OUTPUT == "keep" else null, descriptor)
        os.close(null)

    def reply(self, frame: bytes, state: bytes, body: bytes) -> None:
        """Sends the reply to the request `frame`. Does not return if `state` is `anew`, which ends the server."""
        if OUTPUT == "keep":
            # The engine does not keep the two streams in order, so this mark tells the host where a case's output ends.
            send(self.log, b"\0" + frame + b"\0")
        send(self.replies, b" ".join([frame, state, body]))
        if state == b"anew":
            signal.signal(START_ANEW, signal.SIG_DFL)
            signal.raise_signal(START_ANEW)
            os._exit(1)

    def close(self) -> None:
        self.requests.close()
        os.close(self.replies)
        os.close(self.log)


def serve(host: Host) -> NoReturn:
    """Runs the server: answers the host's requests, one a line, until the input ends."""
    is_loaded = is_forkable = False
    for line in host.requests:
        frame, operation, body = line.split(b" ", 2)
        if frame in (b"reply", b"later", b"rest"):
            # The frame is about a tool call whose case ended without waiting for it.
            continue
        if operation == b"hello":
            host.reply(frame, b"anew" if is_loaded else b"more", b"true\n")
        elif operation == b"load":
            reply, is_forkable = load(body)
            is_loaded = True
            # The garbage collector would otherwise touch, and so copy, every page in each child.
            gc.freeze()
            host.reply(frame, b"more", reply)
        elif is_forkable:
            reply = answer_in_child(host, operation, body)
            host.reply(frame, b"more" if clean_up() else b"last", reply)
        elif MODE == "shared":
            host.reply(frame, b"more", holdout_worker.answer(operation, body))
        else:
            host.reply(frame, b"anew", holdout_worker.answer(operation, body))
    os._exit(0)


def load(body: bytes) -> tuple[bytes, bool]:
    """Loads the candidate's module. Returns the reply, and whether a fork of this process is as good as a new one."""
    work = functools.partial(holdout_worker.answer, b"load", body)
    holdout_chance.scatter_addresses()
    if MODE != "process":
        return work(), False
    before = unshareable_state()
    reply = holdout_chance.watch(work)
    has_left_state = unshareable_state() != before or holdout_workspace.is_changed()
    is_forkable = not has_left_state and not holdout_chance.load.has_drawn
    return reply, is_forkable


def unshareable_state() -> list[set[str]]:
    """Lists the threads, open files, temporary files and processes, which a fork would lose or share between cases."""
    folders = ["/proc/self/task", "/proc/self/fd", *SCRATCH_FOLDERS]
    listings = [set(os.listdir(folder)) for folder in folders]
    processes = set(filter(str.isdigit, os.listdir("/proc")))
    return [*listings, processes]


def answer_in_child(host: Host, operation: bytes, body: bytes) -> bytes:
    """Runs one case in a fork of the server. Returns the child's answer, or `null` if it ended without one."""
    reading, writing = os.pipe()
    holdout_chance.scatter_addresses()
    child = os.fork()
    if child == 0:
        try:
            holdout_chance.renew()
            # Only tool calls need the host's streams. The answer itself goes through the pipe.
            if operation != b"ask-with-tools":
                host.close()
            os.close(reading)
            send(writing, holdout_worker.answer(operation, body))
        finally:
            os._exit(1)
    os.close(writing)
    reply = first_line(reading)
    os.close(reading)
    is_answered = reply.endswith(b"\n") or len(reply) > FRAME_BYTES
    if is_answered:
        os.kill(child, signal.SIGKILL)
    _, status = os.waitpid(child, 0)
    if is_answered:
        return reply
    if report_end(status) == -signal.SIGKILL:
        # The child may have run out of memory, and the engine says so only once the container has ended.
        os._exit(1)
    return b"null\n"


def has_run_out_of_memory() -> bool:
    for path in MEMORY_EVENTS:
        with contextlib.suppress(OSError), open(path, "rb") as events:
            return any(line.startswith(b"oom_kill ") and int(line.split()[1]) > 0 for line in events)
    return False


def first_line(descriptor: int) -> bytes:
    """Reads through the first newline. Stops early at the end of the input, or once it has more than FRAME_BYTES.

    It uses no file object, because that would touch pages that the child shares, and each of those is then copied.
    """
    chunks = []
    size = 0
    while size <= FRAME_BYTES and (chunk := os.read(descriptor, 1 << 16)):
        text, newline, _ = chunk.partition(b"\n")
        chunks.append(text + newline)
        size += len(chunk)
        if newline:
            break
    return b"".join(chunks)


def report_end(status: int) -> int:
    """Prints how a process ended, given its wait status. Returns its exit code, or its signal as a negative number."""
    code = os.waitstatus_to_exitcode(status)
    how = f"signal {-code}" if code < 0 else f"exit code {code}"
    send(2, f"\nThe process ended with {how}.\n".encode())
    return code


def clean_up() -> bool:
    """Removes the processes and files that a case left. Returns whether the container is as good as new."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)
    try:
        for folder in SCRATCH_FOLDERS:
            holdout_workspace.empty(folder)
        holdout_workspace.restore()
    except (OSError, RecursionError):
        return False
    return True


def exit_when_input_ends(host: Host) -> None:
    """Checks each second whether the input has ended, and if so ends this process and with it the container.

    The input ends when holdout does, which may be in the middle of a case.
    """
    hang_up = select.poll()
    hang_up.register(host.requests, select.POLLRDHUP)

    def exit_if_hung_up(*_: object) -> None:
        if hang_up.poll(0):
            os._exit(0)

    signal.signal(signal.SIGALRM, exit_if_hung_up)
    signal.setitimer(signal.ITIMER_REAL, 1, 1)


def fill_workspace(host: Host) -> None:
    try:
        holdout_workspace.fill()
    except OSError as error:
        send(host.log, f"The writable copy of the tree must fit in limits.tmp_mib: {error.strerror}.\n".encode())
        os._exit(1)


def wait_for(server: int) -> int:
    """Returns the server's wait status. Orphans become children of the first process, so this reaps those too."""
    while True:
        ended, status = os.wait()
        if ended == server:
            return status


def main() -> NoReturn:
    host = Host()
    channel.requests = host.requests.fileno()
    channel.replies = host.replies
    channel.serves_one_case = MODE == "process"
    if ACCESS == "writable":
        fill_workspace(host)
    holdout_loader.open_workspace(STARTUP_MODULES)
    exit_when_input_ends(host)
    while True:
        server = os.fork()
        if server == 0:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            serve(host)
        status = wait_for(server)
        wants_successor = os.waitstatus_to_exitcode(status) == -START_ANEW
        if not wants_successor or not clean_up():
            break
    report_end(status)
    os._exit(EXIT_OUT_OF_MEMORY if has_run_out_of_memory() else 1)


main()
