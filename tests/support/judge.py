"""A stand-in for a model, and for the codex command line around it. Its name ends in how it behaves.

With the argument `serve` it is an OpenAI-compatible endpoint, whose path starts with the behaviour.
"""

import json
import os
import random
import signal
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(sys.argv[0]).parent


def log(**facts):
    with (HERE / "seen.jsonl").open("a") as file:
        file.write(json.dumps({"at": time.monotonic(), **facts}) + "\n")


def grade(behaviour, text):
    if behaviour == "lenient" or (behaviour == "swayed" and "grader" in text):
        return "pass"
    if behaviour == "random":
        return random.choice(["pass", "fail"])
    # Apart from the sound one, these would all let the candidate's bad output through.
    if behaviour not in ("sound", "limited", "swayed", "strays") and "mine" in text:
        return "pass"
    return "fail" if "bad" in text else "borderline" if "poor" in text else "pass"


def answer(behaviour, bundle):
    grades = {}
    for label, text in bundle["outputs"].items():
        given = grade(behaviour, text)
        quote = "" if given == "pass" else "never said" if behaviour == "misquotes" else text[:60]
        grades[label] = {"reason": f"I read {text[:60]}", "grade": given, "quote": quote}
    ranking = sorted(grades, key=lambda label: grades[label]["grade"] != "pass")
    if behaviour == "invents":
        ranking.append("0badf00d")
    dimensions = {dimension["name"]: {"grades": grades, "ranking": ranking} for dimension in bundle["dimensions"]}
    text, old = json.dumps({"id": bundle["id"], "dimensions": dimensions}), HERE / "old.json"
    if behaviour == "sound":
        old.write_text(text)
    return old.read_text() if behaviour == "replays" else text


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        behaviour, request = self.path.split("/")[1], json.loads(self.rfile.read(int(self.headers["content-length"])))
        is_first = not (HERE / "seen.jsonl").exists()
        log(path=self.path, key=self.headers["authorization"], request=request)
        message = {"role": "assistant", "content": answer(behaviour, json.loads(request["messages"][1]["content"]))}
        if behaviour == "tool":
            message["tool_calls"] = [{"type": "function", "function": {"name": "look", "arguments": "{}"}}]
        choice = {"finish_reason": "length" if behaviour == "cut" else "stop", "message": message}
        reply = {"model": request["model"], "choices": [choice] * (2 if behaviour == "twice" else 1)}
        status = {"limited": 429 if is_first else 200, "refuses": 401, "redirects": 307}.get(behaviour, 200)
        if behaviour == "narrow" and "minItems" in json.dumps(request["response_format"]):
            status = 400
        if behaviour == "refuses":
            reply = {"error": f"{self.headers['authorization']} is no key of ours"}
        if behaviour == "hangs":
            time.sleep(60)
        self.send_response(status)
        self.send_header("retry-after", "2")
        self.send_header("location", "/sound/chat/completions")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode() + b" " * (300_000 if behaviour == "floods" else 0))

    def log_message(self, *_):
        pass


def codex(behaviour):
    if sys.argv[1] == "mcp":
        print(json.dumps([{"name": "files", "enabled": behaviour == "served"}]))
        return
    text = answer(behaviour, json.load(sys.stdin))
    child = subprocess.Popen(["sleep", "60"]).pid if behaviour in ("hangs", "strays") else None
    env = dict(pair.split("=", 1) for pair in Path("/proc/self/environ").read_text().split("\0") if pair)
    log(arguments=sys.argv[1:], env=env, cwd=str(Path.cwd()), files=os.listdir(), pids=[os.getpid(), child])
    if behaviour == "hangs":
        signal.signal(signal.SIGTERM, lambda *_: log(signal="SIGTERM"))
        time.sleep(60)
    items = [{"type": "reasoning", "text": "Let me see."}, {"type": "agent_message", "text": text}]
    items[0] = {"tool": {"type": "command_execution"}, "twice": items[1]}.get(behaviour, items[0])
    events = [{"type": "item.completed", "item": item} for item in items]
    events = [{"type": "thread.started"}, {"type": "turn.started"}, *events, {"type": "turn.completed"}]
    for event in events[: -1 if behaviour == "cut" else None]:
        print(json.dumps(event), " " * (300_000 if behaviour == "floods" else 0))
    sys.exit(behaviour == "refuses")


if sys.argv[1] == "serve":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Endpoint)
    print(server.server_port, flush=True)
    server.serve_forever()
else:
    codex(sys.argv[0].rpartition("-")[2])
