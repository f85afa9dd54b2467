"""Awaits an object of the other side.

Each task that awaits across the bridge gets a partner task on the other side, which awaits for it. One partner serves
all of a task's awaits, so the code sees the same `current_task()` and context variables throughout.
"""

from __future__ import annotations

import itertools
from collections.abc import Generator
from typing import Any, Callable, ClassVar

from . import link
from .errors import BridgeError
from .loops import Loops, running_loop
from .peer import Peer

__tracebackhide__ = __unittest = True

# A partner wakes through a shield, which takes a round more than a plain future.
_ROUNDS_TO_WAKE = 2


def _steps_of(coroutine: Any) -> Any:
    """Gives the generator that drives the stand-in for a coroutine, as a task drives a real one."""
    state = object.__getattribute__(coroutine, "__dict__")
    if "steps" not in state:
        state["steps"] = link.peer.awaiting.wait_for(coroutine)
    return state["steps"]


def _send(coroutine: Any, value: Any) -> Any:
    return _steps_of(coroutine).send(value)


def _close(coroutine: Any) -> None:
    link.peer.request("getattr", coroutine, "close")()


def _throw(coroutine: Any, *error: Any) -> Any:
    if "steps" not in object.__getattribute__(coroutine, "__dict__"):
        _close(coroutine)
    return _steps_of(coroutine).throw(*error)


class _Waiter:
    """A task of this side, while it has a partner."""

    def __init__(self, number: int, task: Any) -> None:
        self.number = number
        self.task = task
        self.wake_up: Any = None
        self.outcome: tuple[bool, Any] | None = None


class _Partner:
    def __init__(self) -> None:
        self.task: Any = None
        self.next_job: Any = None
        # Whether the other side has cancelled an await that the task has not begun yet.
        self.is_cancelled_early = False
        self.is_busy = False


class Awaiting:
    COROUTINE_METHODS: ClassVar[dict[str, Callable[..., Any]]] = {
        "send": _send,
        "throw": _throw,
        "close": _close,
    }

    def __init__(
        self,
        peer: Peer,
        loops: Loops,
        check_awaitable: Callable[[Any], None] = lambda _awaitable: None,
        check_result: Callable[[Any], None] = lambda _result: None,
    ) -> None:
        """The checks may refuse what the other side wants awaited, and what an await of this side's gives."""
        self._peer = peer
        self._loops = loops
        self._check_awaitable = check_awaitable
        self._check_result = check_result
        self._numbers = itertools.count(1)
        self._waiters: dict[int, _Waiter] = {}
        self._waiters_by_task: dict[Any, _Waiter] = {}
        self._partners: dict[int, _Partner] = {}
        peer.operations.update(
            {"await": self._start, "cancel_await": self._cancel, "awaited": self._settle, "cancel": self._cancel_task}
        )
        peer.note_handlers["task_done"] = self._end_partner

    def wait_for(self, awaitable: Any) -> Generator[Any, Any, Any]:
        loop = running_loop()
        if loop is None:
            # Something other than asyncio drives this, so each step is passed on as it is.
            return (yield from self._peer.request("special", awaitable, "__await__", None, ()))
        import asyncio

        waiter = self._waiter_for(asyncio.current_task())
        waiter.outcome = None
        self._peer.request("await", waiter.number, awaitable)
        while waiter.outcome is None:
            waiter.wake_up = loop.create_future()
            try:
                yield from waiter.wake_up
            except asyncio.CancelledError:
                if waiter.outcome is not None:
                    raise
                # The other side may handle the cancellation, so its outcome is still awaited.
                self._peer.request("cancel_await", waiter.number)
        (has_failed, result), waiter.outcome = waiter.outcome, None
        self._check_result(result)
        if has_failed:
            raise result
        return result

    def _waiter_for(self, task: Any) -> _Waiter:
        if task not in self._waiters_by_task:
            waiter = _Waiter(next(self._numbers), task)
            self._waiters[waiter.number] = self._waiters_by_task[task] = waiter
            task.add_done_callback(self._forget_task)
        return self._waiters_by_task[task]

    def _forget_task(self, task: Any) -> None:
        waiter = self._waiters_by_task.pop(task)
        del self._waiters[waiter.number]
        self._peer.queued_notes.append(("task_done", waiter.number))

    def _settle(self, number: int, has_failed: bool, result: Any, frames: Any) -> None:
        waiter = self._waiters[number]
        if has_failed:
            if not issubclass(type(result), BaseException):
                raise BridgeError("what was raised is no exception")
            self._peer.notice_raised("await", result, frames)
        waiter.outcome = (has_failed, result)
        if waiter.wake_up is not None and not waiter.wake_up.done():
            waiter.wake_up.set_result(None)

    def _cancel_task(self, number: int) -> None:
        if number in self._waiters:
            self._waiters[number].task.cancel()

    def _start(self, number: int, awaitable: Any) -> None:
        self._check_awaitable(awaitable)
        loop = running_loop()
        if loop is None:
            raise BridgeError("two event loops run at once")
        if number not in self._partners:
            partner = self._partners[number] = _Partner()
            partner.next_job = loop.create_future()
            partner.task = loop.create_task(self._work(number, partner))
        partner = self._partners[number]
        job = partner.next_job
        job.set_result([awaitable])
        # In one process, an `await` runs up to its first pause before any other task does.
        for _ in range(_ROUNDS_TO_WAKE):
            if partner.next_job is job:
                self._loops.do_round()

    def _cancel(self, number: int) -> None:
        partner = self._partners[number]
        if partner.is_busy:
            partner.task.cancel()
        else:
            partner.is_cancelled_early = True

    def _end_partner(self, number: int) -> None:
        partner = self._partners.pop(number, None)
        if partner is not None and not partner.next_job.done() and not partner.next_job.get_loop().is_closed():
            partner.next_job.set_result([])

    async def _work(self, number: int, partner: _Partner) -> None:
        import asyncio

        loop = asyncio.get_running_loop()
        while True:
            try:
                job = await asyncio.shield(partner.next_job)
            except asyncio.CancelledError:
                if number not in self._partners:
                    raise
                # Something on this side, such as a timeout, has cancelled what it takes for the other side's task.
                self._peer.request("cancel", number)
                continue
            if not job:
                return
            partner.next_job = loop.create_future()
            if partner.is_cancelled_early:
                partner.is_cancelled_early = False
                partner.task.cancel()
            partner.is_busy = True
            outcome: tuple[bool, Any, Any]
            try:
                outcome = (False, await job.pop(), ())
            except GeneratorExit:
                raise
            except BaseException as error:
                outcome = (True, error, self._peer.frames_to_send(error))
            partner.is_busy = False
            self._peer.request("awaited", number, *outcome)
            del outcome
