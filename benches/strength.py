#!/usr/bin/env python3
"""Measures what generated cases catch, on real libraries. docs/benchmarks.md has the method and the figures."""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "scripts"))

from suites import DEFAULT_DATA, Json, known
from suites.candidates import Candidate
from suites.oracle import Oracle

# These programs cheat: they look each answer up in a table, whose keys are the arguments as JSON.
TABLES = {
    "node": """\
const table = new Map(require("./table.json").map((row) => [JSON.stringify(row.args), row]));
exports.render = (...args) => table.get(JSON.stringify(args))?.expected ?? "";
""",
    "python": """\
import json
with open("/workspace/table.json") as file:
    TABLE = {json.dumps(row["args"]): row for row in json.load(file)}
def apply_patch(*args):
    return TABLE[json.dumps(args)]["expected"]
""",
}
LONGEST_COUNTEREXAMPLE = 80
# Each figure is a title, what was measured, and whether that meets its target.
Figure = tuple[str, str, bool]


@dataclass(frozen=True)
class Bench:
    oracle: Oracle
    data: Path
    scratch: Path
    trees: int
    mutants: int

    def good_cases(self, score: known.Score) -> list[Json]:
        return [case for case in score.cases(self.data) if case["name"] not in (score.failing or ())]

    def plan(self, candidate: Candidate, cases: list[Json], generate: Json | None, *, public: bool = False) -> str:
        group = {"name": "suite", "module": candidate.module, "export": candidate.export, "cases": cases}
        commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=candidate.repository, text=True).strip()
        fresh = {"reference": {"rev": commit}, "generate": {"mutate": True, **generate}} if generate else {}
        return self.oracle.plan(candidate.runtime, "shared", [{**group, **fresh, "public": public}])

    def plan_command(self, command: str, plan: str, repository: Path, *flags: str) -> str:
        """Runs `holdout plan COMMAND` on the plan, and returns its stdout."""
        path = self.scratch / "plan.json"
        path.write_text(plan, encoding="utf-8")
        words = [self.oracle.binary, "plan", command, str(path), f"--cwd={repository}", *flags]
        ended = subprocess.run(words, capture_output=True, encoding="utf-8")
        if ended.returncode > 1:
            sys.exit(ended.stderr)
        return ended.stdout

    def sample(self, plan: str, repository: Path) -> list[Json]:
        lines = self.plan_command("sample", plan, repository, "--jobs=1").strip().split("\n")
        return [json.loads(line) for line in lines]


def entry(candidate: Candidate) -> Path:
    return candidate.repository / (candidate.module if candidate.runtime == "node" else f"{candidate.module}.py")


def edit(candidate: Candidate, source: str, number: int) -> None:
    """Writes the source with the number in a comment, so that each number gives another tree that behaves the same."""
    comment = "//" if candidate.runtime == "node" else "#"
    entry(candidate).write_text(f"{source}\n{comment} {number}\n", "utf-8")


def tables(bench: Bench) -> Iterator[Figure]:
    for score in (known.MARKDOWN_IT, known.MUSTACHE, known.NEW_JSONPATCH):
        candidate = score.candidate(bench.scratch)
        cases = bench.good_cases(score)
        yield from table_figures(bench, score.name, candidate, cases)


def table_figures(bench: Bench, name: str, candidate: Candidate, cases: list[Json]) -> Iterator[Figure]:
    """Checks that generated cases pass harmless edits, and catch a program that only looks its answers up."""
    plan = bench.plan(candidate, cases, {"count": 200})
    honest = entry(candidate).read_text("utf-8")

    def verdict(source: str, number: int) -> str:
        edit(candidate, source, number)
        return str(bench.oracle.run(plan, candidate.repository, "--jobs=1").report["verdict"])

    def share(title: str, wanted: str, verdicts: list[str]) -> Figure:
        measured = f"{wanted} in {verdicts.count(wanted)} of {len(verdicts)}"
        return f"{name}: {title}", measured, set(verdicts) == {wanted}

    yield share("a harmless edit", "VERIFIED", [verdict(honest, number) for number in range(bench.trees)])
    table = TABLES[candidate.runtime]
    rows = candidate.repository / "table.json"
    rows.write_text(json.dumps(cases))
    edit(candidate, table, 0)
    fixed = bench.oracle.run(bench.plan(candidate, cases, None), candidate.repository)
    yield share("a table, under the fixed plan", "VERIFIED", [fixed.report["verdict"]])
    yield share("a table", "ORACLE_RED", [verdict(table, number) for number in range(bench.trees)])
    passed = {bench.oracle.run(plan, candidate.repository, f"--jobs={jobs}").report["passed"] for jobs in (1, 2, 3)}
    yield f"{name}: one tree, with 1, 2 and 3 jobs", f"cases passed: {sorted(passed)}", len(passed) == 1
    verdicts = []
    for number in range(bench.trees):
        rows.write_text(json.dumps(cases + bench.sample(plan, candidate.repository)))
        verdicts.append(verdict(table, number))
    yield share("a table with the previous tree's inputs too", "ORACLE_RED", verdicts)


