"""Names the classes, functions and modules that both containers have, because they have the same image."""

from __future__ import annotations

import builtins
import collections
import datetime
import functools
import sys
import types
from typing import Any

from . import link

__tracebackhide__ = __unittest = True

Name = tuple[str, str]

# The packages that run and judge tests. Their objects decide outcomes, so the code is kept from them.
_TOOLS = frozenset(["_pytest", "pytest", "pluggy", "unittest", "mock", "doctest", "hypothesis", "holdout_split"])

# An exception of one of these modules crosses as a copy. The tests' side imports the module if it has to.
EXCEPTION_MODULES = frozenset(
    """builtins _csv _pickle _queue argparse asyncio.exceptions asyncio.queues binascii concurrent.futures._base
    configparser copy dataclasses decimal io ipaddress json.decoder locale queue re shutil socket sqlite3 statistics
    struct subprocess zlib zoneinfo._common""".split()
)

# The tests' side takes these from the code by name. None of them reaches anything but its arguments.
_HARMLESS = {
    "builtins": """NoneType abs bool bytearray bytes complex dict float frozenset int len list max min object range repr
        set slice sorted str sum tuple type""",
    "_operator": "add and_ eq ge gt le lt mul ne neg not_ or_ sub truediv xor",
    "_hashlib": "openssl_md5 openssl_sha1 openssl_sha224 openssl_sha256 openssl_sha384 openssl_sha512",
    "collections": "Counter OrderedDict defaultdict deque",
    "collections.abc": "Callable Collection Iterable Iterator Mapping MutableMapping MutableSequence Sequence Set",
    "datetime": "date datetime time timedelta timezone tzinfo",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "inspect": "_empty",
    "ipaddress": "IPv4Address IPv4Interface IPv4Network IPv6Address IPv6Interface IPv6Network",
    "pathlib": "Path PosixPath PurePath PurePosixPath",
    "uuid": "UUID",
}
# Libraries tell these objects by their identity.
_MARKERS = [
    *(("dataclasses", name) for name in ("MISSING", "_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR")),
    ("asyncio.coroutines", "_is_coroutine"),
    ("inspect", "_is_coroutine_mark"),
    ("inspect", "_is_coroutine_marker"),
]
HARMLESS_NAMES = frozenset(
    [*_MARKERS, *((module, name) for module, names in _HARMLESS.items() for name in names.split())]
)


def _basic_classes() -> dict[Name, type]:
    """Lists classes that cannot be looked up by their own name, or that a test's frozen clock replaces."""
    found = [*vars(builtins).values(), *vars(types).values(), *vars(datetime).values()]
    views: list[Any] = [{}.keys(), {}.values(), {}.items(), collections.OrderedDict().keys()]
    found += [type(sample) for sample in [*views, None, ..., NotImplemented]]
    return {(cls.__module__, cls.__qualname__): cls for cls in found if isinstance(cls, type)}


class Replacement:
    """Takes the place of a library's function. Like a built-in function, it does not become a method in a class."""

    def __init__(self, original: Any, replacement: Any) -> None:
        functools.update_wrapper(self, original)
        self._replacement = replacement

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._replacement(*args, **kwargs)

    def __reduce__(self) -> str:
        return str(vars(self)["__name__"])


_NAMED_KINDS = (
    type,
    Replacement,
    types.FunctionType,
    types.BuiltinFunctionType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
)
_BASIC_CLASSES = _basic_classes()
_BASIC_NAMES = {cls: name for name, cls in _BASIC_CLASSES.items()}


def is_tool(module: object) -> bool:
    if type(module) is not str:
        return False
    package = module.partition(".")[0]
    return package in _TOOLS or package.startswith("pytest_")


def is_library(module_name: object) -> bool:
    """Tells whether a module of this name is loaded, and comes from the image."""
    module = sys.modules.get(module_name) if type(module_name) is str else None
    if not issubclass(type(module), types.ModuleType) or link.peer.is_stand_in(module) or module_name == "__main__":
        return False
    namespace = module.__dict__
    file = namespace.get("__file__")
    if type(file) is not str:
        # Such a module is built into Python, unless somebody made it by hand or it is a folder.
        return namespace.get("__spec__") is not None and "__path__" not in namespace
    return not link.peer.job.is_in_tree(file) and not link.peer.job.is_shared(file)


def module_of(cls: type) -> object:
    """Gives the name of the module that defines a class. A few of pytest's classes claim to be built in."""
    module = cls.__module__
    if module == "builtins" and cls.__name__ in ("Failed", "Skipped", "OutcomeException"):
        return "_pytest.outcomes"
    return module


def is_common_exception(cls: Any) -> bool:
    if type(cls) is not type or not issubclass(cls, BaseException):
        return False
    return cls.__module__ in EXCEPTION_MODULES and name_of(cls) is not None


def name_of(target: Any) -> Name | None:
    """Gives the name by which the other side can find a library's class, function or module."""
    if issubclass(type(target), types.ModuleType):
        is_loaded = sys.modules.get(target.__name__) is target
        return (target.__name__, "") if is_loaded and is_library(target.__name__) else None
    if type(target) is type and target in _BASIC_NAMES:
        return _BASIC_NAMES[target]
    if type(target) is object or type(target).__module__ == "dataclasses":
        return next((name for name in _MARKERS if find_loaded(*name) is target), None)
    if not issubclass(type(target), _NAMED_KINDS):
        return None
    owner = getattr(target, "__objclass__", target)
    module = getattr(owner, "__module__", None)
    path = getattr(target, "__qualname__", None) or getattr(target, "__name__", None)
    if type(module) is not str or type(path) is not str or not is_library(module):
        return None
    return (module, path) if find_loaded(module, path) is target else None


def find_loaded(module: str, path: str) -> Any:
    """Looks a name up without importing anything or running any code. Gives `None` if it is not there."""
    if (module, path) in _BASIC_CLASSES:
        return _BASIC_CLASSES[module, path]
    if not is_library(module):
        return None
    found: Any = sys.modules[module]
    for part in filter(None, path.split(".")):
        if not isinstance(found, (type, types.ModuleType)) or link.peer.is_stand_in(found):
            return None
        found = found.__dict__.get(part)
    return found
