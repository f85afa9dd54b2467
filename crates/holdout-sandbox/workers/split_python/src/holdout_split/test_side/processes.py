"""Starts a test's subprocess in the code's container. Here it would find the base's copy of the code."""

from __future__ import annotations

import _posixsubprocess
import json
import os
import subprocess
import sys
from typing import Any

from ..guard import callers
from .peer import TestPeer

__tracebackhide__ = __unittest = True

# These make a test's assertion for it. Beside the code, their answer would be the code's word.
_COMPARERS = frozenset(["cmp", "diff", "grep"])
_RELAY = os.path.join(os.path.dirname(__file__), "relay.py")
_PYTHON = sys.executable
# The positions of some arguments of `Popen._execute_child`.
_ARGS, _EXECUTABLE, _FOLDER, _ENVIRONMENT, _SHELL = 0, 1, 5, 6, 9


def install(peer: TestPeer) -> None:
    execution = peer.guard.execution
    execute_child = subprocess.Popen._execute_child  # type: ignore[attr-defined]
    fork_exec = _posixsubprocess.fork_exec

    def start(process: Any, *given: Any) -> None:
        arguments = list(given)
        command = _command(arguments)
        program = os.fsdecode(arguments[_EXECUTABLE] or command[0])
        if os.path.basename(program) in _COMPARERS:
            peer.guard.ledger.refuse(f"the test's assertion is made by the program {os.path.basename(program)}")
        _relay(peer, arguments, program, command)
        execution.thread.may_start_process = True
        try:
            execute_child(process, *arguments)
        finally:
            execution.thread.may_start_process = False

    def checked_fork_exec(*arguments: Any) -> int:
        # `multiprocessing` calls this directly, and Python reports that to no audit hook.
        execution.check_process()
        return fork_exec(*arguments)

    subprocess.Popen._execute_child = start  # type: ignore[attr-defined]
    _posixsubprocess.fork_exec = checked_fork_exec


def _command(arguments: list[Any]) -> list[str]:
    words = arguments[_ARGS]
    command = [os.fsdecode(word) for word in ([words] if isinstance(words, (str, bytes, os.PathLike)) else words)]
    return ["/bin/sh", "-c", *command] if arguments[_SHELL] else command


def _relay(peer: TestPeer, arguments: list[Any], program: str, command: list[str]) -> None:
    """Replaces the command with one that has the code's container run it."""
    variables = os.environ if arguments[_ENVIRONMENT] is None else arguments[_ENVIRONMENT]
    order = {
        "command": command,
        "folder": os.path.abspath(os.fsdecode(arguments[_FOLDER] or ".")),
        "environment": {
            os.fsdecode(name): os.fsdecode(value) for name, value in variables.items() if name != "PYTEST_CURRENT_TEST"
        },
    }
    if callers.caller() is callers.Caller.TEST and "-c" in command and any("assert " in word for word in command):
        peer.guard.ledger.refuse("the test's assertions run in a subprocess, together with the code")
    # This raises `FileNotFoundError`, as `Popen` would.
    order["program"] = str(peer.request("find_program", program, json.dumps(order)))
    arguments[_ARGS] = [_PYTHON, "-I", "-S", _RELAY, f"{peer.job.shared}/processes", json.dumps(order)]
    arguments[_EXECUTABLE], arguments[_FOLDER], arguments[_SHELL] = None, "/", False
    arguments[_ENVIRONMENT] = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
