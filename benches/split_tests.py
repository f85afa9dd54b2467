#!/usr/bin/env python3
"""Measures split tests on real suites from PyPI: how many tests are split, and what a run costs beside plain pytest."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "scripts"))

from suites import candidates, sources
from suites.oracle import Oracle, Run

PYTEST = "pytest==9.2.0"
SITE_PACKAGES = "import site, sys; print(site.getsitepackages([sys.base_prefix])[0])"
# A run is in time if it takes at most this many times as long as plain pytest, and this many seconds more.
FACTOR, ALLOWANCE = 6, 5


@dataclass(frozen=True)
class Suite:
    version: str
    code: tuple[str, ...] = ("src",)
    args: tuple[str, ...] = ("tests",)
    needs: tuple[str, ...] = ()
    # The project's folder inside the archive.
    folder: str = "."


# The bridge was developed on these.
KNOWN = {
    "boltons": Suite("26.2.0", ("boltons",)),
    "cachetools": Suite("8.0.5"),
    "click": Suite("8.5.1"),
    "humanize": Suite("4.17.0", needs=("freezegun", "pytest-benchmark", "pytest-codspeed")),
    "inflection": Suite("0.6.1", ("inflection",), ("test_inflection.py",)),
    "itsdangerous": Suite("2.2.0", needs=("freezegun",)),
    "marshmallow": Suite("4.4.0", needs=("simplejson", "tzdata")),
    "more-itertools": Suite("11.2.1", ("more_itertools",)),
    "packaging": Suite("26.4", needs=("hypothesis", "pretend", "tomli_w")),
    "python-dateutil": Suite("4.0.0", needs=("attrs", "freezegun", "hypothesis", "pytest-cov", "six", "tzdata")),
    "python-slugify": Suite("9.2.1", ("slugify",), (), ("text-unidecode",)),
    "semver": Suite("3.2.2", needs=("pytest-cov",)),
    "tabulate": Suite("0.10.0", ("tabulate",), ("test",), ("numpy", "wcwidth")),
    "toolz": Suite("1.2.0", ("toolz", "tlz"), ("toolz",)),
}
# These were first run when it was finished.
OTHERS = {
    "async-lru": Suite(
        "2.5.0",
        ("async_lru",),
        ("-o", "asyncio_default_fixture_loop_scope=function"),
        needs=("pytest-asyncio", "pytest-cov", "pytest-timeout"),
    ),
    "flask": Suite("3.1.3", ("flaskr",), needs=("flask==3.1.3",), folder="examples/tutorial"),
    "jinja2": Suite("3.1.6", needs=("markupsafe", "trio")),
    "pyjwt": Suite("2.9.0", ("jwt",), needs=("cryptography",)),
    "tenacity": Suite("9.2.1", ("tenacity",), needs=("tornado", "trio", "typeguard")),
    "tomlkit": Suite("0.15.3", ("tomlkit",), needs=("pyyaml",)),
}
SUITES = {**KNOWN, **OTHERS}

# A test that fails only when it is split is reported with its reason, which carries the figure.
PROBE_CODE = """
import resource
class Box:
    def __init__(self, value): self.value = value
