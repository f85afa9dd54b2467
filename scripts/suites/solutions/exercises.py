"""Solutions of the Exercism exercises in the conformance check."""

import re
from collections import Counter, deque

EARTH_YEAR_SECONDS = 31_557_600
ORBITS = {
    "Mercury": 0.2408467,
    "Venus": 0.61519726,
    "Earth": 1.0,
    "Mars": 1.8808158,
    "Jupiter": 11.862615,
    "Saturn": 29.447498,
    "Uranus": 84.016846,
    "Neptune": 164.79132,
}


class Refusal(Exception):
    pass


def ensure(condition: bool, message: str) -> None:
    if not condition:
        raise Refusal(message)


class BankAccount:
    def __init__(self) -> None:
        self._is_open = False
        self._balance = 0

    @property
    def balance(self) -> int:
        ensure(self._is_open, "account not open")
        return self._balance

    def open(self) -> None:
        ensure(not self._is_open, "account already open")
        self._is_open = True

    def close(self) -> None:
        self._balance -= self.balance
        self._is_open = False

    def deposit(self, amount: int) -> None:
        ensure(amount > 0, "amount must be greater than 0")
        self._balance = self.balance + amount

    def withdraw(self, amount: int) -> None:
        ensure(amount > 0, "amount must be greater than 0")
        ensure(amount <= self.balance, "amount must be less than balance")
        self._balance -= amount


class CircularBuffer:
    def __init__(self, capacity: int) -> None:
        self._items: deque[int] = deque(maxlen=capacity)

    def read(self) -> int:
        ensure(len(self._items) > 0, "the buffer is empty")
        return self._items.popleft()

    def write(self, item: int) -> None:
        ensure(len(self._items) != self._items.maxlen, "the buffer is full")
        self._items.append(item)

    def overwrite(self, item: int) -> None:
        self._items.append(item)

    def clear(self) -> None:
        self._items.clear()


def square(number: int) -> int:
    ensure(1 <= number <= 64, "square must be between 1 and 64")
    return 1 << (number - 1)


def total() -> int:
    return (1 << 64) - 1


def age(planet: str, seconds: int) -> float:
    ensure(planet in ORBITS, "not a planet")
    return seconds / EARTH_YEAR_SECONDS / ORBITS[planet]


def count_words(sentence: str) -> Counter[str]:
    return Counter(re.findall(r"[a-z0-9]+(?:'[a-z]+)?", sentence.lower()))
