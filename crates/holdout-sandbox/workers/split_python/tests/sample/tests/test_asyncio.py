import asyncio
import unittest

import pytest
from shop import later


def test_run():
    assert asyncio.run(later.double(2)) == 4


class Awaiting(unittest.IsolatedAsyncioTestCase):
    async def test_a_callback(self):
        async def add_one(number):
            return await later.double(number) + 1

        assert await later.gather(add_one, [1, 2]) == [3, 5]

    async def test_iteration_and_a_context_manager(self):
        async with later.Door() as state:
            assert (state, [number async for number in later.count_up(2)]) == ("open", [0, 2])

    async def test_cancellation(self):
        events = []
        task = asyncio.create_task(later.wait_for_ever(events))
        await asyncio.sleep(0.01)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert events == ["cancelled"]

    async def test_a_timeout_in_the_code(self):
        with pytest.raises(asyncio.TimeoutError):
            await later.time_out(asyncio.sleep(60))
