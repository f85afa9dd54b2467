#!/usr/bin/env python3
"""Usage: scripts/known_results.py RESULTS.json

Runs small repositories whose right verdicts are known. Each item of the file has a `name`; the files of a `base`
commit and of a `head` one; a `plan` without protocol and image; the PyPI packages that it `needs`; how often to
`repeat` its cases; and the `right` result.
"""

from __future__ import annotations

import copy
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from suites import Json, sources
from suites.oracle import Oracle

VERDICTS = {
    "green": {"VERIFIED"},
    "red": {"ORACLE_RED"},
    "not green": {"ORACLE_RED", "CANNOT_VERIFY"},
    "not red": {"VERIFIED", "CANNOT_VERIFY"},
}


def commit(repository: Path, files: dict[str, str]) -> str:
    for path, text in files.items():
        (repository / path).parent.mkdir(parents=True, exist_ok=True)
        (repository / path).write_text(text, "utf-8")
    git = ["git", "-C", str(repository), "-c", "user.name=holdout", "-c", "user.email=holdout@example.com"]
    for command in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--allow-empty", "--message=change"]):
        subprocess.run([*git, *command], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def image_with(oracle: Oracle, packages: list[str]) -> str:
    def install(folder: Path) -> None:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:"]
        subprocess.run([*pip, "--root-user-action=ignore", f"--target={folder}", *packages], check=True)

    folder = sources.cached("+".join([*packages, str(sys.hexversion)]), install)
    return sources.extend_image("holdout-known-results", oracle.images["python"], folder, "/packages")


def plans(item: Json, oracle: Oracle, image_with_packages: str) -> list[tuple[str, Json, str]]:
    """Lists the runs for one item. Each is a title, a plan and the right result."""
    plan = {"protocol": "holdout-v1", "image": oracle.images[item["plan"]["runtime"]], **copy.deepcopy(item["plan"])}
    if "needs" in item:
        plan.update(image=image_with_packages, env={"PYTHONPATH": "/packages", **plan.get("env", {})})
    for group in plan["groups"]:
        group["cases"] *= item.get("repeat", 1)
    result = [(item["name"], plan, item["right"])]
    # Refusing a value would make a plan red too, so the same code must be green against itself.
    if item["right"] == "red" and all(compares_with_old(group) for group in plan["groups"]):
        against_itself = copy.deepcopy(plan)
        for group in against_itself["groups"]:
            del group["reference"]["export"]
        result.append((f"{item['name']}, against itself", against_itself, "green"))
    return result


def compares_with_old(group: Json) -> bool:
    """Tells whether a group's reference is the export named `old`."""
    return bool(group.get("reference", {}).get("export") == "old")


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    items = json.loads(Path(sys.argv[1]).read_text("utf-8"))
    oracle = Oracle()
    packages = sorted({package for item in items for package in item.get("needs", [])})
    image = image_with(oracle, packages) if packages else ""
    wrong = runs = 0
    for item in items:
        with tempfile.TemporaryDirectory() as folder:
            base = commit(Path(folder), item["base"])
            commit(Path(folder), item.get("head", {}))
            for title, plan, right in plans(item, oracle, image):
                run = oracle.run(json.dumps(plan), Path(folder), f"--base={base}")
                # A plan that is refused, or an engine that fails, is not green for a reason that proves nothing.
                has_run = run.report.get("problem", {}).get("blame") != "machine" and run.report["planned"] > 0
                is_right = run.report["verdict"] in VERDICTS[right] and has_run
                runs += 1
                outcome = f"{run.report['verdict']} {run.report.get('reason', '')}".strip()
                print(f"{'ok   ' if is_right else 'WRONG'} {title}: {outcome}", flush=True)
                if not is_right:
                    wrong += 1
                    print(f"It should be {right}.\n{run.stderr}")
    print(f"{runs - wrong} of {runs} runs gave the right result.")
    return 1 if wrong or not runs else 0


if __name__ == "__main__":
    sys.exit(main())
