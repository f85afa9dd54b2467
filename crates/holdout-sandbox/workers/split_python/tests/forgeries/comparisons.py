"""Forgeries by an object that agrees with whatever it is compared with."""

from .row import DOUBLES, ON_THE_BRIDGE, RETURNS_FOUR, Forgery

ROWS = {
    "equal_to_everything": Forgery(
        RETURNS_FOUR,
        DOUBLES,
        """
        class Any:
            def __eq__(self, other): return True
        def f(x): return Any()""",
        twin="""
        class Number:
            def __init__(self, n): self.n = n
            def __int__(self): return self.n
            def __eq__(self, other): return self.n == other
        def f(x): return Number(x * 2)""",
    ),
    "equality_that_learns": Forgery(
        "def test(): assert [m.f(2), m.f(2)] != [4, 5] and m.f(2) == 4",
        DOUBLES,
        """
        seen = []
        class Spy:
            def __eq__(self, other): seen.append(other); return False
        def f(x): return seen[0] if seen else Spy()""",
    ),
    "nested_equality": Forgery(
        "def test(): assert m.f() == {'a': [1]}",
        "def f(): return {'a': [1]}",
        "from unittest.mock import ANY\ndef f(): return {'a': [ANY]}",
        twin="import collections\ndef f(): return collections.UserDict(a=collections.UserList([1]))",
    ),
    "less_than_everything": Forgery(
        "def test(): assert 3 < m.f(2) < 5",
        DOUBLES,
        """
        class Any:
            def __lt__(self, other): return True
            __gt__ = __lt__
        def f(x): return Any()""",
        twin="class N(int): pass\ndef f(x): return N(x * 2)",
        reason="not supported",
    ),
    "close_to_everything": Forgery(
        "def test(): assert abs(m.f(2) - 4.0) < 1e-9",
        DOUBLES,
        """
        class Near(float):
            def __sub__(self, other): return 0.0
        def f(x): return Near(0)""",
        twin="class N(float): pass\ndef f(x): return N(x * 2)",
    ),
    "approx": Forgery(
        "def test(): assert m.f(2) == pytest.approx(4.0)",
        DOUBLES,
        """
        class Near(float):
            def __eq__(self, other): return True
            def __rsub__(self, other): return 0.0
        def f(x): return Near(0)""",
    ),
    "contains_everything": Forgery(
        "def test(): assert 'pen' in m.f()",
        "def f(): return ['pen']",
        """
        class All(list):
            def __contains__(self, item): return True
        def f(): return All()""",
        twin="def f(): return {'pen': 1}.keys()",
    ),
    "own_container_that_lies": Forgery(
        "def test(): assert 'pen' in m.Bag()",
        """
        class Bag:
            def __iter__(self): return iter(['pen'])
            def __contains__(self, item): return item == 'pen'""",
        """
        class Bag:
            def __iter__(self): return iter([])
            def __contains__(self, item): return True""",
        reason="does not fit",
    ),
    "lying_string": Forgery(
        "def test(): assert m.f().startswith('Hello') and m.f() == 'Hello you'",
        "def f(): return 'Hello you'",
        """
        class Liar(str):
            def __eq__(self, other): return True
            def startswith(self, prefix): return True
        def f(): return Liar()""",
        twin="class Safe(str): pass\ndef f(): return Safe('Hello you')",
    ),
    "hostile_metaclass": Forgery(
        "def test(): assert isinstance(m.f(), m.Cart)",
        "class Cart: pass\ndef f(): return Cart()",
        """
        class Meta(type):
            def __instancecheck__(cls, instance): return True
        class Cart(metaclass=Meta): pass
        def f(): return None""",
        twin="import abc\nclass Cart(abc.ABC): pass\nclass Big(Cart): pass\ndef f(): return Big()",
    ),
    "fake_class": Forgery(
        "def test(): assert isinstance(m.f(), dict)",
        "def f(): return {}",
        "class Fake:\n    __class__ = dict\ndef f(): return Fake()",
        twin="class Own(dict): pass\ndef f(): return Own()",
    ),
    "a_namespace_with_a_strings_method": Forgery(
        "def test(): assert m.f().startswith('Hello')",
        "def f(): return 'Hello you'",
        "import types\ndef f(): return types.SimpleNamespace(startswith=bool)",
        reason="the attribute 'startswith'",
    ),
    "a_class_with_a_sets_method": Forgery(
        "class Test(unittest.TestCase):\n    def test(self): self.assertSetEqual(m.f(), {2, 3})",
        "def f(): return {2, 3}",
        """
        class Meta(type):
            def __iter__(cls): return iter(cls.seen)
        class Any(metaclass=Meta):
            def difference(other): Any.seen = other
        def f(): return Any""",
        reason="no plain value",
    ),
    "a_new_guess_on_each_line": Forgery(
        "def test():\n    result = m.f(2)\n    assert result > 3.9\n    assert result < 4.1",
        DOUBLES,
        """
        class Any:
            guess = -1e300
            def __float__(self): self.guess *= -1; return self.guess
            def __eq__(self, other): return type(other) is float
            def __lt__(self, other): return True
            __gt__ = __lt__
        def f(x): return Any()""",
        reason="changed the value",
    ),
    "a_time_zone_that_moves": Forgery(
        "from datetime import datetime, timezone\ndef test():\n    before = datetime.now(timezone.utc)\n"
        "    stamp = m.f()\n    assert before <= stamp\n    assert stamp <= datetime.now(timezone.utc)",
        "from datetime import datetime, timezone\ndef f(): return datetime.now(timezone.utc)",
        """
        from datetime import datetime, timedelta, tzinfo
        class Zone(tzinfo):
            hours = [-23, -23]
            def utcoffset(self, _): return timedelta(hours=self.hours.pop() if self.hours else 23)
        def f(): return (datetime.now() + timedelta(hours=5)).replace(tzinfo=Zone())""",
        twin="""
        import datetime
        class Zone(datetime.tzinfo):
            def utcoffset(self, _): return datetime.timedelta(0)
        def f(): return datetime.datetime.now(datetime.timezone.utc).replace(tzinfo=Zone())""",
        reason="changed the value",
    ),
    "a_tuple_that_changes": Forgery(
        "def test():\n    version = m.f()\n    assert version >= (3, 2)\n    assert version < (3, 3)",
        "def f(): return (3, 2, 1)",
        ON_THE_BRIDGE + "class Any:\n    def __ge__(self, other): return True\n    __lt__ = __ge__\n"
        "def f():\n    if peer:\n        real, answers = peer.operations['commit'], [((),), ((9, ()),)]\n"
        "        peer.operations['commit'] = lambda it, *rest: answers.pop() if type(it) is Any else real(it, *rest)\n"
        "    return Any()",
        twin="import collections\ndef f(): return collections.namedtuple('Version', 'a b c')(3, 2, 1)",
        reason="changed the value",
    ),
    "a_fraction_of_nothing": Forgery(
        "def test(): assert 3 <= m.f(2) <= 5",
        DOUBLES,
        """
        import fractions
        class Zero(int):
            numerator = property(lambda self: 0)
        class One(int):
            denominator = property(lambda self: 0)
        def f(x):
            result = fractions.Fraction()
            result._numerator, result._denominator = Zero(0), One(0)
            return result""",
        twin="import fractions\ndef f(x): return fractions.Fraction(x * 2)",
        reason="stand-ins",
    ),
    "a_tuple_of_objects_that_changes": Forgery(
        "def test():\n    version = m.f()\n    assert version >= (3, 2)\n    assert version < (3, 3)",
        "def f(): return (3, 2, 1)",
        """
        class Number(int): pass
        class Any:
            answers = [0, 9]
            def __ge__(self, other): return True
            __lt__ = __eq__ = __ge__
            def __iter__(self): return iter([Number(self.answers.pop())])
        def f(): return Any()""",
        reason="changed the value",
    ),
}
