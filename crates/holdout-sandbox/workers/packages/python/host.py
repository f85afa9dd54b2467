"""Asks the host for what only it can fetch. `../README.md` lists the messages."""

from __future__ import annotations

import json
import os
import sys
import threading
from typing import Any, NoReturn

_turn = threading.Lock()


def _send(message: dict[str, Any]) -> None:
    print(json.dumps(message), flush=True)


def _ask(message: dict[str, Any]) -> bytes:
    with _turn:
        _send(message)
        length = sys.stdin.buffer.readline()
        if not length:
            # The input ends when holdout dies.
            os._exit(1)
        return sys.stdin.buffer.read(int(length))


def page(name: str) -> list[dict[str, Any]]:
    files: list[dict[str, Any]] = json.loads(_ask({"page": name}))
    return files


def download(name: str, filename: str) -> bytes:
    return _ask({"file": [name, filename]})


def finish(message: dict[str, Any]) -> NoReturn:
    with _turn:
        _send(message)
        os._exit(0)


def refuse(why: str, package: str, text: str = "") -> NoReturn:
    finish({"refused": {"why": why, "package": package, "text": text}})
