"""Keeps forked cases as independent of each other as new processes would be.

A fork inherits every random generator and the layout of memory, so all cases would meet the same luck. Generators that
nobody seeded therefore get a new seed in each fork. That cannot fix a module that drew from one, or read the clock,
while it loaded. Such a module is loaded anew for each case.
"""

from __future__ import annotations

import _random
import os
import sys
import time
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType, ModuleType
from typing import Any

import holdout_loader as loader

# A seed below this limit is taken to be written in the source. A seed from the clock is larger.
LITERAL_SEED_LIMIT = 1 << 20

CLOCKS = [name + unit for name in ("time", "monotonic", "perf_counter") for unit in ("", "_ns")]
# These methods of `datetime` read the clock. They cannot be replaced, so the code is searched for their names.
CLOCK_METHODS = {"now", "utcnow", "today"}
# The code of a function has this flag (CO_OPTIMIZED), and that of a class's body does not.
IS_FUNCTION = 0x1

RealGenerator: Any = _random.Random
entropy = os.urandom
real_get_code = SourceFileLoader.get_code


class Load:
    """Records how the module used randomness and the clock while it loaded."""

    is_watched = False
    # Once this is set, the module's state depends on luck or on the time, and its cases must not be forked.
    has_drawn = False

    def __init__(self) -> None:
        # Maps the `id` of each generator that the code did not seed to that generator and its first state.
        self.unseeded: dict[int, tuple[Any, Any]] = {}
        # If the module seeded the global generator of `random`, this is the state in which it left that.
        self.seeded_global_state: Any = None
        self.reseeds_numpy = False
        # `scatter_addresses` keeps its objects alive here.
        self.padding: list[bytes] = []


load = Load()


class WatchedGenerator(RealGenerator):  # type: ignore[misc]
    """Takes the place of the class that `random.Random` is built on, through which every seed passes."""

    def seed(self, seed: Any = None) -> None:
        if load.is_watched:
            _, first_state = load.unseeded.pop(id(self), (self, None))
            # A new seed would hide that the code has drawn from the generator before.
            load.has_drawn |= first_state is not None and first_state != RealGenerator.getstate(self)
            # A seed that is no constant in a caller's code was computed, and may differ in the next process.
            load.has_drawn |= seed is not None and not any(seed in frame.f_code.co_consts for frame in callers())
        RealGenerator.seed(self, seed)
        if load.is_watched and seed is None:
            load.unseeded[id(self)] = self, RealGenerator.getstate(self)


class WatchedSource:
    """Wraps a function that gives something new each time, such as a clock, and notes when the project calls it.

    The wrapper is an object, because a Python function that the code keeps in a class would become a method.
    """

    def __init__(self, source: Callable[..., Any], is_projects_call: Callable[[], bool]) -> None:
        self.source = source
        self.is_projects_call = is_projects_call

    def __call__(self, *args: Any) -> Any:
        if load.is_watched and self.is_projects_call():
            load.has_drawn = True
        return self.source(*args)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "source"), name)


def callers() -> Iterator[FrameType]:
    """Yields the frames on the stack, innermost first, without those of this file."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_globals is not globals():
            yield frame
        frame = frame.f_back


def is_in_project(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(f"{loader.WORKSPACE}/")


def is_project_loading() -> bool:
    """Tells whether the innermost module that is being imported is the project's.

    A library's draws do not count: libraries draw keys of their own as they are imported, which no result depends on.
    """
    modules = (frame for frame in callers() if frame.f_code.co_name == "<module>")
    return is_in_project(next(modules))


def is_project_calling() -> bool:
    return is_in_project(next(callers()))


def watched_code(module_loader: SourceFileLoader, name: str) -> CodeType | None:
    """Stands in for `SourceFileLoader.get_code`, and notes whether a project's module reads the clock as it loads."""
    code = real_get_code(module_loader, name)
    if code is not None and code.co_filename.startswith(f"{loader.WORKSPACE}/"):
        load.has_drawn |= reads_clock_on_load(code)
    return code


def reads_clock_on_load(code: CodeType) -> bool:
    """Looks for a call of CLOCK_METHODS in what runs as a module loads: its top level and the bodies of its classes."""
    names_a_clock = not CLOCK_METHODS.isdisjoint(code.co_names)
    if names_a_clock and calls_a_clock(code):
        return True
    bodies = (part for part in code.co_consts if isinstance(part, CodeType) and not part.co_flags & IS_FUNCTION)
    return any(map(reads_clock_on_load, bodies))


