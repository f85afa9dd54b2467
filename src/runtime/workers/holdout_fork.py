"""Does work in a copy of the process, so that the objects which it looks at stay as they are."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable

# These are bound now, as the code under test may patch them.
from os import O_WRONLY, _exit, close, devnull, dup2, fork, pipe, read, waitpid, write
from os import open as open_descriptor
from signal import SIG_DFL, SIGALRM, alarm, signal

# A copy has no other thread, so one that waits for a thread would never end.
SECONDS = 5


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
        rest = memoryview(work() + b"\n")
        while rest:
            rest = rest[write(writing, rest) :]
    finally:
        _exit(0)
