"""Runs a suite with its own runner, and tells the host the outcome of each test.

| file | its job |
|---|---|
| `main.py` | picks the runner, and reports what keeps it from running |
| `pytest_runner.py`, `unittest_runner.py` | collect and run the tests, one at a time |
| `session.py` | names and selects the tests, and settles each outcome |
| `side.py` | what a runner asks of the bridge; in one process, next to nothing |
| `steadying.py` | makes hypothesis give the same result on a busy machine |
| `events.py` | writes the lines that the host reads |
"""
