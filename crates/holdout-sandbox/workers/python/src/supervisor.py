"""The first process of a Python lane. frames.rs describes the frames.

It starts a server, which loads one of the candidate's modules. Under `process` the server then forks for each case,
or, where what it has loaded would not survive a fork, answers one case and ends. Otherwise it answers them all.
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

# The worker's files come as pairs of a name and a source.
MODE, OUTPUT, ACCESS, *PARTS = sys.argv[1:]
del sys.argv[1:]
for file, source in zip(PARTS[::2], PARTS[1::2]):
    part = file.removesuffix(".py")
    sys.modules[part] = ModuleType(part)
    exec(compile(source, "<holdout>", "exec"), vars(sys.modules[part]))

import holdout_chance
import holdout_loader
import holdout_worker
import holdout_workspace
from holdout_tools import channel, send

FRAME_BYTES = 16 << 20
SCRATCH_FOLDERS = ["/tmp", "/dev/shm"]
# How a server ends that wants a successor. It is a signal, as the candidate may exit with any code.
START_ANEW = signal.SIGVTALRM


class Host:
    """The container's streams, moved to descriptors that printing does not reach."""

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
        if OUTPUT == "keep":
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
    is_loaded = is_forkable = False
    for line in host.requests:
        frame, operation, body = line.split(b" ", 2)
        if frame in (b"reply", b"later", b"rest"):
            # This is about a call whose case did not wait for it.
            continue
        if operation == b"hello":
            host.reply(frame, b"anew" if is_loaded else b"more", b"true\n")
        elif operation == b"load":
            reply, is_forkable = load(body)
            is_loaded = True
            # The collector would otherwise touch, and so copy, every page in each child.
            gc.freeze()
            host.reply(frame, b"more", reply)
        elif is_forkable:
            reply = answer_in_child(host, operation, body)
            host.reply(frame, b"more" if tidy() else b"last", reply)
        elif MODE == "shared":
            host.reply(frame, b"more", holdout_worker.answer(operation, body))
        else:
            host.reply(frame, b"anew", holdout_worker.answer(operation, body))
    os._exit(0)


def load(body: bytes) -> tuple[bytes, bool]:
    """Gives the reply, and whether a fork of this process is as good as a new one."""
    work = functools.partial(holdout_worker.answer, b"load", body)
    holdout_chance.scatter_addresses()
    if MODE != "process":
        return work(), False
    before = unshareable_state()
    reply = holdout_chance.watch(work)
    has_left_state = unshareable_state() != before or holdout_workspace.is_changed()
    return reply, not (has_left_state or holdout_chance.load.has_drawn)


def unshareable_state() -> list[set[str]]:
    """Threads, open files, processes and temporary files: a fork would lose these, or share them between cases."""
    folders = ["/proc/self/task", "/proc/self/fd", *SCRATCH_FOLDERS]
    return [set(os.listdir(folder)) for folder in folders] + [set(filter(str.isdigit, os.listdir("/proc")))]


def answer_in_child(host: Host, operation: bytes, body: bytes) -> bytes:
    reading, writing = os.pipe()
    holdout_chance.scatter_addresses()
    child = os.fork()
    if child == 0:
        try:
            holdout_chance.renew()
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
        # Only when the container has ended does the engine say whether memory ran out.
        os._exit(1)
    return b"null\n"


def first_line(descriptor: int) -> bytes:
    """A file object would touch pages that the child shares, and each of those is then copied."""
    chunks, size = [], 0
    while size <= FRAME_BYTES and (chunk := os.read(descriptor, 1 << 16)):
        start, end, _ = chunk.partition(b"\n")
        chunks.append(start + end)
        size += len(chunk)
        if end:
            break
    return b"".join(chunks)


def report_end(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    how = f"signal {-code}" if code < 0 else f"exit code {code}"
    send(2, f"\nThe process ended with {how}.\n".encode())
    return code


def tidy() -> bool:
    """Removes what a case left. Gives whether the container is as good as new."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)
    try:
        for folder in SCRATCH_FOLDERS:
            holdout_workspace.empty(folder)
        holdout_workspace.restore()
    except (OSError, RecursionError):
        return False
    return True


def end_with_input(host: Host) -> None:
    """The input ends when holdout does, even in the middle of a case, and the container ends with this process."""
    watch = select.poll()
    watch.register(host.requests, select.POLLRDHUP)
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0) if watch.poll(0) else None)
    signal.setitimer(signal.ITIMER_REAL, 1, 1)


def fill_workspace(host: Host) -> None:
    try:
        holdout_workspace.fill()
    except OSError as error:
        send(host.log, f"The writable copy of the tree must fit in limits.tmp_mib: {error.strerror}.\n".encode())
        os._exit(1)


def main() -> NoReturn:
    host = Host()
    channel.requests, channel.replies = host.requests.fileno(), host.replies
    channel.serves_one_case = MODE == "process"
    if ACCESS == "writable":
        fill_workspace(host)
    holdout_loader.open_workspace(STARTUP_MODULES)
    end_with_input(host)
    while True:
        server = os.fork()
        if server == 0:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            serve(host)
        ended, status = os.wait()
        while ended != server:
            ended, status = os.wait()
        if os.waitstatus_to_exitcode(status) != -START_ANEW or not tidy():
            break
    report_end(status)
    os._exit(1)


main()
