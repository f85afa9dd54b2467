"""Sets up the code's end of the bridge, and answers the tests until the container is removed."""

from __future__ import annotations

import os

from .. import project
from ..bridge.wire import Listener
from ..job import Job
from . import modules, pickling, processes
from .commit import commit
from .output import Output
from .peer import CodePeer
from .settings import Settings
from .subclasses import Subclasses


def serve(job: Job) -> None:
    project.install(job)
    project.use_shared_temporary_folder(job)
    peer = CodePeer(job)
    peer.operations.update(modules.OPERATIONS, commit=commit, dump=pickling.dump, load=pickling.load)
    peer.note_handlers["loaded"] = modules.set_loaded
    Subclasses(peer)
    Settings(peer)
    processes.listen(peer)
    Output(peer)
    # A process that the code forks must not speak on its parent's connection.
    os.register_at_fork(after_in_child=lambda: peer.use_connection(None))

    listener = Listener(f"{job.shared}/code")
    # The tests' main thread connects first. It is served by this main thread, where signal handlers can be set.
    first = listener.accept()
    peer.serve_threads(listener)
    peer.serve(first)
