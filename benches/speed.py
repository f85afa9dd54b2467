#!/usr/bin/env python3
"""Times whole runs of holdout in turns with two baselines: a `docker run --rm` for each case, and the floor.

The exit code is 1 for a wrong answer or a missed target.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

import baseline
import chart
from races import Figure, Race, RaceFactory, Times
from suites import DEFAULT_DATA
from suites.oracle import Oracle

# A race that is over in a moment gets more rounds, up to this many or this long.
QUICK_ROUNDS = 15
QUICK_SECONDS = 20


def measure(race: Race, repeats: int) -> tuple[Times, bool]:
    """Prints the times and the figures. Returns the median times, and whether every target is met."""
    rounds: list[Times] = []
    values: list[list[float]] = []
    while needs_another_round(rounds, repeats):
        # The order rotates, so that a drift in the machine's speed favours no side.
        sides = list(race.sides)
        first = len(rounds) % len(sides)
        rounds.append({side: race.sides[side]() for side in sides[first:] + sides[:first]})
        values.append([figure.of(rounds[-1]) for figure in race.figures])
    for side in race.sides:
        print(f"  {side + ', s':<22}{spread([times[side] for times in rounds])}")
    all_met = True
    for figure, seen in zip(race.figures, zip(*values)):
        is_met = meets_target(figure, statistics.median(seen))
        target = describe_target(figure)
        verdict = f"; {target}: {'met' if is_met else 'MISSED'}" if target else ""
        print(f"  {figure.name:<22}{spread(list(seen))}{verdict}", flush=True)
        all_met &= is_met
    medians = {side: statistics.median(times[side] for times in rounds) for side in race.sides}
    return medians, all_met


def needs_another_round(rounds: list[Times], repeats: int) -> bool:
    if len(rounds) < repeats:
        return True
    seconds_so_far = sum(sum(times.values()) for times in rounds)
    return len(rounds) < QUICK_ROUNDS and seconds_so_far < QUICK_SECONDS


def meets_target(figure: Figure, value: float) -> bool:
    least = figure.at_least or -float("inf")
    most = figure.at_most or float("inf")
    return least <= value <= most


def describe_target(figure: Figure) -> str:
    """Returns an empty string for a figure that has no target."""
    if figure.at_most:
        return f"at most {figure.at_most}"
    if figure.at_least:
        return f"at least {figure.at_least:g}"
    return ""


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def show_machine(oracle: Oracle) -> None:
    engine = json.loads(baseline.docker("info", "--format={{json .}}"))
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    node = subprocess.check_output(["node", "--version"], text=True).strip()
    python = subprocess.check_output(["python3", "--version"], text=True).strip()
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
    parser.add_argument("--repeats", type=positive, default=3, help="the least rounds of each race (default: 3)")
    parser.add_argument("--only", default="", metavar="PATTERN", help="run only the races whose names match")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the times, as SVG")
    options = parser.parse_args()
    if not options.data.is_dir():
        parser.error(f"the suites are not in {options.data}; name their folder with --data")
    oracle = Oracle(release=True)
    show_machine(oracle)
    print("figures: the median of the rounds (least to greatest)")
    results = {}
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        for name, race in RaceFactory(oracle, options.data, Path(scratch), stack).races():
            if re.search(options.only, name):
                print(f"\n{name}", flush=True)
                results[name] = measure(race(), options.repeats)
    if options.chart:
        options.chart.write_text(chart.svg({name: times for name, (times, _) in results.items()}), "utf-8")
    return 0 if results and all(is_met for _, is_met in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
