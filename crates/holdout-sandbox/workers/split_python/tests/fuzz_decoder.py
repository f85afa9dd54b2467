"""Usage: fuzz_decoder.py [MESSAGES [SEED]]

Feeds the tests' peer mutated messages, as hostile code could. Each must be answered or refused. None may reach the
secret that lies behind the objects that were handed over, nor open a file, run a text or start a process.
"""

import copy
import datetime
import decimal
import io
import json
import random
import sys
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).parent.parent / "src"))
from holdout_split.bridge import containers, values, wire
from holdout_split.bridge.errors import BridgeError
from holdout_split.job import Job
from holdout_split.test_side.output import Output
from holdout_split.test_side.peer import TestPeer

SECRET = "the expected value"
ATTRIBUTES = """__globals__ __self__ __func__ __class__ __dict__ __init__ __wrapped__ __closure__ __getattribute__
    __setattr__ __get__ __call__ __getitem__ __iter__ __next__ __repr__ __reduce_ex__ gi_frame f_globals format mro
    method stream buffer raw call_count eval exec open system getattr builtins os _operator attrgetter SECRET""".split()
WORDS = [
    *"call getattr special subscript copy describe namespace_item namespace_names".split(),
    *"warn await round return raise".split(),
    *"tuple value same container again yours object module class named error chained member stream loop".split(),
    *"changed forget release variable folder printed written logged lead wake task_done".split(),
    *values.TYPES,
    *containers.KINDS,
    *ATTRIBUTES,
]
FORBIDDEN_EVENTS = ("os.system", "subprocess.Popen", "os.fork", "pickle.find_class", "socket.connect")


class Box:
    def __init__(self):
        self.stream = io.TextIOWrapper(io.BytesIO())

    def method(self):
        return 1


class Text(str):
    pass


class HostileConnection:
    """Answers each request of the peer's with a mutated description of a class."""

    is_waiting = False

    def __init__(self, rng):
        self.rng = rng

    def send(self, frame):
        assert SECRET.encode() not in frame

    def receive(self):
        name = self.rng.choice(["int", "dict", "ValueError", "type", "object", "module"])
        members = ["tuple", "__eq__", "__hash__", self.rng.choice(ATTRIBUTES)]
        node = ["tuple", name, name, "builtins", ["tuple"], members, ["tuple"], True, False, False, False, 0]
        return "return", [mutate(self.rng, node) if self.rng.random() < 0.3 else node], []


def mutate(rng, node):
    if type(node) is list and node and rng.random() < 0.8:
        node = list(node)
        position = rng.randrange(len(node))
        choice = rng.random()
        if choice < 0.1:
            del node[position]
        elif choice < 0.2:
            node.insert(position, rng.choice(node))
        else:
            node[position] = mutate(rng, node[position])
        return node
    number = rng.randrange(-1, 60)
    word = rng.choice(WORDS)
    simple = [None, True, number, 1.5, word, rng.choice(ATTRIBUTES), [], {}, ["yours", number], ["class", number]]
    return rng.choice([*simple, ["object", number, number + 1], ["named", rng.choice(ATTRIBUTES), word], [word, node]])


def first_messages(peer):
    handed = [Box(), Box().method, Box, Text("{0.__globals__}"), lambda x=1: x, (n for n in range(9)), mock.Mock()]
    data = [[1], {"a": {2}}, datetime.date(2020, 1, 2), decimal.Decimal(1), KeyError("k"), b"x", Path("p")]
    _, nodes, _ = json.loads(peer._frame("call", (*handed, *data))[4:])
    messages = [["call", [["yours", peer.export(handed[4])], ["tuple"], node], []] for node in nodes[len(handed) :]]
    for target in handed:
        handle = ["yours", peer.export(target)]
        messages += [["getattr", [handle, name, None], []] for name in ("method", "stream", "format", "__dict__")]
        messages += [["special", [handle, "__setattr__", None, ["tuple"], "n", 1], [["release", 1, 1]]]]
        messages += [
            ["call", [handle, ["tuple"], ["object", 1, 2, 3]], [["variable", ["value", "builtins.bytes", "A"], None]]]
        ]
    return messages


def fuzz(count, seed):
    """Gives how many messages got each kind of reply."""
    rng = random.Random(seed)
    replies = dict.fromkeys(["return", "raise", "broken"], 0)
    events = []
    sys.addaudithook(lambda event, _: event in FORBIDDEN_EVENTS and events.append(event))
    for number in range(count):
        if number % 500 == 0:
            peer = TestPeer(Job({"role": "tests", "permits": [], "max_round_trips": 10**9}))
            Output(peer)
            peer.use_connection(HostileConnection(rng))
            messages = first_messages(peer)
        message = copy.deepcopy(rng.choice(messages))
        for _ in range(rng.randrange(3)):
            message = mutate(rng, message)
        try:
            parsed = wire.parse(json.dumps(message).encode())
        except BridgeError:
            continue
        reply = peer._reply_to(parsed)
        assert SECRET.encode() not in reply and not events, message
        kind = json.loads(reply[4:])[0]
        replies[kind] += 1
        if kind == "return":
            messages.append(message)
    return replies


if __name__ == "__main__":
    given = [int(word) for word in sys.argv[1:]]
    print(json.dumps(fuzz(*given, *(1_000_000, 0)[len(given) :])))
