#!/usr/bin/env python3
"""Measures what a service's pod adds to a request and to a scenario, and how steady a comparison with the base is.

The exit code is 1 for a wrong verdict or a missed target.
"""

from __future__ import annotations

import argparse
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from speed import positive, show_machine, spread
from suites import ROOT, Json
from suites.candidates import repository
from suites.oracle import Oracle
from suites.sources import extend_image

SERVICES = ROOT / "tests" / "support" / "services"
REQUESTS = 1000
SCENARIOS = 50
MOST_ADDED_SECONDS = 2
MOST_SECONDS_FOR_A_SCENARIO = 1
NOTES = {"command": ["python3", "notes.py"], "port": 8000}
RESET = (
    "import http.client as web; c = web.HTTPConnection('localhost', 8000); c.request('GET', '/reset'); c.getresponse()"
)
LOGIN = {"request": {"method": "POST", "path": "/login"}, "expected": {"status": 200}}
KINTO_RESOURCE = "kinto/core/resource/__init__.py"


@dataclass(frozen=True)
class Subject:
    """A service with a plan that writes no expectation, and the bugs to plant in it."""

    checkout: Path
    plan: str
    # By its name, each bug's file, and the text to replace there with its replacement.
    bugs: dict[str, tuple[str, str, str]]


def notes(oracle: Oracle, scratch: Path) -> Subject:
    def step(method: str, path: str, user: str, **body: Json) -> Json:
        return {"request": {"method": method, "path": path, "headers": {"Authorization": f"Bearer {user}"}, **body}}

    steps = [
        {"request": LOGIN["request"], "capture": {"first": "$.token"}},
        {"request": LOGIN["request"], "capture": {"second": "$.token"}},
        {**step("POST", "/notes", "{{first}}", json={"text": "a"}), "capture": {"id": "$.id"}},
        step("POST", "/notes", "{{first}}", json={"text": "b"}),
        step("GET", "/notes/{{id}}", "{{second}}"),
        step("DELETE", "/notes/{{id}}", "{{first}}"),
        step("GET", "/notes", "{{first}}"),
    ]
    group = {"name": "notes", "reference": {"rev": "base"}, "cases": [{"steps": steps}]}
    bugs = {
        "a removed authorisation check": ("notes.py", ' or note["owner"] != user', ""),
        "a renamed field": ("notes.py", '"made":', '"created":'),
        "a wrong status": ("notes.py", "return 201", "return 200"),
        "a lost write": ("notes.py", 'del notes[note["id"]]', "pass"),
    }
    return Subject(repository(scratch, SERVICES), oracle.plan_for_service(NOTES, [group]), bugs)


