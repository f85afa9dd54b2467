import collections
import copy
import dataclasses
import datetime
import decimal
import enum
import inspect
import itertools
import json
import logging
import operator
import pathlib
import pickle
import threading
import weakref
from unittest import mock

import numpy
import pytest
import shop
from hypothesis import given, strategies
from shop import Cart, Item

VALUES = [
    10**5000,
    float("inf"),
    "\ud800\0",
    b"\xff",
    (1, [2], {3: {4}}),
    datetime.datetime(2020, 1, 2, 3, tzinfo=datetime.timezone.utc, fold=1),
    decimal.Decimal("1.10"),
    pathlib.Path("a/b"),
    collections.OrderedDict(b=1, a=2),
]


@pytest.mark.parametrize("position", range(len(VALUES)))
def test_a_standard_value_keeps_its_type(position):
    (result,) = shop.same([VALUES[position]]).copy()
    assert type(result) is type(VALUES[position])
    assert result == VALUES[position]


@given(strategies.lists(strategies.integers()))
def test_hypothesis(numbers):
    assert shop.add(numbers, []) == numbers


def test_identity():
    for value in (object(), [], (1, 2), Cart(), len, test_identity):
        assert shop.same(value) is value


def test_a_list_that_holds_itself():
    loop = []
    loop.append(loop)
    assert shop.same(loop) is loop


def test_a_changed_argument():
    values = [2, 1]
    shop.sort_in_place(values)
    assert values == [1, 2]


def test_a_changed_result():
    cart = Cart()
    cart.items.append(Item("pen", 2))
    assert cart.total() == 2


def test_a_change_to_one_of_many_containers_that_have_long_been_left_alone():
    shelves = [{"count": 0} for _ in range(100)]
    cart = Cart(*shelves)
    for count in (1, 2, 3):
        assert {shop.stock(cart) for _ in range(60)} == {11 * (count - 1)}
        shelves[0][count] = 10
        assert shop.stock(cart) == 11 * count - 1
        assert len({shop.stock(cart) for _ in range(60)}) == 1
        shop.restock_last(cart)
        assert shelves[-1] == {"count": count}


def test_a_container_that_has_long_been_left_alone_still_lets_go_of_its_items():
    class Bag: ...

    bags = [Bag()]
    bag = weakref.ref(bags[0])
    shelves = [{"count": 0} for _ in range(100)]
    cart, other = Cart(*shelves), Cart(bags)
    assert {shop.stock(cart) for _ in range(60)} == {0}
    del bags, other
    assert {shop.stock(cart) for _ in range(10)} == {0}
    assert bag() is None


def test_an_exception():
    with pytest.raises(ValueError, match="sold out") as caught:
        shop.fail()
    assert isinstance(caught.value, shop.ShopError)
    assert caught.value.code == 7
    assert type(caught.value.__cause__) is KeyError


def test_an_exception_of_a_callback():
    with pytest.raises(ZeroDivisionError):
        shop.call(lambda: 1 / 0)


def test_operators():
    cart = Cart(1) + 2
    assert cart == [1, 2]
    assert cart != [2, 1]
    assert cart == Cart(1, 2)
    assert 2 in cart
    assert 3 not in cart


def test_a_generator_and_a_context_manager():
    events = []
    with shop.visit(events):
        events += shop.count_up(2)
    assert events == ["in", 0, 1, "out"]


def test_a_subclass_with_a_mixin():
    class Discount:
        def price_of(self, item):
            return super().price_of(item) - self.discount

    class Sale(Discount, Cart):
        def __init__(self, discount, *items):
            super().__init__(*items)
            self.discount = discount

    sale = Sale(1, Item("pen", 3))
    assert sale.total() == 2
    assert isinstance(sale, Cart)
    assert isinstance(sale, Discount)


@pytest.mark.parametrize("size", list(shop.Size))
def test_an_enum_of_the_code(size):
    assert shop.Size(size.value) is size


def test_an_enum_of_the_tests():
    colour = enum.Enum("Colour", "RED")
    assert shop.name_of_member(colour.RED) == "RED"
    assert shop.same(colour.RED) is colour.RED


def test_a_mock():
    function = mock.Mock(return_value=4)
    assert shop.call(function, 1) == 4
    function.assert_called_once_with(1)


def test_introspection():
    assert list(inspect.signature(shop.add).parameters) == ["a", "b"]
    assert dataclasses.asdict(Item("pen", 2)) == {"name": "pen", "price": 2}


def test_pickle_copy_and_eval():
    item = Item("pen", 2)
    for other in (pickle.loads(pickle.dumps([item]))[0], copy.deepcopy(item), eval(repr(item))):
        assert other is not item
        assert (other.name, other.price) == ("pen", 2)


def test_threads():
    meeting = threading.Barrier(3, timeout=30)
    sums = []
    shop.call_in_threads(lambda number: (meeting.wait(), sums.append(shop.add(number, 1))), 3)
    assert sorted(sums) == [1, 2, 3]


def test_numpy():
    values = numpy.array([2.0, 1.0])
    shop.sort_in_place(values)
    numpy.testing.assert_array_equal(shop.add(values, 1), [2, 3])
    assert type(shop.add(numpy.int8(1), numpy.int8(1))) is numpy.int8


@pytest.mark.parametrize("number", [1, 2])
def test_a_shared_fixture(doubler, number):
    assert shop.call(doubler.items[0], number) == number * 2


def test_subclasses_of_containers_stay_current():
    stock, queue = shop.Stock(), shop.Queue([1])
    stock["pen"] = 2
    queue.append(2)
    assert json.dumps([stock, shop.Stock()]) == '[{"pen": 2}, {}]'
    assert operator.add([0], queue) == [0, 1, 2]


def test_an_iterator_is_not_taken_for_one_that_can_be_copied():
    first, second = itertools.tee(shop.count_up(2))
    assert list(first) == list(second) == [0, 1]


def test_a_subclass_of_a_standard_class():
    assert isinstance(shop.Till(), logging.Handler)
