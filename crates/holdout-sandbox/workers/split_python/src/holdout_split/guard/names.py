"""Lists the attributes with which an object can answer a test's question for it, or pass for a part of the runner."""

from __future__ import annotations

_OF_TEXT = "endswith find partition removeprefix removesuffix replace rfind rindex rpartition rsplit split startswith"
_OF_SETS = "difference intersection isdisjoint issubset issuperset symmetric_difference union"
# Methods of plain values that answer a question about their argument, with the type that the code must commit to.
PROBING_METHODS = {
    **dict.fromkeys(_OF_TEXT.split(), "builtins.str"),
    **dict.fromkeys(_OF_SETS.split(), "builtins.set"),
    **dict.fromkeys(["count", "index"], "members"),
}

_MOCK_ASSERTIONS = ("assert_called", "assert_any_", "assert_has_", "assert_not_", "assert_awaited")
_MOCK_RECORDS = frozenset(
    "await_args await_args_list await_count call_args call_args_list call_count called method_calls mock_calls".split()
)

# With these, an object could pass for a test, a fixture or a plugin, or hand numpy an address to read.
_RUNNER_PREFIXES = ("pytest", "_pytest", "__pytest", "__unittest", "_hypothesis", "__array_", "__holdout")
_RUNNER_NAMES = frozenset(["__test__", "__tracebackhide__", "__warningregistry__", "load_tests", "is_hypothesis_test"])


def is_runners_name(name: str) -> bool:
    return name.startswith(_RUNNER_PREFIXES) or name in _RUNNER_NAMES


def is_mocks_name(name: str) -> bool:
    """Tells whether this is how a test asks a mock about its calls."""
    return name in _MOCK_RECORDS or name.startswith(_MOCK_ASSERTIONS)


def speaks_for_object(name: str, value: object) -> bool:
    """Tells whether an object with this attribute could pass an assertion that is meant for another kind of object."""
    is_probe = name in PROBING_METHODS and callable(value)
    return is_probe or name.startswith("__") or is_runners_name(name) or is_mocks_name(name)
