#!/usr/bin/env python3
"""Measures the way from a real library's checkout to a plan that catches a bug, with the library's own tests."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "scripts"))

from suites import candidates, sources
from suites.oracle import Oracle

PYTEST = ("pytest==8.3.5", "iniconfig==2.1.0", "packaging==25.0", "pluggy==1.6.0")
# Before Python 3.11, pytest needs these too.
BACKPORTS = ("exceptiongroup==1.2.2", "tomli==2.0.2")
SITE_PACKAGES = "import site, sys; print(site.getsitepackages([sys.base_prefix])[0])"
MUTANTS = 100
# Matches the lines in which `plan record` sums up its work.
SUMMARY_LINE = re.compile(r"^(?:Recorded|Left out|Note:|The test command|\S+ calls? repeated) .*", re.MULTILINE)
# Each figure is a title, what was measured, and whether that meets its target.
Figure = tuple[str, str, bool]


@dataclass(frozen=True)
class Library:
    runtime: str
    source: Callable[[], Path]
    # The bug to plant: a file's path, a text that it holds once, and the wrong text that replaces that.
    bug: tuple[str, str, str]
    # The test runner and the dependencies, from PyPI or from Debian.
    needs: tuple[str, ...] = ()


LIBRARIES = {
    "inflection": Library(
        "python",
        partial(sources.pypi_source, "inflection", "0.5.1"),
        bug=("inflection/__init__.py", "in (11, 12, 13)", "in (11, 12)"),
        needs=(*PYTEST, *BACKPORTS),
    ),
    "python-slugify": Library(
        "python",
        partial(sources.pypi_source, "python-slugify", "9.2.1"),
        bug=("slugify/_legacy.py", "elif next_len == max_length:", "elif next_len == max_length + 1:"),
        needs=(*PYTEST, *BACKPORTS, "text-unidecode==1.3"),
    ),
    "jsonpointer": Library(
        "python",
        partial(sources.pypi_source, "jsonpointer", "3.0.0"),
        bug=("jsonpointer.py", "s.replace('~1', '/').replace('~0', '~')", "s.replace('~1', '/')"),
    ),
    "node-bytes": Library(
        "node",
        partial(sources.debian_source, "node-bytes"),
        bug=("index.js", "mag >= map.mb", "mag > map.mb"),
        needs=("mocha",),
    ),
    "node-content-disposition": Library(
        "node",
        partial(sources.debian_source, "node-content-disposition"),
        bug=("index.js", "var type = match[1].toLowerCase()", "var type = match[1]"),
        needs=("mocha", "node-deep-equal", "node-safe-buffer"),
    ),
}


def image(oracle: Oracle, library: Library) -> str:
    """Returns an image that has what the library's tests need, but not the library itself."""
    base = oracle.images[library.runtime]
    if not library.needs:
        return base
    if library.runtime == "node":
        return sources.extend_image("holdout-adoption", base, sources.debian_modules(*library.needs))
    place = subprocess.check_output(["python3", "-c", SITE_PACKAGES], text=True).strip()
    return sources.extend_image("holdout-adoption", base, candidates.pypi(*library.needs), place)


def figures(oracle: Oracle, library: Library, scratch: Path) -> Iterator[Figure]:
    """Records a plan, runs it on the checkout and on a planted bug, and calibrates it."""
    repository = candidates.repository(scratch, library.source())
    plan = scratch / "plan.yaml"

    def holdout(*words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([oracle.binary, *words], cwd=repository, capture_output=True, encoding="utf-8")

    def verdict(title: str, wanted: str, *flags: str) -> Figure:
        ended = holdout("oracle", f"--manifest={plan}", f"--sha256={recorded.stdout.strip()}", "--base=HEAD", *flags)
        report = json.loads(ended.stdout)
        measured = f"{report['verdict']}, {report['passed']} of {report['planned']} passed"
        is_met = report["verdict"] == wanted
        if not is_met:
            measured += f"\n{ended.stderr}"
        return title, measured, is_met

    # The entry point and the test command are left for holdout to find.
    recorded = holdout("plan", "record", f"--image={image(oracle, library)}", f"--out={plan}")
    if recorded.returncode != 0:
        yield "record", recorded.stderr, False
        return
    for line in SUMMARY_LINE.findall(recorded.stderr):
        yield "record", line, True
    yield verdict("the checkout", "VERIFIED")

    name, right, wrong = library.bug
    source = (repository / name).read_text("utf-8")
    if source.count(right) != 1:
        sys.exit(f"{name} must hold this once: {right}")
    (repository / name).write_text(source.replace(right, wrong), "utf-8")
    yield verdict("a one-line bug", "ORACLE_RED", "--fail-fast", "--shrink-secs=0")
    (repository / name).write_text(source, "utf-8")

    ended = holdout("plan", "calibrate", str(plan), "--json", f"--max-mutants={MUTANTS}")
    if ended.returncode > 1:
        yield "calibration", ended.stderr, False
        return
    found = json.loads(ended.stdout)
    fates = ", ".join(f"{found[fate]} {fate}" for fate in ("killed", "survived", "unreached"))
    score = f"{found.get('score', 0):.1f}%: {fates}, of {found['mutants_found']} mutants found"
    yield "calibration", " ".join([f"{score}.", *found["problems"], *found["warnings"]]), ended.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=LIBRARIES, action="append", help="run only this library; may be repeated")
    options = parser.parse_args()
    oracle = Oracle(release=True)
    missed = 0
    for name in options.only or LIBRARIES:
        with tempfile.TemporaryDirectory() as scratch:
            for title, measured, is_met in figures(oracle, LIBRARIES[name], Path(scratch)):
                print(f"{'ok' if is_met else 'MISS':4} {name}: {title}: {measured}", flush=True)
                if not is_met:
                    missed += 1
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