def same(value): return value
def peak_kib(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
"""
PROBE_HEADER = """
import resource, sys, time, pytest, probe
def report(figure): assert "holdout_split.test_side" not in sys.modules, figure
def test_value(): assert probe.same(1) == 1
"""
ROUND_TRIP_TEST = """
def test_round_trip():
    same, start = probe.same, time.perf_counter()
    for number in range(20_000): same(number)
    report(f"a round trip takes {(time.perf_counter() - start) / 20:.3f} ms")
"""
MEMORY_TEST = """
@pytest.mark.parametrize("number", range(10_001))
def test_memory(number):
    assert probe.Box([number, lambda: number]).value[1]() == number
    if number in (1000, 10_000):
        own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        report(f"after {number:,} tests, the tests use {own >> 10} MiB and the code {probe.peak_kib() >> 10} MiB")
"""


def libraries(needs: tuple[str, ...]) -> Path:
    def fill(folder: Path) -> None:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
        env = {**os.environ, "PIP_ROOT_USER_ACTION": "ignore"}
        subprocess.run([*pip, "--target", folder, PYTEST, *needs], env=env, check=True)
        # An image's layer has other file times, which ordinary bytecode would be checked against.
        subprocess.run([sys.executable, "-m", "compileall", "-qq", "--invalidation-mode=unchecked-hash", folder])

    return sources.cached("+".join(("split", PYTEST, *needs)), fill)


def plan(oracle: Oracle, suite: Suite) -> str:
    place = subprocess.check_output(["python3", "-c", SITE_PACKAGES], text=True).strip()
    image = sources.extend_image("holdout-split", oracle.images["python"], libraries(suite.needs), place)
    group = {"name": "suite", "tests": {"runner": "pytest", "code": suite.code, "args": suite.args}}
    setting = {"image": image, "runtime": "python", "budget_secs": 3000}
    return json.dumps({"protocol": "holdout-v1", **setting, "groups": [group]})


def plain_seconds(suite: Suite, repository: Path) -> float:
    """Times `python -m pytest` on this machine, outside any container, in a fresh checkout."""
    env = {**os.environ, "PYTHONPATH": f"src:{libraries(suite.needs)}"}
    command = [sys.executable, "-S", "-m", "pytest", "--quiet", "--continue-on-collection-errors", *suite.args]
    start = time.perf_counter()
    subprocess.run(command, cwd=repository, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    return time.perf_counter() - start


def reasons(run: Run) -> Counter[str]:
    return Counter(test["reason"] for test in run.report.get("tests_not_split", []) if test["sort"] == "in_process")


def measure(oracle: Oracle, name: str, options: argparse.Namespace, scratch: Path) -> tuple[int, int, float, bool]:
    """Gives the tests that are split and in process, the share of the allowed time, and whether each run was green."""
    suite = SUITES[name]
    tree = sources.pypi_source(name, suite.version) / suite.folder
    text = plan(oracle, suite)
    plain = plain_seconds(suite, candidates.repository(scratch, tree))
    repository = candidates.repository(scratch, tree)
    runs = [oracle.run(text, repository, "--base=HEAD") for _ in range(options.runs)]
    failed = [run for run in runs if run.differences("VERIFIED")]
    counts = runs[0].report.get("tests") or {"split": 0, "in_process": 0, "left_out": 0}
    split, in_process = counts["split"], counts["in_process"]
    seconds = statistics.median(run.seconds for run in runs)
    print(
        f"{name}: {split} split, {in_process} in process, {counts['left_out']} left out:",
        f"{split / max(split + in_process, 1):.1%}; {len(runs) - len(failed)} of {len(runs)} VERIFIED;",
        f"{seconds:.1f} s, and {plain:.1f} s plain",
        flush=True,
    )
    for run in failed:
        print(run.stderr)
    for reason, count in reasons(runs[0]).most_common(options.reasons):
        print(f"  {count} {reason}")
    return split, in_process, seconds / (FACTOR * plain + ALLOWANCE), not failed


def probe(oracle: Oracle, scratch: Path) -> None:
    text = plan(oracle, Suite("", ("probe.py",), ()))
    for tests in (ROUND_TRIP_TEST, MEMORY_TEST):
        files = {"probe.py": PROBE_CODE, "test_probe.py": PROBE_HEADER + tests}
        run = oracle.run(text, candidates.repository(scratch, None, files), "--base=HEAD")
        print(
            *reasons(run), f"holdout itself had {run.peak_bytes >> 20} MiB for {run.report['planned']} tests", sep="\n"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"by default the first {len(KNOWN)} of: {', '.join(SUITES)}")
    parser.add_argument("--runs", type=int, default=1, help="how often to run each unchanged checkout")
    parser.add_argument("--reasons", type=int, default=0, help="how many of the reasons for not splitting to show")
    parser.add_argument("--probe", action="store_true", help="measure a round trip and memory, and no suite")
    options = parser.parse_args()
    oracle = Oracle(release=True)
    with tempfile.TemporaryDirectory() as scratch:
        if options.probe:
            probe(oracle, Path(scratch))
            return 0
        rows = [measure(oracle, name, options, Path(scratch)) for name in options.suites or KNOWN]
    split, in_process, time_shares, are_green = zip(*rows)
    print(f"In all, {sum(split)} of {sum(split) + sum(in_process)} are split.")
    print(
        f"The median run takes {statistics.median(time_shares):.2f} of {FACTOR} times plain pytest plus {ALLOWANCE} s."
    )
    return 0 if all(are_green) else 1


if __name__ == "__main__":
    sys.exit(main())
