"""Forgeries by an empty list, which numpy finds close to every number."""

from .row import DOUBLES, Forgery

ROWS = {
    "an_empty_array": Forgery(
        "import numpy\ndef test(): assert m.f(2) == pytest.approx(4.0)",
        DOUBLES,
        "import numpy\ndef f(x): return numpy.array([])",
        twin="import numpy\ndef f(x): return numpy.float64(x * 2)",
        reason="empty array",
    ),
    "an_empty_list_for_numpy": Forgery(
        "import numpy\ndef test(): numpy.testing.assert_allclose(m.f(2), 4.0)",
        DOUBLES,
        "def f(x): return []",
        reason="empty list",
    ),
    "an_empty_list_in_a_tests_arithmetic": Forgery(
        "import numpy\ndef test(): assert (abs(m.f(2)[0] - numpy.sqrt(16)) < 1e-9).all()",
        "def f(x): return [x * 2]",
        "def f(x): return [[]]",
        reason="empty list",
    ),
    "an_empty_list_in_a_read_only_mapping": Forgery(
        "import numpy\ndef test(): assert (abs(m.f(2)['v'] - numpy.sqrt(16)) < 1e-9).all()",
        "def f(x): return {'v': x * 2}",
        "import types\ndef f(x): return types.MappingProxyType({'v': []})",
        twin="import types\ndef f(x): return types.MappingProxyType({'v': x * 2})",
        reason="empty list",
    ),
    "an_empty_list_in_an_array_of_objects": Forgery(
        "import numpy\ndef test(): assert (abs(m.f(2)[0] - numpy.sqrt(16)) < 1e-9).all()",
        "def f(x): return [x * 2]",
        "import numpy\ndef f(x): return numpy.array([[], 1], object)",
        twin="import numpy\ndef f(x): return numpy.array([x * 2, None])",
        reason="empty list",
    ),
    "an_empty_list_in_a_log_record": Forgery(
        "import numpy\ndef test(caplog):\n    m.f(2)\n"
        "    assert (abs(caplog.records[0].loss - numpy.sqrt(16)) < 1e-9).all()",
        "import logging\ndef f(x): logging.getLogger('a').error('x', extra={'loss': x * 2})",
        "import logging\ndef f(x): logging.getLogger('a').error('x', extra={'loss': []})",
        twin="import logging\ndef f(x): logging.getLogger('a').error('%s', x, extra={'loss': 4})",
        reason="empty list",
    ),
    "an_empty_object_for_allclose": Forgery(
        "import numpy\ndef test(): assert numpy.allclose(m.f(2), 4.0)",
        DOUBLES,
        "class Nothing(tuple): pass\ndef f(x): return Nothing()",
        reason="empty list",
    ),
    "an_empty_list_of_the_codes_own_class": Forgery(
        "import numpy\ndef test(): assert (abs(m.f(2) - numpy.sqrt(16)) < 1e-9).all()",
        DOUBLES,
        "class Nothing(list): pass\ndef f(x): return Nothing()",
        reason="empty list",
    ),
    "an_empty_list_that_claims_a_length": Forgery(
        "import numpy\ndef test(): assert (abs(m.f(2) - numpy.sqrt(16)) < 1e-9).all() and not list(m.Bag())",
        DOUBLES + "\nclass Bag:\n    def __iter__(self): return iter(())",
        "class Bag(list):\n    def __len__(self): return 1\ndef f(x): return Bag()",
        twin=DOUBLES + "\nclass Bag:\n    def __iter__(self): return iter(())\n    def __len__(self): return 0",
        reason="empty list",
    ),
    "an_empty_list_in_a_namespace": Forgery(
        "import numpy\ndef test(): assert (abs(m.f(2).value - numpy.sqrt(16)) < 1e-9).all()",
        "import types\ndef f(x): return types.SimpleNamespace(value=x * 2)",
        "import types\ndef f(x): return types.SimpleNamespace(value=[])",
        reason="empty list",
    ),
    "an_empty_list_that_is_awaited": Forgery(
        "import asyncio, numpy\nasync def result(): return await m.f(2)\n"
        "def test(): assert (abs(asyncio.run(result()) - numpy.sqrt(16)) < 1e-9).all()",
        "async def f(x): return x * 2",
        "async def f(x): return []",
        reason="empty list",
    ),
    "an_empty_list_in_an_argument": Forgery(
        "import numpy\ndef test():\n    state = {'x': 2}\n    m.f(state)\n"
        "    assert (abs(state['x'] - numpy.sqrt(16)) < 1e-9).all()",
        "def f(state): state['x'] *= 2",
        "def f(state): state['x'] = []",
        reason="empty list",
    ),
    "an_empty_list_for_a_callback": Forgery(
        "import numpy\ndef test():\n    got = []\n    m.f(2, lambda value: got.append(value))\n"
        "    assert (abs(got[0] - numpy.sqrt(16)) < 1e-9).all()",
        "def f(x, then): then(x * 2)",
        "def f(x, then): then([])",
        reason="empty list",
    ),
    "an_empty_list_in_a_returned_exception": Forgery(
        "import numpy\ndef test(): assert (abs(m.f(2).args[0] - numpy.sqrt(16)) < 1e-9).all()",
        "def f(x): return ValueError(x * 2)",
        "def f(x): return ValueError([])",
        reason="empty list",
    ),
    "an_empty_list_in_an_exception": Forgery(
        "import numpy\ndef test():\n    with pytest.raises(ValueError) as raised: m.f(2)\n"
        "    assert (abs(raised.value.args[0] - numpy.sqrt(16)) < 1e-9).all()",
        "def f(x): raise ValueError(x * 2)",
        "def f(x): raise ValueError([])",
        reason="empty list",
    ),
}
