"""The work that is timed, what it is timed against, and the targets. Every answer to a case is checked."""

from __future__ import annotations

import contextlib
import itertools
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import baseline
import floor
from suites import ROOT, Json, candidates, known
from suites.candidates import Candidate
from suites.oracle import Oracle

# `docker run` is timed on a sample of this many cases, and its time is scaled up to all of them.
BASELINE_CASES = 32
# For each runtime: the module's name in a plan, its file, and its source.
ONE_LINERS = {
    "python": ("m", "m.py", "def double(n): return 2 * n\ndef repeat(f, n): return len([f(i) for i in range(n)])\n"),
    "node": (
        "m.cjs",
        "m.cjs",
        "exports.double = (n) => 2 * n;\nexports.repeat = (f, n) => [...Array(n).keys()].map((i) => f(i)).length;\n",
    ),
}

# The seconds of each side of a race, in one round.
Times = dict[str, float]


@dataclass(frozen=True)
class Figure:
    """A number that is computed from one round's times, with its target if it has one."""

    name: str
    of: Callable[[Times], float]
    at_most: float | None = None
    at_least: float | None = None


@dataclass(frozen=True)
class Race:
    """Several ways of doing some work, which are timed in turns."""

    # Each side does the work once, and returns the seconds that it took.
    sides: dict[str, Callable[[], float]]
    figures: list[Figure] = field(default_factory=list)


def ratio(above: str, below: str, at_most: float | None = None, at_least: float | None = None) -> Figure:
    return Figure(f"{above} / {below}", lambda times: times[above] / times[below], at_most, at_least)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@dataclass
