"""Pay for a week's work."""

from datetime import timedelta
from decimal import ROUND_HALF_UP, Decimal

SECOND = timedelta(seconds=1)
REGULAR_HOURS = 40


def wage(worked: timedelta, hourly: Decimal, *, overtime: Decimal = Decimal("1.5")) -> Decimal:
    """Hours past the regular week are paid `overtime` times over."""
    if worked < timedelta():
        raise ValueError("the time worked cannot be negative")
    hours = Decimal(worked // SECOND) / 3600
    extra = max(hours - REGULAR_HOURS, 0)
    return ((hours - extra + extra * overtime) * hourly).quantize(Decimal("0.01"), ROUND_HALF_UP)
