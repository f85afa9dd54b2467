"""Starts a test's subprocess in the code's container. Here it would find the base's copy of the code."""

from __future__ import annotations

import _posixsubprocess
import io
import json
import os
import re
import subprocess
import sys
from typing import Any

from ..bridge.proxies import is_proxy
from ..guard import callers
from .peer import TestPeer

__tracebackhide__ = __unittest = True

# These make a test's assertion for it. Beside the code, their answer would be the code's word.
_COMPARERS = frozenset(["cmp", "diff", "grep"])
# These start a program that their arguments name.
_LAUNCHERS = frozenset(["bash", "dash", "env", "git", "sh", "timeout", "xargs", "zsh"])
_RELAY = os.path.join(os.path.dirname(__file__), "relay.py")
_PYTHON = sys.executable
# The positions of some arguments of `Popen._execute_child`.
_ARGS, _EXECUTABLE, _FOLDER, _ENVIRONMENT, _SHELL = 0, 1, 5, 6, 9


def install(peer: TestPeer) -> None:
    execution = peer.guard.execution
    execute_child = subprocess.Popen._execute_child  # type: ignore[attr-defined]
    get_handles = subprocess.Popen._get_handles  # type: ignore[attr-defined]
    fork_exec = _posixsubprocess.fork_exec

    def start(process: Any, *given: Any) -> None:
        arguments = list(given)
        command = _command(arguments)
        program = os.fsdecode(arguments[_EXECUTABLE] or command[0])
        for name in _COMPARERS.intersection(_programs(program, command)):
            peer.guard.ledger.refuse(f"the test's assertion is made by the program {name}")
        _relay(peer, arguments, program, command)
        execution.thread.may_start_process = True
        try:
            execute_child(process, *arguments)
        finally:
            execution.thread.may_start_process = False

    def checked_get_handles(process: Any, *streams: Any) -> Any:
        if callers.caller() is callers.Caller.CODE and not all(map(_is_harmless_stream, streams)):
            peer.guard.ledger.refuse("the code cannot give a process a descriptor of the test container")
        return get_handles(process, *streams)

    def checked_fork_exec(*arguments: Any) -> int:
        # `multiprocessing` calls this directly, and Python reports that to no audit hook.
        execution.check_process()
        return fork_exec(*arguments)

    subprocess.Popen._execute_child = start  # type: ignore[attr-defined]
    subprocess.Popen._get_handles = checked_get_handles  # type: ignore[attr-defined]
    _posixsubprocess.fork_exec = checked_fork_exec


def _is_harmless_stream(stream: Any) -> bool:
    """Accepts a pipe, a standard stream, and a file that the tests have opened."""
    if type(stream) is int:
        return stream <= 2
    return stream is None or (not is_proxy(stream) and isinstance(stream, io.IOBase))


def _programs(program: str, command: list[str]) -> list[str]:
    """Lists the names of the programs that a command may start."""
    words = [program]
    if os.path.basename(program) in _LAUNCHERS:
        words += re.findall(r"[\w./-]+", " ".join(command))
    return [os.path.basename(word) for word in words]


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
