"""The tests' end of the bridge. It lets unmodified tests use code that runs in another container.

| file | its job |
|---|---|
| `side.py` | sets everything up, and marks where each test and fixture begins and ends |
| `peer.py` | puts the guard at each point where something crosses |
| `encoding.py` | describes the tests' functions, mocks and libraries' objects to the code |
| `importer.py`, `tool_copies.py` | make `import` give a stand-in, and give the runner its own copy of a package |
| `subclasses.py` | has a class that inherits from the code's built beside the code |
| `patches.py`, `settings.py` | forward `mock.patch`, `monkeypatch`, seeds, the clock and other process-wide state |
| `output.py` | takes in what the code prints, logs and warns |
| `files.py` | serves the package's own files from the code's container |
| `evaluating.py`, `pickling.py` | evaluate the code's text, and pickle its objects, beside the code |
| `processes.py`, `relay.py` | start a test's subprocess in the code's container |
| `doctests.py` | finds the doctests in the base's source |
"""
