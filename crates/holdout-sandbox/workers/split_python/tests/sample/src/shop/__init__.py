"""A package that uses every mechanism of the bridge."""

import contextlib
import dataclasses
import datetime
import enum
import logging
import os
import random
import sys
import threading
import time
import warnings

log = logging.getLogger("shop")
RATE = 2


class ShopError(ValueError):
    def __init__(self, message, code):
        super().__init__(message)
        self.code = code


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2


@dataclasses.dataclass
class Item:
    name: str
    price: int


class Cart:
    """Holds items.

    >>> len(Cart())
    0
    """

    def __init__(self, *items):
        self.items = list(items)

    def __len__(self):
        return len(self.items)

    def __iter__(self):
        return iter(self.items)

    def __contains__(self, item):
        return item in self.items

    def __eq__(self, other):
        return self.items == list(other) if isinstance(other, (Cart, list)) else NotImplemented

    def __add__(self, item):
        return Cart(*self.items, item)

    def total(self):
        return sum(map(self.price_of, self.items))

    def price_of(self, item):
        return item.price


def add(a, b):
    """Adds.

    >>> add(1, 2)
    3
    """
    return a + b


def same(value):
    return value


def fail():
    raise ShopError("sold out", 7) from KeyError("stock")


def call(function, *args):
    return function(*args)


def call_in_threads(function, count):
    threads = [threading.Thread(target=function, args=(number,)) for number in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def sort_in_place(values):
    values.sort()


def count_up(limit):
    yield from range(limit)


@contextlib.contextmanager
def visit(events):
    events.append("in")
    try:
        yield
    finally:
        events.append("out")


def taxed(price):
    return price * RATE


def surroundings():
    return os.environ.get("SHOP"), os.getcwd(), sys.argv[1:]


def clock():
    return time.time()


def today():
    return datetime.date.today()


def draw():
    return random.random()


def speak():
    print("printed")
    os.write(2, b"written")
    log.info("logged %s", 1)
    warnings.warn("warned", DeprecationWarning, stacklevel=2)


def ask():
    return input()


def save(path):
    path.write_text("saved")


def name_of_member(member):
    return member.name if isinstance(member, enum.Enum) else None


@contextlib.contextmanager
def inside(folder):
    before = os.getcwd()
    os.chdir(folder)
    yield
    os.chdir(before)


class Stock(dict):
    pass


class Queue(list):
    pass


class Till(logging.Handler):
    pass


def restock_last(cart):
    cart.items[-1]["count"] += 1


def stock(cart):
    return sum(sum(shelf.values()) for shelf in cart.items)
