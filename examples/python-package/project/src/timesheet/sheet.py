"""One person's shifts."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime, timedelta


class ClockError(ValueError):
    """Clocking in or out at a time when that makes no sense."""


@dataclass(frozen=True)
class Shift:
    day: date
    length: timedelta


class Timesheet:
    def __init__(self) -> None:
        self.shifts: list[Shift] = []
        self._start: datetime | None = None

    @property
    def hours(self) -> float:
        return sum(shift.length / timedelta(hours=1) for shift in self.shifts)

    def clock_in(self, time: datetime) -> None:
        if self._start is not None:
            raise ClockError("already clocked in")
        self._start = time

    def clock_out(self, time: datetime) -> Shift:
        if self._start is None or time < self._start:
            raise ClockError("not clocked in at that time")
        shift = Shift(self._start.date(), time - self._start)
        self.shifts.append(shift)
        self._start = None
        return shift