def calls_a_clock(code: CodeType) -> bool:
    """Tells whether a source line of `code` calls one of CLOCK_METHODS.

    The name alone is not enough: `default_factory=datetime.now` names the method, and leaves the call to each case.
    """
    with loader.standard_path():
        lines = __import__("linecache").getlines(code.co_filename)
        line_numbers = {line for _, line in __import__("dis").findlinestarts(code) if line}
    own_lines = (lines[number - 1] for number in line_numbers if number <= len(lines))
    return any(f"{name}(" in line for line in own_lines for name in CLOCK_METHODS)


def watch(work: Callable[[], bytes]) -> bytes:
    """Runs `work`, which loads the module, and returns its reply. `load.has_drawn` then says if forks are unfit."""
    watched: list[tuple[ModuleType, str, WatchedSource]] = [
        (os, "urandom", WatchedSource(os.urandom, is_project_loading))
    ]
    for name in CLOCKS:
        watched.append((time, name, WatchedSource(getattr(time, name), is_project_calling)))
    for module, name, source in watched:
        setattr(module, name, source)
    vars(_random)["Random"] = WatchedGenerator
    SourceFileLoader.get_code = watched_code  # type: ignore[method-assign,assignment]
    load.is_watched = True
    # A `random` that was imported earlier is built on the real class. Only its state can show that the code used it.
    is_unwatched = "random" in sys.modules and not isinstance(global_generator(), WatchedGenerator)
    first_state = RealGenerator.getstate(global_generator()) if is_unwatched else None
    try:
        return work()
    finally:
        load.is_watched = False
        del SourceFileLoader.get_code
        for module, name, source in watched:
            # The module may have put in a function of its own, which must stay.
            if getattr(module, name) is source:
                setattr(module, name, source.source)
        if is_unwatched:
            load.has_drawn |= RealGenerator.getstate(global_generator()) != first_state
        look_at_generators()
        look_at_numpy()


def global_generator() -> Any:
    """Returns the generator behind the functions of `random`, or `None` if that has not been imported."""
    return getattr(sys.modules.get("random"), "_inst", None)


def look_at_generators() -> None:
    """Notes whether the module drew from a generator that it had not seeded, and whether it seeded the global one."""
    load.has_drawn |= any(RealGenerator.getstate(generator) != state for generator, state in load.unseeded.values())
    generator = global_generator()
    if isinstance(generator, WatchedGenerator) and id(generator) not in load.unseeded:
        load.seeded_global_state = sys.modules["random"].getstate()


def look_at_numpy() -> None:
    """Notes what the module did to numpy's global generator. That is written in C, so only its state can tell."""
    module: Any = sys.modules.get("numpy.random")
    if module is None:
        return
    try:
        bits = module.mtrand._rand._bit_generator
        state = bits.state["state"]
        if bits._seed_seq is None:
            # The code has seeded the generator. Until the first draw, the seed stands at the start of the state.
            load.has_drawn |= state["pos"] == len(state["key"]) and int(state["key"][0]) >= LITERAL_SEED_LIMIT
            return
        untouched = type(bits)(bits._seed_seq).state["state"]
        load.reseeds_numpy = True
        load.has_drawn |= state["pos"] != untouched["pos"] or list(state["key"]) != list(untouched["key"])
    except (AttributeError, KeyError):
        load.has_drawn = True


def renew() -> None:
    """Gives the unseeded generators new seeds, in a fork that is about to run a case."""
    for generator, _ in load.unseeded.values():
        generator.seed()
    # Python seeds its global generator anew after a fork, which would undo the module's own seed.
    if load.seeded_global_state is not None:
        sys.modules["random"].setstate(load.seeded_global_state)
    if load.reseeds_numpy:
        sys.modules["numpy.random"].seed(list(memoryview(entropy(16)).cast("I")))


def scatter_addresses() -> None:
    """Moves the places at which the next objects will be made. The order of a set of instances depends on those."""
    sizes = range(2, 130, 16)
    load.padding = [bytes(size) for size, noise in zip(sizes, entropy(len(sizes))) for _ in range(noise % 16)]
    del load.padding[:: 2 + len(load.padding) % 3]
