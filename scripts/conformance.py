#!/usr/bin/env python3
"""Checks that holdout gives public suites the same results as calling each implementation directly."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from suites import DEFAULT_DATA, Json, candidates, exercism, imports, json_texts, known
from suites.oracle import JSON_RPC_MAX_CASES, Oracle, Run

SOLUTIONS = Path(__file__).resolve().parent / "suites" / "solutions"
EXERCISES = {"node": "exercises.mjs", "python": "exercises.py"}
# For each case that must catch a bug, and each runtime: the right code, and the bug that replaces it.
BUGS = {
    "Reopened account does not retain balance": {
        "node": ("this.#balance -= this.balance", "this.balance"),
        "python": ("self._balance -= self.balance", "self.balance"),
    },
    # This bug is off by one in 2 ** 64, which a comparison of doubles would miss.
    "returns the total number of grains on the board": {
        "node": ("(1n << 64n) - 1n", "1n << 64n"),
        "python": ("(1 << 64) - 1", "1 << 64"),
    },
    "age on Mars": {"node": ("1.8808158", "1.88"), "python": ("1.8808158", "1.88")},
}
IDENTITIES = {
    "node": ("identity.cjs", "exports.identity = (value) => value;\n"),
    "python": ("identity.py", "def identity(value):\n    return value\n"),
}


@dataclass(frozen=True)
class Context:
    oracle: Oracle
    data: Path
    scratch: Path


@dataclass(frozen=True)
class Check:
    title: str
    run: Run
    problems: list[str]


def scored(title: str, run: Run, passed: int, planned: int, failing: frozenset[str] | None = frozenset()) -> Check:
    """Checks a run against its known score. `failing` is None where the names of the failing cases are not checked."""
    verdict = "VERIFIED" if passed == planned else "ORACLE_RED"
    problems = run.differences(verdict, planned=planned, completed=planned, passed=passed)
    if failing is not None and run.failing != failing:
        problems.append(f"the failing cases are {sorted(run.failing)}, not {sorted(failing)}")
    return Check(title, run, problems)


def json_rpc(context: Context) -> Iterator[Check]:
    """A run of this protocol stops at its first failure, so each failing case has a plan of its own."""
    oracle = context.oracle
    score = known.MUSTACHE
    candidate = score.candidate(context.scratch)
    cases = score.cases(context.data)
    good = [case for case in cases if case["name"] not in (score.failing or ())]
    for start in range(0, score.passed, JSON_RPC_MAX_CASES):
        size = min(JSON_RPC_MAX_CASES, score.passed - start)
        plan = oracle.json_rpc_plan(candidate, good[start : start + JSON_RPC_MAX_CASES])
        run = oracle.run(plan, candidate.repository)
        yield scored(f"{score.name}, node-json-rpc-v1, good cases {start + 1} to {start + size}", run, size, size)
    for name in sorted(score.failing or ()):
        plan = oracle.json_rpc_plan(candidate, [case for case in cases if case["name"] == name])
        yield scored(f"{score.name}, node-json-rpc-v1, {name}", oracle.run(plan, candidate.repository), 0, 1)


def libraries(context: Context) -> Iterator[Check]:
    for score in known.ALL:
        candidate = score.candidate(context.scratch)
        cases = score.cases(context.data)
        isolations = ["process", "shared"]
        # A container for each case is slow, so only a small suite with both outcomes gets that.
        if score is known.OLD_JSONPATCH:
            isolations.append("container")
        for isolation in isolations:
            run = context.oracle.run(context.oracle.public_plan(candidate, isolation, cases), candidate.repository)
            yield scored(f"{score.name}, {isolation}", run, score.passed, score.planned, score.failing)


def imported(context: Context) -> Iterator[Check]:
    def content(case: Json) -> str:
        """Writes a case as text, so that 1, 1.0 and true differ, and so does the order of an argument's keys."""
        return json.dumps([(key, case[key]) for key in sorted(case) if key != "name"])

    for table in imports.ALL:
        score = table.score
        candidate = score.candidate(context.scratch)
        cases = score.cases(context.data)
        plan = table.plan(context.oracle, context.data, candidate)
        (group,) = json.loads(plan)["groups"]
        run = context.oracle.run(plan, candidate.repository)
        check = scored(f"{score.name}, imported", run, score.passed, score.planned, None)
        different = [own["name"] for own, read in zip(cases, group["cases"]) if content(own) != content(read)]
        if different:
            check.problems.append(f"these were imported differently: {different}")
        yield check


def exercises(context: Context) -> Iterator[Check]:
    for runtime, module in EXERCISES.items():
        groups = exercism.groups(context.data, module)
        planned = sum(len(group["cases"]) for group in groups)
        plan = context.oracle.plan(runtime, "process", groups)
        right = (SOLUTIONS / module).read_text(encoding="utf-8")
        wrong = right
        for bug in BUGS.values():
            wrong = wrong.replace(*bug[runtime])
        for title, source, failing in [("right", right, frozenset[str]()), ("planted bugs", wrong, frozenset(BUGS))]:
            run = context.oracle.run(plan, candidates.repository(context.scratch, files={module: source}))
            yield scored(f"Exercism, {runtime}, {title}", run, planned - len(failing), planned, failing)


def round_trips(context: Context) -> Iterator[Check]:
    texts = json_texts.texts(context.data)
    refused = [name for name, text in texts.items() if json_texts.repeats_a_key(text)]
    cases = []
    for name, text in texts.items():
        if name not in refused:
            cases += json_texts.identity_cases(name, text)
    for runtime, (module, source) in IDENTITIES.items():
        repository = candidates.repository(context.scratch, files={module: source})
        plan = context.oracle.public_plan(candidates.Candidate(runtime, module, "identity", repository), "shared", [])
        run = context.oracle.run(json_texts.splice(plan, cases), repository)
        title = f"JSONTestSuite, {runtime}"
        yield scored(f"{title}, {len(texts) - len(refused)} texts, two cases each", run, len(cases), len(cases))
        for name in refused:
            run = context.oracle.run(json_texts.splice(plan, json_texts.identity_cases(name, texts[name])), repository)
            problems = run.differences("CANNOT_VERIFY", reason="MANIFEST_INVALID", planned=0)
            if "repeat" not in run.stderr:
                problems.append("the refusal does not name a repeated key")
            yield Check(f"{title}, {name}", run, problems)


PARTS = {
    "json-rpc": json_rpc,
    "libraries": libraries,
    "imported": imported,
    "exercises": exercises,
    "round-trips": round_trips,
}


def show(check: Check) -> None:
    report = check.run.report
    outcome = f"{report['verdict']} {report['passed']}/{report['planned']}"
    print(f"{'FAIL' if check.problems else 'ok':4} {check.title}: {outcome} in {check.run.seconds:.1f} s", flush=True)
    if check.problems:
        print(textwrap.indent("\n".join([*check.problems, check.run.stderr[-4000:]]), " " * 5), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA, help="the suites' folder (default: ../shared/data)")
    parser.add_argument("--only", choices=PARTS, action="append", help="run only this part; may be repeated")
    options = parser.parse_args()
    if not options.data.is_dir():
        parser.error(f"the suites are not in {options.data}; name their folder with --data")
    passed = failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        context = Context(Oracle(), options.data, Path(scratch))
        for part in options.only or PARTS:
            for check in PARTS[part](context):
                show(check)
                if check.problems:
                    failed += 1
                else:
                    passed += 1
    print(f"conformance: {passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
