"""Tests the Python worker's values, with no engine. values.test.cjs holds Node's to the same vectors."""

import collections
import dataclasses
import datetime
import decimal
import fractions
import importlib
import io
import ipaddress
import json
import pathlib
import random
import sys
import tempfile
import threading
import unittest
import uuid
import zoneinfo
from xml.etree import ElementTree

HERE = pathlib.Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path[:0] = [str(HERE.parent / "src"), str(HERE)]
# These modules can be imported only once the path is set.
loader = importlib.import_module("holdout_loader")
output = importlib.import_module("holdout_output")
samples = importlib.import_module("samples")
values = importlib.import_module("holdout_values")
# The samples stand for a project's own classes.
loader.WORKSPACE = str(HERE)

MODULES = ["collections", "datetime", "fractions", "hashlib", "io", "pathlib", "re", "types", "uuid"]
SCOPE = {**vars(samples), **{name: importlib.import_module(name) for name in MODULES}}
VECTORS = [vector for vector in json.loads((HERE.parents[1] / "vectors.json").read_text("utf-8")) if "python" in vector]


def form(value):
    return json.loads(values.encode(value))


def set_attributes(self, **attributes):
    vars(self).update(attributes)


def helper(**attributes):
    """Makes an object that has these attributes and no `==`."""
    return type("Helper", (), {"__init__": set_attributes})(**attributes)


def compared_by(key):
    """Makes a class whose `==` compares `key` of its one private value, and whose `repr` tells nothing of it."""
    members = {"__eq__": lambda self, other: key(self._value) == key(other._value), "__repr__": lambda _: "Schema()"}
    return type("Schema", (samples.Secret,), members)


def canonical(written):
    """Returns a text that two forms share wherever the host could take them for equal."""
    if isinstance(written, list):
        return f"[{','.join(map(canonical, written))}]"
    if isinstance(written, dict) and written.get("$holdout") in ("set", "map"):
        return f"{written['$holdout']}{sorted(map(canonical, written['value']))}"
    if isinstance(written, dict):
        return f"object{sorted((key, canonical(item)) for key, item in written.items())}"
    return repr(float(written) + 0.0) if type(written) in (int, float) else repr(written)


def draw(rng, depth):
    """Draws a random value. Few leaves are on offer, so that many pairs of values differ in only one place."""
    small = rng.randrange(2)
    leaves = [
        None,
        small,
        str(small),
        bytes([small]),
        datetime.date(2024, 1, 1 + small),
        datetime.time(small),
        datetime.timedelta(small),
        decimal.Decimal(small + 2),
        fractions.Fraction(1, small + 2),
        complex(0, small + 1),
        range(small),
        pathlib.PurePosixPath(str(small)),
        uuid.UUID(int=small),
        samples.Compared(small),
        samples.Account("a", small),
    ]
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(leaves)
    items = [draw(rng, depth - 1) for _ in range(rng.randrange(3))]
    keyed = list(zip(rng.sample("ab", 2), items))
    makers = [
        lambda: items,
        lambda: tuple(items),
        lambda: dict(keyed),
        lambda: dict(enumerate(items)),
        lambda: collections.OrderedDict(keyed),
        lambda: collections.deque(items),
        lambda: samples.Pair(items, small),
        lambda: samples.Account("a", items),
    ]
    return rng.choice(makers)()


def differ(left, right):
    try:
        return left != right
    except AttributeError:
        return True


def compared_with_getter(getter):
    """Makes a class whose `==` compares its one private value, and whose property `value` is `getter`."""
    members = {"value": property(getter), "__eq__": lambda self, other: self._value == other._value}
    return type("Compared", (samples.Secret,), members)


