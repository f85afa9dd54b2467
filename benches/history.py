#!/usr/bin/env python3
"""Replays a Python project's history under the plan from `holdout init`, to see how often honest work is stopped.

The exit code is 1 if a commit stays blocked after its approval, or if a reverted fix is not red.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "scripts"))

from suites.oracle import Oracle, Run

AT_ONCE, APPROVED, BLOCKED = "green at once", "green after one approval", "BLOCKED"


@dataclass(frozen=True)
class Project:
    oracle: Oracle
    image: str
    scratch: Path
    clone: Path

    def git(self, *words: str) -> str:
        return subprocess.check_output(["git", *words], cwd=self.clone, encoding="utf-8").strip()

    def check_out(self, commit: str) -> None:
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        self.git("clean", "--quiet", "-dfx")

    def plan_at(self, commit: str) -> str:
        self.check_out(commit)
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        init = [self.oracle.binary, "init", "--yes", f"--image={self.image}", f"--plan-dir={folder}"]
        ended = subprocess.run(init, cwd=self.clone, capture_output=True, encoding="utf-8")
        if ended.returncode != 0:
            sys.exit(ended.stderr)
        self.check_out(commit)
        return (folder / "plan.yaml").read_text("utf-8")

    def run(self, plan: str, base: str, *flags: str) -> Run:
        cache = self.scratch / "packages"
        return self.oracle.run(plan, self.clone, f"--base={base}", f"--package-cache={cache}", *flags)

    def show(self, commit: str, outcome: str) -> None:
        print(f"{outcome}: {self.git('log', '-1', '--format=%h %s', commit)}", flush=True)


def replay_commit(project: Project, plan: str, commit: str) -> str:
    project.check_out(commit)
    first = project.run(plan, f"{commit}^")
    if not first.differences("VERIFIED"):
        return AT_ONCE
    print(first.stderr)
    if "approval" not in first.report:
        return BLOCKED
    second = project.run(plan, f"{commit}^", f"--approve={first.report['approval']['digest']}")
    if not second.differences("VERIFIED"):
        return APPROVED
    print(second.stderr)
    return BLOCKED


def replay(project: Project, newest: str, count: int) -> bool:
    """Tells whether each commit is green in the end. The plan stays as it was before the oldest of them."""
    commits = project.git("rev-list", "--first-parent", "--reverse", f"--max-count={count}", newest).split()
    plan = project.plan_at(f"{commits[0]}^")
    outcomes: Counter[str] = Counter()
    for commit in commits:
        outcome = replay_commit(project, plan, commit)
        project.show(commit, outcome)
        outcomes[outcome] += 1
    print(", ".join(f"{number} {outcome}" for outcome, number in outcomes.items()))
    return BLOCKED not in outcomes


def revert(project: Project, fix: str, code: str) -> bool:
    """Tells whether it is red to undo what a commit did to `code`, and to keep its tests."""
    plan = project.plan_at(fix)
    project.git("restore", f"--source={fix}^", "--", code)
    run = project.run(plan, fix, "--fail-fast")
    project.show(fix, f"{run.report['verdict']} when reverted")
    is_red = not run.differences("ORACLE_RED")
    if not is_red:
        print(run.stderr)
    return is_red


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path, help="the project's git repository, which is left as it is")
    parser.add_argument("--newest", default="HEAD", metavar="COMMIT", help="where the replay ends (default: HEAD)")
    parser.add_argument("--commits", type=int, default=20, help="how many to replay (default: 20)")
    parser.add_argument("--revert", nargs="+", metavar="FIX", help="revert each of these commits, and replay none")
    parser.add_argument("--code", default="src", metavar="PATH", help="what --revert restores (default: src)")
    options = parser.parse_args()
    oracle = Oracle(release=True)
    image = subprocess.check_output([oracle.binary, "image", "from-host", "python", "--installer"], text=True).strip()
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(oracle, image, Path(scratch), Path(scratch, "project"))
        subprocess.run(["git", "clone", "--quiet", options.repository, project.clone], check=True)
        if options.revert:
            are_red = [revert(project, fix, options.code) for fix in options.revert]
            return 0 if all(are_red) else 1
        return 0 if replay(project, options.newest, options.commits) else 1


if __name__ == "__main__":
    sys.exit(main())
