"""Tells from the stack on whose behalf something happens."""

from __future__ import annotations

import enum
import functools
from collections.abc import Iterator
from sys import _getframe
from types import FrameType

from ..bridge import libraries, link

_SITE_FRAMES = 4
_IMPORTERS = ("importlib._bootstrap", "_frozen_importlib", "zipimport")
_UNITTEST = ("mock.mock", "unittest.case", "unittest.mock")
# These read source files for the runner's own purposes.
_RUNNER_HELPERS = frozenset(["linecache", "freezegun", "coverage"])
# These do only what their caller asks. `_pytest._py` holds the path class of the `tmpdir` fixture.
_GO_BETWEENS = (
    "_pytest._py.",
    "holdout_split.bridge.",
    "holdout_split.guard.",
    "holdout_split.test_side.",
    "mock",
    "unittest.mock",
)


class Caller(enum.Enum):
    TEST = enum.auto()
    CODE = enum.auto()
    TOOL = enum.auto()
    IMPORT = enum.auto()


@functools.lru_cache(maxsize=4096)
def is_test_source(filename: str) -> bool:
    """Of the files in the tree, only tests ever run in this container."""
    return bool(link.peer.job.is_in_tree(filename)) or filename.startswith("<doctest ")


def module_name(frame: FrameType) -> str:
    name = frame.f_globals.get("__name__")
    return name if type(name) is str else ""


def frames() -> Iterator[FrameType]:
    frame = _getframe(1).f_back
    while frame is not None:
        yield frame
        frame = frame.f_back


def outside_frames() -> Iterator[FrameType]:
    return (frame for frame in frames() if not module_name(frame).startswith("holdout_split."))


def direct_caller() -> str:
    """Gives the module of the innermost frame that is not holdout's."""
    return next(map(module_name, outside_frames()), "")


def caller() -> Caller:
    """Looks outwards from the innermost frame. An ordinary library acts for whoever called it.

    So does a tool, if a message of the code's has set it going.
    """
    is_in_tool = False
    for frame in frames():
        module = module_name(frame)
        if is_test_source(frame.f_code.co_filename):
            break
        if module == "holdout_split.bridge.peer" and frame.f_code.co_name in ("_reply_to", "_read"):
            return Caller.CODE
        if module.startswith(_IMPORTERS):
            return Caller.IMPORT
        is_in_tool = is_in_tool or _is_tool(module)
    return Caller.TOOL if is_in_tool else Caller.TEST


def _is_tool(module: str) -> bool:
    is_runner = libraries.is_tool(module) and not module.startswith(_GO_BETWEENS)
    return is_runner or module.partition(".")[0] in _RUNNER_HELPERS


def site() -> tuple[tuple[str, int], ...]:
    """Names the place in the tests that is running, by the file and line of its innermost frames."""
    places = []
    # This runs for every comparison, and a generator would double its cost.
    frame = _getframe(1).f_back
    while frame is not None:
        if is_test_source(frame.f_code.co_filename):
            places.append((frame.f_code.co_filename, frame.f_lineno))
            if len(places) == _SITE_FRAMES:
                break
        frame = frame.f_back
    return tuple(places)


def is_test_reading(*, through_unittest: bool) -> bool:
    """Tells whether a line of the tests' itself has called the function that asks this."""
    frame = _getframe(1).f_back
    while through_unittest and frame is not None and module_name(frame) in _UNITTEST:
        frame = frame.f_back
    return frame is not None and is_test_source(frame.f_code.co_filename)


def is_search(module: str) -> bool:
    """Tells whether a module looks through other modules for things to act on."""
    return module.startswith(("_pytest.", "pluggy.", "unittest.loader", "freezegun.", "hypothesis."))


def is_import_system(frame: FrameType) -> bool:
    return module_name(frame).startswith(_IMPORTERS)
