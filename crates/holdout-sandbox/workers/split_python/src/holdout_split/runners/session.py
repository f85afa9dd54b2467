"""Names and selects the tests, and settles the outcome of each. Both runners report through this."""

from __future__ import annotations

import functools
import linecache
import os
import re
from collections import Counter
from fnmatch import fnmatchcase
from hashlib import blake2b
from os import _exit

from ..job import Job
from .events import Events, first_line, shorten
from .side import Side

_ADDRESS = re.compile(r"(?<= at )0x[0-9a-f]{6,}")
_UUID, _DATE, _TIME = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", r"\d+[-/]\d+[-/]\d+", r"\d\d:\d\d(:\d\d(\.\d+)?)?"
_MOMENT = re.compile(f"{_UUID}|{_DATE}|{_TIME}")
_READS_CLOCK = re.compile(r"\b((utc)?now|today)\(|\buuid[14]\(")
_MAX_ID = 500


class Outcome:
    """What the runner has said about one test. It passes only if something passed and nothing else happened."""

    def __init__(self) -> None:
        self.has_passed = False
        self.kind: str | None = None
        self.reason = ""
        self.text = ""
        self.line: int | None = None

    def fail(self, reason: str, text: str, line: int | None) -> None:
        if self.kind != "failed":
            self.kind, self.reason, self.text, self.line = "failed", reason, text, line

    def skip(self, reason: str) -> None:
        if self.kind is None:
            self.kind, self.reason = "skipped", reason


class Session:
    def __init__(self, job: Job, events: Events, side: Side) -> None:
        self.job = job
        self.events = events
        self.side = side
        self._uses: Counter[str] = Counter()
        self._only = None if job.only is None else set(job.only)
        self._skip = set(job.skip)
        self._skip_files = set(job.skip_files)

    def relative(self, path: object) -> str:
        return self.job.relative(os.path.normpath(os.path.join(self.job.tree, str(path))))

    def is_skipped_file(self, path: object) -> bool:
        return self.relative(path) in self._skip_files

    def begin_file(self, path: object) -> None:
        self.events.send("collecting", file=self.relative(path))

    def check_collection(self) -> str | None:
        """Gives the reason for which the guard has refused something since the last call."""
        end = self.side.end_of_code()
        if end is not None:
            self.events.stop("crashed", end)
        return self.side.take_refusal()

    def report_uncollected(self, path: object, outcome: str, reason: str, text: str) -> None:
        fields = {"file": self.relative(path), "outcome": outcome, "reason": first_line(reason), "text": shorten(text)}
        self.events.send("uncollected", **fields)

    def announce(self, name: str, path: object, line: int | None) -> str | None:
        """Reports a collected test. Gives its ID if it is to run."""
        test_id = self._unique_id(name, self.relative(path))
        is_excluded = any(_matches(test_id, pattern) for pattern in self.job.exclude)
        self.events.send("test", id=test_id, file=self.relative(path), line=line, is_excluded=is_excluded)
        is_chosen = test_id not in self._skip and (self._only is None or test_id in self._only)
        return test_id if is_chosen and not is_excluded else None

    def end_collection(self) -> None:
        self._uses.clear()
        self.events.send_permits(self.side.take_new_permits())
        self.events.send("collected")

    def begin_test(self, test_id: str) -> Outcome:
        self.events.send("start", id=test_id)
        self.side.begin_test(test_id)
        return Outcome()

    def end_test(self, test_id: str, outcome: Outcome) -> None:
        ending = self.side.end_test()
        end_of_code = self.side.end_of_code()
        kind, reason, text = outcome.kind or "passed", outcome.reason, outcome.text
        if end_of_code is not None:
            kind, reason = "crashed", end_of_code
        elif ending.refusal is not None:
            kind, reason = "failed", ending.refusal
        elif kind == "passed" and not outcome.has_passed:
            kind, reason = "failed", "the runner did not run the test"
        self.events.send_permits(self.side.take_new_permits())
        self.events.send(
            "end",
            id=test_id,
            outcome=kind,
            # Without addresses, the host can group equal reasons.
            reason=first_line(_ADDRESS.sub("0x", reason)),
            text=shorten(text),
            line=outcome.line,
            round_trips=ending.round_trips,
            was_written_to=ending.was_written_to,
        )
        self.events.forget_printed_text()
        if kind == "crashed":
            _exit(0)

    def finish(self) -> None:
        self.events.send("done")
        _exit(0)

    def _unique_id(self, name: str, file: str) -> str:
        """An ID has to be the same in each run. So it holds no address, and no time that its file may have read."""
        name = _ADDRESS.sub("0x", name)
        function, bracket, parameters = name.partition("[")
        if _MOMENT.search(parameters):
            source = _source_that_reads_clock(os.path.join(self.job.tree, file))
            if source:
                name = function + bracket + _MOMENT.sub(lambda it: it[0] if it[0] in source else "…", parameters)
        if len(name) > _MAX_ID:
            name = f"{name[:_MAX_ID]}…{blake2b(ascii(name).encode(), digest_size=6).hexdigest()}"
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name} #{self._uses[name]}"


@functools.lru_cache(maxsize=1)
def _source_that_reads_clock(path: str) -> str:
    source = "".join(linecache.getlines(path))
    return source if _READS_CLOCK.search(source) else ""


def _matches(test_id: str, pattern: str) -> bool:
    """A pattern is an ID, a wildcard pattern, or the folder, file, class or function that a test is in."""
    is_inside = test_id.startswith(tuple(pattern.rstrip("/") + separator for separator in ("::", "[", "/", ".")))
    return test_id == pattern or is_inside or fnmatchcase(test_id, pattern)
