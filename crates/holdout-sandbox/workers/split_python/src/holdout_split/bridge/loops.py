"""Keeps two asyncio event loops in step.

The side whose own loop is running leads. The other side makes a loop that follows: it counts as running, but does a
round of work only when the leader asks for one. So the two never run at once, as in one process.
"""

from __future__ import annotations

import _thread
import sys
from typing import Any

from .peer import Note, Peer

__tracebackhide__ = __unittest = True

# How often a follower gets a round while its tasks wait, because a socket or a thread may have woken one.
_POLL_SECONDS = 0.002


def running_loop() -> Any:
    get_loop = getattr(sys.modules.get("asyncio.events"), "_get_running_loop", None)
    return None if get_loop is None else get_loop()


class _ThreadState(_thread._local):
    announced: Any = None
    follower: Any = None
    next_round: Any = None


class Loops:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._thread = _ThreadState()
        self._leaders: dict[int, Any] = {}
        self._followers: dict[int, Any] = {}
        peer.note_sources.append(self._note_changes)
        peer.note_handlers.update(lead=self._follow, loop_closed=self._close, wake=self._plan_round)
        peer.operations["round"] = self.do_round
        peer.extra_tags["loop"] = lambda _decoder: running_loop()

    def stop_following(self) -> None:
        self._follow(None)

    def _note_changes(self, notes: list[Note]) -> None:
        state = self._thread
        running = running_loop()
        leader = None if running is state.follower else running
        if leader is not state.announced:
            state.announced = leader
            for key, loop in list(self._leaders.items()):
                if loop.is_closed():
                    del self._leaders[key]
                    notes.append(("loop_closed", key))
            if leader is not None:
                self._leaders[id(leader)] = leader
            notes.append(("lead", None if leader is None else id(leader)))
        if state.follower is not None:
            notes.append(("wake", _seconds_until_work(state.follower)))

    def _follow(self, key: int | None) -> None:
        state = self._thread
        if running_loop() is not state.follower or (key is None and state.follower is None):
            # This thread runs a loop of its own.
            return
        import asyncio

        if key is not None and key not in self._followers:
            self._followers[key] = asyncio.SelectorEventLoop()
        state.follower = None if key is None else self._followers[key]
        asyncio._set_running_loop(state.follower)

    def _close(self, key: int) -> None:
        follower = self._followers.pop(key, None)
        if follower is not None and not follower.is_running():
            import asyncio

            for task in asyncio.all_tasks(follower):
                task._log_destroy_pending = False  # type: ignore[attr-defined]
            follower.close()

    def _plan_round(self, seconds: float | None) -> None:
        state = self._thread
        if state.next_round is not None:
            state.next_round.cancel()
            state.next_round = None
        loop = state.announced
        if seconds is not None and loop is not None and not loop.is_closed():
            # A test may have put a spy on the loop's own methods.
            ask = (self._peer.request, "round")
            if seconds > 0:
                state.next_round = type(loop).call_at(loop, loop.time() + seconds, *ask)
            else:
                state.next_round = type(loop).call_soon(loop, *ask)

    def do_round(self) -> None:
        follower = self._thread.follower
        if follower is None or follower.is_running():
            return
        import asyncio

        asyncio._set_running_loop(None)
        follower.stop()
        try:
            follower.run_forever()
        finally:
            asyncio._set_running_loop(self._thread.follower)


def _seconds_until_work(loop: Any) -> float | None:
    if loop._ready:
        return 0.0
    # A loop always watches one socket of its own.
    may_be_woken = len(loop._selector.get_map()) > 1 or sys.modules["asyncio"].all_tasks(loop)
    waits = [_POLL_SECONDS] if may_be_woken else []
    if loop._scheduled:
        waits.append(max(0.0, loop._scheduled[0].when() - loop.time()))
    return min(waits, default=None)
