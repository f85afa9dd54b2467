"""Checks each file that is opened in the test container."""

from __future__ import annotations

import contextlib
import os
from collections import Counter
from collections.abc import Iterator
from os.path import realpath
from typing import Any

from ..job import Job
from . import callers
from .callers import Caller
from .ledger import Ledger

__tracebackhide__ = __unittest = True


def real_path(path: Any) -> str | None:
    """Gives `None` for a descriptor."""
    return None if isinstance(path, int) else realpath(os.fsdecode(path))


class Reading:
    def __init__(self, job: Job, ledger: Ledger) -> None:
        self._job = job
        self._ledger = ledger
        # How often this test has opened each withheld file.
        self.counts: Counter[tuple[str, str]] = Counter()
        self._trusted_path: str | None = None

    @contextlib.contextmanager
    def trusting(self, path: str) -> Iterator[None]:
        """Lets holdout itself read a file of the base's."""
        self._trusted_path = path
        try:
            yield
        finally:
            self._trusted_path = None

    def check_open(self, given: Any, *_mode_and_flags: Any) -> None:
        job = self._job
        path = real_path(given)
        if path is None or path == self._trusted_path:
            return
        if not (path in job.withheld_files or path in job.code_files or job.is_shared(path)):
            # A path from the code could name this process's memory, or the pipe that carries the outcomes.
            if path.startswith(("/proc/", "/dev/fd/")) and callers.caller() in (Caller.TEST, Caller.CODE):
                self._ledger.require("the test opens a file of its own process", "process file", callers.site())
            return
        caller = callers.caller()
        if caller is Caller.IMPORT and job.is_shared(path):
            self._ledger.refuse("the tests import a file that the code could have written")
        if caller in (Caller.IMPORT, Caller.TOOL) or job.is_shared(path):
            return
        if path in job.code_files:
            self._ledger.refuse(f"the test reads the base's copy of {job.relative(path)}")
        # The code could give the path of the expected file as that of its output. The test would then open it twice.
        key = (self._ledger.test_id, path)
        self.counts[key] += 1
        self._ledger.require("the code led the test to a file that is kept from the code", path, self.counts[key])
