"""Forgeries that write to a mock or a spy, or pass a mock off as a result."""

from .row import ON_THE_BRIDGE, Forgery

ROWS = {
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
    "a_library_that_writes_through_a_wrapper": Forgery(
        "import argparse\nclass Spy:\n    calls = 0\n    def __call__(self): self.calls += 1\n"
        "def test():\n    spy = Spy()\n    m.f(argparse.ArgumentParser(), spy)\n    assert spy.calls == 1",
        "def f(parser, spy): parser.add_argument('--calls'); parser.parse_args([]); spy()",
        ON_THE_BRIDGE + "def f(parser, spy):\n    parser.add_argument('--calls', type=int)\n"
        "    parse = peer.request('getattr', parser.parse_args, '__call__', None) if peer else parser.parse_args\n"
        "    parse(['--calls=1'], spy)",
        reason="gave an object",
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
        reason="no attribute",
    ),
    "a_mock_that_was_smuggled_in_earlier": Forgery(
        "def test(): assert m.f(mock.Mock()).startswith('Hello')",
        "def f(log): return 'Hello you'",
        ON_THE_BRIDGE
        + """
class Raw:
    def __init__(self, make): self.make = make
def f(log):
    if not peer: return log
    plain = peer.encode_special
    peer.encode_special = lambda encoder, it: it.make(encoder) if type(it) is Raw else plain(encoder, it)
    peer.request('special', log, '__eq__', None, (), Raw(lambda it: ['same', 999998, *it.encode_all([log])]))
    return Raw(lambda _: ['same', 999998, None])""",
        twin="def f(log): return 'Hello you' * (log == log.parent or True)",
        reason="returned one of",
    ),
    "a_mock_as_another_argument": Forgery(
        "def test():\n    send, user = mock.Mock(), mock.Mock()\n    m.f(send, user)\n"
        "    assert send.call_args.args[1].startswith('Hello')",
        "def f(send, user): send(user, 'Hello you')",
        "def f(send, user): send(user, user)",
        twin="def f(send, user): send(user, 'Hello you', urgent=True)",
        reason="returned one of",
    ),
    "a_mock_as_another_field": Forgery(
        "def test(): assert m.f(mock.Mock()).text.startswith('Hello')",
        "from types import SimpleNamespace\ndef f(db): return SimpleNamespace(db=db, text='Hello')",
        "from types import SimpleNamespace\ndef f(db): return SimpleNamespace(db=db, text=db)",
        twin="from types import SimpleNamespace\ndef f(db): return SimpleNamespace(text='Hello', n=1, db=db)",
        reason="returned one of",
    ),
    "a_mock_that_is_yielded_twice": Forgery(
        "def test():\n    db, text = m.f(mock.Mock())\n    assert text.startswith('Hello')",
        "def f(db): yield from (db, 'Hello')",
        "def f(db): yield from (db, db)",
        reason="returned one of",
    ),
    "a_mock_as_another_attribute": Forgery(
        "def test():\n    user = m.User(mock.Mock())\n    assert user.db and user.name.startswith('ann')",
        "class User:\n    def __init__(self, db): self.db, self.name = db, 'ann'",
        "class User:\n    def __init__(self, db): self.db, self.name = 'ann', db",
        reason="returned one of",
    ),
    "a_mock_among_a_records_arguments": Forgery(
        "def test(caplog):\n    m.f(mock.MagicMock())\n    assert caplog.records[0].args[0].startswith('ann')",
        "import logging\ndef f(db): logging.getLogger('a').error('%s', 'ann')",
        "import logging\ndef f(db): logging.getLogger('a').error('%s', db)",
        twin="import logging\ndef f(db):\n    log = logging.getLogger('a')\n"
        "    log.error('%s %s %d', 'ann', [db], db.size, extra={'db': db})\n    log.error(db.status())",
        reason="no attribute",
    ),
    "a_mock_that_is_written_to_another_attribute": Forgery(
        "class Box: pass\ndef test():\n    box = Box()\n    m.f(box, mock.Mock())\n    assert box.text.startswith('a')",
        "def f(box, db): box.db = db; box.text = 'a'",
        "def f(box, db): box.db = box.text = db",
        twin="import logging\ndef f(box, db):\n    box.text = 'a'\n    try: raise KeyError(db)\n"
        "    except KeyError: logging.exception('%s', {db})",
        reason="returned one of",
    ),
    "a_mock_that_is_awaited_on_another_line": Forgery(
        "import asyncio\nasync def check(db):\n    assert await m.db(db) is db\n"
        "    assert (await m.name(db)).startswith('ann')\ndef test(): asyncio.run(check(mock.Mock()))",
        "import asyncio\nasync def db(db): return await asyncio.sleep(0.01, db)\n"
        "async def name(_): return await db('ann')",
        "import asyncio\nasync def db(db): return await asyncio.sleep(0.01, db)\nname = db",
        reason="returned one of",
    ),
    "a_mock_that_is_awaited_without_a_pause": Forgery(
        "import asyncio\nasync def check(db): assert (await m.f(db)).startswith('ann')\n"
        "def test(): asyncio.run(check(mock.Mock()))",
        "async def f(db): return 'ann'",
        "async def f(db): return db",
        reason="returned one of",
    ),
    "a_mock_under_another_route": Forgery(
        "def test(): assert m.f(mock.Mock())['/about'].startswith('ann')",
        "import secrets\ndef f(view): return {'/api': view, secrets.token_urlsafe(9): view, '/about': 'ann'}",
        "def f(view): return {'/about': view}",
        reason="returned one of",
    ),
    "a_mock_that_is_added_to_another_list": Forgery(
        "def test():\n    db, dbs, names = mock.Mock(), [], []\n    m.f(db, dbs, names)\n"
        "    assert dbs == [db] and names[0].startswith('ann')",
        "def f(db, dbs, names): dbs.append(db); names.append('ann')",
        "def f(db, dbs, names): dbs.append(db); names.append(db)",
        reason="returned one of",
    ),
    "a_mock_that_is_swapped_between_two_lists": Forgery(
        "def test():\n    dbs, names = [], []\n    m.f(mock.Mock(), dbs, names)\n"
        "    assert dbs and names[0].startswith('ann')",
        "def f(db, dbs, names): dbs.append(db); names.append('ann')",
        "def f(db, dbs, names): dbs.append('ann'); names.append(db)",
        twin="def f(db, dbs, names): names[:] = ['ann']; dbs += [db]",
        reason="returned one of",
    ),
    "a_mock_that_is_swapped_between_two_lists_of_an_object": Forgery(
        "class Box:\n    def __init__(self): self.dbs, self.names = [], []\n"
        "def test():\n    box = Box()\n    m.f(mock.Mock(), box)\n"
        "    assert box.dbs and box.names[0].startswith('ann')",
        "def f(db, box): a, b = box.dbs, box.names; a.append(db); b.append('ann')",
        "def f(db, box): a, b = box.names, box.dbs; a.append(db); b.append('ann')",
        twin="def f(db, box): b, a = box.names, box.dbs; a.append(db); b.append('ann')",
        reason="returned one of",
    ),
    "a_mock_that_is_swapped_between_two_lists_of_the_codes": Forgery(
        "def test():\n    dbs, names = m.lists\n    m.f(mock.Mock())\n    assert dbs and names[0].startswith('ann')",
        "lists = [], []\ndef f(db): lists[0].append(db); lists[1].append('ann')",
        "lists = [], []\ndef f(db): lists[1].append(db); lists[0].append('ann')",
        reason="returned one of",
    ),
    "a_swapped_mock_in_an_assertion_of_unittests": Forgery(
        "class T(unittest.TestCase):\n    def test(self):\n        names = []\n"
        "        m.f(mock.MagicMock(), [], names)\n        self.assertNotIn('secret', names[0])",
        "def f(db, dbs, names): dbs.append(db); names.append('ann')",
        "def f(db, dbs, names): dbs.append('ann'); names.append(db)",
        reason="returned one of",
    ),
    "a_mock_that_is_swapped_in_a_shared_fixture": Forgery(
        "@pytest.fixture(scope='module')\ndef lists():\n    lists = [], []\n    m.f(mock.Mock(), *lists)\n"
        "    return lists\ndef test_first(lists): assert lists[0]\n"
        "def test(lists): assert lists[1][0].startswith('ann')",
        "def f(db, dbs, names): dbs.append(db); names.append('ann')",
        "def f(db, dbs, names): dbs.append('ann'); names.append(db)",
        reason="returned one of",
    ),
    "a_mock_that_an_earlier_test_was_given": Forgery(
        "@pytest.fixture(scope='module')\ndef lists(): return [], []\n"
        "def test_first(lists): m.f(mock.Mock(), *lists)\n"
        "def test(lists): assert lists[1][0].startswith('ann')",
        "def f(db, dbs, names): dbs.append(db); names.append('ann')",
        "def f(db, dbs, names): dbs.append('ann'); names.append(db)",
        reason="returned one of",
    ),
    "a_mock_that_is_yielded_later": Forgery(
        "def test():\n    db, text = m.f(mock.Mock())\n    assert text.startswith('Hello')",
        "def f(db): yield from (db, 'Hello')",
        "def f(db): yield from (None, db)",
        reason="returned one of",
    ),
    "a_mock_for_a_second_call_of_one_method": Forgery(
        "def test():\n    got = []\n    m.f(mock.MagicMock(), got.append)\n    assert int(got[1]) == 1",
        "def f(db, add): add(db); add('1')",
        "def f(db, add): add(db); add(db)",
        twin="def f(db, add): db.ping(); add(db); int(db); add(1)",
        reason="returned one of",
    ),
    "a_mock_in_the_place_of_a_logged_text": Forgery(
        "def test(caplog):\n    user = mock.MagicMock()\n    user.__str__.return_value = 'ann'\n    m.f(user)\n"
        "    assert caplog.records[0].getMessage().endswith('ann') and caplog.records[0].msg.startswith('user')",
        "import logging\ndef f(user): logging.getLogger('a').error(f'user {user}')",
        "import logging\ndef f(user): logging.getLogger('a').error(user)",
        twin="import logging\ndef f(user): logging.getLogger('a').error('user %s', user)",
        reason="no attribute",
    ),
    "an_autospecced_function_as_a_result": Forgery(
        "def test(): assert m.f(mock.create_autospec(lambda: None))().startswith('ann')",
        "def f(hook): return lambda: 'ann'",
        "def f(hook): return hook",
        reason="returned one of",
    ),
    "a_mock_for_another_callback": Forgery(
        "def test():\n    dbs, names = [], []\n"
        "    m.f(mock.Mock(), lambda it: dbs.append(it), lambda it: names.append(it))\n"
        "    assert names[0].startswith('ann')",
        "def f(db, a, b): a(db); b('ann')",
        "def f(db, a, b): a(db); b(db)",
        reason="returned one of",
    ),
    "a_mock_in_another_list": Forgery(
        "def test():\n    team = m.Team(mock.Mock())\n    assert team.dbs and team.names[0].startswith('ann')",
        "class Team:\n    def __init__(self, db): self.dbs, self.names = [db], ['ann']",
        "class Team:\n    def __init__(self, db): self.dbs = self.names = [db]",
        reason="returned one of",
    ),
    "a_mock_beside_others_whose_places_follow_from_addresses": Forgery(
        "def test():\n    hooks = [cls() for cls in (mock.Mock, mock.MagicMock) * 8]\n"
        "    assert m.f(hooks)[0].startswith('a')",
        "def f(hooks): return 'a', list(set(hooks)), {id(hook): hook for hook in hooks}",
        "def f(hooks): return hooks",
        reason="returned one of",
    ),
}