class RaceFactory:
    """Makes races. What they need in the engine stays until `stack` is closed."""

    oracle: Oracle
    data: Path
    scratch: Path
    stack: contextlib.ExitStack
    # The most memory that holdout held in its last run.
    last_peak_bytes: int = 0

    def races(self) -> Iterator[tuple[str, Callable[[], Race]]]:
        yield "64 mustache cases, container", partial(self.containers, "container")
        yield "64 mustache cases, node-json-rpc-v1", partial(self.containers, "node-json-rpc-v1")
        yield "652 markdown-it cases, process", self.markdown_it
        yield "10,000 one-line Python cases, process", partial(self.one_line, "python", "process", 150)
        yield "10,000 commonmark cases, process", self.commonmark
        for runtime in ("python", "node"):
            name = f"10,000 one-line {runtime.title()} cases, shared"
            yield name, partial(self.one_line, runtime, "shared", 10_000 / 8)
        for runtime in ("python", "node"):
            yield f"one {runtime.title()} case", partial(self.one_case, runtime)
        yield "a snapshot of 50,000 files and 500 MB", self.snapshot
        yield "200,000 cases in 60 MiB, shared", self.scale
        for runtime in ("python", "node"):
            yield f"1,000 calls in a row, {runtime.title()}", partial(self.calls, runtime)

    def containers(self, kind: str) -> Race:
        candidate = known.MUSTACHE.candidate(self.scratch)
        sides = self.sides(candidate, kind, self.passing(known.MUSTACHE)[:64])
        canaries = ["/bin/sh", "-c", (ROOT / "crates/holdout-sandbox/workers/canary.sh").read_text("utf-8")]
        canary_container = floor.settings(self.workspace(candidate), canaries, has_localhost=kind == "container")
        sides["canaries"] = partial(timed, lambda: floor.run(canary_container, b"mark\n/workspace/index.cjs\n"))
        return Race(sides, [*usual_figures(most_floors=1.15, faster=3.5), ratio("canaries", "holdout", at_most=0.1)])

    def markdown_it(self) -> Race:
        score = known.MARKDOWN_IT
        sides = self.sides(score.candidate(self.scratch), "process", score.cases(self.data), score.failing)
        return Race(sides, usual_figures(most_floors=1.2))

    def commonmark(self) -> Race:
        cases = list(itertools.islice(itertools.cycle(self.passing(known.COMMONMARK)), 10_000))
        sides = self.sides(known.COMMONMARK.candidate(self.scratch), "process", cases)
        return Race(sides, usual_figures(faster=100))

    def one_line(self, runtime: str, isolation: str, faster: float) -> Race:
        sides = self.sides(self.one_liner(runtime), isolation, doublings(10_000))
        return Race(sides, usual_figures(faster=faster))

    def one_case(self, runtime: str) -> Race:
        sides = self.sides(self.one_liner(runtime), "process", doublings(1))
        return Race(sides, [ratio("holdout", "docker run", at_most=2)])

    def snapshot(self) -> Race:
        tree = self.scratch / "tree"
        rng = random.Random(1)
        for number in range(50_000):
            folder = tree / str(number // 100)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.txt").write_bytes(rng.randbytes(16) * 625)
        candidate = self.one_liner("python", tree)
        ours = self.holdout(candidate, "process", doublings(1))
        image = self.oracle.images["python"]

        def tar() -> float:
            with baseline.workspace(candidate.repository, image) as workspace:
                return workspace.seconds_to_fill

        def in_and_out() -> float:
            """Times all that the engine does for holdout: take the files, give them back, and remove them."""
            start = time.perf_counter()
            with baseline.workspace(candidate.repository, image, reads_back=True):
                pass
            return time.perf_counter() - start

        sides = {"holdout": ours, "tar": tar, "floor": in_and_out}
        sides = {name: partial(on_idle_disk, side) for name, side in sides.items()}
        return Race(sides, [ratio("holdout", "tar", at_most=3), ratio("holdout", "floor"), ratio("floor", "tar")])

    def scale(self) -> Race:
        candidate = self.one_liner("python")
        cases = [{"args": [f"{number:094}"], "expected": f"{number:094}" * 2} for number in range(200_000)]
        whole = self.holdout(candidate, "shared", cases)
        peaks = []

        def measured() -> float:
            seconds = whole()
            peaks.append(self.last_peak_bytes / 1e6)
            return seconds

        sides = {"200,000": measured, "20,000": self.holdout(candidate, "shared", cases[:20_000])}
        peak = Figure("peak MB", lambda _: peaks[-1], at_most=500)
        return Race(sides, [ratio("200,000", "20,000", at_most=11), peak])

    def calls(self, runtime: str) -> Race:
        candidate = self.one_liner(runtime, export="repeat")

        def side(count: int) -> Callable[[], float]:
            calls = [{"tool": "f", "args": [number]} for number in range(count)]
            case = {"args": [{"$holdout": "tool", "value": "f"}, count], "expected": count, "calls": calls}
            return self.holdout(candidate, "process", [{**case, "tools": {"f": {"replies": [{"times": "any"}]}}}])

        added = Figure("seconds added", lambda times: times["1,000"] - times["none"], at_most=1)
        return Race({"1,000": side(1000), "none": side(0)}, [added])

    def sides(
        self, candidate: Candidate, kind: str, cases: list[Json], failing: frozenset[str] | None = None
    ) -> dict[str, Callable[[], float]]:
        """Makes the three usual sides: holdout, the floor and `docker run`.

        `kind` is an isolation or `node-json-rpc-v1`, and `failing` names the cases that the candidate is known to fail.
        """
        workspace = self.workspace(candidate)
        rng = random.Random(1)
        command = [*floor.PROGRAMS[candidate.runtime, kind == "process"], candidate.module, candidate.export]
        container = floor.settings(workspace, command, has_localhost=kind != "node-json-rpc-v1")

        def check(asked: list[Json], answers: list[Any]) -> None:
            for case, answer in zip(asked, answers):
                passes = answer == case["expected"]
                should_pass = case.get("name") not in (failing or ())
                if passes != should_pass:
                    sys.exit(f"Without holdout, the result for {case['args']} is not as it is known to be.")

        def docker_run() -> float:
            asked = rng.sample(cases, min(BASELINE_CASES, len(cases)))
            seconds = timed(lambda: check(asked, [workspace.call(candidate, case["args"]) for case in asked]))
            return seconds * len(cases) / len(asked)

        questions = [case["args"] for case in cases]
        has_container_per_case = kind not in ("process", "shared")

        def run_floor() -> None:
            check(cases, floor.answers(container, questions, has_container_per_case=has_container_per_case))

        return {
            "holdout": self.holdout(candidate, kind, cases, len(failing or ())),
            "floor": partial(timed, run_floor),
            "docker run": docker_run,
        }

    def holdout(self, candidate: Candidate, kind: str, cases: list[Json], failing: int = 0) -> Callable[[], float]:
        """Makes the side that runs holdout on these cases, as hidden ones. `failing` is how many of them must fail."""
        if kind == "node-json-rpc-v1":
            plan = self.oracle.json_rpc_plan(candidate, cases)
        else:
            group = {"name": "cases", "module": candidate.module, "export": candidate.export, "cases": cases}
            plan = self.oracle.plan(candidate.runtime, kind, [group], budget_secs=3600)

        def side() -> float:
            run = self.oracle.run(plan, candidate.repository)
            counts = {"planned": len(cases), "completed": len(cases), "passed": len(cases) - failing}
            if problems := run.differences("ORACLE_RED" if failing else "VERIFIED", **counts):
                sys.exit(f"holdout's result is wrong: {problems}\n{run.stderr}")
            self.last_peak_bytes = run.peak_bytes
            return run.seconds

        return side

    def workspace(self, candidate: Candidate) -> baseline.Workspace:
        image = self.oracle.images[candidate.runtime]
        return self.stack.enter_context(baseline.workspace(candidate.repository, image))

    def passing(self, score: known.Score) -> list[Json]:
        return [case for case in score.cases(self.data) if case["name"] not in (score.failing or ())]

    def one_liner(self, runtime: str, tree: Path | None = None, export: str = "double") -> Candidate:
        module, name, code = ONE_LINERS[runtime]
        return Candidate(runtime, module, export, candidates.repository(self.scratch, tree, {name: code}))


def usual_figures(*, most_floors: float | None = None, faster: float | None = None) -> list[Figure]:
    """Compares the usual sides.

    holdout may take `most_floors` times as long as the floor, and must be `faster` times as fast as `docker run`.
    """
    return [
        ratio("holdout", "floor", at_most=most_floors),
        ratio("docker run", "holdout", at_least=faster),
        ratio("docker run", "floor"),
    ]


def on_idle_disk(side: Callable[[], float]) -> float:
    os.sync()
    return side()


def doublings(count: int) -> list[Json]:
    return [{"args": [number], "expected": 2 * number} for number in range(count)]