class Values(unittest.TestCase):
    def test_each_vector_has_its_form_or_is_refused(self):
        for vector in VECTORS:
            with self.subTest(vector["name"]):
                value = eval(vector["python"], SCOPE)
                if "refused" in vector:
                    self.assertRaisesRegex(Exception, vector["refused"], values.encode, value)
                else:
                    self.assertEqual(form(value), vector["form"])

    def test_an_argument_is_made_from_its_form(self):
        for vector in (vector for vector in VECTORS if vector.get("argument")):
            with self.subTest(vector["name"]):
                self.assertEqual(form(values.decode(vector["form"], None)), vector["form"])

    def test_values_that_python_tells_apart_have_different_forms(self):
        rng = random.Random(1)
        by_form = {}
        for _ in range(5000):
            value = draw(rng, 2)
            first = by_form.setdefault(canonical(form(value)), value)
            self.assertFalse(differ(first, value), f"{first!r} and {value!r}")
        self.assertGreater(len(by_form), 500)

    def test_a_chain_of_properties_is_written_to_its_end(self):
        self.assertNotEqual(form(samples.chain([0] * 30 + [1])), form(samples.chain([0] * 30 + [2])))
        self.assertIn('"unseen"', json.dumps(form(samples.chain([0] * 200))))

    def test_a_property_with_no_form_is_marked_and_spares_the_fields(self):
        written = form(samples.Holder(1))["value"]
        self.assertEqual((written["fields"], written["properties"]["secret"]["$holdout"]), ({"x": 1}, "unseen"))

    def test_objects_that_all_point_at_each_other_are_written_in_bounded_room(self):
        links = [samples.Link(number) for number in range(60)]
        for link in links:
            link._following = links[: link.value] + links[link.value + 1 :][:3]
        self.assertNotIn('"unseen"', json.dumps(form(links[:8])))

    def test_state_that_a_caller_can_reach_in_any_way_tells_two_values_apart(self):
        def secret(**members):
            return type("Secret", (samples.Secret,), {"name": property(lambda _: "a"), **members})

        makers = [
            secret(
                count=property(lambda self: self._value // 2), __eq__=lambda self, other: self._value == other._value
            ),
            secret(__bool__=lambda self: bool(self._value)),
            secret(keys=lambda _: ["a"], __iter__=lambda _: iter("a"), __getitem__=lambda self, _: self._value),
            lambda number: ElementTree.fromstring(f"<price>{number}</price>"),
            lambda number: FileNotFoundError(2, "missing", str(number)),
            lambda number: samples.Refused({"status": number}),
            lambda number: datetime.datetime(2024, 1, 1, tzinfo=zoneinfo.ZoneInfo(["UTC", "Europe/London"][number])),
        ]
        for position, make in enumerate(makers):
            with self.subTest(position):
                self.assertNotEqual(form(make(0)), form(make(1)))
                self.assertEqual(form(make(1)), form(make(1)))
                self.assertNotIn('"unseen"', json.dumps(form(make(1))))

    def test_a_librarys_short_text_speaks_for_its_many_items(self):
        self.assertLess(len(values.encode(ipaddress.ip_network("10.0.0.0/8"))), 20000)

    def test_a_private_value_is_not_taken_for_a_property_that_happens_to_equal_it(self):
        members = {"yes": property(lambda _: True), "no": property(lambda _: False)}
        flag = type("Flag", (samples.Secret,), {**members, "__eq__": lambda self, other: self._value == other._value})
        self.assertNotEqual(form(flag(True)), form(flag(False)))
        shown = type("Shown", (flag,), {"value": property(lambda self: self._value)})
        self.assertNotIn("[private]", json.dumps(form(shown(True))))

    def test_a_property_with_a_default_does_not_hide_a_private_value(self):
        timeout = compared_with_getter(lambda self: self._value or 30)
        forms = [json.dumps(form(timeout(value))) for value in (None, 0, 30)]
        self.assertEqual(len(set(forms)), 3)

    def test_a_private_function_is_not_shown_by_a_property(self):
        keyed = compared_with_getter(lambda self: self._value)
        self.assertIn('"unseen"', json.dumps(form(keyed(len))))

    def test_a_private_value_with_no_form_does_not_hide_the_others(self):
        members = {"__eq__": lambda self, other: vars(self) == vars(other), "__repr__": lambda _: "Rule()"}
        rules = [type("Rule", (samples.Secret,), members)(limit) for limit in (1, 2)]
        for rule in rules:
            rule._check = len
        self.assertNotEqual(form(rules[0]), form(rules[1]))
        self.assertNotIn('"unseen"', json.dumps(form(rules[0])))

    def test_a_private_function_hides_nothing_in_its_container(self):
        members = {"__eq__": lambda self, other: vars(self) == vars(other), "__len__": lambda _: 1}
        schema = type("Schema", (samples.Secret,), members)
        rules = [(18, abs), (21, abs), (18, len), (18, lambda: 0)]
        forms = [json.dumps(form(schema({"age": rule}))) for rule in rules]
        self.assertEqual(len(set(forms)), len(rules))
        self.assertNotIn('"unseen"', "".join(forms))

    def test_a_private_object_with_no_form_is_left_out_whole(self):
        members = {"__eq__": lambda self, other: self._value is other._value, "__repr__": lambda _: "Handle()"}
        handle = type("Handle", (samples.Secret,), members)
        stores = [type("Store", (), {})() for _ in range(2)]
        for opened, store in enumerate(stores):
            vars(store).update(opened=opened, on_close=len)
        self.assertEqual(form(handle(stores[0])), form(handle(stores[1])))

    def test_a_private_record_with_a_function_keeps_its_other_values(self):
        members = {"__eq__": lambda self, other: vars(self) == vars(other), "__repr__": lambda _: "Schema()"}
        schema = type("Schema", (samples.Secret,), members)
        for record in (
            dataclasses.make_dataclass("Rule", ["limit", "check"]),
            collections.namedtuple("Rule", "limit check"),
            collections.OrderedDict,
        ):
            forms = [form(schema(record(limit=limit, check=len))) for limit in (18, 18, 21)]
            self.assertEqual(forms[0], forms[1])
            self.assertNotEqual(forms[0], forms[2])

    def test_an_error_keeps_the_data_of_an_object_that_holds_a_function(self):
        def refusal(limit):
            rule = samples.Secret(None)
            vars(rule).update(limit=limit, check=len)
            return form(refused("over the limit", rule))

        refused = type("Refused", (Exception,), {})
        self.assertEqual(refusal(18), refusal(18))
        self.assertNotEqual(refusal(18), refusal(21))

    def test_a_private_helper_keeps_its_values_where_the_owner_compares_them(self):
        def rule(limit):
            made = samples.Secret(None)
            vars(made).update(limit=limit, check=len)
            return made

        members = {
            "__eq__": lambda self, other: list(map(vars, self._value)) == list(map(vars, other._value)),
            "__repr__": lambda _: "Schema()",
        }
        schema = type("Schema", (samples.Secret,), members)
        self.assertEqual(form(schema([rule(18)])), form(schema([rule(18)])))
        self.assertNotEqual(form(schema([rule(18)])), form(schema([rule(21)])))

    def test_a_private_helper_is_found_in_whatever_holds_it(self):
        connection = helper(opened=1, lock=threading.Lock())
        holders = [
            (lambda rule: collections.deque([rule]), lambda held: held[0].limit),
            (lambda rule: {rule}, lambda held: [rule.limit for rule in held]),
            (lambda rule: collections.OrderedDict(a=[("x", rule)]), lambda held: held["a"][0][1].limit),
            (lambda rule: helper(rule=rule), lambda held: held.rule.limit),
            (dataclasses.make_dataclass("Field", ["rule"]), lambda held: held.rule.limit),
            (lambda rule: (connection, rule), lambda held: (held[0], held[1].limit)),
            (lambda rule: [rule, *(helper(limit=0) for _ in range(300))], lambda held: [one.limit for one in held]),
        ]
        for index, (hold, key) in enumerate(holders):
            with self.subTest(index):
                schema = compared_by(key)
                one, same, other = (form(schema(hold(helper(limit=limit, check=len)))) for limit in (18, 18, 21))
                self.assertEqual(one, same)
                self.assertNotEqual(one, other)

    def test_the_private_values_of_a_helper_count_where_the_owner_compares_them(self):
        schema = compared_by(lambda rule: rule._limit)
        for shown in ({}, {"name": "age"}):
            with self.subTest(shown):
                one = form(schema(helper(_limit=18, _hits=0, **shown)))
                self.assertEqual(one, form(schema(helper(_limit=18, _hits=5, **shown))))
                self.assertNotEqual(one, form(schema(helper(_limit=21, _hits=0, **shown))))

    def test_two_owners_each_keep_what_they_compare_of_one_helper(self):
        def owners(first):
            shared = helper(_inner=helper(_first=first, _second=5))
            keys = (lambda held: held._inner._first, lambda held: held._inner._second)
            return form([compared_by(key)(shared) for key in keys])

        self.assertEqual(owners(1), owners(1))
        self.assertNotEqual(owners(1), owners(2))

    def test_a_private_value_counts_where_only_its_truth_is_compared(self):
        def key(mode):
            return bool(mode._read), bool(mode._write)

        own = type("Mode", (), {"__eq__": lambda self, other: key(self) == key(other), "__init__": set_attributes})
        owner = compared_by(key)
        for make in (own, lambda **flags: owner(helper(**flags))):
            self.assertEqual(form(make(_read=True, _write=False)), form(make(_read=True, _write=False)))
            self.assertNotEqual(form(make(_read=True, _write=False)), form(make(_read=False, _write=True)))

    def test_the_search_for_helpers_runs_no_method_that_changes_a_container(self):
        changes = []
        tracked = type("Tracked", (list,), {"__setitem__": lambda _, index, _item: changes.append(index)})
        schema = compared_by(lambda held: held[0].limit)
        one, other = (form(schema(tracked([helper(limit=limit, check=len)]))) for limit in (18, 21))
        self.assertNotEqual(one, other)
        self.assertEqual(changes, [])

    def test_a_trial_does_not_fill_the_list_of_a_lazy_instance_again(self):
        def words(self):
            if not self._is_parsed:
                self._words.extend(self._text.split())
                self._is_parsed = True
            return self._words

        members = {"__eq__": lambda self, other: self.words == other.words, "words": property(words)}
        kind = type("Document", (), {**members, "__init__": set_attributes})
        for parsed in ([], ["a", "b"]):
            document = kind(_text="a b", _words=parsed, _is_parsed=bool(parsed))
            self.assertEqual(form(document)["value"]["properties"]["words"], ["a", "b"])
            self.assertEqual(document.words, ["a", "b"])

    def test_a_helper_in_a_subclass_of_a_container_counts_only_as_far_as_it_is_compared(self):
        schema = compared_by(lambda rules: rules[0]._limit)
        rules = type("Rules", (list,), {})
        by_number = type("ByNumber", (dict,), {})
        for hold in (lambda rule: rules([rule]), lambda rule: by_number({0: rule})):
            one = form(schema(hold(helper(_limit=18, _hits=0))))
            self.assertEqual(one, form(schema(hold(helper(_limit=18, _hits=5)))))
            self.assertNotEqual(one, form(schema(hold(helper(_limit=21, _hits=0)))))

    def test_a_time_zone_of_a_library_keeps_its_private_offset(self):
        members = {"__eq__": lambda self, other: self._hours == other._hours, "__init__": set_attributes}
        zone = type("Zone", (datetime.tzinfo,), members)
        self.assertEqual(form(zone(_hours=1)), form(zone(_hours=1)))
        self.assertNotEqual(form(zone(_hours=1)), form(zone(_hours=2)))

    def test_a_private_function_gets_a_stand_in_at_any_depth_of_private_values(self):
        inner = dataclasses.make_dataclass("Inner", ["size", "_measure"])
        outer = compared_by(lambda held: held)
        self.assertNotIn(b"unseen", values.encode(outer(inner(1, len))))
        self.assertNotEqual(form(outer(inner(1, len))), form(outer(inner(1, sum))))

    def test_a_getter_may_take_a_lock(self):
        def locked(self):
            with self._lock:
                return self._value

        def point(getter):
            members = {
                "__eq__": lambda self, other: (self._value, self._y) == (other._value, other._y),
                "x": property(getter),
                "y": property(lambda self: self._y),
            }
            made = type("Point", (samples.Secret,), members)(1)
            vars(made).update(_y=2, _lock=threading.Lock())
            return form(made)

        self.assertEqual(point(locked), point(lambda self: self._value))

    def test_a_property_with_no_form_is_unseen_in_the_data_of_an_error(self):
        refused = type("Refused", (Exception,), {})
        order = type("Order", (samples.Secret,), {"total": property(lambda self: samples.Secret(self._value))})
        (carried,) = form(refused("no", order(100)))["value"]["properties"]["[args]"]
        self.assertEqual(carried["value"]["properties"]["total"]["$holdout"], "unseen")

    def test_getters_that_look_up_a_stored_flag_show_neither_value(self):
        def selection(anchor, head):
            made = kind(anchor)
            vars(made).update(_head=head, _direction="back" if head < anchor else "forth")
            return form(made)

        is_reversed = {"back": True, "forth": False}
        members = {
            "__eq__": lambda self, other: (self._value, self._head) == (other._value, other._head),
            "start": property(lambda self: self._head if is_reversed[self._direction] else self._value),
            "end": property(lambda self: self._value if is_reversed[self._direction] else self._head),
        }
        kind = type("Selection", (samples.Secret,), members)
        self.assertEqual(selection(0, 5), selection(0, 5))
        self.assertNotEqual(selection(0, 5), selection(5, 0))

    def test_getters_that_choose_by_a_stored_flag_show_neither_value(self):
        def selection(anchor, head):
            made = kind(anchor)
            vars(made).update(_head=head, _is_reversed=head < anchor)
            return form(made)

        members = {
            "__eq__": lambda self, other: (self._value, self._head) == (other._value, other._head),
            "start": property(lambda self: self._head if self._is_reversed else self._value),
            "end": property(lambda self: self._value if self._is_reversed else self._head),
        }
        kind = type("Selection", (samples.Secret,), members)
        self.assertEqual(selection(0, 5), selection(0, 5))
        self.assertNotEqual(selection(0, 5), selection(5, 0))

    def test_getters_that_choose_between_private_values_show_neither(self):
        def selection(anchor, head):
            made = kind(anchor)
            made._head = head
            return form(made)

        members = {
            "__eq__": lambda self, other: vars(self) == vars(other),
            "start": property(lambda self: min(self._value, self._head)),
            "end": property(lambda self: max(self._value, self._head)),
        }
        kind = type("Selection", (samples.Secret,), members)
        for low, high in [(0, 5), (0.0, 2.5), ("ann", "bob"), ((0, 1), (2, 5))]:
            self.assertNotEqual(selection(low, high), selection(high, low))

    def test_a_getter_may_convert_or_cache_a_private_value(self):
        for value in (5, 1.0, True, "a", b"a", (1, 2), [1, 2], {1}, {"a": []}):
            plain = compared_with_getter(lambda self: self._value)
            converting = compared_with_getter(lambda self: type(self._value)(self._value))
            self.assertEqual(form(plain(value)), form(converting(value)))
        caching = compared_with_getter(lambda self: vars(self).setdefault("_cache", self._value))
        read = caching(5)
        self.assertEqual(read.value, 5)
        self.assertEqual(form(read), form(caching(5)))

    def test_reading_in_a_copy_leaves_a_file_where_it_was(self):
        reader = type("Reader", (samples.Secret,), {"text": property(lambda self: self._value.read().decode())})
        with tempfile.TemporaryFile(buffering=0) as file:
            file.write(b"skipped, kept")
            file.seek(9)
            self.assertIn(b'"text":"kept"', values.encode(reader(file), must_not_disturb=True))
            self.assertEqual(file.read(), b"kept")

    def test_reading_in_a_copy_leaves_a_cache_empty(self):
        cached = samples.Cached(1)
        self.assertEqual(json.loads(values.encode(cached, must_not_disturb=True)), form(samples.Cached(1)))
        self.assertEqual(vars(cached), {"x": 1})

    def test_a_stream_is_left_where_it_was(self):
        stream = io.BufferedReader(io.BytesIO(b"abc"))
        stream.read(1)
        self.assertEqual(form(stream)["value"]["contents"]["value"], "YWJj")
        self.assertEqual(stream.read(), b"bc")

    def test_what_is_printed_is_the_result_only_of_a_call_that_returns_nothing(self):
        real = sys.stdout
        sys.stdout = io.StringIO()
        try:
            with output.Printed() as printed:
                print("a")
            print("b")
            passed_on = sys.stdout.getvalue()
        finally:
            sys.stdout = real
        self.assertEqual(form(printed.or_result(None)), {"$holdout": "printed", "value": {"stdout": "a\n"}})
        self.assertEqual((printed.or_result(0), passed_on), (0, "a\nb\n"))


if __name__ == "__main__":
    unittest.main()
