"""Stands in the test container for a process that runs in the code's. It passes on streams, signals and the exit.

Its arguments are the socket of the code's container, and the order as JSON. The code gets new pipes, and never one of
this container's own descriptors, which could be a file that the runner reads.
"""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import sys
import threading


def copy(source: int, target: int) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(source, 1 << 16):
            while data:
                data = data[os.write(target, data) :]
    os.close(source)
    os.close(target)


def main() -> None:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(sys.argv[1])
    # With one pipe for both, the lines of stdout and stderr keep their order.
    is_merged = os.path.sameopenfile(1, 2)
    inputs, outputs, errors = os.pipe(), os.pipe(), os.pipe()
    socket.send_fds(connection, [b"\n"], [inputs[0], outputs[1], outputs[1] if is_merged else errors[1]])
    connection.sendall(sys.argv[2].encode() + b"\n")
    for descriptor in (inputs[0], outputs[1], errors[1]):
        os.close(descriptor)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, lambda received, _frame: connection.send(bytes([received])))

    threading.Thread(target=copy, args=(0, inputs[1]), daemon=True).start()
    readers = [threading.Thread(target=copy, args=ends) for ends in ((outputs[0], 1), (errors[0], 2))]
    for reader in readers:
        reader.start()
    status = int(connection.recv(16) or -signal.SIGKILL)
    for reader in readers:
        reader.join()
    if status < 0:
        with contextlib.suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


if __name__ == "__main__":
    main()
