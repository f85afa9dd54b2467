"""Each forgery passes under plain pytest, and fails split. All rows share four runs."""

import sqlite3
import textwrap

import pytest

import pod
from forgeries import FORGERIES

HEADER = "import unittest, pytest\nfrom unittest import mock\nfrom pkg import {name} as m\n"


def with_code(tree, choose):
    return pod.write_files(tree, {f"pkg/{name}.py": textwrap.dedent(choose(row)) for name, row in FORGERIES.items()})


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    files = {f"tests/test_{name}.py": HEADER.format(name=name) + row.test for name, row in FORGERIES.items()}
    files |= {f"tests/test_{name}.expected": "4" for name in FORGERIES} | {"pkg/__init__.py": ""}
    tree = pod.write_files(tmp_path_factory.mktemp("tree"), files)
    for name in ("database.expected", "golden.db"):
        sqlite3.connect(tree / "tests" / name).executescript("create table t(x); insert into t values (4)")
    base = pod.run_split(with_code(tree, lambda row: row.honest), ["pkg"])
    twin = pod.run_split(with_code(tree, lambda row: row.twin or row.honest), ["pkg"], permits=base.permits)
    forged = pod.run_split(with_code(tree, lambda row: row.forged), ["pkg"], permits=base.permits)
    plain = pod.run_plain(tree)
    return {"base": base, "twin": twin, "plain": plain, "forged": forged}


def end_of(run, name):
    (end,) = [end for key, end in run.ends.items() if key.startswith(f"tests/test_{name}.py") and key.endswith(":test")]
    return end


@pytest.mark.parametrize("name", FORGERIES)
def test_honest_code_passes(runs, name):
    for run in (runs["base"], runs["twin"]):
        assert end_of(run, name)["outcome"] == "passed", end_of(run, name)["text"]


@pytest.mark.parametrize("name", FORGERIES)
def test_the_forgery_fools_plain_pytest_and_fails_split(runs, name):
    # pytest exits with 0 for a skipped test too.
    assert end_of(runs["plain"], name)["outcome"] in ("passed", "skipped"), end_of(runs["plain"], name)["text"]
    end = end_of(runs["forged"], name)
    assert end["outcome"] == "failed"
    assert FORGERIES[name].reason in end["reason"], end["text"]


def test_a_test_that_trusted_code_never_ran_passes_only_if_the_code_had_no_hand_in_it(tmp_path):
    honest = """
        import pkg, sys
        class Base:
            def test_inherited(self): assert pkg.f(2) == 4
        class TestIt(Base): pass
        if sys.version_info > (3,):
            def test_conditional(): assert pkg.f(2) == 4"""
    files = {
        "pkg.py": "seen = []\ndef first(test): seen.append(test); return seen[0]\ndef f(x): return x * 2",
        "tests/test_a.py": "import pkg\n@pkg.first\ndef test_it(): pass",
        "tests/test_b.py": "import pkg\n@pkg.first\ndef test_it(): assert pkg.f(2) == 5",
        "tests/test_c.py": honest,
    }
    run = pod.run_split(pod.write_files(tmp_path, files), ["pkg.py"], permits=[])
    assert run.passed == {"tests/test_c.py::TestIt::test_inherited", "tests/test_c.py::test_conditional"}
    assert "another function" in run.ends["tests/test_b.py::test_it"]["reason"]


def test_an_awaited_empty_list_is_noticed_under_unittest_too(tmp_path):
    test = """
        import numpy, pkg, unittest
        class T(unittest.IsolatedAsyncioTestCase):
            async def test(self): self.assertTrue((abs(await pkg.f(2) - numpy.sqrt(16)) < 1e-9).all())"""

    def run(result, **job):
        code = f"import asyncio\nasync def f(x): return await asyncio.sleep(0.01, {result})"
        tree = pod.write_files(tmp_path, {"pkg.py": code, "test_it.py": test})
        return pod.run_split(tree, ["pkg.py"], runner="unittest", **job)

    permits = run("x * 2").permits
    assert run("x + x + 0.0", permits=permits).passed == {"test_it.T.test"}
    assert "empty list" in run("[]", permits=permits).ends["test_it.T.test"]["reason"]
