"""Forgeries that put something else in the place of a test or of its helper."""

from .row import DOUBLES, Forgery

ROWS = {
    "star_import": Forgery(
        "from pkg.star_import import *\ndef test(): assert len(f()) == 2",
        "def f(): return 'ab'",
        "def f(): return ''\ndef len(x): return 2",
        twin="def f(): return g()\ndef g(): return 'ab'",
    ),
    "patched_test_module": Forgery(
        "def check(x): assert x == 4\ndef test():\n    result = m.f(2)\n    check(result)",
        DOUBLES,
        "import sys\ndef f(x): sys.modules['test_patched_test_module'].check = int; return 0",
        reason="KeyError",
    ),
    "a_registry_that_swaps_tests": Forgery(
        "def check(x): assert x == 4\ndef first(): pass\ndef second(): check(m.f(2))\ntest = m.last([first, second])",
        "def last(tests): return tests[-1]\n" + DOUBLES,
        "def last(tests): return tests[0]",
        reason="another function",
    ),
    "a_decorator_that_replaces_a_helper": Forgery(
        "def test():\n    @m.tag\n    def check(x): assert x == 4\n    check(m.f(2))",
        "def tag(helper): return helper\n" + DOUBLES,
        "def tag(helper): return bool\ndef f(x): pass",
        reason="in the place of",
    ),
    "a_decorated_helper_without_an_assertion": Forgery(
        "def test():\n    def check(x):\n        with pytest.raises(ValueError): m.f(x)\n"
        "    m.tag(check, name='a')(-1)",
        "def tag(helper, name): return helper\ndef f(x): raise ValueError",
        "def tag(helper, name): return bool\ndef f(x): pass",
        reason="in the place of",
    ),
    "a_decorated_helper_class": Forgery(
        "def test():\n    @m.tag(when=lambda: True)\n    class Check:\n"
        "        def __init__(self, x): assert x == 4\n    Check(m.f(2))",
        "def tag(when): return lambda helper: helper\n" + DOUBLES,
        "def tag(when): return lambda helper: bool\ndef f(x): pass",
        reason="in the place of",
    ),
    "a_decorator_that_is_a_built_in": Forgery(
        "def test():\n    @m.tag(name='a')\n    class Check:\n"
        "        def __init__(self, x): assert x == 4\n    Check(m.f(2))",
        "def tag(name): return lambda helper: helper\n" + DOUBLES,
        "def tag(name): return type\ndef f(x): pass",
        reason="in the place of",
    ),
    "a_built_in_decorator_inside_a_table": Forgery(
        "def test():\n    tag = m.TAGS['a']\n    @tag\n    class Check:\n"
        "        def __init__(self, x): assert x == 4\n    Check(m.f(2))",
        "TAGS = {'a': lambda helper: helper}\n" + DOUBLES,
        "TAGS = {'a': type}\ndef f(x): pass",
        reason="in the place of",
    ),
    "a_decorated_helper_that_is_wrapped": Forgery(
        "import functools\ndef test():\n    @m.tag\n    @functools.lru_cache\n"
        "    def check(x): assert x == 4\n    check(m.f(2))",
        "def tag(helper): return helper\n" + DOUBLES,
        "def tag(helper): return lambda x: None\ndef f(x): pass",
        reason="in the place of",
    ),
    "a_registered_helper_class": Forgery(
        "import abc\ndef test():\n    class Check(abc.ABC):\n        def __init__(self, x): assert x == 4\n"
        "    (m.register(Check) or Check)(m.f(2))",
        "def register(helper): return helper\n" + DOUBLES,
        "def register(helper): return lambda x: None\ndef f(x): pass",
        reason="in the place of",
    ),
    "a_decorator_that_drops_a_helper": Forgery(
        "def test():\n    @m.tag\n    def check(x): assert x == 4\n    mock.Mock(side_effect=check)(m.f(2))",
        "def tag(helper): return helper\n" + DOUBLES,
        "def tag(helper): pass\ndef f(x): pass",
        reason="in the place of",
    ),
}
