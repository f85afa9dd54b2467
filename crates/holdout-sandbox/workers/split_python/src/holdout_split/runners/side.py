"""What a runner asks of the bridge. This class serves a run in one process, and `test_side` extends it."""

from __future__ import annotations

from hashlib import blake2b
from random import seed
from typing import Any, NamedTuple

from ..job import Job


class Ending(NamedTuple):
    # Why the guard fails the test, whatever the runner says.
    refusal: str | None = None
    round_trips: int = 0
    was_written_to: bool = False


class Side:
    def __init__(self, job: Job) -> None:
        self.job = job
        seed(job.seed)

    def seed_for(self, test_id: str) -> int:
        """A test draws the same random numbers beside the base and the candidate, whichever tests ran before it."""
        return int.from_bytes(blake2b(ascii((self.job.seed, test_id)).encode(), digest_size=7).digest(), "big")

    def before_first_import(self) -> None:
        """The runner has set itself up, and is about to import the suite's first file."""

    def begin_test(self, test_id: str) -> None:
        # The code's side gets the other seed, so that it does not draw what the test draws.
        seed(self.seed_for(f"tests {test_id}"))

    def after_passing(self) -> None:
        """The test's own function has returned, and its fixtures still stand."""

    def before_teardown(self) -> None:
        pass

    def end_test(self) -> Ending:
        return Ending()

    def open_scope(self) -> Any:
        """Begins the life of a fixture that several tests share."""

    def enter_scope(self, scope: Any) -> None:
        """What happens until `leave_scope` belongs to that fixture, and not to the running test."""

    def leave_scope(self) -> None:
        pass

    def close_scope(self, scope: Any) -> None:
        pass

    def take_refusal(self) -> str | None:
        return None

    def take_new_permits(self) -> list[str]:
        return []

    def end_of_code(self) -> str | None:
        """Says why the code's process can no longer be used, once that is so."""
        return None

    def check_test(self, cls: type | None, function: Any) -> None:
        """Raises if a test's function or class is the code's own."""

    def notice_skipped_part(self) -> None:
        pass

    def is_enum_member(self, value: Any) -> bool:
        """Tells whether a value stands for a member of an enum of the code's."""
        return False

    def code_traceback(self, error: BaseException) -> str:
        return ""
