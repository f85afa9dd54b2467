"""Pickles an object of the code's beside the code. This side only carries the bytes, and never loads them."""

from __future__ import annotations

from typing import Any

from ..bridge import link

__tracebackhide__ = __unittest = True


def reduce(proxy: Any, protocol: int) -> Any:
    return load, (link.peer.request("dump", proxy, protocol),)


def load(data: bytes) -> Any:
    return link.peer.request("load", data)
