"""Puts the texts of JSONTestSuite into plans as they are, without parsing them first."""

import base64
import json
from pathlib import Path
from typing import Any

from suites.cases import read


def texts(data: Path) -> dict[str, str]:
    encoded = read(data / "jsontestsuite" / "y_files.json")
    return {name: base64.b64decode(text).decode() for name, text in encoded.items()}


def repeats_a_key(text: str) -> bool:
    objects: list[list[tuple[str, Any]]] = []
    json.loads(text, object_pairs_hook=objects.append)
    return any(len(dict(pairs)) < len(pairs) for pairs in objects)


def identity_cases(name: str, text: str) -> list[str]:
    """Makes two cases, as JSON text, that pass the text to an identity function.

    The first expects the text itself. The second expects Python's reading of it, because holdout could misread the
    argument and the expectation in the same way.
    """

    def case(label: str, expected: str) -> str:
        return f'{{"name": "{label}", "args": [{text}], "expected": {expected}}}'

    return [case(name, text), case(f"{name} as Python reads it", json.dumps(json.loads(text)))]


def splice(plan: str, cases: list[str]) -> str:
    """Fills the plan's empty list of cases."""
    return plan.replace('"cases": []', f'"cases": [{", ".join(cases)}]')
