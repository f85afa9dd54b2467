"""Runs in a project's own tests for `plan record`, and notes the outermost calls to the chosen modules.

As each chosen module is imported, its public functions and methods are replaced by `Traced` stand-ins. A call of a
function or a constructor may become a case, and a method's call on the object that it made may become a step. "The
library" below means the project's own code under test.
"""

from __future__ import annotations

import builtins
import contextlib
import contextvars
import enum
import inspect
import io
import os
import sys
from collections.abc import Callable, Coroutine, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import FunctionType, MethodType, ModuleType
from typing import Any

import holdout_loader as loader
import holdout_output as output
import holdout_trace_notes as notes
import holdout_trace_tests as tests
from holdout_trace_notes import Note

WORKSPACE = f"{loader.WORKSPACE}/"
CHOSEN = os.environ.get("HOLDOUT_RECORD", "").split("\n")
COMPARISONS = [f"__{name}__" for name in ("eq", "lt", "le", "gt", "ge")]
OPERATORS = ["call", "contains", "delitem", "getitem", "len", "setitem", "str", "add", "sub", "mul", "truediv"]
# Calls of these methods are counted but never become steps, as a result may be endless, or differ between processes,
# or be private to the class.
COUNTED_METHODS = [
    *("__iter__", "__next__", "__reversed__", "__repr__", "__format__", "__hash__", "__bool__", "__int__", "__float__"),
    *("__getstate__", "__setstate__", "__reduce__", "__copy__", "__deepcopy__", "__enter__", "__exit__"),
    *("__neg__", "__mod__", "__pow__", "__floordiv__", "__and__", "__or__", "__xor__", "__iadd__", "__ior__"),
    *("__radd__", "__rsub__", "__rmul__"),
]
SPECIAL_METHODS = [*(f"__{name}__" for name in ("init", *OPERATORS)), *COMPARISONS, *COUNTED_METHODS]

# A case may have this many steps. authoring/record/trace.rs has the same limit.
MAX_STEPS = 200

# Runs and notes one call, given the real function, the arguments and the keyword arguments.
Observe = Callable[[Any, tuple[Any, ...], Note], Any]

real_print = builtins.print
# This is true during a traced call, so that the calls which the library makes itself are not noted.
is_inside = contextvars.ContextVar("is_inside", default=False)
# Maps the `id` of each exported class to its module and its name.
exported_classes: dict[int, tuple[str, str]] = {}
patched_classes: set[type] = set()
library_files: set[str] = set()


class Traced:
    """Stands in for a function. To `inspect`, `pickle` and `==` it is that function, so that no test can tell."""

    __slots__ = ("__weakref__", "_holdout_function", "_holdout_observe")

    def __init__(self, function: Any, observe: Observe) -> None:
        object.__setattr__(self, "_holdout_function", function)
        object.__setattr__(self, "_holdout_observe", observe)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # The caller's file is checked too, as a library's generator or coroutine runs after its call has returned.
        if is_inside.get() or sys._getframe(1).f_code.co_filename in library_files:
            return self._holdout_function(*args, **kwargs)
        return self._holdout_observe(self._holdout_function, args, kwargs)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __getattribute__(self, name: str) -> Any:
        if name in ("_holdout_function", "_holdout_observe", "__call__", "__get__", "__reduce_ex__"):
            return object.__getattribute__(self, name)
        return getattr(self._holdout_function, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._holdout_function, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._holdout_function, name)

    def __eq__(self, other: object) -> bool:
        function = other._holdout_function if type(other) is Traced else other
        return function is self._holdout_function

    def __hash__(self) -> int:
        return hash(self._holdout_function)

    def __repr__(self) -> str:
        return repr(self._holdout_function)

    def __reduce_ex__(self, protocol: Any) -> str:
        return str(self._holdout_function.__qualname__)


def observe(note: Note, run: Callable[[], Any], args: Sequence[Any], kwargs: Note, this: Any = None) -> Any:
    """Runs a call, writes `note` with its arguments and outcome, and passes its result or error on to the test.

    `this` is the object that `run` initialises, or that a step acts on.
    """
    outside = is_inside.set(True)
    is_step = "of" in note
    note.update(id=notes.new_id(), test=tests.Running.test)
    try:
        note.update(args=notes.argument(list(args), note["module"]), kwargs=notes.argument(kwargs, note["module"]))
    except (TypeError, ValueError, RecursionError) as error:
        note["unwritable"] = str(error)
    # A call whose arguments cannot be made again cannot become a case, so its outcome is not read.
    is_wanted = "unwritable" not in note
    try:
        with output.Printed() as printed:
            result = run()
        # `__init__` returns nothing, so what it produces is the object that it initialised.
        produced = result if this is None or is_step else this
        if not is_step and exported_base(type(produced)) and id(produced) not in notes.instances:
            note["makes_object"] = True
            notes.follow(produced, note)
        if is_wanted:
            if inspect.iscoroutine(produced):
                return watched(produced, note["id"])
            note.update(notes.returned(printed.or_result(produced)), output_stubbed=is_output_stubbed())
            if is_step and result is None:
                note["state"] = notes.state(this)
        return result
    except BaseException as error:
        if is_wanted:
            note.update(notes.threw(error))
        raise
    finally:
        if is_wanted and not is_step and has_changed(args, note):
            note["args_after"] = notes.returned(list(args))
        notes.write(note)
        is_inside.reset(outside)


