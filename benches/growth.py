#!/usr/bin/env python3
"""Checks that holdout's costs grow no faster than the work: at ten times the size, by at most twelve times.

Each figure is a ratio within one run. The exit code is 1 for a wrong answer or a missed target.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from speed import positive, show_machine, spread
from suites import Json
from suites.oracle import Oracle, Run

SCALE = 10
MOST_GROWTH = 12
MODULE = """\
exports.same = (value) => value;
exports.fail = (message) => { throw new Error(message); };
exports.callEach = (tool, calls) => calls.map((args) => tool(...args)).length;
"""

# What one run cost, by unit.
Costs = dict[str, float]


@dataclass(frozen=True)
class Work:
    name: str
    small_size: int
    run: Callable[[int], Costs]


@dataclass(frozen=True)
class Bench:
    oracle: Oracle
    scratch: Path
    repository: Path

    def works(self) -> Iterator[Work]:
        for is_shuffled, order in [(False, "in order"), (True, "in any order")]:
            for has_tolerance, how in [(False, ""), (True, ", under a tolerance")]:
                calls = partial(self.tool_calls, is_shuffled=is_shuffled, has_tolerance=has_tolerance)
                yield Work(f"tool calls {order}{how}", 1000, calls)
        yield Work("plan update, steps", 2000, partial(self.update, in_steps=True))
        yield Work("plan update, cases", 2000, partial(self.update, in_steps=False))
        for is_schema, kind in [(False, "regex"), (True, "schema with a pattern")]:
            for is_shared, how in [(True, "cases with one"), (False, "cases, each with its own")]:
                yield Work(f"{how} {kind}", 40, partial(self.patterns, is_schema=is_schema, is_shared=is_shared))

    def tool_calls(self, size: int, *, is_shuffled: bool, has_tolerance: bool) -> Costs:
        """Times a case of many tool calls. Each has its own reply and expectation, and arguments from a grid."""
        wanted = [[number // 100 + 0.5, number % 100 + 0.5] for number in range(size)]
        error = 0.125 if has_tolerance else 0
        made = [[row + error, column - error] for row, column in wanted]
        if is_shuffled:
            random.Random(0).shuffle(made)
        case = {
            "args": [{"$holdout": "tool", "value": "f"}, made],
            "tools": {"f": {"replies": [{"args": args} for args in wanted]}},
            "calls": [{"tool": "f", "args": args} for args in wanted],
            "calls_order": "any" if is_shuffled else "start",
            "compare": {"abs": 2 * error},
            "expected": size,
        }
        return timed(lambda: self.verified(self.plan([case], export="callEach")))

    def update(self, size: int, *, in_steps: bool) -> Costs:
        """Times `plan update` on a plan in which every expectation is wrong and must be rewritten."""

        def plan(error: int) -> str:
            checks = [{"args": [number], "expected": number + error} for number in range(size)]
            if in_steps:
                return self.plan([{"steps": [{"call": "same", **check} for check in checks]}])
            return self.plan(checks, export="same")

        path = self.scratch / "plan.json"
        path.write_text(plan(error=1), "utf-8")
        command = [self.oracle.binary, "plan", "update", str(path), f"--cwd={self.repository}", "--yes"]
        environment = {**os.environ, "XDG_STATE_HOME": str(self.scratch)}
        costs = timed(lambda: subprocess.run(command, check=True, capture_output=True, env=environment))
        if path.read_text("utf-8") != plan(error=0):
            raise SystemExit("plan update did not write the right plan")
        return costs

    def patterns(self, size: int, *, is_schema: bool, is_shared: bool) -> Costs:
        """Measures a run whose cases have patterns. Each pattern takes about two megabytes once it is compiled."""
        cases = []
        for number in range(size):
            ending = "end" if is_shared else hashlib.sha256(b"%d" % number).hexdigest()[:8]
            pattern = r"(\p{L}|-){1,40} " + ending
            expectation = {"schema": {"pattern": pattern}} if is_schema else {"throws": {"message": pattern}}
            cases.append({"args": [f"word {ending}"], **expectation})
        run = self.verified(self.plan(cases, export="same" if is_schema else "fail"))
        return {"seconds": run.seconds, "MB of memory": run.peak_bytes / 1e6}

    def plan(self, cases: list[Json], **keys: str) -> str:
        group = {"name": "growth", "module": "m.cjs", **keys, "cases": cases}
        return self.oracle.plan("node", "shared", [group], case_timeout_secs=600, budget_secs=1200)

    def verified(self, plan: str) -> Run:
        run = self.oracle.run(plan, self.repository)
        if run.differences("VERIFIED"):
            raise SystemExit(run.stderr)
        return run


def timed(work: Callable[[], object]) -> Costs:
    """Measures elapsed time and holdout's own processor time, as starting containers hides growth in the former."""

    def processor_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    processor_start = processor_seconds()
    start = time.perf_counter()
    work()
    return {"seconds": time.perf_counter() - start, "processor seconds": processor_seconds() - processor_start}


def measure(work: Work, repeats: int) -> bool:
    """Prints the costs and their growth. Returns whether the target is met."""
    sizes = [work.small_size, SCALE * work.small_size]
    print(f"\n{work.name}: {sizes[0]:,} and {sizes[1]:,}", flush=True)
    rounds = [[work.run(size) for size in sizes] for _ in range(repeats)]
    all_met = True
    for unit in rounds[0][0]:
        smaller = [small[unit] for small, _ in rounds]
        larger = [large[unit] for _, large in rounds]
        growth = [large / small for small, large in zip(smaller, larger)]
        is_met = median(growth) <= MOST_GROWTH
        verdict = f"at most {MOST_GROWTH}: {'met' if is_met else 'MISSED'}"
        print(f"  {unit:<19}{median(smaller):.2f} and {median(larger):.2f}; growth {spread(growth)}; {verdict}")
        all_met &= is_met
    return all_met


def make_repository(folder: Path) -> Path:
    folder.mkdir()
    (folder / "m.cjs").write_text(MODULE, "utf-8")
    git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    for words in (["init"], ["add", "--all"], ["commit", "--message=Add the module"]):
        subprocess.run([*git, *words], cwd=folder, check=True, capture_output=True)
    return folder


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=positive, default=3, help="the rounds of each measurement (default: 3)")
    parser.add_argument("--only", default="", metavar="PATTERN", help="measure only the costs whose names match")
    options = parser.parse_args()
    oracle = Oracle(release=True)
    show_machine(oracle)
    print("figures: the median of the rounds (least to greatest)")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(oracle, Path(scratch), make_repository(Path(scratch, "repository")))
        results = [measure(work, options.repeats) for work in bench.works() if re.search(options.only, work.name)]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
