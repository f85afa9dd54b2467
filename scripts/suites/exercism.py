"""Turns Exercism's canonical data into groups that call the code in solutions/."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from suites import Json
from suites.cases import read


def groups(data: Path, module: str) -> list[Json]:
    def group(exercise: str, convert: Callable[[Json], Json]) -> Json:
        tests = list(leaves(read(data / "exercism" / f"{exercise}.json")))
        replaced = {test.get("reimplements") for test in tests}
        cases = [{"name": test["description"], **convert(test)} for test in tests if test["uuid"] not in replaced]
        return {"name": exercise, "module": module, "public": True, "cases": cases}

    return [
        group("bank-account", bank_account),
        group("circular-buffer", circular_buffer),
        group("grains", call),
        # The suite gives ages to two decimal places, and the solutions do not round.
        {**group("space-age", call), "compare": {"abs": 0.005}},
        group("word-count", call),
    ]


def leaves(node: Json) -> Iterator[Json]:
    for child in node["cases"]:
        if "cases" in child:
            yield from leaves(child)
        else:
            yield child


def expectation(test: Json) -> Json:
    expected = test["expected"]
    if isinstance(expected, dict) and list(expected) == ["error"]:
        return {"throws": {"type": "Refusal", "message": f"^{expected['error']}$"}}
    return {"expected": expected}


def call(test: Json) -> Json:
    export = re.sub("[A-Z]", lambda match: f"_{match[0].lower()}", test["property"])
    return {"export": export, "args": list(test["input"].values()), **expectation(test)}


def bank_account(test: Json) -> Json:
    *steps, last = account_steps(test["input"]["operations"])
    return {"export": "BankAccount", "steps": [*steps, {**last, **expectation(test)}]}


def account_steps(operations: list[Json]) -> Iterator[Json]:
    for operation in operations:
        name = operation["operation"]
        if name == "concurrent":
            # Steps run in order, so this is one of the schedules that the suite allows.
            yield from account_steps(operation["operations"] * operation["number"])
        elif name == "balance":
            yield {"get": name}
        else:
            yield {"call": name, "args": [operation["amount"]] if "amount" in operation else []}


def circular_buffer(test: Json) -> Json:
    steps = [buffer_step(operation) for operation in test["input"]["operations"]]
    return {"export": "CircularBuffer", "args": [test["input"]["capacity"]], "steps": steps}


def buffer_step(operation: Json) -> Json:
    step = {"call": operation["operation"], "args": [operation["item"]] if "item" in operation else []}
    if not operation.get("should_succeed", True):
        step["throws"] = {"type": "Refusal"}
    elif "expected" in operation:
        step["expected"] = operation["expected"]
    return step
