"""Frames messages on a Unix socket: four bytes of length, and then JSON.

A test may patch `json`, `select` or `socket`, so all that is needed from them is looked up once, here.
"""

from __future__ import annotations

import _json
import json
import struct
from _socket import AF_UNIX, SOCK_STREAM, socket
from os import sched_yield
from select import POLLIN, poll
from typing import Any

from .errors import BridgeError, PeerGone

MAX_FRAME_BYTES = 32 << 20
_FIRST_READ_BYTES = 16 << 10
_POLLS = 100
_LENGTH = struct.Struct(">I")

_write_json = _json.make_encoder(None, repr, _json.encode_basestring, None, ":", ",", False, False, True)
_read_json = _json.make_scanner(json.JSONDecoder())  # type: ignore[arg-type]


def to_frame(message: list[Any]) -> bytes:
    data = "".join(_write_json(message, 0)).encode("utf-8", "surrogatepass")
    if len(data) > MAX_FRAME_BYTES:
        raise BridgeError(f"a value is past the limit of {MAX_FRAME_BYTES >> 20} MiB")
    return _LENGTH.pack(len(data)) + data


def parse(body: bytes | bytearray) -> tuple[str, list[Any], list[Any]]:
    """Reads the JSON of a frame. Gives the kind of the message, its values and its notes."""
    try:
        text = body.decode("utf-8", "surrogatepass")
        message, end = _read_json(text, 0)
    except (ValueError, StopIteration, RecursionError):
        raise PeerGone("the other side sent a frame that is not JSON") from None
    if end == len(text) and type(message) is list and len(message) == 3:
        kind, values, notes = message
        if type(kind) is str and type(values) is list and type(notes) is list:
            return kind, values, notes
    raise PeerGone("the other side sent a frame that is no message")


class Connection:
    """One thread's line to the other process. The two ends take turns to send."""

    # How many are open in this process.
    count = 0

    def __init__(self, stream: socket) -> None:
        Connection.count += 1
        stream.settimeout(None)
        self.stream = stream
        poller = poll()
        poller.register(stream.fileno(), POLLIN)
        self._has_data = poller.poll
        # While this is true, it is the other end's turn.
        self.is_waiting = False

    @classmethod
    def to(cls, path: str) -> Connection:
        stream = socket(AF_UNIX, SOCK_STREAM)
        try:
            stream.connect(path)
        except OSError:
            stream.close()
            raise PeerGone("the other side does not listen") from None
        return cls(stream)

    def __del__(self) -> None:
        Connection.count -= 1
        self.stream.close()

    def send(self, frame: bytes) -> None:
        self.is_waiting = True
        try:
            self.stream.sendall(frame)
        except ConnectionError:
            raise PeerGone("the other side's process ended") from None

    def receive(self) -> tuple[str, list[Any], list[Any]]:
        if Connection.count == 1:
            self._poll_briefly()
        data = self._read(_FIRST_READ_BYTES)
        while len(data) < _LENGTH.size:
            data += self._read(_FIRST_READ_BYTES)
        (length,) = _LENGTH.unpack_from(data)
        if length > MAX_FRAME_BYTES:
            raise PeerGone(f"the other side sent a frame past the limit of {MAX_FRAME_BYTES >> 20} MiB")
        body = bytearray(data[_LENGTH.size :])
        while len(body) < length:
            body += self._read(length - len(body))
        if len(body) > length:
            raise PeerGone("the other side sent a frame out of turn")
        self.is_waiting = False
        return parse(body)

    def _poll_briefly(self) -> None:
        """Waking a sleeping processor takes longer than most answers do. Yielding keeps this cheap on a busy one."""
        for _ in range(_POLLS):
            if self._has_data(0):
                return
            sched_yield()

    def _read(self, most: int) -> bytes:
        try:
            data = self.stream.recv(min(most, 1 << 20))
        except ConnectionError:
            data = b""
        if not data:
            raise PeerGone("the other side's process ended")
        return data


class Listener:
    def __init__(self, path: str) -> None:
        self._stream = socket(AF_UNIX, SOCK_STREAM)
        self._stream.bind(path)
        self._stream.listen(128)

    def accept(self) -> Connection:
        descriptor, _ = self._stream._accept()  # type: ignore[attr-defined]
        return Connection(socket(fileno=descriptor))
