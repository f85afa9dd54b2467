"""Gives a tool the image's copy of a package that is also under test. pytest needs `packaging`, for one."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from typing import Any

from ..bridge import libraries
from ..job import Job

_OTHER_TOOLS = ("freezegun", "time_machine", "coverage")


class ToolCopies:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._modules: dict[str, Any] = {}
        self.is_importing = False
        parts = {part.partition(".")[0] for path in job.code_files for part in job.relative(path).split("/")}
        self._packages = {name for name in parts if self._is_under_test(name) and self._is_in_image(name)}

    def set_loaded_aside(self) -> None:
        self._modules.update(self._take_loaded())

    def is_for_tool(self, name: str, importer: Any, level: int) -> bool:
        """`importer` is the variables of the module whose `import` statement this is."""
        if not self._packages or self.is_importing or type(importer) is not dict:
            return False
        module = str(importer.get("__name__"))
        if (module if level else name).partition(".")[0] not in self._packages:
            return False
        is_copy = module in self._modules and vars(self._modules[module]) is importer
        return is_copy or libraries.is_tool(module) or module.startswith(_OTHER_TOOLS)

    @contextlib.contextmanager
    def in_place(self) -> Iterator[None]:
        stand_ins, path = self._take_loaded(), list(sys.path)
        sys.modules.update(self._modules)
        sys.path[:] = self._image_path()
        self.is_importing = True
        try:
            yield
        finally:
            self.is_importing = False
            sys.path[:] = path
            self.set_loaded_aside()
            sys.modules.update(stand_ins)

    def _take_loaded(self) -> dict[str, Any]:
        names = [name for name in sys.modules if name.partition(".")[0] in self._packages]
        return {name: sys.modules.pop(name) for name in names}

    def _image_path(self) -> list[str]:
        return [entry for entry in sys.path if entry.startswith("/") and not self._job.is_in_tree(entry)]

    def _is_under_test(self, name: str) -> bool:
        spec = PathFinder.find_spec(name, [entry for entry in sys.path if self._job.is_in_tree(entry)])
        return spec is not None and spec.origin in self._job.code_files

    def _is_in_image(self, name: str) -> bool:
        """A module of the standard library does not count, because too much has imported it already."""
        spec = PathFinder.find_spec(name, self._image_path())
        if spec is None or spec.origin is None:
            return False
        return "-packages/" in spec.origin or not spec.origin.startswith(os.path.dirname(os.__file__))
