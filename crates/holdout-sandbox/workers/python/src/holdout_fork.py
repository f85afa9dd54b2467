"""Does work in a copy of the process, so that the objects which it looks at stay as they are."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable

# These are bound now, as the code under test may patch them.
from fcntl import F_GETFL, fcntl
from os import (
    O_ACCMODE,
    O_APPEND,
    O_WRONLY,
    SEEK_CUR,
    SEEK_SET,
    _exit,
    close,
    devnull,
    dup2,
    fork,
    fstat,
    listdir,
    lseek,
    pipe,
    read,
    waitpid,
    write,
)
from os import open as open_descriptor
from signal import SIG_DFL, SIGALRM, alarm, signal
from stat import S_ISREG

# A copy has no other thread, so one that waits for a thread would never end.
SECONDS = 5
KEPT_FLAGS = O_ACCMODE | O_APPEND


def in_a_copy(work: Callable[[], bytes]) -> bytes | None:
    """`None` where there is no room for a process, or the work fails or takes too long."""
    reading, writing = pipe()
    try:
        with warnings.catch_warnings():
            # Python warns of a fork while threads run, and a test may be counting warnings.
            warnings.simplefilter("ignore")
            child = fork()
        if child == 0:
            run_and_exit(work, writing)
    except OSError:
        close(reading)
        return None
    finally:
        close(writing)
    text = b"".join(iter(lambda: read(reading, 1 << 16), b""))
    close(reading)
    with contextlib.suppress(ChildProcessError):
        waitpid(child, 0)
    return text[:-1] if text.endswith(b"\n") else None


def run_and_exit(work: Callable[[], bytes], writing: int) -> None:
    try:
        signal(SIGALRM, SIG_DFL)
        alarm(SECONDS)
        for descriptor in (1, 2):
            dup2(open_descriptor(devnull, O_WRONLY), descriptor)
        reopen_files()
        rest = memoryview(work() + b"\n")
        while rest:
            rest = rest[write(writing, rest) :]
    finally:
        _exit(0)


def reopen_files() -> None:
    """A fork shares each open file's position with its parent, and would move that by reading."""
    for descriptor in map(int, listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            if S_ISREG(fstat(descriptor).st_mode):
                own = open_descriptor(f"/proc/self/fd/{descriptor}", fcntl(descriptor, F_GETFL) & KEPT_FLAGS)
                lseek(own, lseek(descriptor, 0, SEEK_CUR), SEEK_SET)
                dup2(own, descriptor)
                close(own)
