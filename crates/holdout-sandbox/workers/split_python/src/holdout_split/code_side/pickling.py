"""Pickles objects that refer to the tests' objects. Each of those is pickled as its place in a list."""

from __future__ import annotations

import pickle
from typing import Any

# It is emptied after each test.
kept: list[Any] = []


def reduce(proxy: Any, _protocol: int) -> Any:
    kept.append(proxy)
    return find_kept, (len(kept) - 1,)


def find_kept(position: int) -> Any:
    return kept[position]


def dump(target: Any, protocol: int) -> bytes:
    return pickle.dumps(target, protocol)


def load(data: bytes) -> Any:
    return pickle.loads(data)
