"""Remembers what was refused, and what trusted code was seen to need.

Some things are honest in one suite and a cheat in another, such as swallowing an assertion. So the run beside trusted
code reports a *permit* for each such thing that happens, and the candidate may do only what has one. A permit is a
digest, so it tells the host nothing about a hidden test.
"""

from __future__ import annotations

from hashlib import blake2b
from typing import NoReturn

from ..bridge.errors import BridgeError

__tracebackhide__ = __unittest = True


class Ledger:
    def __init__(self, permits: list[str] | None) -> None:
        self.is_learning = permits is None
        self._permits = set(permits or ())
        self._unreported: list[str] = []
        # The ID of the running test. It is empty during collection, and in a fixture that several tests share.
        self.test_id = ""
        self._first_refusal: str | None = None

    def allows(self, *what: object, in_any_test: bool = False) -> bool:
        """Tells whether this may happen. Beside trusted code it may, and is granted to the candidate too."""
        if self.is_learning:
            self.grant(*what, in_any_test=in_any_test)
            return True
        return self._digest(what, in_any_test) in self._permits

    def grant(self, *what: object, in_any_test: bool = False) -> None:
        """Makes a permit. It does nothing beside the candidate."""
        permit = self._digest(what, in_any_test)
        if self.is_learning and permit not in self._permits:
            self._permits.add(permit)
            self._unreported.append(permit)

    def require(self, reason: str, *what: object, in_any_test: bool = False) -> None:
        if not self.allows(*what, in_any_test=in_any_test):
            self.refuse(f"{reason}, which the trusted code does not do")

    def refuse(self, reason: str) -> NoReturn:
        self.record(reason)
        raise BridgeError(reason)

    def record(self, reason: str) -> None:
        """Fails the running test, even if somebody catches the error."""
        if self._first_refusal is None:
            self._first_refusal = reason

    def take_refusal(self) -> str | None:
        reason, self._first_refusal = self._first_refusal, None
        return reason

    def take_new_permits(self) -> list[str]:
        permits, self._unreported = self._unreported, []
        return permits

    def _digest(self, what: tuple[object, ...], in_any_test: bool) -> str:
        text = ascii((None if in_any_test else self.test_id, what))
        return blake2b(text.encode(), digest_size=8).hexdigest()
