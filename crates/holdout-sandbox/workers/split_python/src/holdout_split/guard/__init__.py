"""Decides what the code may do in the test container. Whatever no rule here allows is refused.

| file | what it stops |
|---|---|
| `comparisons.py` | an `==`, a `<` or an `in` that agrees to everything, or that learns the expected value |
| `access.py` | reaching frames, globals, a mock's counters or the runner's objects; writing to a spy |
| `mocks.py` | passing a test's own mock off as a result, or as another mock |
| `arrays.py` | an empty list that numpy finds close to every number |
| `classes.py` | an exception that inherits from everything, a fake class, a dangerous function given by name |
| `swallowing.py` | hiding an assertion that failed, or ending a test's loop early |
| `bodies.py` | putting another function in a test's place |
| `execution.py` | running anything that the code wrote or returned, or the base's copy of the code |
| `reading.py` | leading a test to its own expected values, or to the base's copy of the code |
| `sql.py` | the same through SQL, which can open a database by itself |
| `scopes.py` | using a handle from an earlier test |
| `guard.py` | holds the rules together, and bounds the round trips |
| `ledger.py` | remembers refusals, and what trusted code was seen to need |
| `names.py` | lists the attributes that need care |
| `callers.py` | tells from the stack who is asking |
"""
