"""The classes that the Python vectors use. samples.cjs has the same classes for Node."""

import collections
import dataclasses
import enum
import functools
import io


class Point:
    def __init__(self, x):
        self.x = x


class Marker:
    pass


class Money:
    def __init__(self, cents):
        self._cents = cents

    @property
    def cents(self):
        return self._cents


class Signed(Money):
    @property
    def negated(self):
        return Signed(-self._cents)


class Secret:
    def __init__(self, value):
        self._value = value

    def reveal(self):
        return self._value


class Label(Secret):
    def __str__(self):
        return f"label {self._value}"


class Bag(Secret):
    def __iter__(self):
        return iter(self._value)


class Compared(Secret):
    unit = "EUR"

    def __init__(self, value):
        super().__init__(value)
        self._cache = object()

    def __eq__(self, other):
        return self._value == other._value


class Broken(Point):
    @property
    def ratio(self):
        raise TypeError("no ratio")


class Holder(Point):
    @property
    def secret(self):
        return Secret(1)


class Link:
    def __init__(self, value, following=None):
        self.value = value
        self._following = following

    @property
    def next(self):
        return self._following


class Cached(Point):
    @functools.cached_property
    def double(self):
        return 2 * self.x

    def grow(self):
        self.x += 1
        return self


class Page(list):
    def __init__(self, items, total):
        super().__init__(items)
        self.total = total


class Denied(Exception):
    def __init__(self, code):
        super().__init__(f"denied: {code}")
        self.code = code


class Refused(Exception):
    pass


class Colour(enum.Enum):
    RED = 1


class Level(enum.IntEnum):
    HIGH = 1


@dataclasses.dataclass
class Account:
    owner: str
    _balance: int = 0


Pair = collections.namedtuple("Pair", "left right")


def ring():
    link = Link(1)
    link._following = link
    return link


def chain(values):
    first = None
    for value in reversed(values):
        first = Link(value, first)
    return first


def loop():
    items = []
    items.append(items)
    return items


def after_reading(value):
    assert value.double
    return value


def written_stream(text):
    stream = io.StringIO()
    stream.write(text)
    return stream
