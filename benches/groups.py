#!/usr/bin/env python3
"""Times thirty groups with references in turns with one group that has as many cases in all.

$HOLDOUT names the binary; without it, a release build is made. The exit code is 1 for a missed target.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from races import Race, ratio
from speed import measure, positive, show_machine
from suites import Json
from suites.oracle import Oracle

GROUPS = 30


class Language(NamedTuple):
    file_suffix: str
    # How a module's name ends in a plan.
    module_suffix: str
    # The source of one function, with `{0}` for its number.
    function: str


LANGUAGES = {
    "python": Language(".py", "", "def f{0}(n): return n + {0}\n"),
    "node": Language(".cjs", ".cjs", "exports.f{0} = (n) => n + {0};\n"),
}


def make_repository(folder: Path, runtime: str) -> None:
    """Commits a module `whole` with every function, and a module for each function."""
    language = LANGUAGES[runtime]
    functions = [language.function.format(number) for number in range(GROUPS)]
    (folder / f"whole{language.file_suffix}").write_text("".join(functions), "utf-8")
    for number, function in enumerate(functions):
        (folder / f"part{number}{language.file_suffix}").write_text(function, "utf-8")
    git = ["git", "-C", str(folder), "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for words in (["init"], ["add", "--all"], ["commit", "--message=base"]):
        subprocess.run([*git, *words], check=True, capture_output=True)


def group(runtime: str, module: str, number: int, count: int) -> Json:
    return {
        "name": f"group {number}",
        "module": module + LANGUAGES[runtime].module_suffix,
        "export": f"f{number}",
        "reference": {"rev": "base"},
        "generate": {"count": count, "args": [{"type": "integer", "minimum": 0, "maximum": 10**9}]},
    }


def seconds(oracle: Oracle, repository: Path, runtime: str, groups: list[Json]) -> float:
    run = oracle.run(oracle.plan(runtime, "process", groups), repository, "--base=HEAD")
    differences = run.differences("VERIFIED", passed=sum(one["generate"]["count"] for one in groups))
    if differences:
        sys.exit(f"{'; '.join(differences)}\n{run.stderr}")
    return run.seconds


def race(oracle: Oracle, repository: Path, runtime: str, count: int) -> Race:
    plans = {
        "1 group": [group(runtime, "whole", 0, GROUPS * count)],
        "1 module": [group(runtime, "whole", number, count) for number in range(GROUPS)],
        "30 modules": [group(runtime, f"part{number}", number, count) for number in range(GROUPS)],
    }
    return Race(
        {name: partial(seconds, oracle, repository, runtime, groups) for name, groups in plans.items()},
        [ratio("1 module", "1 group", at_most=2), ratio("30 modules", "1 group", at_most=2)],
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=positive, default=20, help="the cases of each of the groups (default: 20)")
    parser.add_argument("--repeats", type=positive, default=3, help="the least rounds of each race (default: 3)")
    parser.add_argument("--only", choices=list(LANGUAGES), help="run only this runtime")
    options = parser.parse_args()
    oracle = Oracle(release=True)
    show_machine(oracle)
    print("figures: the median of the rounds (least to greatest)")
    all_met = True
    runtimes = [options.only] if options.only else list(LANGUAGES)
    for runtime in runtimes:
        print(f"\n{GROUPS} groups of {options.cases} generated {runtime.title()} cases, process", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            make_repository(Path(folder), runtime)
            _, is_met = measure(race(oracle, Path(folder), runtime, options.cases), options.repeats)
        all_met &= is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
