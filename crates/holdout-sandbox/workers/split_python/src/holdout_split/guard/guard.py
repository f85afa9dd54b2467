"""Holds the rules together. Every request of the code's passes `check_request` before anything is done for it.

The notes that ride on a message name no object to act on. Each handler of one checks its own arguments.
"""

from __future__ import annotations

import sys
import types
from typing import Any, Callable

from ..bridge.errors import PeerGone
from ..bridge.peer import Peer
from .access import Access
from .arrays import Arrays
from .bodies import Bodies
from .comparisons import Comparisons
from .execution import Execution
from .ledger import Ledger
from .mocks import Mocks
from .reading import Reading
from .scopes import Scopes
from .swallowing import Swallowing

__tracebackhide__ = __unittest = True

# These name no object of the tests', or check their own arguments.
_WITHOUT_TARGET = frozenset(["sync", "describe", "warn", "round", "await", "awaited", "cancel", "cancel_await"])
_ROUND_TRIPS_TO_CLEAN_UP = 1000


class Guard:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self.ledger = Ledger(peer.job.permits)
        self.access = Access(self.ledger)
        self.bodies = Bodies(self.ledger)
        self.comparisons = Comparisons(peer, self.ledger)
        self.execution = Execution(peer.job, self.ledger)
        self.reading = Reading(peer.job, self.ledger)
        self.mocks = Mocks(self.ledger, self.reading)
        self.arrays = Arrays(self.ledger, self.reading)
        self.scopes = Scopes(peer)
        self.swallowing = Swallowing(self.ledger)
        self._most_round_trips = peer.job.max_round_trips
        self.round_trips = 0

    def watch_interpreter(self, events_descriptor: int) -> None:
        self.reading.events_descriptor = events_descriptor
        checks: dict[str, Callable[..., None]] = {**self.execution.checks, "open": self.reading.check_open}
        checks.update(dict.fromkeys(["os.rename", "os.link", "os.symlink"], self.reading.check_move))
        checks["sqlite3.connect"] = self.reading.check_database

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in checks:
                checks[event](*arguments)

        sys.addaudithook(audit)

    def check_request(self, operation: str, arguments: list[Any]) -> None:
        if self.arrays.is_numpy_loaded:
            self.arrays.check_request(operation, arguments)
        if operation in _WITHOUT_TARGET:
            return
        target = arguments[0]
        self.check_handed(target)
        if operation in ("getattr", "namespace_item"):
            self.access.check_read(target, arguments[1])
        elif operation == "special":
            _, name, start, _keywords, *values = arguments
            if start is not None or type(name) is not str:
                self.ledger.refuse("the code asked for a special method in a way that the bridge never does")
            self.access.check_special(target, name, values)
            self._check_call(target, values)
        elif operation == "call":
            self.access.check_use(target)
            self._check_call(target, arguments[2:])
        elif operation in ("copy", "subscript", "namespace_names"):
            self.access.check_use(target)
        else:
            self.ledger.refuse("the code asked for an unknown operation")

    def _check_call(self, function: Any, arguments: list[Any]) -> None:
        while type(function) is types.MethodWrapperType:
            function = function.__self__
        self.access.check_call(function, arguments)
        self.reading.check_sql(function, arguments)

    def check_awaited(self, result: Any) -> None:
        """The result arrived while the test was suspended. Only now is the line of its `await` known."""
        if self.mocks.are_in_use:
            self.mocks.check_answer("await", result)
        if self.arrays.is_numpy_loaded:
            self.arrays.check_answer("await", (), result)

    def check_handed(self, target: Any) -> None:
        if not self._peer.exports.has(target):
            self.ledger.refuse("the code asked about an object that the tests did not hand to it")

    def count_round_trip(self, *, is_codes: bool) -> None:
        """Past the limit a test fails. It still gets a few round trips, so that it can undo its patches."""
        self.round_trips += 1
        most = self._most_round_trips
        excess = self.round_trips - most
        if excess == 1 or excess > _ROUND_TRIPS_TO_CLEAN_UP:
            reason = f"the test makes more than {most:,} round trips to the code"
            if is_codes and excess > 10 * _ROUND_TRIPS_TO_CLEAN_UP:
                raise PeerGone(reason)
            self.ledger.refuse(reason)

    def allow_clean_up(self) -> None:
        self.round_trips = min(self.round_trips, self._most_round_trips + 1)

    def begin_test(self, test_id: str) -> None:
        self.forget_test()
        self.ledger.test_id = test_id

    def forget_test(self) -> None:
        self.round_trips = 0
        self.access.written.clear()
        self.comparisons.unasked.clear()
        self.comparisons.committed.clear()
        self.comparisons.first_values.clear()
        self.access.copies.clear()
        self.execution.forget_texts()
        self.arrays.converted.clear()
        self.mocks.forget_test()
        self.reading.counts.clear()
