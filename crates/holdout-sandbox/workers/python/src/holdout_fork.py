"""Does work in a copy of the process, so that the objects which it looks at stay as they are."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable

# These functions are bound on import, as the code under test may patch their modules later.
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

# A fork has none of its parent's other threads, so work that waits for one of them would never end without a limit.
TIME_LIMIT_SECONDS = 5
KEPT_FLAGS = O_ACCMODE | O_APPEND


def in_a_copy(work: Callable[[], bytes]) -> bytes | None:
    """Runs `work` in a fork and returns its bytes.

    Returns `None` if there is no room for another process, or if the work fails or takes too long.
    """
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
    # The fork writes the newline last, so a text without one is incomplete.
    return text[:-1] if text.endswith(b"\n") else None


def run_and_exit(work: Callable[[], bytes], writing: int) -> None:
    """Runs in the fork: does the work with printing silenced, writes its bytes and a newline, and exits."""
    try:
        signal(SIGALRM, SIG_DFL)
        alarm(TIME_LIMIT_SECONDS)
        for descriptor in (1, 2):
            dup2(open_descriptor(devnull, O_WRONLY), descriptor)
        reopen_files()
        rest = memoryview(work() + b"\n")
        while rest:
            rest = rest[write(writing, rest) :]
    finally:
        _exit(0)


def reopen_files() -> None:
    """Gives the fork its own position in each open file. It would otherwise move its parent's by reading."""
    for descriptor in map(int, listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            if S_ISREG(fstat(descriptor).st_mode):
                flags = fcntl(descriptor, F_GETFL) & KEPT_FLAGS
                reopened = open_descriptor(f"/proc/self/fd/{descriptor}", flags)
                position = lseek(descriptor, 0, SEEK_CUR)
                lseek(reopened, position, SEEK_SET)
                dup2(reopened, descriptor)
                close(reopened)
