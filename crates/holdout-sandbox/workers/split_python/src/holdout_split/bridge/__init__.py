"""The part of the bridge that both containers run. It makes no decision: `guard` does that for the tests' side.

In the test container, everything here reads what hostile code has sent.

| file | its job |
|---|---|
| `peer.py` | sends requests, and serves the other side's while it waits |
| `codec.py` | turns objects into JSON and back |
| `mirrors.py` | describes a class, and makes the local class that stands for it |
| `proxies.py` | sends each use of a stand-in to the side that has the real object |
| `operations.py` | does what the other side's stand-ins ask for |
| `awaiting.py`, `loops.py` | await across the bridge, and keep two event loops in step |
| `environment.py` | keeps the variables and the working folder in step |
| `streams.py` | keeps `sys.stdout` and its two siblings in step |
| `handles.py` | numbers the objects that do not cross |
| `containers.py` | reads, makes and fills each class of container |
| `pairs.py` | keeps a list or a dict and its copy equal |
| `stored_items.py` | does the same for the items inside a subclass of one |
| `values.py`, `exceptions.py` | take standard values and errors apart, and rebuild them |
| `libraries.py` | names the classes and functions that both sides have |
| `wire.py` | frames messages on a socket |
| `link.py`, `errors.py` | hold this process's peer, and the bridge's own errors |
"""
