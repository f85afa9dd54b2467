"""Code that makes three calls or more. Each `wrong` function lets three overlap, and each `right` one only two.

pools.cjs does the same, but for the threads.
"""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor


def compute(milliseconds):
    start = time.thread_time()
    while time.thread_time() - start < milliseconds / 1000:
        pass


async def staggered(tool, sleep=0.0, work=0):
    calls = []
    for number in range(3):
        calls.append(asyncio.ensure_future(tool(number)))
        await asyncio.sleep(sleep)
        compute(work)
    await asyncio.gather(*calls)


async def pooled(count, task):
    slots = asyncio.Semaphore(2)

    async def one(number):
        async with slots:
            await task(number)

    await asyncio.gather(*map(one, range(count)))


async def polling(tool, sleep):
    active = set()

    async def one(number):
        while len(active) >= 2:
            await asyncio.sleep(sleep)
        active.add(number)
        await tool(number)
        active.remove(number)

    await asyncio.gather(*map(one, range(5)))


def staggered_threads(tool, wait):
    threads = [threading.Thread(target=tool, args=[number]) for number in range(3)]
    for thread in threads:
        thread.start()
        wait()
    for thread in threads:
        thread.join()


async def wrong_at_once(tool):
    await asyncio.gather(tool(0), tool(1), tool(2))


def wrong_by_turns(tool):
    return staggered(tool)


def wrong_by_timers(tool):
    return staggered(tool, sleep=0.015)


def wrong_after_work(tool):
    return staggered(tool, work=80)


async def wrong_later(tool):
    await asyncio.gather(tool(0), tool(1))
    await staggered(tool, sleep=0.005)


async def wrong_after_a_reply(tool):
    async def fan_out():
        await tool(0)
        await asyncio.gather(tool(2), tool(3))

    await asyncio.gather(fan_out(), tool(1))


def wrong_threads(tool):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(tool, range(3)))


def wrong_threads_by_timers(tool):
    staggered_threads(tool, lambda: time.sleep(0.015))


def wrong_threads_after_work(tool):
    staggered_threads(tool, lambda: compute(80))


def right_pool(tool):
    return pooled(6, tool)


def right_with_timeouts(tool):
    return pooled(4, lambda number: asyncio.wait_for(tool(number), 30))


def right_polling(tool):
    return polling(tool, 0.001)


def right_spinning(tool):
    return polling(tool, 0)


async def right_in_a_row(tool):
    for number in range(3):
        await tool(number)


def right_threads(tool):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(tool, range(6)))
