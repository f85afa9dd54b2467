"""What the host asks of one container. `README.md` describes each field."""

from __future__ import annotations

import json
import os
from typing import Any


class Job:
    def __init__(self, fields: dict[str, Any]) -> None:
        self.role: str = fields["role"]
        self.key: str = fields.get("key", "")
        self.seed: int = fields.get("seed", 0)
        self.runner: str = fields.get("runner", "pytest")
        self.args: list[str] = fields.get("args", [])
        self.exclude: list[str] = fields.get("exclude", [])
        self.only: list[str] | None = fields.get("only")
        self.skip: list[str] = fields.get("skip", [])
        self.skip_files: list[str] = fields.get("skip_files", [])
        self.permits: list[str] | None = fields.get("permits")
        self.is_control: bool = fields.get("is_control", False)
        self.can_run_plain: bool = fields.get("can_run_plain", False)
        self.max_round_trips: int = fields.get("max_round_trips", 0)

        self.tree = os.getcwd()
        self.shared: str = fields.get("shared", "/shared")
        self.code_files = self._in_tree(fields.get("code_files", []))
        self.test_files = self._in_tree(fields.get("test_files", []))
        self.withheld_files = self._in_tree(fields.get("withheld_files", []))

    @classmethod
    def read(cls, path: str) -> Job:
        """Removes the file, because it holds the key."""
        with open(path, encoding="utf-8") as file:
            fields = json.load(file)
        os.remove(path)
        return cls(fields)

    def is_in_tree(self, path: str) -> bool:
        return (path + "/").startswith(self.tree + "/")

    def is_shared(self, path: str) -> bool:
        return (path + "/").startswith(self.shared + "/")

    def relative(self, path: str) -> str:
        return path.removeprefix(self.tree + "/")

    def _in_tree(self, paths: list[str]) -> frozenset[str]:
        return frozenset(f"{self.tree}/{path}" for path in paths)
