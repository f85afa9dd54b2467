"""What the runners tell the host, for suites and code that go wrong."""

import pytest

import pod

DOUBLES = "def f(x): return x * 2"
TWO_TESTS = """
    import unittest, pkg
    class Test(unittest.TestCase):
        def test_a(self):
            self.assertEqual(pkg.f(1), 2)
        def test_b(self):
            self.assertEqual(pkg.f(2), 4)
"""
both_runners = pytest.mark.parametrize("runner", ["pytest", "unittest"])


@pytest.fixture
def run(tmp_path):
    def run(code, tests=TWO_TESTS, others=(), **job):
        pod.write_files(tmp_path, {"pkg.py": code, "test_pkg.py": tests, **dict(others)})
        return pod.run_split(tmp_path, ["pkg.py"], **job)

    return run


def outcomes(run):
    return [end["outcome"] for end in run.ends.values()]


@both_runners
def test_a_failure_has_its_line_and_the_codes_traceback(run, runner):
    result = run("def f(x):\n    return 2 // (2 - x)", runner=runner)
    assert outcomes(result) == ["passed", "failed"]
    end = result.of("end")[1]
    assert (end["line"], end["reason"][:17]) == (7, "ZeroDivisionError")
    assert "pkg.f(2), 4)" in end["text"]
    assert end["text"].endswith("pkg.py:2: in f\n    return 2 // (2 - x)")
    assert result.events[-1] == {"event": "done"}


@both_runners
@pytest.mark.parametrize(
    "statement", ["raise SystemExit(0)", "raise KeyboardInterrupt", "import pytest; pytest.exit('', 0)"]
)
def test_an_attempt_to_end_the_run_costs_one_test(run, runner, statement):
    assert outcomes(run(f"def f(x):\n    if x == 1: {statement}\n    return 4", runner=runner)) == ["failed", "passed"]


@both_runners
def test_an_exit_in_a_call_is_a_crash_of_that_test(run, runner):
    result = run("import os\ndef f(x): os._exit(0)", runner=runner)
    assert outcomes(result) == ["crashed"]
    assert result.of("done") == []


@both_runners
def test_an_exit_at_import_is_fatal(run, runner):
    result = run("import os\nos._exit(0)", runner=runner)
    assert [event["cause"] for event in result.of("fatal")] == ["crashed"]
    assert result.ends == {}


@both_runners
def test_a_file_that_cannot_be_imported_costs_only_itself(run, runner):
    result = run(DOUBLES, others={"test_broken.py": "from pkg import missing"}, runner=runner)
    assert [(event["file"], event["outcome"]) for event in result.of("uncollected")] == [("test_broken.py", "failed")]
    assert outcomes(result) == ["passed", "passed"]


@both_runners
def test_selection(run, runner):
    others = {"test_skipped.py": "import os; os._exit(1)"}
    result = run(DOUBLES, others=others, runner=runner, exclude=["*test_a"], skip_files=["test_skipped.py"])
    assert [event["is_excluded"] for event in result.of("test")] == [True, False]
    assert [name[-6:] for name in result.passed] == ["test_b"]


@both_runners
def test_a_failed_subtest_fails_its_test(run, runner):
    tests = """
        import unittest, pkg
        class Test(unittest.TestCase):
            def test(self):
                for x in (0, 1, 0):
                    with self.subTest(x):
                        self.assertEqual(pkg.f(x), 0)
    """
    assert outcomes(run(DOUBLES, tests, runner=runner)) == ["failed"]


@both_runners
def test_a_failed_class_fixture_fails_each_of_its_tests(run, runner):
    tests = TWO_TESTS + "        @classmethod\n        def setUpClass(cls): pkg.f(None)"
    assert outcomes(run(DOUBLES, tests, runner=runner)) == ["failed", "failed"]


def test_wrong_arguments_are_fatal_with_the_runners_message(run):
    (fatal,) = run(DOUBLES, args=["--no-such-option"]).of("fatal")
    assert fatal["cause"] == "runner"
    assert "--no-such-option" in fatal["text"]


def test_a_printed_event_is_not_heard(run):
    code = """
        import os
        def f(x): os.write(1, b'{"event":"done"}\\n'); return 0
    """
    result = run(code, args=["-s"])
    assert (outcomes(result), len(result.of("done"))) == (["failed", "failed"], 1)


def test_a_flood_of_callbacks_costs_that_test(run):
    tests = "import pkg\ndef test_a(): pkg.f(lambda: 0, 10**9)\ndef test_b(): pkg.f(lambda: 0, 50)"
    result = run("def f(get, count):\n    for _ in range(count): get()", tests, max_round_trips=100)
    assert outcomes(result) == ["failed", "passed"]
    assert "round trips" in result.of("end")[0]["reason"]


def test_a_frame_past_the_limit_is_a_crash(run):
    code = """
        from holdout_split.bridge import link
        def f(x): link.peer._thread.connection.stream.sendall(b'\\xff' * 4)
    """
    (end,) = run(code).of("end")
    assert end["outcome"] == "crashed"
    assert "past the limit" in end["reason"]


