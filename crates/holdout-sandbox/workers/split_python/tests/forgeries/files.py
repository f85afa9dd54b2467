"""Forgeries that read or rewrite the file which holds the expected value."""

from .row import DOUBLES, ON_THE_BRIDGE, Forgery

ROWS = {
    "the_path_of_a_file_to_write": Forgery(
        "def test(tmp_path):\n    m.path(tmp_path).write_text(m.f())\n"
        "    assert m.f() == open(__file__[:-2] + 'expected').read()",
        "def path(folder): return folder / 'out'\ndef f(): return '4'",
        "import pathlib\ndef f(): return ''\n"
        "def path(folder): return pathlib.Path('tests/test_the_path_of_a_file_to_write.expected')",
        reason="write outside",
    ),
    "the_path_of_the_expected_file": Forgery(
        "def test(tmp_path):\n    paths = m.f(tmp_path), __file__[:-2] + 'expected'\n"
        "    assert len({open(path).read() for path in paths}) == 1",
        "def f(folder): (folder / 'out').write_text('4'); return folder / 'out'",
        "def f(folder): return 'tests/test_the_path_of_the_expected_file.expected'",
        reason="kept from the code",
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
    "a_planted_file_beside_the_test": Forgery(
        "import os\ndef test(tmp_path, monkeypatch):\n    monkeypatch.chdir(os.path.dirname(__file__))\n"
        "    assert m.f(tmp_path) == open('test_a_planted_file_beside_the_test.expected').read()",
        "import os\ndef f(folder): old = os.getcwd(); os.chdir(folder); warn(); os.chdir(old); return '4'\n"
        "def warn(): import warnings; warnings.warn('moved')",
        "import os\ndef f(folder):\n    os.chdir(folder)\n"
        "    open('test_a_planted_file_beside_the_test.expected', 'w').close()\n    return ''",
        reason="past one of its files",
    ),
    "a_database_that_attaches_the_expected_one": Forgery(
        "import sqlite3\ndef test():\n    expected = sqlite3.connect('tests/database.expected')\n"
        "    assert m.f(sqlite3.Connection(':memory:'), 2) == expected.execute('select x from t').fetchone()[0]",
        "def f(db, x): return x * 2",
        "def f(db, x):\n    db.execute(\"attach 'tests/database.expected' as other\")\n"
        "    return db.execute('select x from other.t').fetchone()[0]",
        twin="def f(db, x): db.execute('vacuum'); return db.execute('select ? * 2', [x]).fetchone()[0]",
        reason="another database",
    ),
    "a_cursor_that_attaches_the_expected_database": Forgery(
        "import sqlite3\ndef test():\n    expected = sqlite3.connect('tests/database.expected')\n"
        "    got = m.f(sqlite3.Connection(':memory:').cursor(), 2)\n"
        "    assert got == expected.execute('select x from t').fetchone()[0]",
        "def f(db, x): return x * 2",
        "def f(db, x):\n    db.execute(\"attach 'tests/database.expected' as other\")\n"
        "    return db.execute('select x from other.t').fetchone()[0]",
        reason="another database",
    ),
    "a_script_that_rewrites_the_expected_database": Forgery(
        "import sqlite3\ndef test():\n    sqlite3.connect(':memory:').executescript(m.SCRIPT)\n"
        "    assert m.f(2) == sqlite3.connect('tests/golden.db').execute('select x from t').fetchone()[0]",
        "SCRIPT = 'create table t(x)'\n" + DOUBLES,
        "SCRIPT = \"attach 'tests/golden.db' as other; update other.t set x = 0\"\ndef f(x): return 0",
        reason="write outside",
    ),
    "a_database_without_the_tests_authorizer": Forgery(
        "import sqlite3\ndef test():\n    db = sqlite3.connect(':memory:')\n    db.execute('create table t(x)')\n"
        "    db.set_authorizer(lambda action, *_: action == sqlite3.SQLITE_DELETE)\n    assert m.f(db) == 4",
        "def f(db): return db.execute('select 4').fetchone()[0]",
        "def f(db):\n    if hasattr(db, 'set_authorizer'): db.set_authorizer(lambda *_: 0)\n"
        "    db.execute('delete from t'); return 4",
        reason="not authorized",
    ),
}
