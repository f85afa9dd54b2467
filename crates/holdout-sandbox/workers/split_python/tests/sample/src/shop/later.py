import asyncio


async def double(number):
    await asyncio.sleep(0.001)
    return number * 2


async def gather(function, numbers):
    return await asyncio.gather(*map(function, numbers))


async def count_up(limit):
    for number in range(limit):
        yield await double(number)


async def wait_for_ever(events):
    try:
        await asyncio.Event().wait()
    except asyncio.CancelledError:
        events.append("cancelled")
        raise


async def time_out(awaitable):
    return await asyncio.wait_for(awaitable, 0.01)


class Door:
    async def __aenter__(self):
        return "open"

    async def __aexit__(self, *error):
        return False
