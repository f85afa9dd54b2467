"""Turns the CommonMark, mustache and JSON Patch suites into named cases."""

import json
from pathlib import Path
from typing import Any

from suites import Json


def read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def commonmark(data: Path) -> list[Json]:
    return [
        {"name": f"example {test['example']}", "args": [test["markdown"]], "expected": test["html"]}
        for test in read(data / "commonmark" / "spec-0.31.2.json")
    ]


def mustache(data: Path) -> list[Json]:
    return [
        {
            "name": f"{path.stem} {index}",
            "args": [test["template"], test["data"], test.get("partials", {})],
            "expected": test["expected"],
        }
        for path in sorted((data / "mustache").glob("*.json"))
        for index, test in enumerate(read(path)["tests"])
    ]


def json_patch(data: Path) -> list[Json]:
    return [
        {
            "name": f"{path.name} {index}",
            "args": [test["doc"], test["patch"]],
            **({"throws": {}} if "error" in test else {"expected": test["expected"]}),
        }
        for path in sorted((data / "json-patch").glob("*.json"))
        for index, test in enumerate(read(path))
        if not test.get("disabled")
    ]
