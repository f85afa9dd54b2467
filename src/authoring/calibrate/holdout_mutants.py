"""The switch of the mutants, in the code's container of split tests.

`HOLDOUT_MUTANT` has the number of the mutant that is on. With `HOLDOUT_PROBE`, reaching that mutant ends the process,
so that a failure tells that some test reaches it.
"""

import os

# The tests may change this process's environment, but not that of the container's first process.
with open("/proc/1/environ", "rb") as file:
    VARIABLES = dict(variable.split(b"=", 1) for variable in file.read().split(b"\0") if b"=" in variable)
MUTANT = int(VARIABLES.get(b"HOLDOUT_MUTANT", b"-1"))


def is_on(number: int) -> bool:
    if number == MUTANT and b"HOLDOUT_PROBE" in VARIABLES:
        os._exit(1)
    return number == MUTANT
