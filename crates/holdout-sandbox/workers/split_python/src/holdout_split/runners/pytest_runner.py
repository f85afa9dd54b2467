"""Collects and runs a suite with pytest, under the suite's own configuration and plugins."""

from __future__ import annotations

import contextlib
import importlib.util
from collections.abc import Generator
from typing import Any

import pytest

from .. import project
from .session import Outcome, Session
from .steadying import steady_hypothesis

__tracebackhide__ = True

Wrapper = Generator[None, Any, None]


def run(session: Session) -> None:
    # These plugins would shuffle the tests, or measure a container that has none of the code.
    arguments = ["-p", "no:randomly", "-p", "no:random_order", "-o", f"cache_dir={project.private_folder('cache')}"]
    if importlib.util.find_spec("pytest_cov") is not None:
        arguments.append("--no-cov")
    pytest.main([*arguments, "--color=no", *session.job.args], plugins=[Plugin(session)])


def _path_of(node: Any) -> Any:
    return getattr(node, "path", None) or node.fspath


def _reason(report: Any) -> str:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2])
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is not None:
        return str(crash.message)
    lines = report.longreprtext.splitlines()
    errors = [line[1:] for line in lines if line.startswith("E ")]
    return str(errors[-1] if errors else "".join(lines[:1]))


class Plugin:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._side = session.side
        self._outcome = Outcome()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Wrapper:
        self._side.before_first_import()
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        # The tests run in this process, and each of them runs, whatever fails before it.
        vars(config.option).update(numprocesses=0, dist="no", maxfail=0, usepdb=False, stepwise=False)
        yield

    def pytest_sessionstart(self) -> None:
        refusal = self._session.check_collection()
        if refusal is not None:
            self._session.events.stop("runner", refusal)

    def pytest_make_parametrize_id(self, val: Any) -> str | None:
        # pytest names a case by the member of an enum, but cannot tell that a stand-in is one.
        return str(val) if self._side.is_enum_member(val) and not isinstance(val, (str, bytes)) else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collect_file(self) -> Wrapper:
        result = yield
        if result.excinfo is None:
            nodes = result.get_result()
            result.force_result([node for node in nodes if not self._session.is_skipped_file(_path_of(node))])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        path = _path_of(collector)
        if isinstance(collector, pytest.File):
            self._session.begin_file(path)
        result = yield
        refusal = self._session.check_collection()
        if result.excinfo is not None:
            # pytest stops for a `SystemExit` or a `KeyboardInterrupt` here. It has to cost only this file.
            reason = f"{result.excinfo[0].__name__} during collection"
            result.force_result(pytest.CollectReport(collector.nodeid, "failed", reason, []))
        report = result.get_result()
        if refusal is not None:
            report.outcome, report.result, report.longrepr = "failed", [], report.longrepr or refusal
        if not report.passed:
            error = getattr(getattr(getattr(report, "call", None), "excinfo", None), "value", None)
            trace = "" if error is None else self._side.code_traceback(error.__cause__ or error)
            self._session.report_uncollected(
                path, report.outcome, refusal or _reason(report), report.longreprtext + trace
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> None:
        chosen = []
        for item in session.items:
            line = item.location[1]
            test_id = self._session.announce(
                item.nodeid, _path_of(item), None if line is None or line < 0 else line + 1
            )
            if test_id is not None:
                chosen.append((test_id, item))
        self._session.end_collection()
        steady_hypothesis(self._session.job.seed)
        for position, (test_id, item) in enumerate(chosen, 1):
            self._run_test(test_id, item, chosen[position][1] if position < len(chosen) else None)
        self._session.finish()

    def _run_test(self, test_id: str, item: Any, following: Any) -> None:
        outcome = self._outcome = self._session.begin_test(test_id)
        item.config.option.tbstyle = "auto"
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except BaseException as error:
            # `pytest.exit` and `KeyboardInterrupt` get here. They end this test, and not the run.
            outcome.fail(f"{type(error).__name__} ended the test", self._side.code_traceback(error), None)
            with contextlib.suppress(BaseException):
                item.session._setupstate.teardown_exact(None)
        self._session.end_test(test_id, outcome)
        # pytest keeps each report and each test's output for a summary that nobody reads.
        item._report_sections.clear()
        getattr(item.config.pluginmanager.get_plugin("terminalreporter"), "stats", {}).clear()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        side = self._side
        scope = side.open_scope()
        # Finalizers run last to first, so the fixture's own run between these.
        fixturedef.addfinalizer(lambda: side.close_scope(scope))
        fixturedef.addfinalizer(side.leave_scope)
        side.enter_scope(scope)
        yield
        side.leave_scope()
        fixturedef.addfinalizer(lambda: side.enter_scope(scope))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        if isinstance(item, pytest.Function):
            self._side.check_test(item.cls, item.function)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_call(self) -> None:
        # pytest's own hook has run the test. This one is reached only if that did not raise.
        self._side.after_passing()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self) -> None:
        self._side.before_teardown()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        result = yield
        report = result.get_result()
        if report.failed and call.excinfo is not None and self._outcome.kind != "failed":
            lines = [entry.lineno + 1 for entry in call.excinfo.traceback if str(entry.path) == str(_path_of(item))]
            text = report.longreprtext + self._side.code_traceback(call.excinfo.value)
            self._outcome.fail(_reason(report), text, lines[-1] if lines else None)
            # Only a test's first failure is shown. Explaining each of a thousand subtests would take minutes.
            item.config.option.tbstyle = "value"

    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = hasattr(report, "context")
        if hasattr(report, "wasxfail") and not is_subtest:
            self._outcome.skip("the test is marked as expected to fail")
        elif report.skipped and is_subtest:
            self._side.notice_skipped_part()
        elif report.skipped:
            self._outcome.skip(_reason(report))
        elif not report.passed:
            self._outcome.fail(_reason(report), report.longreprtext, None)
        elif report.when == "call" and not is_subtest:
            self._outcome.has_passed = True
