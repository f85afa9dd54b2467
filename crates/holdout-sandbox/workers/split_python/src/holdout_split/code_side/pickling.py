"""Pickles objects that refer to the tests' objects. Each of those is pickled as its place in a list."""

from __future__ import annotations

import io
import pickle
from typing import Any

from ..bridge import link
from ..bridge.proxies import MirrorType

# It is emptied after each test.
kept: list[Any] = []


def reduce(proxy: Any, _protocol: int) -> Any:
    kept.append(proxy)
    return find_kept, (len(kept) - 1,)


def find_kept(position: int) -> Any:
    return kept[position]


class _Pickler(pickle.Pickler):
    def reducer_override(self, target: Any) -> Any:
        """A class or a function of the tests' cannot be found by its name on this side."""
        is_tests = link.peer.is_held(target) or type(target) is MirrorType
        if is_tests or (isinstance(target, type) and "__holdout_statement__" in vars(target)):
            return reduce(target, 0)
        return NotImplemented


def dump(target: Any, protocol: int) -> bytes:
    file = io.BytesIO()
    _Pickler(file, protocol).dump(target)
    return file.getvalue()


def load(data: bytes) -> Any:
    return pickle.loads(data)
