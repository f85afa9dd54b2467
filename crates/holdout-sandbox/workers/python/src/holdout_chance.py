"""Keeps forked cases as independent as new processes.

A fork inherits every random generator and the layout of memory, so all cases would meet the same luck. Generators
that nobody seeded get a new seed in each fork. A module that has drawn from one while it loaded, or has read the
clock, cannot be mended that way, and is loaded anew for each case.
"""

from __future__ import annotations

import _random
import os
import sys
import time
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType
from typing import Any

import holdout_loader as loader

# A seed below this was typed by somebody. One from the clock is larger.
TYPED_SEEDS = 1 << 20

CLOCKS = [name + unit for name in ("time", "monotonic", "perf_counter") for unit in ("", "_ns")]
# The methods of `datetime` that read the clock. They cannot be replaced, so code is searched for their names.
CLOCK_METHODS = {"now", "utcnow", "today"}
IS_FUNCTION = 0x1

RealGenerator: Any = _random.Random
entropy = os.urandom
real_get_code = SourceFileLoader.get_code


class Load:
    """What has happened to chance while the module loaded."""

    is_watched = False
    has_drawn = False

    def __init__(self) -> None:
        # By identity: each generator with no seed of the code's choosing, and its first state.
        self.unseeded: dict[int, tuple[Any, Any]] = {}
        self.seeded_global_state: Any = None
        self.reseeds_numpy = False
        self.padding: list[bytes] = []


load = Load()


class WatchedGenerator(RealGenerator):  # type: ignore[misc]
    """Takes the place of the class that `random.Random` is built on, through which every seed passes."""

    def seed(self, seed: Any = None) -> None:
        if load.is_watched:
            _, first_state = load.unseeded.pop(id(self), (self, None))
            load.has_drawn |= first_state is not None and first_state != RealGenerator.getstate(self)
            load.has_drawn |= seed is not None and not any(seed in frame.f_code.co_consts for frame in callers())
        RealGenerator.seed(self, seed)
        if load.is_watched and seed is None:
            load.unseeded[id(self)] = self, RealGenerator.getstate(self)


class WatchedSource:
    """A function that gives something new each time. It is no Python function, which a class would make a method."""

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
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_globals is not globals():
            yield frame
        frame = frame.f_back


def is_in_project(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(f"{loader.WORKSPACE}/")


def is_project_loading() -> bool:
    """Libraries draw keys of their own as they are imported, which no result depends on."""
    modules = (frame for frame in callers() if frame.f_code.co_name == "<module>")
    return is_in_project(next(modules))


def is_project_calling() -> bool:
    return is_in_project(next(callers()))


def watched_code(module_loader: SourceFileLoader, name: str) -> CodeType | None:
    code = real_get_code(module_loader, name)
    if code is not None and code.co_filename.startswith(f"{loader.WORKSPACE}/"):
        load.has_drawn |= names_a_clock(code)
    return code


def names_a_clock(code: CodeType) -> bool:
    """In what runs as a module loads: its top level, and the bodies of its classes."""
    bodies = (part for part in code.co_consts if isinstance(part, CodeType) and not part.co_flags & IS_FUNCTION)
    names_one = not CLOCK_METHODS.isdisjoint(code.co_names)
    return (names_one and calls_a_clock(code)) or any(map(names_a_clock, bodies))


def calls_a_clock(code: CodeType) -> bool:
    """`default_factory=datetime.now` names the method, and leaves the call to each case."""
    with loader.standard_path():
        lines = __import__("linecache").getlines(code.co_filename)
        line_numbers = {line for _, line in __import__("dis").findlinestarts(code) if line}
    return any(f"{name}(" in lines[line - 1] for line in line_numbers if line <= len(lines) for name in CLOCK_METHODS)


def watch(work: Callable[[], bytes]) -> bytes:
    """Loads the module. `load.has_drawn` then tells whether its cases may be forked."""
    sources = [(os, "urandom", is_project_loading), *((time, name, is_project_calling) for name in CLOCKS)]
    watched = [(module, name, WatchedSource(getattr(module, name), rule)) for module, name, rule in sources]
    for module, name, source in watched:
        setattr(module, name, source)
    vars(_random)["Random"] = WatchedGenerator
    SourceFileLoader.get_code = watched_code  # type: ignore[method-assign,assignment]
    load.is_watched = True
    # A `random` that was imported before this is built on the real class, and cannot be watched.
    is_unwatched = "random" in sys.modules and not isinstance(global_generator(), WatchedGenerator)
    first_state = RealGenerator.getstate(global_generator()) if is_unwatched else None
    try:
        return work()
    finally:
        load.is_watched = False
        del SourceFileLoader.get_code
        for module, name, source in watched:
            if getattr(module, name) is source:
                setattr(module, name, source.source)
        if is_unwatched:
            load.has_drawn |= RealGenerator.getstate(global_generator()) != first_state
        look_at_generators()
        look_at_numpy()


def global_generator() -> Any:
    return getattr(sys.modules.get("random"), "_inst", None)


def look_at_generators() -> None:
    load.has_drawn |= any(RealGenerator.getstate(generator) != state for generator, state in load.unseeded.values())
    generator = global_generator()
    if isinstance(generator, WatchedGenerator) and id(generator) not in load.unseeded:
        load.seeded_global_state = sys.modules["random"].getstate()


def look_at_numpy() -> None:
    """numpy's global generator is written in C, so only its state can tell what has been done to it."""
    module: Any = sys.modules.get("numpy.random")
    if module is None:
        return
    try:
        bits = module.mtrand._rand._bit_generator
        state = bits.state["state"]
        if bits._seed_seq is None:
            # Until the first draw, the seed stands at the start of the state.
            load.has_drawn |= state["pos"] == len(state["key"]) and int(state["key"][0]) >= TYPED_SEEDS
            return
        untouched = type(bits)(bits._seed_seq).state["state"]
        load.reseeds_numpy = True
        load.has_drawn |= state["pos"] != untouched["pos"] or list(state["key"]) != list(untouched["key"])
    except (AttributeError, KeyError):
        load.has_drawn = True


def renew() -> None:
    """For a fork that is about to run a case."""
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
