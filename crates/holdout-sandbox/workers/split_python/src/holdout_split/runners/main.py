"""Picks the runner and the side, and reports whatever keeps the runner from finishing."""

from __future__ import annotations

import importlib
import sys
import traceback

from .. import project
from ..job import Job
from .events import Events, Fatal
from .session import Session
from .side import Side


def run(job: Job) -> None:
    events = Events(job.key)
    try:
        _run(job, events)
    except Fatal as error:
        events.stop(error.cause, str(error))
    except BaseException:
        events.stop("runner", traceback.format_exc())


def _run(job: Job, events: Events) -> None:
    # The runner is imported before the tree can be, so that it is the image's.
    try:
        runner = importlib.import_module(f"holdout_split.runners.{job.runner}_runner")
    except ModuleNotFoundError as error:
        raise Fatal("no_runner", str(error)) from None
    if job.role == "tests":
        from ..test_side.side import SplitSide

        project.install(job)
        side: Side = SplitSide(job, events.descriptor)
    else:
        project.install(job)
        side = Side(job)
    sys.argv = [job.runner, *job.args]
    session = Session(job, events, side)
    runner.run(session)

    # A runner that has finished has ended the process.
    refusal = session.check_collection()
    sys.stdout.flush()
    sys.stderr.flush()
    raise Fatal("runner", "\n".join(filter(None, [refusal, events.printed_text()])))
