#!/usr/bin/env python3
"""Measures split tests on real Node suites: how many are split, what a run costs, and whether planted bugs are red."""

from __future__ import annotations

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "scripts"))

from suites import ROOT, candidates, sources
from suites.oracle import Oracle

# Debian's source packages, without their `node-`. The bridge was developed on these.
KNOWN = ["commander", "css-what", "debug", "eventemitter3", "js-yaml", "jsonfile", "on-finished", "raw-body"]
# These were first run when it was finished.
OTHERS = ["argparse", "compare-versions", "free-style", "http-errors"]
# Debian's packages of what the suites need besides their runners.
LIBRARIES = ["node-assume", "node-expect.js", "node-on-finished", "node-raw-body", "node-should", "node-supertest"]
# A run is in time if it takes at most this many times as long as the plain runner, and this many seconds more.
FACTOR, ALLOWANCE = 6, 5

COMMANDS = {
    "jest": ["node_modules/jest/bin/jest.js", "--ci", "--coverage=false", "--no-cache"],
    "mocha": ["node_modules/mocha/bin/mocha.js", "--exit", "--no-color"],
    "node": ["--test", "--test-reporter=tap"],
}
PASSED = re.compile(r"^Tests:.* (\d+) passed|^ +(\d+) passing|^# pass (\d+)", re.MULTILINE)
BUGS = [(" === ", " !== "), (" !== ", " === "), (" && ", " || "), (" || ", " && "), (" + ", " - "), ("if (!", "if (")]
BUGS += [("true", "false"), ("false", "true"), (" < ", " >= "), (" > ", " <= "), ("return ", "return void ")]
# These are tried last, for a library that is too small to have enough of the others.
SPARE_BUGS = [("if (", "if (!"), (", options)", ")"), ("await ", "")]
NO_CODE = re.compile(r"\s*(/?\*|//)")
MOST_TRIES = 150
# The runner has to catch a bug this often in a row, because a test with a time limit may fail by chance.
CONFIRMATIONS = 3


@dataclass(frozen=True)
class Suite:
    repository: Path
    plan: str
    code: list[str]
    command: list[str]


def prepare(oracle: Oracle, image: str, name: str, scratch: Path) -> Suite:
    """Takes the group that `holdout init` writes. The image stands in for the plan's dependencies and its build."""
    tree = Path(name) if "/" in name else sources.debian_source(f"node-{name}")
    repository = candidates.repository(scratch, tree, mended_files(name, tree))
    folder = Path(tempfile.mkdtemp(dir=scratch))
    init = [oracle.binary, "init", "--yes", f"--image={image}", f"--plan-dir={folder}", "--force"]
    subprocess.run(init, cwd=candidates.repository(scratch, tree), check=True, capture_output=True)
    lines = re.findall(r"^(env|      \w+): (.*)", (folder / "plan.yaml").read_text("utf-8"), re.MULTILINE)
    keys = {key.strip(): value for key, value in lines}
    env = keys.pop("env", "{}")
    tests = ", ".join(f"{key}: {value}" for key, value in keys.items())
    plan = f"protocol: holdout-v1\nimage: {image}\nruntime: node\nenv: {env}\nbudget_secs: 3000\n"
    plan += f"groups: [{{name: suite, tests: {{{tests}}}}}]\n"
    command = [word.replace("node_modules", f"{scratch}/node_modules") for word in COMMANDS[keys["runner"]]]
    args = [word for word in words_in(keys.get("args", "")) if word not in ("-b", "--bail", "--coverage")]
    return Suite(repository, plan, words_in(keys["code"]), ["node", *command, *args])


def mended_files(name: str, tree: Path) -> dict[str, str]:
    """Gives the files that have to differ, because the packages come from Debian and lie above the tree."""
    text = (tree / "package.json").read_text("utf-8")
    package = json.loads(text.replace("<rootDir>/node_modules/", ""))
    if "ts-jest" in json.dumps(package.get("jest")):
        # Debian's packages of types are not those that the suite was written against.
        package["jest"].setdefault("globals", {}).setdefault("ts-jest", {})["diagnostics"] = False
    # Debian lacks fast-check, which this file needs.
    emptied = {"test/25-dumper-fuzzy.js": ""} if name == "js-yaml" else {}
    return {"package.json": json.dumps(package), **emptied}


def words_in(flow_list: str) -> list[str]:
    words = re.findall(r'"(?:[^"\\]|\\.)*"|[^\s,\[\]]+', flow_list)
    return [json.loads(word) if word.startswith('"') else word for word in words]


def run_plain(suite: Suite, timeout: float | None = None) -> tuple[int, float]:
    """Runs the suite on this machine, outside any container. Gives how many tests pass, and the time."""
    start = time.perf_counter()
    command = ["timeout", "--signal=KILL", str(timeout or 0), *suite.command]
    ran = subprocess.run(command, cwd=suite.repository, stdin=subprocess.DEVNULL, capture_output=True)
    counts = PASSED.findall((ran.stdout + ran.stderr).decode(errors="replace"))
    subprocess.run(["git", "clean", "--quiet", "-dfx"], cwd=suite.repository, check=True)
    return int("".join(counts[-1])) if counts else 0, time.perf_counter() - start


