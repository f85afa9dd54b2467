"""Compares an object of the code's with a value of the test's, without telling the code that value.

The code is told the value's type, and *commits* to a plain value. The comparison then runs on this side.

An operator can also be the very function under test, as in `version in specifier`. There the operand is an input, and
has to be sent. The run beside trusted code finds those places: they are where no committed value gives the real result.
"""

from __future__ import annotations

import operator
from collections.abc import Set as AbstractSet
from typing import Any, Callable

from ..bridge import containers, libraries, values
from ..bridge.errors import BridgeError
from ..bridge.peer import Peer
from ..bridge.proxies import EQUALITIES, is_proxy
from . import access, callers
from .ledger import Ledger
from .names import PROBING_METHODS

__tracebackhide__ = __unittest = True

# The two permits to send an operand. With the first, the answer must fit the committed value. With the second, no
# committed value explains what trusted code answers, so the answer is the result.
_ASK_AND_CHECK, _ASK_AND_TRUST = "ask and check", "ask and trust"

_NOTHING = object()
_NUMBERS = frozenset(
    ["builtins.bool", "builtins.int", "builtins.float", "decimal.Decimal", "fractions.Fraction", "numpy.generic"]
)
_ORDERED = ("builtins.tuple", "builtins.list", "builtins.frozenset")
_SCALARS = (type(None), bool, int, float, str, bytes)
_MAX_UNASKED = 100
# Beside trusted code a large collection is not worth copying for each `in`. The candidate's may have grown.
_MEMBERS_WHILE_LEARNING, _MEMBERS = 200, 100_000

Ask = Callable[[], Any]


def _type_key(operand: Any) -> str | None:
    """Names the plain type that an operand is of. Gives `None` if the code could not make such a value."""
    for cls in type(operand).__mro__:
        key = values.key_of(cls)
        if key in values.TYPES or key in containers.KINDS or key in values.STORED_VALUES or cls in (bool, type(None)):
            return key
    return "builtins.set" if isinstance(operand, AbstractSet) else None


def _apply(name: str, value: Any, operand: Any) -> Any:
    if name == "__divmod__":
        return divmod(value, operand)
    if name == "__rdivmod__":
        return divmod(operand, value)
    if hasattr(operator, name):
        return getattr(operator, name)(value, operand)
    return getattr(operator, name.replace("__r", "__", 1))(operand, value)


def _agrees(name: str, value: Any, operand: Any, real: Any) -> bool:
    try:
        local = _apply(name, value, operand)
        return type(local) is type(real) and bool(local == real)
    except BridgeError:
        raise
    except Exception:
        return False


class _Identity:
    """Is equal only to another that holds the very same stand-in."""

    def __init__(self, proxy: Any) -> None:
        self._proxy = proxy

    def __eq__(self, other: object) -> bool:
        return type(other) is _Identity and other._proxy is self._proxy

    def __hash__(self) -> int:
        return id(self._proxy)


def _snapshot(value: Any, depth: int = 8) -> Any:
    """Copies a value, so that comparing two copies asks the code nothing."""
    if is_proxy(value):
        return _Identity(value)
    key = values.key_of(type(value))
    if key in ("builtins.frozenset", "builtins.set") and depth:
        return frozenset(_snapshot(item, depth - 1) for item in value)
    if key in ("builtins.list", "builtins.tuple") and depth:
        return tuple(_snapshot(item, depth - 1) for item in value)
    if key in ("datetime.datetime", "datetime.time", "freezegun.FakeDatetime"):
        return value.replace(tzinfo=None), _snapshot(value.tzinfo)
    is_plain = type(value) in _SCALARS or (key in values.TYPES and key not in values.HOLD_OBJECTS)
    return value if is_plain else None