def kinto(oracle: Oracle, scratch: Path) -> Subject:
    tools = subprocess.check_output([ROOT / "scripts" / "test-tools"], text=True)
    packages = Path(dict(line.split("=", 1) for line in tools.splitlines())["HOLDOUT_TEST_SERVICES"])
    image = extend_image("holdout-kinto", oracle.images["python"], packages, "/opt/site")
    shutil.copytree(packages / "kinto", scratch / "tree" / "kinto", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(SERVICES / "kinto.ini", scratch / "tree")
    plan = f"protocol: holdout-v1\nimage: {image}\nruntime: http\nenv: {{PYTHONPATH: '/workspace:/opt/site'}}\n"
    policy = "class AuthorizationPolicy(core_authorization.AuthorizationPolicy):"
    permits_all = f"{policy}\n    def permits(self, *_): return True"
    bugs = {
        "a removed authorisation check": ("kinto/authorization.py", policy, permits_all),
        "a renamed field": (KINTO_RESOURCE, 'body["data"] = result', 'body["record"] = result'),
        "a wrong status": (KINTO_RESOURCE, "self.request.response.status_code = 201", "pass"),
        "a lost write": (KINTO_RESOURCE, "new_object = self.model.update_object(new_object)", "pass"),
    }
    return Subject(repository(scratch, scratch / "tree"), plan + (SERVICES / "kinto.yaml").read_text("utf-8"), bugs)


def is_steady(oracle: Oracle, name: str, subject: Subject, trees: int) -> bool:
    verdicts: Counter[str] = Counter()
    for number in range(trees):
        (subject.checkout / "change.txt").write_text(str(number), "utf-8")
        run = oracle.run(subject.plan, subject.checkout, "--base=HEAD")
        verdicts[run.report["verdict"]] += 1
        if run.exit_code != 0:
            print(run.stderr, file=sys.stderr)
    print(f"{name}, in {trees} trees that behave alike: {dict(verdicts)}")
    holds = verdicts["VERIFIED"] == trees
    for bug, (file, old, new) in subject.bugs.items():
        path = subject.checkout / file
        text = path.read_text("utf-8")
        path.write_text(text.replace(old, new), "utf-8")
        verdict = oracle.run(subject.plan, subject.checkout, "--base=HEAD").report["verdict"]
        path.write_text(text, "utf-8")
        print(f"  with {bug}: {verdict}")
        holds &= verdict == "ORACLE_RED"
    return holds


def seconds_on_loopback() -> float:
    """Times the requests with no holdout and no container, from a client that only sends and receives bytes."""
    serve = (
        "import notes; s = notes.HTTPServer(('127.0.0.1', 0), notes.Handler); print(s.server_port); s.serve_forever()"
    )
    with tempfile.NamedTemporaryFile("r") as log:
        server = subprocess.Popen([sys.executable, "-Buc", serve], cwd=SERVICES, stdout=log, stderr=log)
        try:
            while server.poll() is None and "\n" not in Path(log.name).read_text():
                time.sleep(0.05)
            port = int(Path(log.name).read_text())
            start = time.perf_counter()
            for _ in range(REQUESTS):
                with socket.create_connection(("127.0.0.1", port)) as connection:
                    connection.sendall(b"POST /login HTTP/1.1\r\nHost: localhost\r\n\r\n")
                    if b"token" not in connection.makefile("rb").read():
                        raise RuntimeError("the service gave no token")
            return time.perf_counter() - start
        finally:
            server.terminate()
            server.wait()


def is_quick(oracle: Oracle, checkout: Path, repeats: int) -> bool:
    def seconds(scenarios: int, steps: int, **more: object) -> float:
        group = {"name": "speed", "public": True, "cases": [{"steps": [LOGIN] * steps}] * scenarios}
        run = oracle.run(oracle.plan_for_service({**NOTES, **more}, [group]), checkout, "--jobs=1")
        if run.exit_code != 0:
            raise RuntimeError(run.stderr)
        return run.seconds

    reset = ["python3", "-c", RESET]
    direct, in_pod, with_reset, with_restart = [], [], [], []
    for _ in range(repeats):
        direct.append(seconds_on_loopback())
        one = seconds(1, 1)
        in_pod.append(seconds(1, 1 + REQUESTS) - one)
        with_reset.append((seconds(1 + SCENARIOS, 1, reset=reset) - one) / SCENARIOS)
        with_restart.append((seconds(1 + SCENARIOS, 1) - one) / SCENARIOS)
    added = [pod - plain for pod, plain in zip(in_pod, direct)]
    print(f"seconds for {REQUESTS} requests on loopback: {spread(direct)}; in a warm pod: {spread(in_pod)}")
    print(f"  added: {spread(added)}, at most {MOST_ADDED_SECONDS}")
    print(f"seconds for a scenario with reset: {spread(with_reset)}, at most {MOST_SECONDS_FOR_A_SCENARIO}")
    print(f"  with a new start instead: {spread(with_restart)}")
    return median(added) <= MOST_ADDED_SECONDS and median(with_reset) < MOST_SECONDS_FOR_A_SCENARIO


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=positive, default=5, help="the rounds of each timing (default: 5)")
    parser.add_argument("--trees", type=positive, default=50, help="the trees for each service (default: 50)")
    parser.add_argument("--only", choices=["speed", "notes", "kinto"], help="make only this measurement")
    options = parser.parse_args()
    oracle = Oracle(release=True)
    show_machine(oracle)
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        if options.only in (None, "speed"):
            results.append(is_quick(oracle, repository(Path(scratch), SERVICES), options.repeats))
        for name, make in [("notes", notes), ("kinto", kinto)]:
            if options.only in (None, name):
                results.append(is_steady(oracle, name, make(oracle, Path(scratch)), options.trees))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
