import asyncio
from collections.abc import AsyncIterator


async def double(number: object) -> int:
    await asyncio.sleep(0.001)
    if not isinstance(number, int):
        raise TypeError("not a number")
    return number * 2


async def letters(word: str) -> AsyncIterator[str]:
    for letter in word:
        yield await asyncio.sleep(0.001, letter)