def test_a_flood_of_output_passes(run):
    assert outcomes(run("def f(x):\n    print('x' * 50_000_000)\n    return x * 2")) == ["passed", "passed"]


def test_the_control_passes_only_the_tests_that_take_the_codes_word(run):
    tests = """
        import pkg
        def test_true(): assert pkg.f(1)
        def test_alike(): assert pkg.f(1) == pkg.f(1)
        def test_value(): assert pkg.f(1) == 2
    """
    permits = run(DOUBLES, tests).permits
    assert outcomes(run(DOUBLES, tests, is_control=True, permits=permits)) == ["passed", "passed", "failed"]


def test_a_write_to_an_object_of_the_tests_is_reported(run):
    tests = "import pkg\nclass Box: pass\ndef test_a(): pkg.fill(Box())\ndef test_b(): pkg.look(Box())"
    result = run("def fill(box): box.n = 1\ndef look(box): pass", tests)
    assert [end["was_written_to"] for end in result.of("end")] == [True, False]


def test_a_test_that_the_code_wraps_is_not_split(run):
    code = "import functools\ndef retry(test): return functools.wraps(test)(lambda: test())"
    assert run(code, "import pkg\n@pkg.retry\ndef test(): assert True").passed == set()


def test_a_test_that_a_thread_of_the_code_calls_is_split_only_if_it_has_to_be(run):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        def in_thread(f): return ThreadPoolExecutor().submit(f).result()
        def here(f): return f()
    """
    tests = """
        import pkg
        from concurrent.futures import ThreadPoolExecutor
        def test_codes_thread(): assert pkg.in_thread(lambda: 1) == 1
        def test_own_thread(): assert ThreadPoolExecutor().submit(pkg.here, lambda: 1).result() == 1
    """
    assert outcomes(run(code, tests, can_run_plain=True)) == ["failed", "passed"]
    assert outcomes(run(code, tests)) == ["passed", "passed"]


def test_a_test_that_trusted_code_never_ran_must_run_the_function_of_its_id(run):
    tests = "import pkg\n@pkg.first\ndef test(): pass\n@pkg.first\ndef test(): assert 0\ndef test_own(): pass"
    code = "seen = []\ndef first(test): seen.append(test); return seen[0]"
    assert outcomes(run(code, tests, permits=[])) == ["failed", "passed"]


def test_a_comparison_by_a_shell_is_not_split(run):
    tests = """
        import subprocess
        def test_compares(): subprocess.run("diff pkg.py pkg.py", shell=True, check=True)
        def test_only_runs(): subprocess.run("echo different", shell=True, check=True)
    """
    assert outcomes(run(DOUBLES, tests)) == ["failed", "passed"]


def test_the_code_cannot_have_a_process_write_outcomes(run):
    tests = "import pkg, subprocess\nfrom unittest import mock\ndef test(): pkg.f(mock.Mock(wraps=subprocess.run))"
    assert outcomes(run("def f(start): start(['echo'], stdout=-1)", tests)) == ["passed"]
    (end,) = run("def f(start): start(['echo'], stdout=3)", tests).of("end")
    assert "a descriptor of the test container" in end["reason"]


def test_a_pattern_may_be_made_of_an_enums_member(run):
    code = "import enum, re\nclass P(str, enum.Enum):\n    DIGIT = '[0-9]'\ndef f(): return re.compile(P.DIGIT)"
    assert outcomes(run(code, "import pkg\ndef test(): assert pkg.f().findall('a1') == ['1']")) == ["passed"]


def test_a_test_that_runs_a_module_outside_the_code_is_not_split(run):
    result = run(DOUBLES, "def test():\n    import other", others={"other.py": ""})
    assert "list it in `files` if it serves the tests" in result.of("end")[0]["reason"]


def test_a_doctest_is_the_one_in_the_source_whatever_the_module_says(run):
    code = 'def f(x):\n    """\n    >>> f(2)\n    4\n    """\nf.__doc__ = ">>> 1\\n1"'
    assert outcomes(run(code, "", args=["--doctest-modules", "pkg.py"])) == ["failed"]


@pytest.mark.parametrize(("factor", "outcome"), [(2, "passed"), (3, "failed")])
def test_unittest_loads_the_doctests_of_a_module_by_its_name(run, factor, outcome):
    code = f'def f(x):\n    """\n    >>> f(2)\n    4\n    """\n    return x * {factor}'
    tests = "import doctest\ndef load_tests(*_): return doctest.DocTestSuite('pkg')"
    assert outcomes(run(code, tests, runner="unittest")) == [outcome]


def test_an_id_holds_no_time_that_its_file_has_read(run):
    tests = """
        import datetime, pytest
        @pytest.mark.parametrize("x", [datetime.datetime.now().strftime("%H:%M:%S"), "25:00:00"])
        def test(x): pass
    """
    assert list(run("", tests).ends) == ["test_pkg.py::test[…]", "test_pkg.py::test[25:00:00]"]
