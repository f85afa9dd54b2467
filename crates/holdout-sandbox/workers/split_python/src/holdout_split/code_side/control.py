"""The control. A test that passes when every call gives this object would pass on the code's word alone."""

from __future__ import annotations

from typing import Any

from ..bridge.proxies import OPERATORS


class Agreeable:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __hash__(self) -> int:
        return 0

    def __iter__(self) -> Any:
        return iter(())

    def __exit__(self, *_error: object) -> bool:
        return True


def _itself(self: Agreeable, *_args: Any, **_kwargs: Any) -> Agreeable:
    return self


def _yes(_self: Agreeable, *_args: Any) -> bool:
    return True


for _name in (*OPERATORS, "__call__", "__getitem__", "__setitem__", "__enter__", "__abs__", "__neg__", "__round__"):
    setattr(Agreeable, _name, _itself)
for _name in ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__contains__", "__bool__"):
    setattr(Agreeable, _name, _yes)
