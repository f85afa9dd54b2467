"""Runs the subprocesses that the tests start. `test_side/relay.py` is the other end."""

from __future__ import annotations

import _thread
import errno
import json
import os
import shutil
import signal
import socket
import sys
from subprocess import Popen
from typing import Any

from .peer import CodePeer


def listen(peer: CodePeer) -> None:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(f"{peer.job.shared}/processes")
    listener.listen()
    peer.operations["find_program"] = _find_program

    def accept() -> None:
        while True:
            _thread.start_new_thread(_run, (listener.accept()[0], peer.is_control))

    _thread.start_new_thread(accept, ())


def _find_program(program: str, order_text: str) -> str:
    order = json.loads(order_text)
    name = os.path.join(order["folder"], program) if "/" in program else program
    path = shutil.which(name, os.F_OK, order["environment"].get("PATH", os.defpath))
    if path is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), program)
    return path


def _run(connection: socket.socket, is_control: bool) -> None:
    with connection, connection.makefile("rb") as lines:
        streams = socket.recv_fds(connection, 1, 3)[1]
        order = json.loads(lines.readline())
        try:
            process = None if is_control else _start(order, streams)
        finally:
            for descriptor in streams:
                os.close(descriptor)
        if process is not None:
            _thread.start_new_thread(_pass_signals, (connection.dup(), process))
        connection.sendall(str(0 if process is None else process.wait()).encode())


def _start(order: dict[str, Any], streams: list[int]) -> Popen[bytes]:
    command, program = order["command"], order["program"]
    if not os.access(program, os.X_OK):
        # The folder of the project's console scripts is mounted so that nothing in it can be started directly.
        command, program = [sys.executable, program, *command[1:]], sys.executable
    stdin, stdout, stderr = streams
    return Popen(command, -1, program, stdin, stdout, stderr, cwd=order["folder"], env=order["environment"])


def _pass_signals(connection: socket.socket, process: Popen[bytes]) -> None:
    """The connection ends when the relay does, as it would if a test killed it."""
    with connection:
        while number := connection.recv(1):
            process.send_signal(number[0])
    process.send_signal(signal.SIGKILL)
