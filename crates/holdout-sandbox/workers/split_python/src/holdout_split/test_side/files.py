"""Serves a test that reads one of the package's own files from the code's container, and not from the base."""

from __future__ import annotations

import builtins
import io
import os
import pathlib
import re
from typing import Any

from .. import project
from ..bridge.errors import BridgeError
from ..bridge.libraries import Replacement
from ..guard import callers, reading
from .peer import TestPeer

__tracebackhide__ = __unittest = True

# A test compares these with the package's version, which an honest release changes in both.
_RELEASE_FILE = re.compile(r"pyproject\.toml|setup\.(cfg|py)|PKG-INFO|(CHANGE|HISTORY|NEWS|VERSION|CITATION)[\w.]*")
_MAX_NOTICED_BYTES = 1 << 20


class Files:
    def __init__(self, peer: TestPeer) -> None:
        self._peer = peer
        self._open = builtins.open
        self._copy = os.path.join(project.private_folder("files"), "copy")
        self._folders = {os.path.dirname(path) for path in peer.job.code_files} - {peer.job.tree}
        builtins.open = io.open = Replacement(builtins.open, self._open_file)
        # Python 3.10 keeps its own reference.
        accessor = getattr(pathlib, "_NormalAccessor", None)
        if getattr(accessor, "open", None) is self._open:
            accessor.open = builtins.open  # type: ignore[union-attr]

    def _open_file(self, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        self._peer.guard.reading.check_opener(kwargs.get("opener", args[5] if len(args) > 5 else None))
        mode = str.__str__(mode)
        path = reading.real_path(file) if set(mode) <= set("rbt") else None
        if path is None or not self._is_codes(path) or callers.caller() is not callers.Caller.TEST:
            return self._open(file, mode, *args, **kwargs)
        data = self._peer.request("read_file", path)
        if type(data) is not bytes:
            raise BridgeError("the code gave something other than bytes for a file")
        self._peer.guard.execution.notice_text(data[:_MAX_NOTICED_BYTES].decode("utf-8", "replace").strip())
        # The opener of `pathlib` in Python 3.9 would open its own path, whatever it is given.
        kwargs.pop("opener", None)
        with self._peer.guard.reading.trusting(self._copy):
            with self._open(self._copy, "wb") as copy:
                copy.write(data)
            try:
                return self._open(self._copy, mode, *args, **kwargs)
            finally:
                os.unlink(self._copy)

    def _is_codes(self, path: str) -> bool:
        job = self._peer.job
        if not job.is_in_tree(path) or path in job.test_files:
            return False
        is_built = os.path.dirname(path) in self._folders and not os.path.exists(path)
        return path in job.code_files or is_built or _RELEASE_FILE.fullmatch(job.relative(path)) is not None
