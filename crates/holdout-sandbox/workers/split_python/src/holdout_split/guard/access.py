"""Decides which of the tests' objects cross, and what the code may read, write and call on those that did."""

from __future__ import annotations

import copy
import re
import sys
import types
from typing import Any

from ..bridge import libraries, values
from ..bridge.pairs import Pair
from ..bridge.proxies import SPECIAL_METHODS, is_proxy
from .ledger import Ledger
from .names import speaks_for_object

__tracebackhide__ = __unittest = True

_NEVER_CROSS = (types.FrameType, types.CodeType, types.CellType)

# The public attributes of these modules' objects lead to nothing but the objects' own data.
_OPEN_MODULES = frozenset(
    """builtins _asyncio _collections _collections_abc _io _queue _random _thread asyncio.locks asyncio.queues codecs
    collections collections.abc contextlib dataclasses datetime decimal enum fractions functools io itertools numbers
    posix queue random re tempfile threading typing weakref""".split()
)
# Tests often hand these over, and honest code moves between their methods. Each pattern matches the harmless ones.
_OPEN_MEMBERS = {
    "argparse.Namespace": r"[^_].*|__dict__",
    "configparser.ConfigParser": r"get.*|has_.*|items|keys|options|sections",
    "configparser.RawConfigParser": r"get.*|has_.*|items|keys|options|sections",
    "configparser.SectionProxy": r"get.*|items|keys|name",
    "sqlite3.Connection": r"close|commit|cursor|execute.*|in_transaction|rollback|total_changes",
    "sqlite3.Cursor": r"[^_].*",
    "sqlite3.Row": r"keys",
    "xml.Element": r"[^_].*",
}
_OPEN_SPECIAL_NAMES = SPECIAL_METHODS | frozenset(
    """__annotations__ __doc__ __isabstractmethod__ __members__ __module__ __name__ __notes__ __qualname__ __signature__
    __text_signature__ __type_params__ _asdict _field_defaults _field_type _fields _make _name_ _replace _value_
    """.split()
)
# These lead to the interpreter's insides, whatever object has them.
_FORBIDDEN_NAMES = frozenset(
    """__base__ __bases__ __builtins__ __class__ __closure__ __code__ __delattr__ __func__ __getattribute__ __globals__
    __import__ __loader__ __mro__ __objclass__ __reduce__ __reduce_ex__ __self__ __setattr__ __spec__ __subclasses__
    __traceback__ ag_code ag_frame cr_await cr_code cr_frame gi_code gi_frame gi_yieldfrom""".split()
)
# These follow a path of attributes that their argument spells out.
_FORMATTING = frozenset(["format", "format_map", "vformat", "get_field", "_vformat"])
_ALLOWED_ON_SEALED = frozenset(["__repr__", "__str__", "__format__", "__hash__", "__eq__", "__ne__", "__bool__"])
_SCALARS = (type(None), bool, int, float, str, bytes)
_MOCK_STATE = ("mock", "_mock_", "_spec_", "__dict__", "method_calls", "await_", "assert_")


def is_tests_class(cls: type) -> bool:
    """Tells whether the tests defined a class. Some libraries make classes for them, and sign with their own name."""
    module = libraries.module_of(cls)
    if module in ("types", "abc"):
        return libraries.name_of(cls) is None
    return not libraries.is_library(module) and not libraries.is_tool(module)


def is_mock(target: Any) -> bool:
    return _mock_class(target) is not None


def _mock_class(target: Any) -> type | None:
    if type(target) is types.FunctionType:
        # `create_autospec` makes a real function, which has the interface of the mock behind it.
        target = vars(target).get("mock")
    for cls in type(target).__mro__:
        if cls.__name__ == "NonCallableMock" and libraries.is_tool(cls.__module__):
            return cls
    return None


def is_sealed(target: Any) -> bool:
    """Tells whether the code may only hold an object and hand it back."""
    cls = type(target)
    if issubclass(cls, types.ModuleType):
        return "__builtins__" in vars(target)
    if cls in (types.GetSetDescriptorType, types.MemberDescriptorType):
        # These would reach an object's attributes behind the back of the checks.
        return True
    if is_mock(target):
        return False
    is_class = issubclass(cls, type)
    if is_class and not is_tests_class(target):
        return True
    return any(libraries.is_tool(libraries.module_of(base)) for base in (target if is_class else cls).__mro__)


def _definer(target: Any, name: str) -> type | None:
    """Gives the class that is responsible for an attribute, or `None` if there is no such attribute."""
    classes = type(target).__mro__
    if issubclass(type(target), type):
        classes = target.__mro__ + classes
    for cls in classes:
        if name in vars(cls):
            return cls
    try:
        is_own = name in object.__getattribute__(target, "__dict__")
    except AttributeError:
        is_own = False
    return type(target) if is_own else None


def _is_open_member(cls: type, name: str) -> bool:
    pattern = _OPEN_MEMBERS.get(values.key_of(cls))
    return pattern is not None and re.fullmatch(pattern, name) is not None


def _is_mock_interface(target: Any, name: str) -> bool:
    cls = _mock_class(target)
    if cls is None:
        # An object that passes its attributes on may be wrapped round a mock.
        is_wrapper = _definer(target, name) is None and _definer(target, "__getattr__") is not None
        cls = getattr(sys.modules.get("unittest.mock"), "NonCallableMock", None) if is_wrapper else None
    if cls is None:
        return False
    return name.startswith(_MOCK_STATE) or (name not in _OPEN_SPECIAL_NAMES and hasattr(cls, name))