def watched(coroutine: Coroutine[Any, Any, Any], call_id: str) -> Any:
    """Wraps a coroutine in one that notes its outcome once the test has awaited it."""

    async def watch() -> Any:
        outside = is_inside.set(True)
        try:
            with output.Printed() as printed:
                result = await coroutine
            outcome = notes.returned(printed.or_result(result))
            notes.write({"outcome_of": call_id, "output_stubbed": is_output_stubbed(), **outcome})
            return result
        except BaseException as error:
            notes.write({"outcome_of": call_id, **notes.threw(error)})
            raise
        finally:
            with contextlib.suppress(ValueError):
                is_inside.reset(outside)

    watching: Any = watch()
    watching.__name__ = coroutine.__name__
    watching.__qualname__ = coroutine.__qualname__
    return watching


def has_changed(args: Sequence[Any], note: Note) -> bool:
    """Tells whether the call changed its arguments from those in its note."""
    try:
        return bool(repr(notes.argument(list(args), note["module"])) != repr(note["args"]))
    except (TypeError, ValueError, RecursionError):
        return True


def is_output_stubbed() -> bool:
    """Tells whether a mock of the test's gets what the call prints."""
    return builtins.print is not real_print or not isinstance(sys.stdout, io.IOBase)


def exported_base(kind: type) -> type | None:
    return next((base for base in kind.__mro__ if id(base) in exported_classes), None)


def call_on_class(kind: type, suffix: str) -> Note:
    """Starts the note of a call on a class, or returns an empty note if neither it nor a base is exported.

    A call through a subclass is noted as one on the exported class, and is kept if that class does the same.
    """
    base = exported_base(kind)
    if base is None:
        return {}
    module, export = exported_classes[id(base)]
    return {"module": module, "export": export + suffix, "subclass": base is not kind}


def traced_function(function: Any, module: str, export: str) -> Traced:
    def on_call(function: Any, args: tuple[Any, ...], kwargs: Note) -> Any:
        with recursing_directly(function):
            return observe({"module": module, "export": export}, lambda: function(*args, **kwargs), args, kwargs)

    return Traced(function, on_call)


@contextlib.contextmanager
def recursing_directly(function: Any) -> Iterator[None]:
    """Lets a function that calls itself bypass its stand-in for the length of a call.

    Through the stand-in, it would reach the recursion limit three times as soon.
    """
    is_recursive = type(function) is FunctionType and function.__name__ in function.__code__.co_names
    stand_in = function.__globals__.get(function.__name__) if is_recursive else None
    if type(stand_in) is not Traced or stand_in != function:
        yield
        return
    function.__globals__[function.__name__] = function
    try:
        yield
    finally:
        function.__globals__[function.__name__] = stand_in


def traced_method(method: Any, name: str, kind: str, module: str, owner: str) -> Traced:
    """Returns the stand-in for the method `name` of the exported class `owner`.

    `kind` is `call` for a plain method, `get` for a property, `new` for `__init__`, or `class` for a class method.
    """

    def on_call(method: Any, args: tuple[Any, ...], kwargs: Note) -> Any:
        def run() -> Any:
            return method(*args, **kwargs)

        receiver = args[0] if args else None
        # `made` is the note of the call that made the receiver, if the tracer saw that call.
        made = notes.instances.get(id(receiver), (None, None))[1]
        if kind == "class" and isinstance(receiver, type) and (note := call_on_class(receiver, f".{name}")):
            return observe(note, run, args[1:], kwargs)
        if kind == "new" and (note := call_on_class(type(receiver), "")):
            return observe(note, run, args[1:], kwargs, receiver)
        test = tests.Running.test
        if name in COUNTED_METHODS:
            notes.write({"export": f"{owner}.{name}", "special_method": True, "test": test})
        elif made is None or kind not in ("call", "get"):
            notes.write({"module": module, "export": f"{owner}.{name}", "unknown_object": True, "test": test})
        elif "args" in made and made.get("steps", 0) < MAX_STEPS:
            made["steps"] = made.get("steps", 0) + 1
            made["is_used"] = made.get("is_used") or name not in COMPARISONS
            return observe({"module": made["module"], "of": made["id"], kind: name}, run, args[1:], kwargs, receiver)
        else:
            # No case can hold this step, so it is only counted, which is much quicker.
            notes.write({"of": made["id"], kind: name, "test": test})
        outside = is_inside.set(True)
        try:
            return run()
        finally:
            is_inside.reset(outside)

    return Traced(method, on_call)


