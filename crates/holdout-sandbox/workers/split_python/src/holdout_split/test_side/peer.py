"""The tests' peer. Each point at which something crosses asks the guard."""

from __future__ import annotations

import itertools
import types
from datetime import tzinfo
from os.path import realpath
from typing import Any, Callable

from ..bridge import exceptions, mirrors, operations
from ..bridge.awaiting import Awaiting
from ..bridge.codec import Encoder, Node
from ..bridge.environment import Environment
from ..bridge.errors import BridgeError, PeerGone
from ..bridge.loops import Loops
from ..bridge.pairs import Pair
from ..bridge.peer import Peer
from ..bridge.proxies import ModuleProxy, number_of
from ..bridge.streams import Streams
from ..guard import access, callers, classes, names
from ..guard.guard import Guard
from ..job import Job
from . import encoding, output, pickling
from .subclasses import Subclasses

__tracebackhide__ = __unittest = True

_ADVANCING = ("__next__", "send", "throw")


class TestPeer(Peer):
    can_subclass = True

    def __init__(self, job: Job) -> None:
        super().__init__(job, first_number=1, other_socket=f"{job.shared}/code")
        self.guard = guard = Guard(self)
        self._ledger = ledger = guard.ledger
        # Why the code's process can no longer be used, once that is so.
        self.end_of_code: str | None = None
        # The methods that have crossed, by the identities of their function and their object.
        self.methods: dict[tuple[int, int], Any] = {}
        # Whether the code has changed the working folder during this test.
        self.has_code_moved = False

        self.operations.update(
            call=operations.call,
            copy=guard.access.copy_for_code,
            describe=self._describe,
            getattr=lambda target, name, _start: operations.get_attribute(target, name),
            namespace_item=operations.namespace_item,
            namespace_names=operations.namespace_names,
            special=operations.special,
            subscript=operations.subscript,
        )
        self.prying_operations.update(["getattr", "namespace_item"])
        self.extra_tags["member"] = encoding.decode_member

        self._subclasses = Subclasses(self, ledger)
        self.make_subclass = self._subclasses.make
        self.operate = guard.comparisons.operate
        self.reduce = pickling.reduce
        Environment(self, self._accepts_change)
        self.streams = Streams(self, output.is_runners_stream, lambda name: ledger.allows("stream", name))
        self.loops = Loops(self)
        self.awaiting = Awaiting(self, self.loops, guard.check_handed, guard.check_awaited)

    # Requests

    def request(self, operation: str, *arguments: Any) -> Any:
        guard = self.guard
        try:
            if self.end_of_code is not None:
                raise PeerGone(self.end_of_code)
            guard.count_round_trip(is_codes=False)
            if guard.comparisons.committed and operation not in ("commit", "describe"):
                guard.comparisons.committed.clear()
            result = super().request(operation, *arguments)
        except BridgeError as error:
            self.notice_broken(error)
            raise
        except (StopIteration, StopAsyncIteration) as error:
            guard.swallowing.check_raised(error, operation == "special" and arguments[1] in _ADVANCING)
            raise
        name = arguments[1] if operation in ("getattr", "special", "namespace_item") else None
        result = classes.check_answer(name, result)
        if guard.arrays.is_numpy_loaded:
            guard.arrays.check_answer(operation, arguments, result)
        if guard.mocks.are_in_use:
            guard.mocks.check_answer(name, result)
        if type(result) is type or type(result) is types.BuiltinFunctionType:
            guard.bodies.check_built_in(result)
        if operation == "call" or name == "__call__":
            guard.bodies.check_decorator(arguments, result)
        if type(result) is str and name not in classes.NAMES:
            guard.execution.notice_text(result)
        return result

    def perform(self, operation: str, arguments: list[Any]) -> Any:
        self.guard.count_round_trip(is_codes=True)
        self.guard.check_request(operation, arguments)
        is_call = operation == "call" or (operation == "special" and arguments[1] == "__call__")
        if is_call and self._ledger.is_learning and self.job.can_run_plain and self.is_serving_other_thread():
            # In one process such a thread usually runs on until it blocks. Here the test can overtake it.
            self._ledger.record("a thread of the code's calls the test, so the outcome could depend on timing")
        return super().perform(operation, arguments)

    def notice_broken(self, error: Exception) -> None:
        if type(error) is PeerGone and self.end_of_code is None:
            self.end_of_code = str(error).replace("the other side", "the code")
        self._ledger.record(str(error))

    def notice_raised(self, operation: str, error: BaseException, frames: Any) -> None:
        state = object.__getattribute__(error, "__dict__")
        state.pop("__holdout_frames__", None)
        if self.guard.arrays.is_numpy_loaded:
            self.guard.arrays.check_raised(error)
        state["__holdout_frames__"] = frames[-exceptions.MAX_FRAMES :] if type(frames) is tuple else ()

    def frames_to_send(self, error: BaseException) -> tuple[exceptions.Frame, ...]:
        return ()

    def chain_to_send(self, error: BaseException) -> tuple[Any, ...]:
        # The context may be an exception that the test is handling, which is no business of the code's.
        cause, _, suppresses_context = exceptions.chain_of(error)
        return cause, None, suppresses_context

    # What the tests send

    def notice_sent(self, error: BaseException, is_argument: bool) -> None:
        self.guard.swallowing.notice_sent(error, is_argument)

    def encode_proxy(self, _encoder: Encoder, proxy: Any) -> Node:
        return ["yours", number_of(proxy)]

    def encode_special(self, encoder: Encoder, target: Any) -> Node | None:
        self.guard.access.check_export(target)
        return self.streams.encode(target) or encoding.encode(encoder, target)

    def export(self, target: Any) -> int:
        number = self.exports.number_of(target)
        self.guard.scopes.claim(number, self.guard.scopes.current)
        return number

    def export_class(self, cls: type) -> int:
        scopes = self.guard.scopes
        number = self.exports.number_of(cls)
        if number not in scopes.current.claims and number not in scopes.lasting.claims:
            scopes.claim(number, scopes.lasting if encoding.is_permanent(cls) else scopes.current)
            # A mirror is of no use once those of its bases have expired.
            for base in cls.__bases__:
                self.export_class(base)
        return number

    def describe_base(self, base: type) -> int:
        return self.export_class(base)

    def may_store_value(self, target: Any) -> bool:
        return issubclass(type(target), BaseException) or not access.is_sealed(target)

    def keep_pair(self, pair: Pair) -> None:
        self.guard.access.check_container(pair)
        self.guard.scopes.current.pairs.add(pair.number)

    def _describe(self, number: int) -> tuple[Any, ...]:
        cls = self.exports.find(number)
        if not issubclass(type(cls), type):
            raise BridgeError("the code asked for the description of something that is no class")
        return mirrors.describe(cls, is_library=not access.is_tests_class(cls))

    # What the code sends

    def find_export(self, number: int) -> Any:
        target = self.exports.find(number)
        # A library's class has a number only to be described. In the code's hands it could make any of its objects.
        if issubclass(type(target), type) and not access.is_tests_class(target):
            return encoding.Inert(target.__name__)
        return target

    def find_named(self, module: str, path: str) -> Any:
        found = classes.find_named(self._ledger, module, path)
        if found is type:
            # Wherever this one lies in an answer, it turns a helper class into something that accepts any argument.
            self.guard.bodies.check_built_in(found)
        return found

    def check_change(self, pair: Pair, items: list[Any]) -> None:
        self.guard.access.check_change(pair)
        classes.check_container(self._ledger, pair.container, items)
        if self.guard.arrays.is_numpy_loaded and pair.items is not None:
            self.guard.arrays.check_change(pair.container, items)

    def check_returned(self, kind: str, items: list[Any], returned: list[Any]) -> None:
        if not self._ledger.test_id:
            self.guard.bodies.notice_returned(returned)
        if self.guard.mocks.are_in_use:
            self.guard.mocks.check_returned(kind, items, returned)

    def check_fields(self, fields: Any) -> None:
        classes.check_attributes(self._ledger, fields)

    def _accepts_change(self, kind: str, name: Any) -> bool:
        # A temporary folder has a new name in each run.
        self.has_code_moved |= kind == "folder"
        is_temporary = kind == "folder" and self.job.is_shared(realpath(name))
        return self._ledger.allows(kind, None if is_temporary else name)

    def add_import(self, number: int, proxy: Any) -> None:
        self.imports.add(number, proxy, is_weak=type(proxy) is not ModuleProxy)

    def make_mirror(self, number: int, description: mirrors.Description, bases: list[type]) -> type:
        self._subclasses.check_bases(bases)
        mirror = mirrors.make_mirror(number, description, bases, self._subclasses.take_cell(description.statement))
        classes.check_mirror(self._ledger, mirror)
        return mirror

    find_library_class = staticmethod(classes.find_library_class)

    def release(self, number: int, claims: int) -> None:
        self.guard.scopes.release(number, claims)

    # What the stand-ins ask

    def get_attribute(self, proxy: Any, name: str, start: type | None) -> Any:
        if name == "__array_struct__":
            self.guard.arrays.check_conversion(proxy)
        if names.is_runners_name(name):
            raise AttributeError(name)
        if names.is_mocks_name(name) and not self._ledger.allows("mock's name", callers.site(), name):
            # The code has put an object of its own where the test expects its mock.
            raise AttributeError(f"{type(proxy).__name__!r} object is no mock, so it has no {name!r}")
        if name in names.PROBING_METHODS:
            return self.guard.comparisons.probing_method(
                proxy, name, lambda: self.request("getattr", proxy, name, start)
            )
        if name == "utcoffset" and issubclass(type(proxy), tzinfo):
            return self.guard.comparisons.steady_offset(proxy, self.request("getattr", proxy, name, start))
        return self.request("getattr", proxy, name, start)

    def get_namespace_item(self, owner: Any, name: str) -> Any:
        if names.is_runners_name(name):
            raise KeyError(name)
        return self.request("namespace_item", owner, name)

    def get_namespace_names(self, owner: Any) -> list[str]:
        return self._names(owner, "namespace_names")

    def get_module_dir(self, module: types.ModuleType) -> list[str]:
        return self._names(module, "dir")

    def _names(self, owner: Any, operation: str) -> list[str]:
        # The runner searches modules for tests and fixtures, and freezegun for clocks. The code's have none for them.
        if type(owner) is ModuleProxy and callers.is_search(callers.direct_caller()):
            return []
        return [name for name in self.request(operation, owner) if not names.is_runners_name(name)]

    def is_called_by_import_system(self) -> bool:
        return any(map(callers.is_import_system, itertools.islice(callers.outside_frames(), 1)))

    def is_virtual_subclass(self, ask: Callable[[], Any]) -> bool:
        """Inheritance is decided on this side. Only where trusted code's class accepts more is the code asked."""
        site = callers.site()
        if self._ledger.is_learning:
            return bool(ask()) and self._ledger.allows("virtual subclass", site)
        return self._ledger.allows("virtual subclass", site) and bool(ask())
