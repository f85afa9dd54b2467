"""What holdout is measured against: one `docker run --rm` for each case, locked down as holdout locks its own.

The docker command cannot ask for the engine's `NetworkDisabled`, so `--network=none` stands alone here.
"""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suites.candidates import Candidate

# The docker command is sent to the engine that holdout uses, whatever its own context is.
ENGINE = os.environ.get("HOLDOUT_ENGINE") or "unix:///var/run/docker.sock"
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
# These are the smallest programs that load a module, call it and print the result.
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
    return subprocess.check_output(["docker", "--host", ENGINE, *arguments], input=stdin).decode().strip()


@dataclass(frozen=True)
class Workspace:
    """A volume that holds a candidate's files, and the image in which they run."""

    image: str
    mount: str
    # How long tar took to pipe the files into the engine.
    seconds_to_fill: float

    def flags(self, program: str) -> list[str]:
        """Returns the arguments of `docker run` or `docker create`, up to and including the image."""
        own = [f"--cpus={min(2, os.cpu_count() or 1)}", f"{self.mount},readonly", f"--entrypoint={program}"]
        return ["--interactive", *LOCK_DOWN, *own, self.image]

    def call(self, candidate: Candidate, args: list[Any]) -> Any:
        """Runs one case in a container of its own, and returns the result."""
        program, *script = PROGRAMS[candidate.runtime]
        question = json.dumps([candidate.module, candidate.export, args]).encode()
        return json.loads(docker("run", "--rm", *self.flags(program), *script, stdin=question))


@contextlib.contextmanager
def workspace(repository: Path, image: str, *, reads_back: bool = False) -> Iterator[Workspace]:
    """Fills a new volume with a repository's files, and removes it afterwards.

    With `reads_back`, the files are also copied out again, as holdout does.
    """
    image_id = image.partition("@")[2]
    volume = docker("volume", "create")
    mount = f"--mount=type=volume,source={volume},target=/workspace,volume-nocopy"
    try:
        copy_container = docker("create", mount, image_id, "never-started")
        try:
            start = time.perf_counter()
            copy = ["docker", "--host", ENGINE, "cp"]
            pack = ["tar", "--create", "--exclude=.git", "--mode=a+rX", "--directory", str(repository), "."]
            with subprocess.Popen(pack, stdout=subprocess.PIPE) as tar:
                subprocess.run([*copy, "-", f"{copy_container}:/workspace"], stdin=tar.stdout, check=True)
            seconds = time.perf_counter() - start
            if reads_back:
                subprocess.run([*copy, f"{copy_container}:/workspace", "-"], stdout=subprocess.DEVNULL, check=True)
        finally:
            docker("rm", copy_container)
        yield Workspace(image_id, mount, seconds)
    finally:
        docker("volume", "rm", volume)
