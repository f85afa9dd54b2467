"""Writes plans, runs holdout on them and reads what it reports."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from suites import ROOT, Json
from suites.candidates import Candidate

EXIT_CODES = {"VERIFIED": 0, "ORACLE_RED": 1, "CANNOT_VERIFY": 2}
JSON_RPC_MAX_CASES = 64


@dataclass(frozen=True)
class Run:
    report: Json
    exit_code: int
    stderr: str
    seconds: float
    # The most memory that holdout held at once.
    peak_bytes: int
    # The names of the public cases that did not pass.
    failing: frozenset[str]

    def differences(self, verdict: str, **fields: object) -> list[str]:
        """Says where the exit code and the report are not as given."""
        wanted = {"verdict": verdict, "exit code": EXIT_CODES[verdict], **fields}
        seen = {**self.report, "exit code": self.exit_code}
        return [f"{key} is {seen.get(key)}, not {value}" for key, value in wanted.items() if seen.get(key) != value]


class Oracle:
    def __init__(self, *, release: bool = False) -> None:
        command = [str(ROOT / "scripts" / "binary"), *(["--release"] if release else [])]
        self.binary = subprocess.check_output(command, text=True).strip()
        self.images = {
            runtime: subprocess.check_output([self.binary, "image", "from-host", runtime], text=True).strip()
            for runtime in ("node", "python")
        }

    def json_rpc_plan(self, candidate: Candidate, cases: list[Json]) -> str:
        target = {"module": candidate.module, "export": candidate.export}
        calls = [{**target, "args": case["args"], "expected": case["expected"]} for case in cases]
        plan = {"protocol": "node-json-rpc-v1", "image": self.images["node"], "budget_secs": 300, "cases": calls}
        return json.dumps(plan)

    def plan(self, runtime: str, isolation: str, groups: list[Json], **more: object) -> str:
        setting = {"image": self.images[runtime], "runtime": runtime, "isolation": isolation, **more}
        return json.dumps({"protocol": "holdout-v1", **setting, "groups": groups})

    def plan_for_service(self, service: Json, groups: list[Json]) -> str:
        setting = {"image": self.images["python"], "runtime": "http", "service": service}
        return json.dumps({"protocol": "holdout-v1", **setting, "groups": groups})

    def public_plan(self, candidate: Candidate, isolation: str, cases: list[Json]) -> str:
        group = {"name": "suite", "module": candidate.module, "export": candidate.export, "public": True}
        return self.plan(candidate.runtime, isolation, [{**group, "cases": cases}])

    def run(self, plan: str, repository: Path, *flags: str) -> Run:
        with tempfile.TemporaryDirectory() as folder:
            manifest = Path(folder, "plan.json" if plan.startswith("{") else "plan.yaml")
            junit = Path(folder, "junit.xml")
            manifest.write_bytes(plan.encode())
            pin = hashlib.sha256(plan.encode()).hexdigest()
            options = [f"--manifest={manifest}", f"--sha256={pin}", f"--cwd={repository}", f"--junit={junit}"]
            start = time.perf_counter()
            peaks = [0]
            command = [self.binary, "oracle", *options, *flags]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as child:
                threading.Thread(target=watch_memory, args=(child, peaks)).start()
                report, stderr = child.communicate()
            seconds = time.perf_counter() - start
            return Run(json.loads(report), child.returncode, stderr, seconds, max(peaks), failing_cases(junit))


def watch_memory(child: subprocess.Popen[str], peaks: list[int]) -> None:
    """Appends the child's peak memory to `peaks` until it ends.

    The figure comes from /proc, because the one from getrusage would count this process's memory too.
    """
    with contextlib.suppress(OSError):
        while found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text("utf-8")):
            peaks.append(int(found[1]) * 1024)
            time.sleep(0.05)


def failing_cases(junit: Path) -> frozenset[str]:
    """Reads the names of the failing cases from the JUnit file, because the JSON report lists only the first ones."""
    names = set()
    for test in ElementTree.parse(junit).iter("testcase"):
        is_case = test.get("classname") != "holdout"
        if is_case and any(child.tag in ("failure", "error", "skipped") for child in test):
            # JUnit names a case `cases[INDEX] NAME`.
            names.add(test.attrib["name"].split("] ", 1)[-1])
    return frozenset(names)
