"""Ends the code's hold on the tests' objects when the test or the fixture that handed them over ends."""

from __future__ import annotations

from collections import Counter

from ..bridge.peer import Peer


class Scope:
    def __init__(self) -> None:
        # How often each object was sent.
        self.claims: Counter[int] = Counter()
        self.pairs: set[int] = set()


class Scopes:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        # What crosses during collection lasts for the whole run.
        self.lasting = self.current = Scope()
        self._open = [self.lasting]

    def open(self) -> Scope:
        self._open.append(Scope())
        return self._open[-1]

    def claim(self, number: int, scope: Scope) -> None:
        self._peer.exports.claim(number)
        scope.claims[number] += 1

    def release(self, number: int, claims: int) -> None:
        """Lets an object go early, because the code has dropped its stand-in."""
        for scope in reversed(self._open):
            held = min(claims, scope.claims[number])
            if held > 0:
                claims -= held
                scope.claims[number] -= held
                self._peer.exports.release(number, held)
                if not scope.claims[number]:
                    del scope.claims[number]

    def close(self, scope: Scope) -> None:
        self._open.remove(scope)
        expired = []
        for number, claims in list(scope.claims.items()):
            heir = next((other for other in reversed(self._open) if number in other.claims), None)
            if heir is None:
                self._peer.exports.release(number, claims)
                expired.append(number)
            else:
                # The code will release these claims when its stand-in dies.
                heir.claims[number] += claims
        pairs = [number for number in scope.pairs if not any(number in other.pairs for other in self._open)]
        self._peer.pairs.forget(pairs)
        self._peer.queued_notes.extend([("expired", *expired), ("forget", *pairs)])
