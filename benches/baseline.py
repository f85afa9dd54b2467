"""What holdout is measured against: one `docker run --rm` for each case, locked down as in src/sandbox/profile.rs.

The docker command cannot ask for the engine's `NetworkDisabled`, so `--network=none` stands alone here.
"""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

from suites.candidates import Candidate

LOCK_DOWN = [
    "--network=none",
    "--ipc=private",
    "--read-only",
    "--tmpfs=/tmp:rw,exec,nosuid,nodev,mode=1777,size=256m",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    "--memory=2048m",
    "--memory-swap=2048m",
    "--pids-limit=256",
    "--ulimit=core=0:0",
    "--log-driver=none",
    "--init=false",
    "--no-healthcheck",
    "--user=65534:65534",
    "--hostname=holdout",
    "--workdir=/workspace",
    *(f"--env={pair}" for pair in ["HOME=/tmp", "TMPDIR=/tmp", "LANG=C.UTF-8", "TZ=UTC", "PYTHONHASHSEED=0"]),
]
# The least that loads a module, calls it and prints the result.
NODE = """
const [path, name, args] = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(require(`/workspace/${path}`)[name](...args)));
"""
PYTHON = """
import json, sys
module, name, args = json.load(sys.stdin)
print(json.dumps(getattr(__import__(module), name)(*args)))
"""
PROGRAMS = {"node": ("node", "-e", NODE), "python": ("python3", "-c", PYTHON)}


def docker(*arguments: str, stdin: bytes = b"") -> str:
    # The engine that holdout uses, whatever the docker command's own context is.
    engine = os.environ.get("HOLDOUT_ENGINE") or "unix:///var/run/docker.sock"
    return subprocess.check_output(["docker", "--host", engine, *arguments], input=stdin).decode().strip()


@contextlib.contextmanager
def caller(candidate: Candidate, image: str) -> Iterator[Callable[[list[Any]], Any]]:
    """Gives a function that calls the candidate in a new container. Its volume is filled first, off the clock."""
    image_id = image.partition("@")[2]
    cpus = min(2, int(docker("info", "--format={{.NCPU}}")))
    program, *script = PROGRAMS[candidate.runtime]
    volume = docker("volume", "create")
    mount = f"--mount=type=volume,source={volume},target=/workspace,volume-nocopy"

    def call(args: list[Any]) -> Any:
        flags = [*LOCK_DOWN, f"--cpus={cpus}", f"{mount},readonly", f"--entrypoint={program}"]
        question = json.dumps([candidate.module, candidate.export, args]).encode()
        return json.loads(docker("run", "--rm", "--interactive", *flags, image_id, *script, stdin=question))

    try:
        hatch = docker("create", mount, image_id, "never-started")
        try:
            tree = subprocess.check_output(["git", "archive", "--format=tar", "HEAD"], cwd=candidate.repository)
            docker("cp", "-", f"{hatch}:/workspace", stdin=tree)
        finally:
            docker("rm", hatch)
        yield call
    finally:
        docker("volume", "rm", volume)