class Comparisons:
    def __init__(self, peer: Peer, ledger: Ledger) -> None:
        self._peer = peer
        self._ledger = ledger
        # What the code has committed to on each line since it was last asked anything else. It gets one guess there.
        self.committed: dict[tuple[int, str, Any], tuple[Any, Any]] = {}
        # The first number, text or other simple value that each object has committed to in this test.
        self.first_values: dict[tuple[int, str], tuple[Any, Any]] = {}
        # The comparisons that were answered with "no" on the code's behalf.
        self.unasked: list[tuple[Any, str, Ask]] = []

    def operate(self, proxy: Any, name: str, operand: Any, ask: Ask) -> Any:
        """Gives the result of a special method. `ask` sends the operand to the code, and gives the real result."""
        if is_proxy(operand):
            return ask()
        site = callers.site()
        if name in EQUALITIES:
            return self._compare(site, proxy, name, operand, ask)
        key = "members" if name == "__contains__" else _type_key(operand)
        if self._ledger.is_learning:
            return self._learn(site, name, self._commit(site, proxy, key), operand, ask)
        if self._ledger.allows(_ASK_AND_TRUST, site, name):
            return ask()

        value = self._commit(site, proxy, key)
        if value is _NOTHING:
            if name == "__contains__":
                self._ledger.refuse("the test looks for a value in an object that does not list its members")
            self._ask_later(site, name, ask)
            return NotImplemented
        if self._ledger.allows(_ASK_AND_CHECK, site, name):
            real = ask()
            if not _agrees(name, value, operand, real):
                self._ledger.refuse(f"the result of {name} does not fit the value that the object stands for")
            return real
        return _apply(name, value, operand)

    def probing_method(self, proxy: Any, name: str, ask: Ask) -> Any:
        """Gives a method such as `startswith`. It is the code's own only where trusted code has one too."""
        site = callers.site()
        if self._ledger.allows("probe", site, name):
            return ask()
        value = self._commit(site, proxy, PROBING_METHODS[name])
        if value is _NOTHING:
            raise AttributeError(f"{type(proxy).__name__!r} object stands for no plain value, so it has no {name!r}")
        return getattr(value, name)

    def steady_offset(self, zone: Any, utcoffset: Any) -> Any:
        """Wraps a time zone's method. One moment could otherwise be early for one assertion and late for the next."""

        def checked(dt: Any, *args: Any, **options: Any) -> Any:
            offset = utcoffset(dt, *args, **options)
            if hasattr(dt, "fold"):
                self._check_same(zone, repr(dt.replace(tzinfo=None)), offset)
            return offset

        return checked

    def check_unasked(self) -> None:
        """Asks the code what it would have answered. A broken `==` that is always true must not pass a `!=`.

        This comes after the test's last assertion, when the operands can no longer help the code.
        """
        unasked, self.unasked = self.unasked, []
        for site, name, ask in unasked:
            if not _says_no(name, ask):
                self._ledger.require(f"an object's {name} accepts a value that it does not stand for", "accepts", site)

    def _compare(self, site: Any, proxy: Any, name: str, operand: Any, ask: Ask) -> Any:
        # A library's function is the same on both sides if it has the same name.
        known_as = libraries.name_of(operand) if callable(operand) else None
        value = self._commit(site, proxy, _type_key(operand) if known_as is None else "name")
        operand = known_as or operand
        # Python next asks the operand, which may be a matcher such as `pytest.approx`.
        is_equal = NotImplemented if value is _NOTHING else value == operand
        if (is_equal is False or is_equal is NotImplemented) and not access.is_sealed(operand):
            self._ask_later(site, name, ask)
        if name == "__eq__" or is_equal is NotImplemented:
            return is_equal
        return value != operand

    def _learn(self, site: Any, name: str, value: Any, operand: Any, ask: Ask) -> Any:
        is_predictable = False
        try:
            real = ask()
            is_predictable = value is not _NOTHING and not is_proxy(real) and _agrees(name, value, operand, real)
            return real
        finally:
            self._ledger.grant(_ASK_AND_CHECK if is_predictable else _ASK_AND_TRUST, site, name)

    def _commit(self, site: Any, proxy: Any, key: str | None) -> Any:
        if key is None:
            return _NOTHING
        known = self.committed.get((id(proxy), key, site))
        if known is None:
            most = _MEMBERS_WHILE_LEARNING if self._ledger.is_learning and key == "members" else _MEMBERS
            answer = self._peer.request("commit", proxy, key, most)
            is_value = type(answer) is tuple and len(answer) == 1 and self._is_plain(answer[0], key)
            if is_value and key != "members":
                self._check_unchanged(proxy, answer[0])
            known = self.committed[id(proxy), key, site] = (proxy, answer[0] if is_value else _NOTHING)
        return known[1]

    def _is_plain(self, value: Any, wanted: str) -> bool:
        key = "" if is_proxy(value) else self._peer.copied_type_key(type(value))
        # These two can answer anything, through their attributes or by broadcasting.
        if key in ("types.SimpleNamespace", "numpy.ndarray"):
            return key == wanted
        return key in values.TYPES or key in containers.KINDS or type(value) in (type(None), bool, float, str, tuple)

    def _check_unchanged(self, proxy: Any, value: Any) -> None:
        """An object could otherwise be huge for one assertion and tiny for the next."""
        key = self._peer.copied_type_key(type(value))
        kind = "number" if key in _NUMBERS else key
        if kind in _ORDERED:
            self._check_same(proxy, kind, _snapshot(value))
        elif kind not in containers.KINDS and value is not None:
            self._check_same(proxy, kind, value)

    def _check_same(self, proxy: Any, kind: str, value: Any) -> None:
        _, first = self.first_values.setdefault((id(proxy), kind), (proxy, value))
        is_nan_twice = first != first and value != value
        if first != value and not is_nan_twice:
            self._ledger.require("an object changed the value that it stands for", "changed value")

    def _ask_later(self, site: Any, name: str, ask: Ask) -> None:
        # An operand that turns up while a message of the code's is handled is none that a test has chosen.
        if len(self.unasked) < _MAX_UNASKED and callers.caller() is not callers.Caller.CODE:
            self.unasked.append((site, name, ask))


def _says_no(name: str, ask: Ask) -> bool:
    try:
        answer = ask()
    except BridgeError:
        raise
    except Exception as error:
        return name not in EQUALITIES and isinstance(error, TypeError)
    return answer is NotImplemented or (name in EQUALITIES and answer is (name == "__ne__"))