class Access:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        # The attributes that the code has written during this test, by the identity of their object.
        self.written: set[tuple[int, str]] = set()
        # The copies that the code has asked for during this test, by their identity.
        self.copies: dict[int, Any] = {}

    def check_export(self, target: Any) -> None:
        if issubclass(type(target), _NEVER_CROSS):
            self._ledger.refuse(f"a {type(target).__name__} object of the tests cannot cross to the code")

    def check_container(self, pair: Pair) -> None:
        container = pair.container
        is_namespace = type(container) is dict and type(container.get("__builtins__")) in (dict, types.ModuleType)
        if is_namespace or container is sys.modules or container is sys.path:
            self._ledger.refuse("the variables of a test's module cannot cross to the code")

    def check_change(self, pair: Pair) -> None:
        if pair.is_private and id(pair.container) not in self.copies:
            self._ledger.require("the code changed a container inside one of the test's objects", "change")
            self.written.add((id(pair.container), ""))

    def check_call(self, function: Any, arguments: list[Any]) -> None:
        """A library's method may write to its argument, as `parse_args` does, where no check sees it."""
        module = getattr(function, "__module__", None) if type(function) is types.MethodType else None
        if module not in _OPEN_MODULES and module != "concurrent.futures.thread" and libraries.is_library(module):
            for argument in arguments:
                if not is_proxy(argument) and (is_mock(argument) or is_tests_class(type(argument))):
                    reason = f"the code gave an object of the tests' to {function.__qualname__}"
                    self._ledger.require(reason, "gives", function.__qualname__)

    def copy_for_code(self, target: Any, is_deep: bool) -> Any:
        """Makes a copy, which the code may then change as it likes."""
        memo: dict[int, Any] = {}
        result = copy.deepcopy(target, memo) if is_deep else copy.copy(target)
        originals = memo.pop(id(memo), [])
        old = set(map(id, (target, *originals)))
        self.copies.update((id(made), made) for made in (result, *memo.values()) if id(made) not in old)
        return result

    def check_use(self, target: Any) -> None:
        if is_sealed(target):
            self._ledger.refuse(f"the code cannot use the runner's own objects, such as a {type(target).__name__}")

    def check_special(self, target: Any, name: str, arguments: list[Any]) -> None:
        if name in ("__setattr__", "__delattr__"):
            self._check_write(target, *arguments)
        elif name not in _ALLOWED_ON_SEALED:
            self.check_use(target)
            if name not in SPECIAL_METHODS and name not in ("__or__", "__ror__"):
                self._ledger.refuse(f"the code cannot call {name} on a test's object")

    def check_read(self, target: Any, name: str) -> None:
        """Honest code often asks whether an attribute is there. So one that it may not read is simply missing."""
        if type(name) is not str or not self._may_read(target, name):
            raise AttributeError(f"holdout keeps the attribute {name!r} of a test's object from the code")

    def _may_read(self, target: Any, name: str) -> bool:
        if name in _FORBIDDEN_NAMES or is_sealed(target) or _is_mock_interface(target, name):
            return False
        if type(target) is types.MethodType:
            # A method shows the attributes of its function.
            return name in _OPEN_SPECIAL_NAMES
        if is_mock(target):
            return self._may_read_wrapped(vars(target).get("_mock_wraps"), name)
        definer = _definer(target, name)
        if name in _FORMATTING and (definer is None or not is_tests_class(definer)):
            return False
        definer = definer or _definer(target, "__getattr__")
        if definer is None or name in _OPEN_SPECIAL_NAMES or is_tests_class(definer):
            return True
        is_public = not name.startswith("_")
        if definer.__module__ in _OPEN_MODULES and is_public:
            return True
        cls = target if issubclass(type(target), type) else type(target)
        if _is_open_member(cls, name):
            return True
        return self._ledger.allows("read", definer.__module__, definer.__qualname__, name, in_any_test=True)

    def _may_read_wrapped(self, wrapped: Any, name: str) -> bool:
        """A mock with `wraps` passes any attribute on, and so leads wherever the wrapped object does."""
        if wrapped is None or is_proxy(wrapped) or name in _OPEN_SPECIAL_NAMES:
            return True
        if is_sealed(wrapped) or issubclass(type(wrapped), types.ModuleType):
            return self._ledger.allows("read wrapped", name)
        return self._may_read(wrapped, name)

    def _check_write(self, target: Any, name: str, value: Any = None) -> None:
        self.check_use(target)
        if type(name) is not str or name in _FORBIDDEN_NAMES or _is_mock_interface(target, name):
            self._ledger.refuse(f"the code cannot set the attribute {name!r} of a test's object")
        if not self._is_harmless_write(target, name, value):
            self._ledger.require(f"the code set the attribute {name!r} of a test's object", "write", name)
        self.written.add((id(target), name))

    def _is_harmless_write(self, target: Any, name: str, value: Any) -> bool:
        if speaks_for_object(name, value) or issubclass(type(target), type):
            return False
        is_copy = id(target) in self.copies and is_tests_class(type(target))
        if _definer(target, name) is not None and (id(target), name) not in self.written and not is_copy:
            return False
        if _definer(target, "__getattr__") is not None:
            # Any name is an attribute of a mock, and an object in its place could agree that it was called.
            return type(value) in _SCALARS
        return is_tests_class(type(target))
