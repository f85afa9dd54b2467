"""Starts the program for the job's role. Its one argument is the file that holds the job."""

from __future__ import annotations

import os
import sys


def main() -> None:
    # Python has put this package's own folder first, where its files would hide the project's modules.
    sys.path[0] = os.path.dirname(sys.path[0])
    from holdout_split.job import Job

    del sys.path[0]
    job = Job.read(sys.argv[1])
    if job.role == "code":
        from holdout_split.code_side.server import serve

        serve(job)
    else:
        from holdout_split.runners.main import run

        run(job)
    # Threads that the tests or the code left running must not keep the container alive.
    os._exit(0)


if __name__ == "__main__":
    main()
