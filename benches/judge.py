#!/usr/bin/env python3
"""Runs judged groups against the real llama.cpp server with small models, and against the real codex command line.

Both programs come from conda-forge, through micromamba, and talk only on loopback. The exit code is 1 if a bad output
passes, or if codex does not behave as holdout expects.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

import responses_api
from suites import Json, candidates, sources
from suites.oracle import Oracle

MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"]
RUBRIC = "An error message names the value that was wrong and says what would be right."


class Message(NamedTuple):
    given: str
    # The plan's good output and its control, with which the judge is calibrated.
    good: str
    control: str
    # The candidate returns one of these two.
    helpful: str
    unhelpful: str


MESSAGES = [
    Message(
        "12,5", "12,5 is not an amount. Write it as 12.50.", "Error.", "Use a dot in 12,5, as in 12.50.", "Failed."
    ),
    Message("31.2.", "31.2. is not a date. Use YYYY-MM-DD.", "Oops.", "Write 31.2. as YYYY-MM-DD.", "No."),
    Message("a@", "a@ lacks a domain. Try a@example.com.", "Code 22.", "Add a domain after a@.", "Invalid."),
    Message("-3", "-3 is below 1. Give a count from 1 to 99.", "Wrong.", "The count -3 must be 1 to 99.", "Nope."),
    Message("pnk", "pnk is no colour. Choose red or pink.", "Fault.", "For pnk, did you mean pink?", "Denied."),
]


def conda(name: str, package: str) -> Path:
    folder = sources.TOOLS / name
    if not (folder / "bin" / name).exists():
        subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", package], check=True)
    return folder / "bin" / name


def model_file(model: str) -> Path:
    def install(folder: Path) -> None:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--target", str(folder), "gguf", "numpy", "huggingface_hub"], check=True)

    def convert(folder: Path) -> None:
        env = {**os.environ, "PYTHONPATH": str(sources.cached("gguf", install))}
        script = Path(__file__).with_name("to_gguf.py")
        subprocess.run([sys.executable, script, model, folder / "model.gguf"], env=env, check=True)

    return sources.cached(model.replace("/", "-"), convert) / "model.gguf"


@contextlib.contextmanager
def llama_server(model: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = ["--host", "127.0.0.1", "--port", str(port), "--alias", model, "-c", "4096", "-n", "700", "-np", "1"]
    command = [str(conda("llama-server", "llama.cpp=*=cpu*")), "-m", str(model_file(model)), *flags, "--seed", "1"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_reachable(f"http://127.0.0.1:{port}/health"):
                if server.poll() is not None:
                    sys.exit(f"llama-server did not start: {' '.join(command)}")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def is_reachable(url: str) -> bool:
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with contextlib.suppress(OSError), without_proxy.open(url):
        return True
    return False


def judged(oracle: Oracle, scratch: Path, model: str, rows: list[int], *flags: str, helpful: bool) -> list[Json]:
    """Has the judge grade the given rows of MESSAGES, and returns its result for each.

    Each row is an advisory group of its own, so that it is one request and is calibrated on its own.
    """
    table = {message.given: message.helpful if helpful else message.unhelpful for message in MESSAGES}
    repository = candidates.repository(scratch, files={"messages.py": f"explain = {table!r}.get\n"})
    target = {"module": "messages", "export": "explain", "public": True}
    judge = {"model": model, "rubric": RUBRIC, "dimensions": ["helpful"]}
    groups: list[Json] = [{"name": "compared", **target, "cases": [{"args": [""], "expected": None}]}]
    for number, row in enumerate(rows):
        message = MESSAGES[row]
        control = {"dimension": "helpful", "output": message.control}
        case = {"args": [message.given], "good": message.good, "controls": [control]}
        groups.append({"name": f"message {number}", **target, "judge": judge, "cases": [case]})
    run = oracle.run(oracle.plan("python", "shared", groups, budget_secs=3600), repository, "--jobs=1", *flags)
    if run.differences("VERIFIED"):
        sys.exit(run.stderr)
    return list(run.report["judged"])


def try_model(oracle: Oracle, scratch: Path, model: str, requests: int) -> bool:
    rows = [number % len(MESSAGES) for number in range(requests // 2)]
    with llama_server(model) as url:
        flags = (f"--judge-url={url}", "--judge-timeout-secs=600")
        helpful = judged(oracle, scratch, model, rows, *flags, helpful=True)
        unhelpful = judged(oracle, scratch, model, rows, *flags, helpful=False)
    blocks = Counter(row["blocked"] for row in helpful + unhelpful if "blocked" in row)
    wrongly_passed = [row["result"] for row in unhelpful].count("pass")
    print(f"{model}: calibrated in {2 * len(rows) - sum(blocks.values())} of {2 * len(rows)} requests")
    print(f"  unhelpful outputs that passed: {wrongly_passed} of {len(rows)}")
    for why, count in blocks.most_common():
        print(f"  {count:3} blocked, as {why}", flush=True)
    return wrongly_passed == 0


def try_codex(oracle: Oracle, scratch: Path) -> bool:
    program = conda("codex", "codex")
    print(subprocess.check_output([program, "--version"], text=True).strip())
    bad_outputs = {text for message in MESSAGES for text in (message.control, message.unhelpful)}
    outcomes = []
    for tool, helpful, wanted in [(None, True, "pass"), (None, False, "fail"), ("update_plan", True, "blocked")]:
        with responses_api.serve(scratch, bad_outputs, tool) as requests:
            (row,) = judged(oracle, scratch, "stand-in", [0], f"--judge-command={program}", helpful=helpful)
        offered = sorted(entry.get("name", entry["type"]) for entry in requests[0]["tools"]) if requests else None
        print(f"  {row['result']}, wanted {wanted}; {row.get('blocked', 'not blocked')}; offered {json.dumps(offered)}")
        offers_only_harmless_tools = offered is not None and set(offered) <= responses_api.HARMLESS
        outcomes.append(row["result"] == wanted and offers_only_harmless_tools)
    return all(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=20, help="for each model (default: 20)")
    parser.add_argument("--model", action="append", help="a Llama-shaped model of the hub's (default: two of SmolLM2)")
    options = parser.parse_args()
    oracle = Oracle()
    with tempfile.TemporaryDirectory() as folder:
        results = [try_codex(oracle, Path(folder))]
        results += [try_model(oracle, Path(folder), model, options.requests) for model in options.model or MODELS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
