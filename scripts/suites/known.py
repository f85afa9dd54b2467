"""What each implementation scores when it is called directly, without holdout (Node 20, Python 3.11)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from suites import Json, candidates, cases


@dataclass(frozen=True)
class Score:
    name: str
    candidate: Callable[[Path], candidates.Candidate]
    cases: Callable[[Path], list[Json]]
    passed: int
    planned: int
    # The names of the failing cases, or None where only their count is known.
    failing: frozenset[str] | None


def numbered(**numbers: list[int]) -> frozenset[str]:
    """Makes the names of cases: `example=[1, 2]` gives "example 1" and "example 2"."""
    return frozenset(f"{prefix} {number}" for prefix, each in numbers.items() for number in each)


MARKDOWN_IT = Score(
    "CommonMark, node-markdown-it",
    candidates.markdown_it,
    cases.commonmark,
    passed=645,
    planned=652,
    failing=numbered(example=[171, 218, 239, 240, 354, 625, 626]),
)
MARKED = Score("CommonMark, node-marked", candidates.marked, cases.commonmark, passed=432, planned=652, failing=None)
COMMONMARK = Score(
    "CommonMark, commonmark 0.9.2",
    candidates.commonmark,
    cases.commonmark,
    passed=648,
    planned=652,
    failing=numbered(example=[171, 354, 625, 626]),
)
MUSTACHE = Score(
    "mustache, node-mustache",
    candidates.mustache,
    cases.mustache,
    passed=128,
    planned=136,
    failing=numbered(
        comments=[6], delimiters=[12], interpolation=[25], inverted=[20], partials=[8, 9, 10], sections=[32]
    ),
)
NEW_JSONPATCH = Score(
    "JSON Patch, jsonpatch 1.49",
    partial(candidates.jsonpatch, version="1.49", jsonpointer="3.13"),
    cases.json_patch,
    passed=108,
    planned=108,
    failing=frozenset(),
)
OLD_JSONPATCH = Score(
    "JSON Patch, jsonpatch 1.33",
    partial(candidates.jsonpatch, version="1.33", jsonpointer="3.0.0"),
    cases.json_patch,
    passed=105,
    planned=108,
    failing=frozenset({"tests.json 12", "tests.json 87", "tests.json 88"}),
)
ALL = [MARKDOWN_IT, MARKED, COMMONMARK, MUSTACHE, NEW_JSONPATCH, OLD_JSONPATCH]
