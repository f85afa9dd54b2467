"""Runs the programs of split tests as plain processes, in the host's place. Nothing is isolated."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

PROGRAM = Path(__file__).parent.parent / "src" / "holdout_split" / "__main__.py"
KEY = "0123456789abcdef"


def is_test_file(path):
    is_named = path.name.startswith("test_") or path.name in ("conftest.py", "test.py") or path.stem.endswith("_test")
    return (is_named and path.suffix == ".py") or "tests" in path.parts or "test" in path.parts


class Run:
    """What the host would have heard."""

    def __init__(self, events):
        self.events = events
        self.ends = {event["id"]: event for event in self.of("end")}
        self.passed = {name for name, end in self.ends.items() if end["outcome"] == "passed"}
        self.permits = [permit for event in self.of("permits") for permit in event["permits"]]

    def of(self, kind):
        return [event for event in self.events if event["event"] == kind]

    def problems(self):
        failed = [end for end in self.ends.values() if end["outcome"] != "passed"]
        events = failed + self.of("uncollected") + self.of("fatal")
        return "\n\n".join(f"{event.get('id', '')} {event.get('reason', '')}\n{event['text']}" for event in events)


def _start(folder, tree, job, python, **options):
    folder.mkdir()
    (folder / "job.json").write_text(json.dumps({"key": KEY, **job}))
    environment = {**os.environ, "PYTHONHASHSEED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    environment.pop("PYTEST_CURRENT_TEST", None)
    command = [python, str(PROGRAM), str(folder / "job.json")]
    return subprocess.Popen(command, cwd=tree, env=environment, stdin=subprocess.DEVNULL, **options)


def _hear(process, timeout):
    try:
        output, _ = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        process.kill()
        output, _ = process.communicate()
    lines = output.splitlines()
    assert all(line.startswith(KEY.encode()) for line in lines), output
    return Run([json.loads(line[len(KEY) :]) for line in lines])


def run_plain(tree, *, python=sys.executable, timeout=120, **job):
    with tempfile.TemporaryDirectory() as scratch:
        job = {"role": "plain", "seed": 1, **job}
        return _hear(_start(Path(scratch, "plain"), tree, job, python, stdout=subprocess.PIPE), timeout)


def run_split(tree, code, *, python=sys.executable, timeout=120, **job):
    """`code` lists the files and folders under test. The run is beside trusted code unless `permits` are given."""
    tree = Path(tree)
    files = [path.relative_to(tree) for path in tree.rglob("*") if path.is_file()]
    tests = [str(path) for path in files if is_test_file(path)]
    under_test = [str(path) for path in files if not is_test_file(path) and any(map(path.is_relative_to, code))]
    with tempfile.TemporaryDirectory() as scratch:
        shared = Path(scratch, "shared").resolve()
        shared.mkdir()
        common = {"seed": 1, "shared": str(shared)}
        job = {
            "role": "tests",
            "code_files": under_test,
            "test_files": tests,
            "withheld_files": [path for path in tests if path.endswith((".py", ".expected"))],
            "max_round_trips": 30_000,
            **common,
            **job,
        }
        code_process = _start(Path(scratch, "code"), tree, {"role": "code", **common}, python)
        try:
            return _hear(_start(Path(scratch, "tests"), tree, job, python, stdout=subprocess.PIPE), timeout)
        finally:
            code_process.kill()
            code_process.wait()


def write_files(tree, files):
    for name, text in files.items():
        path = tree / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
    return tree
