"""Collects and runs a suite as `python -m unittest` does."""

from __future__ import annotations

import fnmatch
import os
import re
import sys
import traceback
import unittest
import warnings
from collections.abc import Iterator
from typing import Any, Callable

from .session import Outcome, Session
from .steadying import steady_hypothesis

__unittest = True

# An entry of a printed traceback that is holdout's, with its source lines.
_OWN_FRAME = re.compile(r'^  File ".*/holdout_split/.*\n(    .*\n)*', re.MULTILINE)


def run(session: Session) -> None:
    class Runner:
        def run(self, suite: Any) -> None:
            _run_suite(session, suite)

    # `python -m unittest` shows each warning once.
    warnings.simplefilter("default")
    arguments = ["python -m unittest", *session.job.args]
    try:
        unittest.main(module=None, argv=arguments, testLoader=_Loader(session), testRunner=Runner())  # type: ignore[arg-type]
    except SystemExit:
        # The arguments are wrong, and argparse has printed why.
        return


def _flatten(suite: Any) -> Iterator[Any]:
    for test in suite:
        if isinstance(test, unittest.BaseTestSuite):
            yield from _flatten(test)
        else:
            yield test


def _file_of(test: Any) -> str:
    doctest = getattr(test, "_dt_test", None)
    module = sys.modules.get(type(test).__module__)
    return str(doctest.filename if doctest is not None else getattr(module, "__file__", ""))


class _Loader(unittest.TestLoader):
    """Reports each file, and keeps one that cannot be imported from turning into a test."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._is_in_name = False

    def _find_test_path(self, full_path: str, pattern: str, *rest: Any) -> Any:
        find = super()._find_test_path  # type: ignore[misc]
        if os.path.isfile(full_path) and not fnmatch.fnmatch(os.path.basename(full_path), pattern):
            return None, False
        is_package = False

        def load() -> Any:
            nonlocal is_package
            tests, is_package = find(full_path, pattern, *rest)
            return tests

        return self._load(full_path, load), is_package

    def loadTestsFromName(self, name: str, module: Any = None) -> Any:
        parts = name.split(".")
        files = ["/".join(parts[:count]) + ".py" for count in range(1, len(parts) + 1)]
        load = super().loadTestsFromName
        return self._load(next(filter(os.path.exists, files), name), lambda: load(name, module))

    def _load(self, path: str, load: Callable[[], Any]) -> Any:
        session = self._session
        if session.is_skipped_file(path):
            return unittest.TestSuite()
        if not os.path.isdir(path):
            session.begin_file(path)
        try:
            tests = list(_flatten(load() or ()))
            problems = [test for test in tests if type(test).__module__ == "unittest.loader"]
            kind, text = _explain(problems[0]) if problems else ("failed", "")
        except BaseException:
            kind, text = "failed", traceback.format_exc()
        refusal = session.check_collection()
        if refusal is None and not text:
            return unittest.TestSuite(tests)
        session.report_uncollected(path, kind, refusal or text.strip().splitlines()[-1], text)
        return unittest.TestSuite()


def _explain(placeholder: Any) -> tuple[str, str]:
    """The loader makes a test that fails or skips for each module that did so."""
    result = unittest.TestResult()
    placeholder.run(result)
    return (
        ("failed", _OWN_FRAME.sub("", result.errors[0][1]))
        if result.errors
        else ("skipped", f"Skipped: {result.skipped[0][1]}")
    )


class _Result(unittest.TestResult):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._side = session.side
        self.outcome = Outcome()
        self.file = ""

    def addSuccess(self, test: Any) -> None:
        self.outcome.has_passed = True

    def addError(self, test: Any, err: Any) -> None:
        if self.outcome.kind == "failed":
            return
        lines = [line for frame, line in traceback.walk_tb(err[2]) if frame.f_code.co_filename == self.file]
        reason = "".join(traceback.format_exception_only(err[0], err[1]))
        text = self._exc_info_to_string(err, test).rstrip() + self._side.code_traceback(err[1])  # type: ignore[attr-defined]
        self.outcome.fail(reason, text, lines[-1] if lines else None)

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err is not None:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: str) -> None:
        if hasattr(test, "test_case"):
            self._side.notice_skipped_part()
            # unittest reports no success for a test with a skipped subtest. A failure would be reported.
            self.outcome.has_passed = True
        else:
            self.outcome.skip(f"Skipped: {reason}")

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self.outcome.skip("the test is marked as expected to fail")

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.outcome.fail("the test is marked as expected to fail, and passed", "", None)


def _run_suite(session: Session, suite: Any) -> None:
    chosen = []
    for test in _flatten(suite):
        method = getattr(test, getattr(test, "_testMethodName", ""), None)
        line = getattr(getattr(method, "__code__", None), "co_firstlineno", None)
        is_in_file = getattr(getattr(method, "__code__", None), "co_filename", None) == _file_of(test)
        test_id = session.announce(test.id(), _file_of(test), line if is_in_file else None)
        if test_id is not None:
            chosen.append((test_id, test))
    session.end_collection()
    steady_hypothesis(session.job.seed)

    fixtures = _Fixtures(session)
    chosen.reverse()
    while chosen:
        test_id, test = chosen.pop()
        result = fixtures.result
        result.outcome, result.file = session.begin_test(test_id), _file_of(test)
        try:
            if fixtures.set_up(test):
                session.side.check_test(type(test), getattr(test, getattr(test, "_testMethodName", ""), None))
                test(result)
                session.side.after_passing()
            session.side.before_teardown()
            fixtures.tear_down(test, chosen[-1][1] if chosen else None)
        except BaseException:
            result.addError(test, sys.exc_info())
        session.end_test(test_id, result.outcome)
    session.finish()


class _Fixtures:
    """Calls the steps of `TestSuite.run` one by one, so that each is charged to the test that needs it."""

    def __init__(self, session: Session) -> None:
        self._side = session.side
        self._suite: Any = unittest.TestSuite()
        self._scope: Any = None
        self._failure = Outcome()
        self.result: Any = _Result(session)

    def set_up(self, test: Any) -> bool:
        result = self.result
        if result._previousTestClass is None:
            self._scope = self._side.open_scope()
        self._side.enter_scope(self._scope)
        try:
            self._suite._handleModuleFixture(test, result)
            self._suite._handleClassSetUp(test, result)
        finally:
            self._side.leave_scope()
        result._previousTestClass = type(test)
        if not (getattr(type(test), "_classSetupFailed", False) or result._moduleSetUpFailed):
            return True
        # The fixture is tried once, so its first test's outcome holds for the others.
        self._failure = result.outcome = result.outcome if result.outcome.kind else self._failure
        return False

    def tear_down(self, test: Any, following: Any) -> None:
        is_last_of_module = type(following).__module__ != type(test).__module__
        self._side.enter_scope(self._scope)
        try:
            self._suite._tearDownPreviousClass(following, self.result)
            if is_last_of_module:
                self._suite._handleModuleTearDown(self.result)
        finally:
            self._side.leave_scope()
        self.result._previousTestClass = None if is_last_of_module else type(test)
        if is_last_of_module:
            self._side.close_scope(self._scope)
        elif type(following) is not type(test):
            # Its class is torn down already.
            self.result._previousTestClass = type("TornDown", (), {"__module__": type(test).__module__})
