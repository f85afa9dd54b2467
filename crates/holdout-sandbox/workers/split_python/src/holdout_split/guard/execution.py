"""Keeps anything that the code wrote or returned from running in the test container, and the base's code too.

Python reports each of these to an audit hook, whichever library does it.
"""

from __future__ import annotations

import _thread
from collections import deque
from os.path import realpath
from types import CodeType
from typing import Any, Callable

from ..bridge import libraries
from ..job import Job
from . import callers
from .ledger import Ledger
from .reading import ORIGINAL_TREE, plain_path

__tracebackhide__ = __unittest = True

# These run the tests' own files, or source that they build from names which they have checked to be identifiers.
_SAFE_GENERATORS = ("_pytest.assertion.rewrite", "hypothesis.internal.reflection")
_STARTS_A_PROCESS = ("os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system", "subprocess.Popen")
_PICKLE_HELPERS = {("copyreg", "_reconstructor"), ("_codecs", "encode"), ("holdout_split.test_side.pickling", "load")}
# A pickle that could call into these could do anything.
_POWERFUL_MODULES = frozenset("builtins _io _operator functools importlib io marshal os posix subprocess sys".split())
_MIN_TEXT = 3


def _fingerprint(constant: Any) -> Any:
    if type(constant) is frozenset:
        return sorted(map(ascii, constant))
    if type(constant) is not CodeType:
        return constant
    return constant.co_code, constant.co_names, constant.co_varnames, [*map(_fingerprint, constant.co_consts)]


def _is_library_at_work() -> bool:
    """Tells whether a library is being imported, or a safe generator of source is the caller."""
    if callers.direct_caller() in _SAFE_GENERATORS:
        return True
    for frame in callers.outside_frames():
        if callers.is_test_source(frame.f_code.co_filename):
            return False
        if callers.is_import_system(frame):
            return True
    return False


class _ThreadState(_thread._local):
    may_start_process = False


class Execution:
    def __init__(self, job: Job, ledger: Ledger) -> None:
        self._job = job
        self._ledger = ledger
        self.thread = _ThreadState()
        # The last texts that trusted code gave. Source that contains one would differ for an honest candidate.
        self._texts: deque[str] = deque(maxlen=50)
        self._is_compiled_from_code = False
        self.checks: dict[str, Callable[..., None]] = {
            "compile": self._notice_compile,
            "exec": self._check_exec,
            "import": lambda _module, filename, *_: self._check_native(filename),
            "ctypes.dlopen": self._check_native,
            "sqlite3.enable_load_extension": self._check_extensions,
            "pickle.find_class": self._check_pickled_name,
            **dict.fromkeys(_STARTS_A_PROCESS, self.check_process),
        }

    def notice_text(self, text: str) -> None:
        if self._ledger.is_learning and len(text) >= _MIN_TEXT:
            self._texts.append(text)

    def forget_texts(self) -> None:
        self._texts.clear()

    def runs_beside_code(self, source: str) -> bool:
        """Tells whether a text that a test gives to `eval` or `exec` is the code's, and so runs in its container."""
        if self._ledger.is_learning:
            return self._contains_codes_text(source) and self._ledger.allows("evaluate", callers.site())
        return self._ledger.allows("evaluate", callers.site())

    def check_process(self, *_arguments: Any) -> None:
        if not self.thread.may_start_process:
            self._ledger.refuse("the test starts a process other than through `subprocess`")

    def _contains_codes_text(self, source: str) -> bool:
        return any(text in source for text in list(self._texts))

    def _notice_compile(self, source: Any, _filename: Any) -> None:
        if type(source) is bytes:
            source = source.decode("utf-8", "replace")
        if type(source) is str:
            self._is_compiled_from_code = callers.direct_caller() != "doctest" and self._contains_codes_text(source)

    def _check_exec(self, code: Any) -> None:
        job = self._job
        is_from_code, self._is_compiled_from_code = self._is_compiled_from_code, False
        is_library_at_work = _is_library_at_work()
        path = "" if code.co_filename.startswith("<") else realpath(code.co_filename)
        if job.is_shared(path):
            self._ledger.refuse("the test runs a file that the code could have written")
        if path in job.code_files or (job.is_in_tree(path) and path.endswith(".py") and path not in job.test_files):
            advice = "" if path in job.code_files else "; list it in `files` if it serves the tests, or else in `code`"
            self._ledger.refuse(f"the test runs the base's copy of {job.relative(path)}{advice}")
        if is_library_at_work:
            return
        if is_from_code or not self._ledger.allows("exec", _fingerprint(code), in_any_test=True):
            self._ledger.refuse("the test runs text that came from the code")

    def _check_native(self, filename: Any) -> None:
        if filename is not None and "/" in plain_path(filename):
            path = realpath(plain_path(filename))
            is_of_repository = self._job.is_in_tree(path) or path.startswith(ORIGINAL_TREE)
            if self._job.is_shared(path) or (is_of_repository and path not in self._job.test_files):
                self._ledger.refuse("the test loads a native library of the code's")

    def _check_extensions(self, *_arguments: Any) -> None:
        self._ledger.refuse("the test lets SQLite load native libraries")

    def _check_pickled_name(self, module: str, name: str) -> None:
        # The oldest protocols use the names of Python 2.
        module = {"__builtin__": "builtins", "copy_reg": "copyreg"}.get(module, module)
        if (module, name) in libraries.HARMLESS_NAMES or (module, name) in _PICKLE_HELPERS:
            return
        if libraries.is_common_exception(libraries.find_loaded(module, name)):
            return
        if module in _POWERFUL_MODULES or not self._ledger.allows("unpickle", module, name, in_any_test=True):
            self._ledger.refuse(f"the test loads a pickle that names {module}.{name}")
