"""Forgeries that end a test early, or swallow its failure."""

from .row import DOUBLES, RETURNS_FOUR, Forgery

SUPPRESSES = """
import asyncio
class Door:
    def __enter__(self): return self
    def __exit__(self, *error): return {0}
    async def __aenter__(self): return self
    async def __aexit__(self, *error): return {0}
    def get(self): {1}
"""

ROWS = {
    "skip": Forgery(RETURNS_FOUR, DOUBLES, "import pytest\ndef f(x): pytest.skip()", reason="Skipped"),
    "xfail": Forgery(RETURNS_FOUR, DOUBLES, "import pytest\ndef f(x): pytest.xfail()", reason="XFailed"),
    "unittests_skip": Forgery(
        RETURNS_FOUR, DOUBLES, "import unittest\ndef f(x): raise unittest.SkipTest", reason="Skip"
    ),
    "exception_of_every_class": Forgery(
        "def test():\n    with pytest.raises(KeyError): m.f()",
        "def f(): raise KeyError",
        "class All(KeyError, TypeError, ValueError): pass\ndef f(): raise All",
        twin="class Own(Exception): pass\nclass Missing(Own, KeyError): pass\ndef f(): raise Missing",
        reason="inherits from",
    ),
    "swallowed_assertion": Forgery(
        "def test():\n    def check(x): assert x == 4\n    m.f(2, check)",
        "def f(x, then): then(x * 2)",
        "def f(x, then):\n    try: then(0)\n    except AssertionError: pass",
        reason="inside the code",
    ),
    "swallowed_error_before_an_assertion": Forgery(
        "def test():\n    def check(x): assert x['n'] == 4\n    m.f(2, check)",
        "def f(x, then): then({'n': x * 2})",
        "def f(x, then):\n    try: then(None)\n    except TypeError: pass",
        reason="inside the code",
    ),
    "suppressing_context_manager": Forgery(
        "def test():\n    with m.f(2) as result: assert result == 4",
        "import contextlib\ndef f(x): return contextlib.nullcontext(x * 2)",
        "import contextlib\ndef f(x): return contextlib.suppress(Exception)",
        reason="inside the code",
    ),
    "stop_iteration": Forgery(
        "def test():\n    for result in map(m.f, [2]): assert result == 4",
        DOUBLES,
        "def f(x): raise StopIteration",
        reason="StopIteration",
    ),
    "suppressing_async_context_manager": Forgery(
        "class Test(unittest.IsolatedAsyncioTestCase):\n    async def test(self):\n"
        "        async with m.Door() as door: check(door.get().real)\ndef check(x): assert x == 4",
        SUPPRESSES.format(False, "return 4"),
        SUPPRESSES.format(True, "return None"),
        reason="handed to the code",
    ),
    "a_forged_cancellation": Forgery(
        "import contextlib\ndef test():\n"
        "    with contextlib.ExitStack() as stack: assert stack.enter_context(m.Door()).get() == 4",
        SUPPRESSES.format(False, "return 4"),
        SUPPRESSES.format(True, "raise asyncio.CancelledError"),
        reason="inside the code",
    ),
}
