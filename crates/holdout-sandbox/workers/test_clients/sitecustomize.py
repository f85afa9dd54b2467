"""Makes the test clients of Flask, Django, Starlette and httpx note each request, for `plan record`.

These clients call the application in their own process, so no connection shows what they send. Python imports this
module at its start. It changes a client's module only once the tests import that.
"""

from __future__ import annotations

import base64
import io
import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any
from urllib.parse import quote

NOTES = "/tmp/holdout-requests.jsonl"
"""The native worker passes this file on to the host."""

Headers = Iterable[tuple[str, str]]

unittest_id = ""
"""The test that unittest is running. pytest names its own in a variable."""


def note(
    method: str, target: str, request: tuple[Headers, bytes], status: int, response: tuple[Headers, bytes]
) -> None:
    def message(headers: Headers, body: bytes) -> dict[str, Any]:
        return {
            "headers": [[name.lower(), str(value)] for name, value in headers],
            "body": base64.b64encode(body).decode(),
        }

    test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0] or unittest_id
    fields = {"test": test, "method": method, "target": target, "status": status}
    line = json.dumps({**fields, "request": message(*request), "response": message(*response)}) + "\n"
    # One write to a file that is open for appending does not mix with those of other processes.
    with open(NOTES, "ab", buffering=0) as notes:
        notes.write(line.encode())


def read_wsgi_request(environ: dict[str, Any]) -> tuple[str, str, tuple[Headers, bytes]]:
    """Returns the method, the target and the message, and leaves the body for the application to read."""
    length = int(environ.get("CONTENT_LENGTH") or 0)
    body = environ["wsgi.input"].read(length) if length else b""
    environ["wsgi.input"] = io.BytesIO(body)
    headers = [(name[5:].replace("_", "-"), value) for name, value in environ.items() if name.startswith("HTTP_")]
    if body and environ.get("CONTENT_TYPE"):
        headers.append(("content-type", environ["CONTENT_TYPE"]))
    path = quote((environ.get("SCRIPT_NAME", "") + environ["PATH_INFO"]).encode("latin-1"), safe="/:@!$&'()*+,;=")
    query = environ.get("QUERY_STRING")
    return environ["REQUEST_METHOD"], f"{path}?{query}" if query else path, (headers, body)


def hook_werkzeug(module: Any) -> None:
    original = module.run_wsgi_app

    def run_wsgi_app(app: Any, environ: dict[str, Any], buffered: bool = False) -> Any:
        request = read_wsgi_request(environ)
        chunks, status, headers = original(app, environ, buffered=buffered)
        # A response without a length may never end, so its body is not read.
        body = b""
        if "content-length" in headers:
            body = b"".join(chunks)
            getattr(chunks, "close", lambda: None)()
            chunks = [body]
        note(*request, int(status.split()[0]), (list(headers), body))
        return chunks, status, headers

    module.run_wsgi_app = run_wsgi_app


def hook_django(module: Any) -> None:
    original = module.ClientHandler.__call__

    def call(handler: Any, environ: dict[str, Any]) -> Any:
        request = read_wsgi_request(environ)
        response = original(handler, environ)
        cookies = [("set-cookie", cookie.OutputString()) for cookie in response.cookies.values()]
        body = b"" if response.streaming else response.content
        note(*request, response.status_code, ([*response.items(), *cookies], body))
        return response

    module.ClientHandler.__call__ = call


def note_httpx(request: Any, response: Any) -> None:
    sent = (request.headers.multi_items(), request.content)
    received = (response.headers.multi_items(), response.content)
    note(request.method, request.url.raw_path.decode(), sent, response.status_code, received)


def hook_starlette(module: Any) -> None:
    original = module._TestClientTransport.handle_request

    def handle_request(transport: Any, request: Any) -> Any:
        request.read()
        response = original(transport, request)
        response.read()
        note_httpx(request, response)
        return response

    module._TestClientTransport.handle_request = handle_request


def hook_httpx(module: Any) -> None:
    original = module.ASGITransport.handle_async_request

    async def handle_async_request(transport: Any, request: Any) -> Any:
        await request.aread()
        response = await original(transport, request)
        await response.aread()
        note_httpx(request, response)
        return response

    module.ASGITransport.handle_async_request = handle_async_request


def hook_unittest(module: Any) -> None:
    original = module.TestCase.run

    def run(test: Any, *args: Any, **kwargs: Any) -> Any:
        global unittest_id
        unittest_id = test.id()
        return original(test, *args, **kwargs)

    module.TestCase.run = run


HOOKS: dict[str, Callable[[Any], None]] = {
    "werkzeug.test": hook_werkzeug,
    "django.test.client": hook_django,
    "starlette.testclient": hook_starlette,
    "httpx": hook_httpx,
    "unittest.case": hook_unittest,
}


class Finder:
    """Finds the modules of `HOOKS` as Python would, and calls each hook once its module has run."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in HOOKS else None
        if spec is None or spec.loader is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            try:
                HOOKS[name](module)
            except AttributeError as error:
                sys.stderr.write(f"holdout cannot record this version of {name}: {error}\n")

        loader.exec_module = exec_module
        return spec


sys.meta_path.insert(0, Finder())
