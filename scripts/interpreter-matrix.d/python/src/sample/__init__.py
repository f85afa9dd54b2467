import platform
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass
class Counter:
    count: int

    def add(self, amount: int) -> int:
        if amount < 0:
            raise ValueError("a counter only goes up")
        self.count += amount
        return self.count


def version() -> str:
    return platform.python_version()


def describe(value: object) -> list[object]:
    """The type shows that a tagged value arrived as the real thing, which an echo alone would not."""
    return [type(value).__name__, value]


def count_to(last: int) -> Iterator[int]:
    yield from range(1, last + 1)
