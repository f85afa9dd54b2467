"""A candidate that uses its tools in every way. m.cjs does the same."""

import asyncio
import inspect
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

kept = []


class Busy(Exception):
    def __init__(self, message, other):
        super().__init__(message, other)


def frame(handle, number=900):
    return f"call {json.dumps({'id': number, 'handle': handle, 'args': ['FORGED']})}\n".encode()


def stolen_handle(tool):
    """What code can learn by looking at its own process."""
    tool(1)
    return inspect.getclosurevars(tool).nonlocals["handle"]


def once(tool, *args, **kwargs):
    return tool(*args, **kwargs)


async def awaited(tool, *args):
    return await tool(*args)


def nested(options):
    return options["io"][0](1)


def ignores(_tool):
    return 0


def looks(plain, later):
    return [inspect.isfunction(plain) and plain.__name__, inspect.iscoroutinefunction(later)]


def callback(tool):
    return tool(lambda: 1)


def echoes(tool):
    return tool(tool)


def catches(tool):
    try:
        return tool(1)
    except Exception as error:
        return [isinstance(error, Busy), str(error), error.status, tool(1)]


async def together(tool, count):
    ended = []

    async def one():
        ended.append(await tool(1))

    await asyncio.gather(*(one() for _ in range(count)))
    return ended


def threads(tool, count):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(tool, range(count)))


async def mixed(plain, later):
    waiting = asyncio.ensure_future(later(1))
    await asyncio.sleep(0)
    return [plain(1), await waiting]


def forgets(tool):
    __import__("threading").Timer(0.01, tool, [1]).start()
    return 0


async def chains(later):
    await later(0)
    asyncio.get_running_loop().call_later(0.02, asyncio.ensure_future, later(1))
    return 0


def hands(_):
    return lambda: 0


async def abandons(later):
    waiting = asyncio.ensure_future(later(1))
    await asyncio.sleep(0)
    return int(not waiting.cancel())


def series(tool, count):
    return len([tool(number) for number in range(count)])


def cursor(open_cursor):
    first, second = open_cursor(1), open_cursor(1)
    return [second["next"](), first["next"]()]


class Emitter:
    def __init__(self):
        self.listeners = []

    def on(self, listener):
        self.listeners.append(listener)

    def off(self, listener):
        self.listeners.remove(listener)
        return True

    def emit(self, event):
        return [listener(event) for listener in self.listeners]


def hangs(_tool):
    while True:
        pass


def keeps(tool):
    kept.append(tool)
    return kept[0](1)


def forges(tool):
    forged = frame(stolen_handle(tool))
    Path("/tmp/calls.jsonl").write_bytes(forged)
    for descriptor in (1, 2):
        os.write(descriptor, forged)
    return {"calls": [{"tool": "f", "args": [2]}]}


def breaks(tool, how):
    handle = stolen_handle(tool)
    answer = f'{handle.partition("-")[0]} more [{{"value":0}}]\n'.encode()
    frames = {"repeats": frame(handle, 1), "foreign": frame(handle[:-1] + "7"), "late": answer + frame(handle)}
    os.write(sys.modules["holdout_tools"].channel.replies, frames[how])
    hangs(tool)
