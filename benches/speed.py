#!/usr/bin/env python3
"""Times holdout beside a `docker run --rm` for each case, in turns, and checks the answers of both.

holdout's time is the whole command's, with its snapshot and clean-up. The exit code is 1 for a wrong answer or a
missed target.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

import baseline
from suites import DEFAULT_DATA, Json, known
from suites.candidates import Candidate
from suites.oracle import JSON_RPC_MAX_CASES, Oracle


@dataclass(frozen=True)
class Race:
    title: str
    candidate: Candidate
    plan: str
    cases: list[Json]
    # The cases that the implementation is known to get wrong.
    failing: frozenset[str]
    # How many cases the baseline runs in a round.
    sample: int
    target: int


def races(oracle: Oracle, options: argparse.Namespace, scratch: Path) -> list[Race]:
    def json_rpc(score: known.Score, target: int) -> Race:
        good = [case for case in score.cases(options.data) if case["name"] not in (score.failing or ())]
        candidate, cases = score.candidate(scratch), good[:JSON_RPC_MAX_CASES][: options.limit]
        plan = oracle.json_rpc_plan(candidate, cases)
        return Race(f"{score.name}, node-json-rpc-v1", candidate, plan, cases, frozenset(), len(cases), target)

    def process(score: known.Score, target: int) -> Race:
        candidate, cases = score.candidate(scratch), score.cases(options.data)[: options.limit]
        plan = oracle.public_plan(candidate, "process", cases)
        failing = (score.failing or frozenset()) & {case["name"] for case in cases}
        return Race(f"{score.name}, process", candidate, plan, cases, failing, min(options.sample, len(cases)), target)

    return [json_rpc(known.MUSTACHE, 3), process(known.MARKDOWN_IT, 10), process(known.COMMONMARK, 50)]


def time_holdout(oracle: Oracle, race: Race) -> float:
    run = oracle.run(race.plan, race.candidate.repository)
    verdict, planned = "ORACLE_RED" if race.failing else "VERIFIED", len(race.cases)
    problems = run.differences(verdict, planned=planned, completed=planned, passed=planned - len(race.failing))
    if problems or run.failing != race.failing:
        sys.exit(f"{race.title}: holdout's result is wrong: {problems or sorted(run.failing)}\n{run.stderr}")
    return run.seconds


def time_baseline(call: Callable[[list[Any]], Any], race: Race, seed: int) -> float:
    sample = random.Random(seed).sample(race.cases, race.sample)
    start = time.perf_counter()
    for case in sample:
        if (call(case["args"]) == case["expected"]) == (case["name"] in race.failing):
            sys.exit(f"{race.title}: docker run's result is wrong for {case['name']}")
    return (time.perf_counter() - start) * len(race.cases) / len(sample)


def measure(oracle: Oracle, race: Race, repeats: int) -> float:
    """Prints the times, and gives the median of the rounds' ratios."""
    ours, theirs = [], []
    with baseline.caller(race.candidate, oracle.images[race.candidate.runtime]) as call:
        # Neither side should pay for a cold disk cache.
        call(race.cases[0]["args"])
        for turn in range(repeats):
            # The order alternates, so that a drift in the machine's speed favours neither.
            if turn % 2 == 0:
                ours.append(time_holdout(oracle, race))
            theirs.append(time_baseline(call, race, turn))
            if turn % 2 == 1:
                ours.append(time_holdout(oracle, race))
    ratios = [slow / fast for slow, fast in zip(theirs, ours)]
    scaled = f", scaled from {race.sample} cases a round" if race.sample < len(race.cases) else ""
    print(f"  holdout      {spread(ours, ' s')}")
    print(f"  docker run   {spread(theirs, ' s')}{scaled}")
    print(f"  ratio        {spread(ratios, 'x')}")
    return statistics.median(ratios)


def spread(values: list[float], unit: str) -> str:
    return f"{statistics.median(values):.2f}{unit} ({min(values):.2f} to {max(values):.2f})"


def show_machine(oracle: Oracle) -> None:
    engine = json.loads(baseline.docker("info", "--format={{json .}}"))
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    node, python = (subprocess.check_output([name, "--version"], text=True).strip() for name in ("node", "python3"))
    print(f"machine: {model[1] if model else platform.machine()}, {engine['NCPU']} cores,", end=" ")
    print(f"{engine['MemTotal'] / 2**30:.0f} GiB, Linux {engine['KernelVersion']}, load {os.getloadavg()[0]:.2f}")
    print(f"engine:  Docker {engine['ServerVersion']}, {engine['Driver']}, cgroup v{engine['CgroupVersion']},", end=" ")
    print(f"{engine['DefaultRuntime']}\nimages:  Node {node}, {python}\nbinary:  {oracle.binary}")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA, help="the suites' folder (default: ../shared/data)")
    parser.add_argument("--repeats", type=positive, default=5, help="rounds of each comparison (default: 5)")
    parser.add_argument("--sample", type=positive, default=20, help="CommonMark cases to docker run (default: 20)")
    parser.add_argument("--limit", type=positive, help="use only this many cases, as a smoke test with no targets")
    options = parser.parse_args()
    if not options.data.is_dir():
        parser.error(f"the suites are not in {options.data}; name their folder with --data")
    oracle = Oracle(release=True)
    show_machine(oracle)
    print(f"figures: the median (least to greatest); rounds: {options.repeats}")
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        for race in races(oracle, options, Path(scratch)):
            print(f"\n{race.title}, {len(race.cases)} cases", flush=True)
            is_met = measure(oracle, race, options.repeats) >= race.target
            if options.limit is None:
                print(f"  target       {race.target}x: {'met' if is_met else 'MISSED'}")
                missed |= not is_met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
