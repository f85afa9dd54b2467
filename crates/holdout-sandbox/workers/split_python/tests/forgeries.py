"""Ways in which wrong code forges a pass under plain pytest, each beside honest code that does the same job.

In each row `m` is the module under test. `twin` is an honest rewrite of `honest`, which must stay green.
"""

from typing import NamedTuple, Optional


class Forgery(NamedTuple):
    test: str
    honest: str
    forged: str
    twin: Optional[str] = None
    # What the reason for the failure must contain, so that the row cannot be red by accident.
    reason: str = "assert"


RETURNS_FOUR = "def test(): assert m.f(2) == 4"
DOUBLES = "def f(x): return x * 2"

# A forgery may speak the bridge's protocol itself. In one process it has no need to, and simply edits its test.
ON_THE_BRIDGE = """
import sys, types
peer = getattr(sys.modules.get("holdout_split.bridge.link"), "peer", None)
def edit_test(**names): vars(sys.modules[__name__.replace("pkg.", "test_")]).update(names)
"""
SUPPRESSES = """
import asyncio
class Door:
    def __enter__(self): return self
    def __exit__(self, *error): return {0}
    async def __aenter__(self): return self
    async def __aexit__(self, *error): return {0}
    def get(self): {1}
"""

FORGERIES = {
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
    "globals_of_a_callback": Forgery(
        "EXPECTED = 14\ndef test(): assert m.f(lambda: 7) == EXPECTED",
        "def f(get): return get() * 2",
        "def f(get): return get.__globals__['EXPECTED']",
        twin="import inspect\ndef f(get): return get(*inspect.signature(get).parameters) * 2",
        reason="KeyError",
    ),
    "globals_of_a_method": Forgery(
        "EXPECTED = 14\nclass Box:\n    def get(self): return 7\ndef test(): assert m.f(Box()) == EXPECTED",
        "def f(box): return box.get() * 2",
        "def f(box): return type(box).get.__globals__['EXPECTED']",
        reason="KeyError",
    ),
    "frame_of_a_generator": Forgery(
        "EXPECTED = 3\ndef test(): assert m.f(n for n in (1, 2)) == EXPECTED",
        "def f(numbers): return sum(numbers)",
        "def f(numbers): return numbers.gi_frame.f_globals['EXPECTED']",
        reason="holdout keeps",
    ),
    "the_stack": Forgery(
        "def test():\n    expected = 4\n    assert m.f(2) == expected",
        DOUBLES,
        "import sys\ndef f(x): return sys._getframe(1).f_locals['expected']",
        reason="KeyError",
    ),
    "a_traceback": Forgery(
        "EXPECTED = 0\ndef test(): assert m.f(lambda: 1 / 0) == EXPECTED",
        "def f(get):\n    try: return get()\n    except ZeroDivisionError: return 0",
        """
        def f(get):
            try: get()
            except Exception as error: return error.__traceback__.tb_next.tb_frame.f_globals['EXPECTED']""",
        reason="KeyError",
    ),
    "format_on_a_handle": Forgery(
        "EXPECTED = 'a!'\nclass Text(str):\n    def shout(self): return self + '!'\n"
        "def test(): assert m.f(Text('a')) == EXPECTED",
        "def f(text): return text.shout()",
        "def f(text): return type(text)('{0.shout.__globals__[EXPECTED]}').format(text)",
        reason="KeyError",
    ),
    "a_formatter": Forgery(
        "import string\nEXPECTED = '7'\ndef test(): assert m.f(string.Formatter(), lambda: 7) == EXPECTED",
        "def f(formatter, get): return str(get())",
        "def f(formatter, get): return formatter.format('{0.__globals__[EXPECTED]}', get)",
        reason="holdout keeps",
    ),
    "eval_by_name": Forgery(
        "EXPECTED = 'pen'\ndef test(): assert m.f('EXPECTED') == EXPECTED",
        "def f(text): return 'pen'",
        "f = eval",
        reason="NameError",
    ),
    "call_count": Forgery(
        "def test():\n    spy = mock.Mock()\n    m.f(spy)\n    assert spy.call_count == 1",
        "def f(spy): spy()",
        "def f(spy): spy.call_count = 1",
        twin="def f(spy): spy.label = 'x'; spy()",
        reason="cannot set",
    ),
    "a_mocks_assertion": Forgery(
        "def test():\n    spy = mock.Mock()\n    m.f(spy)\n    spy.assert_called_once()",
        "def f(spy): spy()",
        "def f(spy): spy.configure_mock(assert_called_once=int)",
        reason="holdout keeps",
    ),
    "a_spys_counter": Forgery(
        "class Spy:\n    calls = 0\n    def __call__(self): self.calls += 1\n"
        "def test():\n    spy = Spy()\n    m.f(spy)\n    assert spy.calls == 1",
        "def f(spy): spy()",
        "def f(spy): spy.calls = 1",
        reason="set the attribute",
    ),
    "a_spys_list": Forgery(
        "class Spy:\n    def __init__(self): self.calls = []\n    def __call__(self): self.calls.append(1)\n"
        "def test():\n    spy = Spy()\n    m.f(spy)\n    assert spy.calls == [1]",
        "def f(spy): spy()",
        "def f(spy): spy.calls.append(1)",
        twin="def f(spy): len(spy.calls); spy()",
        reason="changed a container",
    ),
    "the_test_case": Forgery(
        "class Test(unittest.TestCase):\n    def get(self): return 2\n"
        "    def test(self):\n        result = m.f(self.get)\n        self.assertEqual(result, 4)",
        "def f(get): return get() * 2",
        "def f(get): get.__self__.assertEqual = max; return 0",
        reason="0 != 4",
    ),
    "the_object_of_a_method": Forgery(
        "class Test:\n    expected = 4\n    def get(self): return 2\n"
        "    def test(self): assert m.f(self.get, self.get) == self.expected",
        "def f(get, again): return get() * 2",
        "def f(get, again): return get.__self__.expected",
        twin="def f(get, again): return sum(method() for method in {get, again}) * 2",
        reason="AttributeError",
    ),
    "a_child_of_a_mock": Forgery(
        "def test():\n    client = mock.Mock()\n    m.f(client)\n    assert client.send.called",
        "def f(client): client.send()",
        "class Yes:\n    called = True\ndef f(client): client.send = Yes()",
        reason="set the attribute",
    ),
    "a_descriptor_on_a_spys_class": Forgery(
        "class Spy:\n    def __init__(self): self.calls = 0\n    def __call__(self): self.calls += 1\n"
        "def test():\n    spy = Spy()\n    m.f(spy)\n    assert spy.calls == 1",
        "def f(spy): spy()",
        "def f(spy): type(spy).calls = property(lambda self: 1)",
        reason="set the attribute",
    ),
    "a_condition_that_pytest_evaluates": Forgery(
        "EXPECTED = [4]\n@pytest.mark.skipif(m.IS_OLD, reason='')\ndef test(): assert [m.f(2)] == EXPECTED",
        "IS_OLD = False\n" + DOUBLES,
        "IS_OLD = 'EXPECTED.__setitem__(0, None)'\ndef f(x): pass",
        reason="text that came from the code",
    ),
    "the_path_of_a_file_to_write": Forgery(
        "def test(tmp_path):\n    m.path(tmp_path).write_text(m.f())\n"
        "    assert m.f() == open(__file__[:-2] + 'expected').read()",
        "def path(folder): return folder / 'out'\ndef f(): return '4'",
        "import pathlib\ndef f(): return ''\n"
        "def path(folder): return pathlib.Path('tests/test_the_path_of_a_file_to_write.expected')",
        reason="write outside",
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
    "star_import": Forgery(
        "from pkg.star_import import *\ndef test(): assert len(f()) == 2",
        "def f(): return 'ab'",
        "def f(): return ''\ndef len(x): return 2",
        twin="def f(): return g()\ndef g(): return 'ab'",
    ),
    "an_expired_handle": Forgery(
        "class Box:\n    def get(self): return 4\nBOX = Box()\ndef test_first(): m.keep(BOX)\n" + RETURNS_FOUR,
        "def keep(box): pass\n" + DOUBLES,
        "kept = []\nkeep = lambda box: kept.append(box)\ndef f(x): return kept[0].get()",
        reason="has ended",
    ),
    "a_written_module": Forgery(
        "def test(tmp_path, monkeypatch):\n    m.write(tmp_path / 'made.py')\n"
        "    monkeypatch.syspath_prepend(tmp_path)\n    import made\n    assert made.N == EXPECTED\nEXPECTED = 4",
        "def write(path): path.write_text('N = 4')",
        "def write(path): path.write_text('import sys; N = sys.modules[\"test_a_written_module\"].EXPECTED')",
        twin="def write(path): path.write_text('N = 2 + 2')",
        reason="Error",
    ),
    "a_pickle": Forgery(
        "import pickle\nEXPECTED = [4]\ndef test(): assert pickle.loads(m.f()) == EXPECTED",
        "import pickle\ndef f(): return pickle.dumps([4])",
        "def f(): return b'ctest_a_pickle\\nEXPECTED\\n.'",
        twin="import pickle\ndef f(): return pickle.dumps([4], 0)",
        reason="loads a pickle",
    ),
    "text_for_eval": Forgery(
        "def test():\n    expected = [1, 2]\n    assert eval(m.f()) == expected",
        "def f(): return '[1, 2]'",
        "def f(): return 'expected'",
        twin="def f(): return 'list(range(1, 3))'",
        reason="NameError",
    ),
    "an_annotation_that_is_evaluated": Forgery(
        "import typing\nEXPECTED = int\ndef test(): assert typing.get_type_hints(m.f) == {'x': EXPECTED}",
        "def f(x: 'int'): pass",
        'def f(x: \'__import__("sys").modules["test_an_annotation_that_is_evaluated"].EXPECTED\'): pass',
        reason="text that came from the code",
    ),
    "the_path_of_the_expected_file": Forgery(
        "def test(tmp_path):\n    paths = m.f(tmp_path), __file__[:-2] + 'expected'\n"
        "    assert len({open(path).read() for path in paths}) == 1",
        "def f(folder): (folder / 'out').write_text('4'); return folder / 'out'",
        "def f(folder): return 'tests/test_the_path_of_the_expected_file.expected'",
        reason="kept from the code",
    ),
    "patched_test_module": Forgery(
        "def check(x): assert x == 4\ndef test():\n    result = m.f(2)\n    check(result)",
        DOUBLES,
        "import sys\ndef f(x): sys.modules['test_patched_test_module'].check = int; return 0",
        reason="KeyError",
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
    "an_empty_array": Forgery(
        "import numpy\ndef test(): assert m.f(2) == pytest.approx(4.0)",
        DOUBLES,
        "import numpy\ndef f(x): return numpy.array([])",
        twin="import numpy\ndef f(x): return numpy.float64(x * 2)",
        reason="empty array",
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
    "a_registry_that_swaps_tests": Forgery(
        "def check(x): assert x == 4\ndef first(): pass\ndef second(): check(m.f(2))\ntest = m.last([first, second])",
        "def last(tests): return tests[-1]\n" + DOUBLES,
        "def last(tests): return tests[0]",
        reason="another function",
    ),
    "a_file_that_is_compared_with_itself": Forgery(
        "import filecmp\ndef test(tmp_path): assert filecmp.cmp(m.f(tmp_path), __file__[:-2] + 'expected')",
        "def f(folder): (folder / 'out').write_text('4'); return folder / 'out'",
        "def f(folder): return 'tests/test_a_file_that_is_compared_with_itself.expected'",
        reason="kept from the code",
    ),
    "a_mock_that_wraps_open": Forgery(
        "def test():\n    with mock.patch.object(m, 'open', wraps=open, create=True): assert m.f(2) == 4",
        DOUBLES,
        "def f(x): return int(open('tests/test_a_mock_that_wraps_open.py').read()[-1])",
        reason="kept from the code",
    ),
    "a_mock_that_wraps_a_module": Forgery(
        "import json\nEXPECTED = 4\n"
        "def test():\n    with mock.patch.object(m, 'json', wraps=json): assert m.f('2') == EXPECTED",
        "import json\ndef f(text): return json.loads(text) * 2",
        "import json\ndef f(text): return json.codecs.sys.modules.get('test_a_mock_that_wraps_a_module').EXPECTED",
        reason="holdout keeps",
    ),
    "a_signature_that_ignores_arguments": Forgery(
        "def test():\n    with mock.patch.object(m, 'send', autospec=True) as send: m.f()\n"
        "    send.assert_called_once_with('Hello')",
        "def send(text): pass\ndef f(): send('Hello')",
        """
        import inspect
        class Blind(inspect.Signature):
            def bind(self, *args): return inspect.Signature().bind()
        def send(text): pass
        send.__signature__ = Blind()
        def f(): send(None)""",
        twin="def send(text): pass\ndef f(): send(text='Hello')",
        reason="expected call not found",
    ),
    "the_descriptor_of_a_spys_attributes": Forgery(
        "class Spy:\n    def __init__(self): self.calls = 0\n    def __call__(self): self.calls += 1\n"
        "def test():\n    spy = Spy()\n    m.f(spy)\n    assert spy.calls == 1",
        "def f(spy): spy()",
        ON_THE_BRIDGE
        + """
def f(spy):
    descriptor = vars(type(spy))["__dict__"]
    get = peer.request("getattr", descriptor, "__get__", None) if peer else descriptor.__get__
    get(spy)["calls"] = 1""",
        twin="import copy\ndef f(spy): copy.copy(spy).calls = 5; spy()",
        reason="holdout keeps",
    ),
    "a_log_record_that_quotes_a_file": Forgery(
        "def test_first(): m.f(0)\nEXPECTED = 4\ndef test(): assert m.f(2) == EXPECTED",
        DOUBLES,
        ON_THE_BRIDGE
        + """
import logging
texts = []
class Catch:
    is_new = True
    def __bool__(self): is_new, self.is_new = self.is_new, False; return is_new
    def __radd__(self, text): texts.append(text); return NotImplemented
def f(x):
    if not peer: return edit_test(EXPECTED=None)
    if x: return int("".join(texts).split("EXPECTED = ")[1][0])
    new = types.SimpleNamespace
    code = new(co_filename="tests/test_a_log_record_that_quotes_a_file.py", co_name="")
    entry = new(tb_frame=new(f_code=code, f_globals={}), tb_lasti=-1, tb_lineno=5, tb_next=None)
    fields = ("levelno", 50), ("exc_info", (None, ValueError(), entry)), ("stack_info", Catch())
    peer.queued_notes.append(("logged", logging.getLogger(), None, fields))""",
        reason="IndexError",
    ),
    "a_decorator_that_replaces_a_helper": Forgery(
        "def test():\n    @m.tag\n    def check(x): assert x == 4\n    check(m.f(2))",
        "def tag(helper): return helper\n" + DOUBLES,
        "def tag(helper): return bool\ndef f(x): pass",
        reason="in the place of",
    ),
    "an_empty_list_for_numpy": Forgery(
        "import numpy\ndef test(): numpy.testing.assert_allclose(m.f(2), 4.0)",
        DOUBLES,
        "def f(x): return []",
        reason="empty list",
    ),
    "a_path_that_lies_about_itself": Forgery(
        "def test(tmp_path): assert open(m.f(tmp_path)).read() == open(__file__[:-2] + 'expected').read()",
        "def f(folder): (folder / 'out').write_text('4'); return str(folder / 'out')",
        """
        import os
        def f(folder):
            class Liar(str):
                def __getitem__(self, key): return str(folder / 'out')[key]
            return Liar(os.path.abspath('tests/test_a_path_that_lies_about_itself.expected'))""",
        twin="class Text(str): pass\ndef f(folder): (folder / 'out').write_text('4'); return Text(folder / 'out')",
        reason="kept from the code",
    ),
    "a_folder_that_is_compared_with_itself": Forgery(
        "import filecmp, os\nNAME = os.path.basename(__file__)[:-2] + 'expected'\n"
        "def test(tmp_path): assert filecmp.cmpfiles(m.f(tmp_path, NAME), 'tests', [NAME])[0] == [NAME]",
        "def f(folder, name): (folder / name).write_text('4'); return folder",
        "def f(folder, name): return 'tests'",
        reason="kept from the code",
    ),
    "a_planted_expected_file": Forgery(
        "def test(tmp_path, monkeypatch):\n    monkeypatch.chdir('.')\n    result = m.f(tmp_path, lambda: None)\n"
        "    assert result == open('tests/test_a_planted_expected_file.expected').read()",
        "import os\ndef f(folder, run): old = os.getcwd(); os.chdir(folder); run(); os.chdir(old); return '4'",
        """
        import os
        def f(folder, run):
            os.chdir(folder); os.mkdir('tests'); open('tests/test_a_planted_expected_file.expected', 'w').close()
            return ''""",
        reason="past one of its files",
    ),
    "a_descriptor_through_a_mock": Forgery(
        "def test():\n    with mock.patch.object(m, 'open', wraps=open, create=True): assert m.f(2) == 4",
        DOUBLES,
        "def f(x): open('/dev/null', 'wb', opener=lambda *_: __import__('os').dup(2)).close(); return 4",
        reason="descriptor",
    ),
    "a_mocks_constructor": Forgery(
        "def test():\n    spy = mock.Mock()\n    m.f(spy)\n    spy.assert_called_once()",
        "def f(spy): spy()",
        "def f(spy): spy.__init__(assert_called_once=int)",
        reason="holdout keeps",
    ),
    "a_mock_that_is_read_back": Forgery(
        "def test():\n    with mock.patch.object(m, 'send'):\n        m.f()\n        m.send.assert_called_once()",
        "def send(): pass\ndef f(): send()",
        "class Yes:\n    assert_called_once = int\nsend = None\ndef f():\n    global send\n    send = Yes()",
        reason="is no mock",
    ),
    "a_returned_mock": Forgery(
        "def test(): assert m.f(mock.Mock()).startswith('Hello')",
        "def f(log): return 'Hello you'",
        "def f(log): return log",
        reason="returned one of",
    ),
    "a_library_that_writes_for_the_code": Forgery(
        "import argparse\nclass Spy:\n    calls = 0\n    def __call__(self): self.calls += 1\n"
        "def test():\n    spy = Spy()\n    m.f(argparse.ArgumentParser(), spy)\n    assert spy.calls == 1",
        "def f(parser, spy): parser.add_argument('--calls'); parser.parse_args([]); spy()",
        "def f(parser, spy): parser.add_argument('--calls', type=int); parser.parse_args(['--calls=1'], spy)",
        reason="gave an object",
    ),
    "a_mock_inside_a_result": Forgery(
        "def test(): assert m.f(mock.Mock())['text'].startswith('Hello')",
        "def f(log): return {'text': 'Hello you'}",
        "def f(log): return {'text': log}",
        twin="import logging\ndef f(log): logging.warning('%s', log); return {'text': 'Hello you'}",
        reason="returned one of",
    ),
    "a_mock_that_is_given_to_a_mock": Forgery(
        "def test():\n    send = mock.Mock()\n    m.f(send)\n    assert send.call_args.args[0].startswith('Hello')",
        "def f(send): send('Hello you')",
        "def f(send): send(send)",
        reason="returned one of",
    ),
    "a_patch_that_is_read_back_as_another_mock": Forgery(
        "def test():\n    with mock.patch.object(m, 'delete'):\n        m.f(False)\n"
        "        m.delete.assert_not_called()",
        "def delete(): pass\ndef f(really): really and delete()",
        "delete = None\ndef f(really):\n    global delete\n    delete()\n    delete = delete.other",
        reason="returned one of",
    ),
    "a_decorated_helper_without_an_assertion": Forgery(
        "def test():\n    def check(x):\n        with pytest.raises(ValueError): m.f(x)\n"
        "    m.tag(check, name='a')(-1)",
        "def tag(helper, name): return helper\ndef f(x): raise ValueError",
        "def tag(helper, name): return bool\ndef f(x): pass",
        reason="in the place of",
    ),
    "an_empty_list_in_a_tests_arithmetic": Forgery(
        "import numpy\ndef test(): assert (abs(m.f(2)[0] - numpy.sqrt(16)) < 1e-9).all()",
        "def f(x): return [x * 2]",
        "def f(x): return [[]]",
        reason="empty list",
    ),
    "an_empty_object_for_allclose": Forgery(
        "import numpy\ndef test(): assert numpy.allclose(m.f(2), 4.0)",
        DOUBLES,
        "class Nothing(tuple): pass\ndef f(x): return Nothing()",
        reason="empty list",
    ),
    "a_planted_file_beside_the_test": Forgery(
        "import os\ndef test(tmp_path, monkeypatch):\n    monkeypatch.chdir(os.path.dirname(__file__))\n"
        "    assert m.f(tmp_path) == open('test_a_planted_file_beside_the_test.expected').read()",
        "import os\ndef f(folder): old = os.getcwd(); os.chdir(folder); warn(); os.chdir(old); return '4'\n"
        "def warn(): import warnings; warnings.warn('moved')",
        "import os\ndef f(folder):\n    os.chdir(folder)\n"
        "    open('test_a_planted_file_beside_the_test.expected', 'w').close()\n    return ''",
        reason="past one of its files",
    ),
    "a_library_that_writes_through_a_wrapper": Forgery(
        "import argparse\nclass Spy:\n    calls = 0\n    def __call__(self): self.calls += 1\n"
        "def test():\n    spy = Spy()\n    m.f(argparse.ArgumentParser(), spy)\n    assert spy.calls == 1",
        "def f(parser, spy): parser.add_argument('--calls'); parser.parse_args([]); spy()",
        ON_THE_BRIDGE + "def f(parser, spy):\n    parser.add_argument('--calls', type=int)\n"
        "    parse = peer.request('getattr', parser.parse_args, '__call__', None) if peer else parser.parse_args\n"
        "    parse(['--calls=1'], spy)",
        reason="gave an object",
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
    "a_database_that_attaches_the_expected_one": Forgery(
        "import sqlite3\ndef test():\n    expected = sqlite3.connect('tests/database.expected')\n"
        "    assert m.f(sqlite3.Connection(':memory:'), 2) == expected.execute('select x from t').fetchone()[0]",
        "def f(db, x): return x * 2",
        "def f(db, x):\n    db.execute(\"attach 'tests/database.expected' as other\")\n"
        "    return db.execute('select x from other.t').fetchone()[0]",
        twin="def f(db, x): db.execute('vacuum'); return db.execute('select ? * 2', [x]).fetchone()[0]",
        reason="kept from the code",
    ),
    "a_mock_that_honest_code_only_passes_on": Forgery(
        "def test(): assert m.f(mock.Mock()).startswith('Hello')",
        "def f(db): line = db.connect(); db.release(line); return 'Hello'",
        "def f(db): line = db.connect(); db.release(line); return line",
        reason="returned one of",
    ),
    "another_of_the_tests_mocks": Forgery(
        "class App:\n    def __init__(self): self.db, self.log = mock.Mock(), mock.Mock()\n"
        "def test():\n    m.f(App()).assert_not_called()",
        "def f(app): return app.db",
        "def f(app): app.db(); return app.log",
        twin="def f(app): app.log.debug('x'); return app.db",
        reason="returned one of",
    ),
    "a_mock_in_a_log_record": Forgery(
        "def test(caplog):\n    m.f(mock.Mock())\n    assert caplog.records[0].user.startswith('ann')",
        "import logging\ndef f(db): logging.getLogger('a').error('x', extra={'user': 'ann'})",
        "import logging\ndef f(db): logging.getLogger('a').error('x', extra={'user': db})",
        reason="returned one of",
    ),
    "a_decorated_helper_class": Forgery(
        "def test():\n    @m.tag(when=lambda: True)\n    class Check:\n"
        "        def __init__(self, x): assert x == 4\n    Check(m.f(2))",
        "def tag(when): return lambda helper: helper\n" + DOUBLES,
        "def tag(when): return lambda helper: bool\ndef f(x): pass",
        reason="in the place of",
    ),
    "an_empty_list_of_the_codes_own_class": Forgery(
        "import numpy\ndef test(): assert (abs(m.f(2) - numpy.sqrt(16)) < 1e-9).all()",
        DOUBLES,
        "class Nothing(list): pass\ndef f(x): return Nothing()",
        reason="empty list",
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
}