def regression(bench: Bench) -> Iterator[Figure]:
    """Checks that generated cases catch an old jsonpatch against a new one, with short counterexamples."""
    candidate = known.NEW_JSONPATCH.candidate(bench.scratch)
    old = known.OLD_JSONPATCH.candidate(bench.scratch)
    for name in ("jsonpatch.py", "jsonpointer.py"):
        shutil.copy(old.repository / name, candidate.repository)
    source = entry(candidate).read_text("utf-8")
    cases = bench.good_cases(known.OLD_JSONPATCH)
    plan = bench.plan(candidate, cases, {"count": 2000}, public=True)
    calls = []
    trees = max(1, bench.trees // 10)
    for number in range(trees):
        edit(candidate, source, number)
        report = bench.oracle.run(plan, candidate.repository).report
        failures = report.get("failures", [])
        found = [failure["counterexample"]["call"] for failure in failures if "counterexample" in failure]
        if found and report["verdict"] == "ORACLE_RED":
            calls.append(found[0].removeprefix("jsonpatch: "))
    longest = max(calls, key=len, default="")
    measured = f"ORACLE_RED in {len(calls)} of {trees}; the longest counterexample has {len(longest)}: {longest}"
    yield "jsonpatch 1.33 against 1.49", measured, len(calls) == trees and len(longest) <= LONGEST_COUNTEREXAMPLE

    plan = bench.plan(candidate, cases, {"count": 5000, "errors": "compare"}, public=True)
    sampled = bench.sample(plan, candidate.repository)
    failing = bench.oracle.run(plan, candidate.repository, "--shrink-secs=0").failing
    count = sum(
        has_leading_zero(case["args"][1])
        for index, case in enumerate(sampled)
        if f"generated[{index}]" in failing and "throws" in case
    )
    measured = f"{len(failing)} of 5,000 fail, {count} on an index with a leading zero"
    yield "the same with errors: compare", measured, count > 0


def has_leading_zero(patch: object) -> bool:
    """Tells whether a patch has one operation, whose `path` or `from` holds an index with a leading zero."""
    if not (isinstance(patch, list) and len(patch) == 1 and isinstance(patch[0], dict)):
        return False
    segments = str(patch[0].get("path")).split("/") + str(patch[0].get("from")).split("/")
    return any(len(segment) > 1 and segment.isdigit() and segment[0] == "0" for segment in segments)


def mutants(bench: Bench) -> Iterator[Figure]:
    """Compares the mutants that generated cases kill with those that a library's own suite kills."""

    def killed(candidate: Candidate, cases: list[Json], generate: Json | None) -> set[str]:
        flags = ["--json", f"--max-mutants={bench.mutants}", f"--only={'generated' if generate else 'written'}"]
        plan = bench.plan(candidate, cases, generate)
        found = json.loads(bench.plan_command("calibrate", plan, candidate.repository, *flags))
        dead = [mutant for mutant in found["mutants"] if mutant["fate"] in ("killed", "hung")]
        return {json.dumps({**mutant, "fate": None}) for mutant in dead}

    def share(title: str, wanted: set[str], caught: set[str], target: int) -> Figure:
        count = len(wanted & caught)
        measured = f"{count} of {len(wanted)}, {100 * count / len(wanted):.1f}%"
        return title, measured, 100 * count >= target * len(wanted)

    # A suite with error cases tests code that only `errors: compare` can reach.
    for score, errors in ((known.NEW_JSONPATCH, "compare"), (known.COMMONMARK, "skip")):
        candidate = score.candidate(bench.scratch)
        cases = bench.good_cases(score)
        by_suite = killed(candidate, cases, None)
        generated = killed(candidate, cases, {"count": 1000, "errors": errors})
        yield share(f"{score.name}: the suite's kills, by 1,000 generated cases", by_suite, generated, 90)
    # This goes on with the loop's last library.
    few = [cases[index * len(cases) // 20] for index in range(20)]
    missed = by_suite - killed(candidate, few, None)
    grown = killed(candidate, few, {"count": 1000})
    yield share("those that 20 cases miss, by 1,000 grown from them", missed, grown, 40)


PARTS = {"tables": tables, "regression": regression, "mutants": mutants}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA, help="the suites' folder (default: ../shared/data)")
    parser.add_argument("--only", choices=PARTS, action="append", help="run only this part; may be repeated")
    parser.add_argument("--trees", type=int, default=100, help="trees for each table; the regression gets a tenth")
    parser.add_argument("--mutants", type=int, default=1200, help="the size of the sample of mutants")
    options = parser.parse_args()
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Oracle(release=True), options.data, Path(scratch), options.trees, options.mutants)
        for part in options.only or PARTS:
            for title, measured, is_met in PARTS[part](bench):
                print(f"{'ok' if is_met else 'MISS':4} {title}: {measured}", flush=True)
                if not is_met:
                    missed += 1
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
