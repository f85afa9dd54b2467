"""Tracks which test is running, under pytest or unittest. This file is a pytest plugin too. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import functools
from typing import Any

import holdout_trace_notes as notes


class Running:
    test: str | None = None
    is_under_pytest = False


def start(name: str) -> None:
    Running.test = name
    notes.write({"started": name})


def pytest_runtest_logstart(nodeid: str) -> None:
    Running.is_under_pytest = True
    start(nodeid)


def pytest_runtest_logreport(report: Any) -> None:
    if report.skipped:
        notes.write({"skipped": report.nodeid})


def pytest_runtest_logfinish() -> None:
    Running.test = None


def watch_unittest(module: Any) -> None:
    """Wraps the methods of `TestResult`, which is told of every test. `module` is `unittest.result`."""
    result = module.TestResult
    start_test = result.startTest
    stop_test = result.stopTest
    add_skip = result.addSkip

    @functools.wraps(start_test)
    def started(self: Any, test: Any) -> None:
        if not Running.is_under_pytest:
            start(test.id())
        start_test(self, test)

    @functools.wraps(stop_test)
    def stopped(self: Any, test: Any) -> None:
        if not Running.is_under_pytest:
            Running.test = None
        stop_test(self, test)

    @functools.wraps(add_skip)
    def skipped(self: Any, test: Any, reason: str) -> None:
        notes.write({"skipped": test.id()})
        add_skip(self, test, reason)

    result.startTest = started
    result.stopTest = stopped
    result.addSkip = skipped
