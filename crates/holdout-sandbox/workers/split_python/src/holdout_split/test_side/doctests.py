"""Finds the doctests of the code in the base's source. They are tests, so the candidate's docstrings do not count."""

from __future__ import annotations

import _io
import ast
import sys
from collections.abc import Iterator
from typing import Any

from ..bridge import link
from ..bridge.proxies import ModuleProxy, is_proxy
from .importer import public_members

__tracebackhide__ = __unittest = True

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def install(doctest: Any) -> None:
    plain_find = doctest.DocTestFinder.find

    def find(
        finder: Any, obj: Any, name: Any = None, module: Any = None, globs: Any = None, extraglobs: Any = None
    ) -> Any:
        if not is_proxy(obj):
            return plain_find(finder, obj, name, module, globs, extraglobs)
        is_module = type(obj) is ModuleProxy
        module = obj if is_module else sys.modules[obj.__module__]
        path = module.__spec__.origin
        root = "" if is_module else f".{obj.__qualname__}"
        examples = [
            (place.removeprefix(root), text, line)
            for place, text, line in _docstrings(_parse(path), "")
            if ">>>" in text and (place == root or (finder._recurse and place.startswith(f"{root}.")))
        ]
        if not examples:
            return []
        variables = {**(public_members(module, "doctest_names") if globs is None else globs), **(extraglobs or {})}
        variables.setdefault("__name__", module.__name__)
        name = name or obj.__name__
        tests = {
            place: finder._parser.get_doctest(text, variables, name + place, path, line)
            for place, text, line in examples
        }
        return sorted(tests.values())

    doctest.DocTestFinder.find = find


def _parse(path: str) -> ast.AST:
    if path not in link.peer.job.code_files or not path.endswith(".py"):
        return ast.Module([], [])
    with link.peer.guard.reading.trusting(path), _io.FileIO(path) as file:
        return ast.parse(file.readall())


def _docstrings(node: Any, place: str) -> Iterator[tuple[str, str, int]]:
    """Gives the dotted place of each docstring below a node, its text, and its line as `doctest` counts it."""
    text = ast.get_docstring(node, clean=False)
    if text:
        yield place, text, node.body[0].lineno - 1
    if isinstance(node, (ast.Module, ast.ClassDef)):
        for definition in _definitions(node):
            yield from _docstrings(definition, f"{place}.{definition.name}")


def _definitions(node: ast.AST) -> Iterator[Any]:
    """A definition may stand inside an `if` or a `try`."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _DEFINITIONS):
            yield child
        elif not isinstance(child, ast.expr):
            yield from _definitions(child)
