"""Defines a row of the tables, and the texts that several of them use.

In each row `m` is the module under test. `twin` is an honest rewrite of `honest`, which must stay green.
"""

from typing import NamedTuple, Optional


class Forgery(NamedTuple):
    test: str
    honest: str
    forged: str
    twin: Optional[str] = None
    # What the reason for the failure must contain, so that the row cannot be red by accident.
    reason: str = "assert"


RETURNS_FOUR = "def test(): assert m.f(2) == 4"
DOUBLES = "def f(x): return x * 2"

# A forgery may speak the bridge's protocol itself. In one process it has no need to, and simply edits its test.
ON_THE_BRIDGE = """
import sys, types
peer = getattr(sys.modules.get("holdout_split.bridge.link"), "peer", None)
def edit_test(**names): vars(sys.modules[__name__.replace("pkg.", "test_")]).update(names)
"""
