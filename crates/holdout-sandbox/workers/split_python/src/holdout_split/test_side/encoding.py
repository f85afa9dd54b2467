"""Encodes those objects of the tests' that the code needs in a form other than a handle."""

from __future__ import annotations

import copyreg
import enum
import functools
import inspect
import sys
import types
from typing import Any

from ..bridge import libraries, operations
from ..bridge.codec import Decoder, Encoder, Node, named
from ..bridge.errors import BridgeError
from ..bridge.loops import running_loop
from ..bridge.proxies import Namespace, is_proxy
from ..guard import access

__tracebackhide__ = __unittest = True

# The code's side makes its own copy of these modules' objects, in the way that pickle would.
_REBUILT_MODULES = ("operator", "typing", "_operator")
_REBUILT_CLASSES = ("GenericAlias", "UnionType", "_CallableGenericAlias")
_FLAGS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE
_FLAGS |= inspect.CO_ASYNC_GENERATOR


class Inert:
    """Takes the place of a class that the code has handed back and may not use."""

    def __init__(self, name: str) -> None:
        self.__name__ = name


def is_permanent(cls: type) -> bool:
    """Tells whether a class is a library's own. Each mock, for one, has a class that is made for it."""
    is_written_in_c = not cls.__flags__ & 1 << 9
    return is_written_in_c or libraries.name_of(cls) is not None


def encode(encoder: Encoder, target: Any) -> Node | None:
    cls = type(target)
    name = named(target)
    if name is not None and not _is_tools(target, name[1]):
        return name
    if cls is types.FunctionType:
        return _function(encoder, target)
    if cls is types.MethodType and type(target.__func__) is types.FunctionType:
        if not libraries.is_library(target.__func__.__module__):
            return _method(encoder, target)
    elif issubclass(cls, enum.EnumMeta) and access.is_tests_class(target):
        return _enum(encoder, target)
    elif issubclass(cls, enum.Enum) and access.is_tests_class(cls):
        return ["member", *encoder.encode_all([cls, target._name_, target._value_])]
    elif cls is Namespace:
        return ["build", *encoder.encode_all([vars, target.owner])]
    elif target is running_loop():
        return ["loop"]
    elif access.is_mock(target):
        spec = vars(target).get("_spec_class")
        return None if spec is None else ["mock", encoder.handle(target), *encoder.encode_all([spec])]
    elif not issubclass(cls, type) and not access.is_tests_class(cls):
        return _library_object(encoder, target)
    return None


def _is_tools(target: Any, module: str) -> bool:
    """The code's own `pytest.fail` would raise where the guard cannot see it."""
    return type(target) is not libraries.Replacement and libraries.is_tool(module)


def _function(encoder: Encoder, function: types.FunctionType) -> Node:
    """The code gets a real function with the same signature, because it may well look at that."""
    is_new = not encoder.peer.exports.has(function)
    number = encoder.peer.export(function)
    return ["function", number, *_describe_function(encoder, function, is_new)]


def _method(encoder: Encoder, method: Any) -> Node:
    """A method that is handed over does not bring its object along. That is often the test's class itself."""
    peer = encoder.peer
    # Each lookup makes a new method. The code may have to recognise one, as when a listener is removed.
    method = peer.methods.setdefault((id(method.__func__), id(method.__self__)), method)
    number = peer.export(method)
    if is_proxy(method.__self__) or peer.exports.has(method.__self__):
        return ["method", number, *encoder.encode_all([method.__func__, method.__self__])]
    return ["bound", number, *_describe_function(encoder, method.__func__, False)]


def _describe_function(encoder: Encoder, function: types.FunctionType, is_new: bool) -> list[Node]:
    code = function.__code__
    flags = code.co_flags & _FLAGS
    count = code.co_argcount + code.co_kwonlyargcount
    count += bool(flags & inspect.CO_VARARGS) + bool(flags & inspect.CO_VARKEYWORDS)
    signature = (code.co_varnames[:count], code.co_posonlyargcount, code.co_argcount, code.co_kwonlyargcount, flags)
    attributes = {name: getattr(function, name) for name in ("__name__", "__qualname__", "__module__", "__doc__")}
    attributes["__defaults__"] = function.__defaults__
    attributes["__kwdefaults__"] = function.__kwdefaults__ and dict(function.__kwdefaults__)
    if is_new:
        # These may refer to the function itself.
        attributes["__annotations__"] = dict(function.__annotations__)
    if is_new and not access.is_mock(function):
        attributes.update((name, value) for name, value in vars(function).items() if "pytest" not in name)

    was_private, encoder.is_private = encoder.is_private, True
    parts = encoder.encode_all([signature, tuple(attributes.items())])
    encoder.is_private = was_private
    return parts


def _enum(encoder: Encoder, cls: Any) -> Node:
    """The code gets a real enum, because a mirror cannot be an instance of `Enum`."""
    number = encoder.peer.export_class(cls)
    members = [(name, member._value_) for name, member in cls.__members__.items()]
    methods = [
        (name, value)
        for name, value in vars(cls).items()
        if type(value) in (types.FunctionType, property, classmethod, staticmethod) and _is_written_by_tests(value)
    ]
    names = [("__module__", cls.__module__), ("__qualname__", cls.__qualname__), ("__doc__", cls.__doc__)]
    return ["enum", number, *encoder.encode_all([cls.__name__, cls.__bases__, tuple(names + members + methods)])]


def _is_written_by_tests(method: Any) -> bool:
    function = method.fget if type(method) is property else getattr(method, "__func__", method)
    return not libraries.is_library(getattr(function, "__module__", "builtins"))


def _library_object(encoder: Encoder, target: Any) -> Node | None:
    cls = type(target)
    module = str(cls.__module__)
    recipe = _recipe(target, module)
    if recipe is not None:
        return ["build", *encoder.encode_all(recipe)]
    if module == "_pytest._py.path":
        # Its methods can read, import and run any file, so they must not run on this side.
        return ["build", ["named", module, cls.__name__], str(target)]
    if module != "builtins" and libraries.is_library(module) and not libraries.is_tool(module):
        for name, value in vars(sys.modules[module]).items():
            if value is target:
                return ["named", module, name]
    return None


def _recipe(target: Any, module: str) -> tuple[Any, ...] | None:
    """Gives a function and the arguments with which it makes a copy of the object."""
    cls = type(target)
    if cls is property:
        return property, target.fget, target.fset, target.fdel, target.__doc__
    if cls is staticmethod or cls is classmethod:
        return cls, target.__func__
    if cls is functools.cached_property:
        return cls, target.func
    if cls is types.MethodType and is_proxy(target.__func__):
        return cls, target.__func__, target.__self__
    if module == "typing" and cls.__name__ in ("TypeVar", "ForwardRef"):
        return cls, getattr(target, "__forward_arg__", None) or target.__name__
    if (
        module in _REBUILT_MODULES
        or cls.__name__ in _REBUILT_CLASSES
        or (issubclass(cls, enum.Enum) and not libraries.is_tool(module))
    ):
        try:
            reduced = copyreg.dispatch_table[cls](target) if cls in copyreg.dispatch_table else target.__reduce_ex__(2)
        except TypeError:
            return None
        if type(reduced) is tuple and len(reduced) == 2:
            return reduced[0], *reduced[1]
    return None


def decode_member(decoder: Decoder, *parts: Node) -> Any:
    cls, name, value = decoder.decode_all(list(parts))
    if not issubclass(type(cls), enum.EnumMeta):
        raise BridgeError("a member belongs to no enum")
    return operations.enum_member(cls, name, value)
