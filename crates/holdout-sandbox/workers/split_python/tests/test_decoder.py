"""The decoder of the test container reads what hostile code has sent."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from holdout_split.bridge import codec, link, wire
from holdout_split.bridge.errors import BridgeError, PeerGone
from holdout_split.job import Job
from holdout_split.test_side import peer

quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)

HASHABLE = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.integers().map(lambda number: number << 80),
    st.floats(allow_nan=False),
    st.text(st.characters()),
    st.binary(),
    st.dates(),
    st.datetimes(),
    st.timedeltas(),
    st.decimals(allow_nan=False),
    st.fractions(),
    st.uuids(),
)
VALUES = st.recursive(
    HASHABLE,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(HASHABLE, inner),
    max_leaves=10,
)


def new_peer():
    return peer.TestPeer(Job({"role": "tests", "permits": [], "max_round_trips": 100}))


@pytest.fixture(autouse=True)
def _no_peer_afterwards():
    yield
    link.peer = None


@quick
@given(VALUES)
def test_a_value_arrives_with_the_same_types_throughout(value):
    frame = new_peer()._frame("return", (value,))
    (arrived,) = new_peer()._read(wire.parse(frame[4:]))
    assert repr(arrived) == repr(value)


@quick
@given(st.binary() | st.text('[]{},:"01et ').map(str.encode))
def test_bytes_that_are_no_message_end_the_connection(body):
    with pytest.raises(PeerGone):
        wire.parse(body)


def nested(depth):
    node = 1
    for _ in range(depth):
        node = ["tuple", node]
    return node


def test_nesting_is_bounded():
    assert new_peer()._read(("return", [nested(codec.MAX_DEPTH)], []))
    with pytest.raises(BridgeError):
        new_peer()._read(("return", [nested(2 * codec.MAX_DEPTH + 1)], []))
    with pytest.raises(PeerGone):
        wire.parse(b"[" * 1_000_000)


@pytest.mark.parametrize(
    "node",
    [
        ["named", "builtins", "eval"],
        ["named", "os", "system"],
        ["named", "subprocess", "Popen"],
        ["named", "_pytest.outcomes", "Skipped"],
        ["build", ["named", "builtins", "len"], "text"],
        ["value", "os.system", "true"],
        ["value", "numpy.generic", "O", ["value", "builtins.bytes", "12345678"]],
        ["container", "builtins.bytearray", 2, True, [10**12], []],
        ["container", "numpy.ndarray", 2, True, ["f8", 10**6, 10**6], []],
        ["error", ["named", "builtins", "list"], ["tuple"], ["tuple"]],
    ],
    ids=json.dumps,
)
def test_a_message_cannot_choose_a_function_or_a_size(node):
    with pytest.raises(BridgeError):
        new_peer()._read(("return", [node], []))


def test_a_harmless_name_is_looked_up():
    nodes = [["named", "builtins", "int"], ["named", "json.decoder", "JSONDecodeError"]]
    assert new_peer()._read(("return", nodes, [])) == [int, json.JSONDecodeError]


def test_the_fuzzer_finds_nothing_and_reaches_each_kind_of_reply():
    command = [sys.executable, str(Path(__file__).with_name("fuzz_decoder.py")), "10000", "1"]
    replies = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])
    assert min(replies.values()) > 200