def inherited_init(owner: Any) -> Any:
    """Returns an `__init__` to trace in a class that has none.

    It calls the next base's `__init__`, which it would otherwise hide if the class is a mixin.
    """

    def initialise(self: Any, /, *args: Any, **kwargs: Any) -> None:
        following: Any = super(owner, self).__init__
        kind: Any = type(self)
        # Where `__new__` takes the arguments, `object` ignores them only if nothing has overridden it.
        if getattr(following, "__objclass__", None) is not object or kind.__new__ is object.__new__:
            following(*args, **kwargs)

    initialise.__signature__ = inspect.signature(lambda self: None)  # type: ignore[attr-defined]
    return initialise


def trace_class(exported: Any, module: str, export: str) -> None:
    """Puts stand-ins in place of the public and special methods of a class, and of its bases in the project."""
    exported_classes.setdefault(id(exported), (module, export))
    if exported.__init__ is object.__init__ and exported.__new__ is object.__new__:
        exported.__init__ = traced_method(inherited_init(exported), "__init__", "new", module, export)
    unpatched = [base for base in exported.__mro__ if is_own(base) and base not in patched_classes]
    for base in unpatched:
        patched_classes.add(base)
        for name, member in list(vars(base).items()):
            if name.startswith("_") and name not in SPECIAL_METHODS:
                continue
            if type(member) is staticmethod and type(member.__func__) is FunctionType:
                setattr(base, name, staticmethod(traced_function(member.__func__, module, f"{export}.{name}")))
            elif type(member) is classmethod and type(member.__func__) is FunctionType:
                setattr(base, name, classmethod(traced_method(member.__func__, name, "class", module, export)))
            elif type(member) is property and member.fget:
                setattr(base, name, member.getter(traced_method(member.fget, name, "get", module, export)))
            elif type(member) is FunctionType:
                kind = "new" if name == "__init__" else "call"
                setattr(base, name, traced_method(member, name, kind, module, export))


def is_own(thing: Any) -> bool:
    """Tells whether the project defines a function or a class. If so, also adds its file to `library_files`."""
    file = getattr(sys.modules.get(getattr(thing, "__module__", None) or ""), "__file__", None) or ""
    if file.startswith(WORKSPACE):
        library_files.add(file)
    return file.startswith(WORKSPACE)


def trace_module(loaded: ModuleType, module: str) -> None:
    """Traces the public functions and classes of a module that has just been executed, and notes their names."""
    exports: dict[int, str] = {}
    stand_ins: dict[int, Traced] = {}
    for name, member in list(vars(loaded).items()):
        if name.startswith("_") or not callable(member) or type(member) is Traced or not is_own(member):
            continue
        if id(member) in exports:
            continue
        if isinstance(member, type) and issubclass(member, (BaseException, enum.Enum)):
            continue
        exports[id(member)] = name
        if isinstance(member, type):
            with contextlib.suppress(TypeError, AttributeError):
                trace_class(member, module, name)
        elif type(member) is FunctionType or hasattr(type(member), "cache_info"):
            stand_ins[id(member)] = traced_function(member, module, name)
    notes.write({"module": module, "exports": list(exports.values())})
    put_in_every_module(stand_ins)


def put_in_every_module(stand_ins: dict[int, Traced]) -> None:
    """Replaces each function, known by its `id`, wherever the project has it, as tests may import it from anywhere."""
    for other in list(sys.modules.values()):
        names = vars(other) if type(other) is ModuleType else {}
        if str(names.get("__file__")).startswith(WORKSPACE):
            names.update({name: stand_ins[id(member)] for name, member in names.items() if id(member) in stand_ins})


class Finder:
    """Traces a chosen module as soon as it has been executed."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        origin = (spec.origin or "") if spec else ""
        module = next((one for one in CHOSEN if one in (name, origin.removeprefix(WORKSPACE))), None)
        is_chosen = module is not None and origin.startswith(WORKSPACE)
        if spec is None or not (is_chosen or name == "unittest.result"):
            return None
        module_loader: Any = spec.loader
        execute = module_loader.exec_module

        def execute_and_trace(loaded: ModuleType) -> None:
            execute(loaded)
            # The only module that gets here without being chosen is `unittest.result`.
            if module is None:
                tests.watch_unittest(loaded)
            else:
                trace_module(loaded, module)

        module_loader.exec_module = execute_and_trace
        return spec


def install() -> None:
    loader.add_fallback_metadata()
    sys.meta_path.insert(0, Finder)
