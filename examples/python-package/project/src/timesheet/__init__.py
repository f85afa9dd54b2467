"""Hours worked, and what they earn."""

from .pay import wage
from .sheet import ClockError, Shift, Timesheet

__all__ = ["ClockError", "Shift", "Timesheet", "wage"]
