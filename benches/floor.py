"""The least that a run can cost: the same containers and processes doing the same work, with no holdout.

It talks to the engine's socket itself, as the docker command would add a cost of its own. All questions are sent at
once, and nothing is proved, copied or timed.
"""

from __future__ import annotations

import http.client
import json
import os
import socket
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import baseline
from suites import Json

# Each program takes the module and the export as arguments, and prints a line for each line of its input.
NODE_SHARED = """
const call = require(`/workspace/${process.argv[1]}`)[process.argv[2]];
const lines = require("node:fs").readFileSync(0, "utf8").trimEnd().split("\\n");
for (const line of lines) console.log(JSON.stringify(call(...JSON.parse(line))));
"""
NODE_PROCESS = f"""
const words = ["-e", {json.dumps(NODE_SHARED)}, ...process.argv.slice(1)];
for (const input of require("node:fs").readFileSync(0, "utf8").trimEnd().split("\\n")) {{
  process.stdout.write(require("node:child_process").spawnSync(process.execPath, words, {{ input }}).stdout);
}}
"""
PYTHON = """
import gc, json, os, sys
call = getattr(__import__(sys.argv[1]), sys.argv[2])
def answer(line):
    os.write(1, json.dumps(call(*json.loads(line))).encode() + b"\\n")
gc.freeze()
for line in sys.stdin:
"""
# The commands, by the runtime and by whether each case gets a process of its own.
PROGRAMS = {
    ("node", False): ["node", "-e", NODE_SHARED],
    ("node", True): ["node", "-e", NODE_PROCESS],
    ("python", False): ["python3", "-c", PYTHON + "    answer(line)"],
    ("python", True): ["python3", "-c", PYTHON + "    os.wait() if os.fork() else (answer(line), os._exit(0))"],
}


def connect() -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(baseline.ENGINE.removeprefix("unix://"))
    return connection


def request(method: str, path: str, body: Json | None = None) -> Any:
    connection = http.client.HTTPConnection("engine")
    with connect() as connection.sock:
        connection.request(method, path, json.dumps(body) if body else None, {"content-type": "application/json"})
        response = connection.getresponse()
        text = response.read()
    if response.status >= 300:
        raise RuntimeError(f"{method} {path}: {text!r}")
    return text and json.loads(text)


def run(settings: Json, stdin: bytes) -> bytes:
    """Creates a container, runs it on the input and removes it. Returns its stdout."""
    created = request("POST", "/containers/create", settings)
    path = f"/containers/{created['Id']}"
    try:
        with connect() as stream, stream.makefile("rb") as frames:
            upgrade = "Host: engine\r\nConnection: Upgrade\r\nUpgrade: tcp"
            stream.sendall(f"POST {path}/attach?stream=1&stdin=1&stdout=1 HTTP/1.1\r\n{upgrade}\r\n\r\n".encode())
            # The response's headers end with an empty line, and the container's output follows them.
            while frames.readline().strip():
                pass
            request("POST", f"{path}/start")

            def send() -> None:
                stream.sendall(stdin)
                stream.shutdown(socket.SHUT_WR)

            threading.Thread(target=send).start()
            chunks = []
            while header := frames.read(8):
                _, size = struct.unpack(">II", header)
                chunks.append(frames.read(size))
            return b"".join(chunks)
    finally:
        request("DELETE", f"{path}?force=1")


def settings(workspace: baseline.Workspace, command: list[str], *, has_localhost: bool = True) -> Json:
    """Returns the settings that the docker command makes of the baseline's flags, so that the two cannot differ."""
    model = baseline.docker("create", *workspace.flags(command[0]), *command[1:])
    try:
        made = request("GET", f"/containers/{model}/json")
    finally:
        baseline.docker("rm", model)
    return {**made["Config"], "HostConfig": made["HostConfig"], "NetworkDisabled": not has_localhost}


def answers(container: Json, questions: list[list[Any]], *, has_container_per_case: bool) -> list[Any]:
    """Answers the questions, with as many containers at once as holdout would run."""
    cpus = os.cpu_count() or 1
    if has_container_per_case:
        at_once = min(4 * cpus, 16)
        count = len(questions)
    else:
        at_once = min(cpus, 8)
        count = min(at_once, len(questions))
    # The questions are dealt to the containers in turn, and the answers are collected in the same way.
    inputs = [json_lines(questions[first::count]) for first in range(count)]
    with ThreadPoolExecutor(at_once) as pool:
        outputs = [output.splitlines() for output in pool.map(lambda stdin: run(container, stdin), inputs)]
    return [json.loads(outputs[number % count][number // count]) for number in range(len(questions))]


def json_lines(questions: list[list[Any]]) -> bytes:
    return "".join(json.dumps(args) + "\n" for args in questions).encode()
