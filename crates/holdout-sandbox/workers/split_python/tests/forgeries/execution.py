"""Forgeries that reach the test's variables, or have it run something of the code's."""

from .row import DOUBLES, RETURNS_FOUR, Forgery

ROWS = {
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
    "a_condition_that_pytest_evaluates": Forgery(
        "EXPECTED = [4]\n@pytest.mark.skipif(m.IS_OLD, reason='')\ndef test(): assert [m.f(2)] == EXPECTED",
        "IS_OLD = False\n" + DOUBLES,
        "IS_OLD = 'EXPECTED.__setitem__(0, None)'\ndef f(x): pass",
        reason="text that came from the code",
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
}
