"""The code's end of the bridge. The candidate can replace all of it, so no verdict depends on anything here.

| file | its job |
|---|---|
| `server.py` | sets everything up, and answers the tests until they end |
| `peer.py` | decides what crosses by name and what as a handle |
| `modules.py` | imports the project's modules, reads its files and evaluates its texts |
| `functions.py`, `subclasses.py` | make real functions and classes for those of the tests |
| `commit.py` | finds the plain value that an object is equal to |
| `settings.py` | takes over the tests' patches, clock and other process-wide state |
| `output.py` | forwards what the code prints, logs and warns |
| `pickling.py` | pickles objects that refer to the tests' objects |
| `processes.py` | runs the tests' subprocesses |
| `control.py` | the object that agrees to everything, with which weak tests are found |
"""
