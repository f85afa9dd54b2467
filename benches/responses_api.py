"""A stand-in, on loopback, for the API behind the codex command line."""

from __future__ import annotations

import contextlib
import json
import os
import tempfile
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest import mock

from suites import Json

# codex offers these tools whatever its settings. It refuses a call to either of the last two, and a call to the first
# shows in its events.
HARMLESS = {"update_plan", "view_image", "request_user_input"}
CONFIG = """\
model_provider = "local"
[analytics]
enabled = false
[model_providers.local]
name = "local"
base_url = "http://127.0.0.1:{port}/v1"
wire_api = "responses"
"""


def graded(request: Json, bad: set[str]) -> str:
    """Answers a judge request. An output fails if it starts with one of `bad`, which is then quoted."""
    user_messages = [item for item in request["input"] if item.get("role") == "user"]
    bundle = json.loads(user_messages[-1]["content"][0]["text"])
    quotes = {label: matching_prefix(text, bad) for label, text in bundle["outputs"].items()}
    grades = {
        label: {"reason": "As listed.", "grade": "fail" if quote else "pass", "quote": quote}
        for label, quote in quotes.items()
    }
    ruling = {"grades": grades, "ranking": sorted(quotes, key=quotes.__getitem__)}
    return json.dumps({"id": bundle["id"], "dimensions": {one["name"]: ruling for one in bundle["dimensions"]}})


def matching_prefix(text: str, prefixes: set[str]) -> str:
    for prefix in prefixes:
        if text.startswith(prefix):
            return prefix
    return ""


@contextlib.contextmanager
def serve(scratch: Path, bad: set[str], tool: str | None) -> Iterator[list[Json]]:
    """Points codex at a stand-in judge, and yields the list that collects its requests.

    The judge fails each output that starts with one of `bad`. If a `tool` is given, the judge calls that first.
    """
    requests: list[Json] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            content = [{"type": "output_text", "text": graded(requests[-1], bad)}]
            thought = {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Let me see."}]}
            items: list[Json] = [thought, {"type": "message", "role": "assistant", "id": "m", "content": content}]
            if tool and len(requests) == 1:
                steps = json.dumps({"plan": [{"step": "Grade.", "status": "in_progress"}]})
                items = [{"type": "function_call", "name": tool, "call_id": "c", "arguments": steps}]
            done = [{"type": "response.output_item.done", "item": item} for item in items]
            start = {"type": "response.created", "response": {"id": "1"}}
            end = {"type": "response.completed", "response": {"id": "1"}}
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            events: list[Json] = [start, *done, end]
            for event in events:
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        home = Path(tempfile.mkdtemp(dir=scratch))
        (home / "config.toml").write_text(CONFIG.format(port=server.server_port), "utf-8")
        threading.Thread(target=server.serve_forever).start()
        try:
            with mock.patch.dict(os.environ, CODEX_HOME=str(home)):
                yield requests
        finally:
            server.shutdown()