def shuffled_places(texts: dict[Path, str], bugs: list[tuple[str, str]]) -> list[tuple[Path, int, tuple[str, str]]]:
    places = [
        (file, number, bug)
        for file, text in texts.items()
        for number, line in enumerate(text.split("\n"))
        for bug in bugs
        if bug[0] in line and not NO_CODE.match(line)
    ]
    random.Random(1).shuffle(places)
    return places


def planted_bugs(suite: Suite, passing: int, seconds: float) -> Iterator[str]:
    """Plants one bug after another, and yields for those that fail some tests under the runner, and not all."""
    tops = [suite.repository / top for top in suite.code]
    files = [file for top in tops for file in (top, *sorted(top.rglob("*"))) if re.search(r"\.[cm]?[jt]s$", file.name)]
    texts = {file: file.read_text("utf-8") for file in files if not re.search(r"test|spec|dist/|\.d\.", f"{file}")}
    places = [*shuffled_places(texts, BUGS), *shuffled_places(texts, SPARE_BUGS)]
    for file, number, bug in places[:MOST_TRIES]:
        lines = texts[file].split("\n")
        lines[number] = lines[number].replace(*bug, 1)
        file.write_text("\n".join(lines), "utf-8")
        try:
            if all(0 < run_plain(suite, 3 * seconds + 10)[0] < passing for _ in range(CONFIRMATIONS)):
                yield f"{file.relative_to(suite.repository)}:{number + 1}: {lines[number].strip()}"
        finally:
            file.write_text(texts[file], "utf-8")


def try_bugs(oracle: Oracle, suite: Suite, bugs: Iterator[str], wanted: int) -> bool:
    """Tells whether all are red. It also counts those that a split test finds, since code can fool any other."""
    found = []
    for _, bug in zip(range(wanted), bugs):
        run = oracle.run(suite.plan, suite.repository, "--base=HEAD", "--fail-fast")
        is_red = not run.differences("ORACLE_RED")
        found.append((is_red, is_red and any(not failure.get("part") for failure in run.report["failures"])))
        if found[-1] != (True, True):
            print(f"  {'Red only in one process' if is_red else run.report['verdict']}: {bug}\n{run.stderr}")
    red, split = sum(is_red for is_red, _ in found), sum(is_split for _, is_split in found)
    print(f"  {red} of {len(found)} planted bugs are red, and {split} fail a split test", flush=True)
    return red == wanted


def measure(oracle: Oracle, name: str, suite: Suite, options: argparse.Namespace) -> tuple[int, int, float, bool]:
    """Gives the tests that are split and in process, the share of the allowed time, and whether all went as it must."""
    passing, plain = run_plain(suite)
    runs = [oracle.run(suite.plan, suite.repository, "--base=HEAD") for _ in range(options.runs)]
    failed = [run for run in runs if run.differences("VERIFIED")]
    counts = runs[0].report.get("tests") or {"split": 0, "in_process": 0, "left_out": 0}
    split, in_process = counts["split"], counts["in_process"]
    seconds = statistics.median(run.seconds for run in runs)
    print(
        f"{name}: {split} split, {in_process} in process, {counts['left_out']} left out:",
        f"{split / max(split + in_process, 1):.1%}; {len(runs) - len(failed)} of {len(runs)} VERIFIED;",
        f"{seconds:.1f} s, and {plain:.1f} s plain, where {passing} pass",
        flush=True,
    )
    for run in failed:
        print(run.stderr)
    reasons = Counter(f"{test['sort']}: {test['reason']}" for test in runs[0].report.get("tests_not_split", []))
    for reason, count in reasons.most_common(options.reasons):
        print(f"  {count} {reason}")
    are_red = options.bugs == 0 or try_bugs(oracle, suite, planted_bugs(suite, passing, plain), options.bugs)
    return split, in_process, seconds / (FACTOR * plain + ALLOWANCE), are_red and not failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ", ".join([*KNOWN, *OTHERS])
    parser.add_argument("suites", nargs="*", help=f"folders, or names. By default the first {len(KNOWN)} of: {names}")
    parser.add_argument("--runs", type=int, default=1, help="how often to run each unchanged checkout")
    parser.add_argument("--bugs", type=int, default=0, help="how many bugs to plant in each, one at a time")
    parser.add_argument("--reasons", type=int, default=0, help="how many of the reasons for not splitting to show")
    options = parser.parse_args()
    oracle = Oracle(release=True)
    modules = Path(subprocess.check_output([ROOT / "scripts" / "node-runners", *LIBRARIES], text=True).strip())
    image = sources.extend_image("holdout-split-node", oracle.images["node"], modules.parent)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "node_modules").symlink_to(modules)
        rows = [
            measure(oracle, name, prepare(oracle, image, name, Path(scratch)), options)
            for name in options.suites or KNOWN
        ]
    split, in_process, time_shares, went_well = zip(*rows)
    print(f"In all, {sum(split)} of {sum(split) + sum(in_process)} are split.")
    print(f"The median run takes {statistics.median(time_shares):.2f} of {FACTOR} times plain plus {ALLOWANCE} s.")
    return 0 if all(went_well) else 1


if __name__ == "__main__":
    sys.exit(main())
