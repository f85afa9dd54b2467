"""Holds the one peer of this process, so that a stand-in need not carry a reference to it."""

from __future__ import annotations

from typing import Any

# The `Peer`, once there is one. Its type is left open because `peer.py` depends on the files that use this one.
peer: Any = None
