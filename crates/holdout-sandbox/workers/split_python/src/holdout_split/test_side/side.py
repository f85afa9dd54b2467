"""Sets up the tests' end of the bridge, and marks where each test and each shared fixture begins and ends."""

from __future__ import annotations

import os
import sys
import time
from os import getcwd
from typing import Any

from .. import project
from ..bridge.errors import BridgeError, PeerGone
from ..bridge.proxies import MirrorType, facts_of
from ..bridge.wire import Connection, Listener
from ..guard import reading
from ..guard.scopes import Scope
from ..job import Job
from ..runners.events import Fatal
from ..runners.side import Ending, Side
from . import doctests, evaluating, processes
from .files import Files
from .importer import Importer, note_removed_modules
from .output import MAX_BYTES, Output
from .patches import Patches
from .peer import TestPeer
from .settings import Settings

__tracebackhide__ = __unittest = True


def _connect(job: Job) -> Connection:
    """Waits for the code's container. The host keeps the deadline."""
    while True:
        try:
            return Connection.to(f"{job.shared}/code")
        except PeerGone:
            if os.path.exists(f"{job.shared}/unsafe"):
                with open(f"{job.shared}/unsafe", encoding="utf-8") as file:
                    raise Fatal("sandbox", f"symbolic links cannot be forbidden ({file.read(500)})") from None
            if os.path.exists(f"{job.shared}/ended"):
                raise Fatal("crashed", "the code's process ended before it was used") from None
            time.sleep(0.005)


def _working_folder() -> str | None:
    try:
        return getcwd()
    except FileNotFoundError:
        return None


class SplitSide(Side):
    def __init__(self, job: Job, events_descriptor: int) -> None:
        super().__init__(job)
        project.use_shared_temporary_folder(job)
        # Bytecode would be a copy of the tests that the guard does not know of.
        sys.dont_write_bytecode = True
        self._peer = peer = TestPeer(job)
        self._guard = peer.guard
        self._test_scope: Scope | None = None
        self._first_folder: str | None = None
        self._outer: list[tuple[Scope, str]] = []
        peer.serve_threads(Listener(f"{job.shared}/tests"))
        peer.use_connection(_connect(job))

        self._output = Output(peer)
        Files(peer)
        processes.install(peer)
        evaluating.install()
        self._importer = Importer(peer)
        self._patches = Patches(peer, self._importer)
        Settings(peer, self._importer)
        self._importer.after_import("doctest", doctests.install)
        self._importer.after_import("filecmp", reading.make_filecmp_read)
        for name in ("unittest.mock", "mock.mock"):
            self._importer.after_import(name, peer.guard.mocks.watch_creation)
        self._importer.after_import("numpy", peer.guard.arrays.watch_numpy)
        self._importer.after_import("numpy.testing._private.utils", peer.guard.arrays.watch_assertions)
        self._importer.after_import("sqlite3", peer.guard.reading.watch_sqlite)
        self._importer.install()
        peer.guard.watch_interpreter(events_descriptor)

    def before_first_import(self) -> None:
        self._importer.move_to_front()

    def begin_test(self, test_id: str) -> None:
        super().begin_test(test_id)
        self._guard.begin_test(test_id)
        self._output.bytes_left = MAX_BYTES
        self._first_folder, self._peer.has_code_moved = _working_folder(), False
        self._test_scope = self._guard.scopes.current = self._guard.scopes.open()
        self._peer.queued_notes.append(("begin", self.seed_for(test_id), self.job.is_control))

    def after_passing(self) -> None:
        self._guard.comparisons.check_unasked()

    def before_teardown(self) -> None:
        self._guard.allow_clean_up()

    def end_test(self) -> Ending:
        peer, guard = self._peer, self._guard
        round_trips, was_written_to = guard.round_trips, bool(guard.access.written)
        guard.forget_test()
        peer.streams.restore()
        note_removed_modules(self._importer.loaded)
        peer.loops.stop_following()
        # This sends what the test's teardown has undone. It also shows whether the code's process has survived.
        self._tell(("end",))
        if peer.has_code_moved and _working_folder() != self._first_folder and not guard.ledger.allows("left folder"):
            guard.ledger.record("the code left the tests in another working folder")
        peer.recent.clear()
        self._patches.forget_undone()
        guard.ledger.test_id = ""
        guard.scopes.current = guard.scopes.lasting
        self.close_scope(self._test_scope)
        peer.methods = {key: method for key, method in peer.methods.items() if peer.exports.has(method)}
        peer.queued_notes.append(("release", *peer.imports.take_unused()))
        return Ending(guard.ledger.take_refusal(), round_trips, was_written_to)

    def open_scope(self) -> Scope:
        return self._guard.scopes.open()

    def enter_scope(self, scope: Any) -> None:
        guard = self._guard
        self._outer.append((guard.scopes.current, guard.ledger.test_id))
        guard.scopes.current, guard.ledger.test_id = scope, ""
        if self.job.is_control:
            self._peer.queued_notes.append(("control", False))

    def leave_scope(self) -> None:
        guard = self._guard
        guard.scopes.current, guard.ledger.test_id = self._outer.pop()
        if self.job.is_control and not self._outer:
            self._peer.queued_notes.append(("control", True))

    def close_scope(self, scope: Any) -> None:
        self._guard.scopes.close(scope)

    def take_refusal(self) -> str | None:
        self._guard.round_trips = 0
        return self._guard.ledger.take_refusal()

    def take_new_permits(self) -> list[str]:
        return self._guard.ledger.take_new_permits()

    def end_of_code(self) -> str | None:
        return self._peer.end_of_code

    def check_test(self, cls: type | None, function: Any) -> None:
        self._guard.bodies.check_test(cls, function)

    def notice_skipped_part(self) -> None:
        if not self._guard.ledger.allows("skipped part"):
            self._guard.ledger.record("a subtest was skipped, which it is not beside the trusted code")

    def is_enum_member(self, value: Any) -> bool:
        return type(type(value)) is MirrorType and facts_of(type(value)).is_enum

    def code_traceback(self, error: BaseException) -> str:
        frames = object.__getattribute__(error, "__dict__").get("__holdout_frames__")
        if not frames:
            return ""
        try:
            text = self._peer.request("format_frames", frames)
        except Exception:
            return ""
        return f"\n\nIn the code (most recent call last):\n{text}" if type(text) is str else ""

    def _tell(self, note: tuple[Any, ...]) -> None:
        self._peer.queued_notes.append(note)
        try:
            self._peer.request("sync")
        except BridgeError:
            # The peer has recorded it.
            return
        except BaseException as error:
            self._guard.ledger.record(f"the code raised {type(error).__name__} between two tests")
