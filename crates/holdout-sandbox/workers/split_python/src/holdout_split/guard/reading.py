"""Checks each file that is opened in the test container."""

from __future__ import annotations

import contextlib
import functools
import linecache
import os
import types
from collections import Counter
from collections.abc import Iterator
from os.path import realpath
from typing import Any
from urllib.parse import unquote, urlsplit

from .. import project
from ..bridge.libraries import Replacement
from ..bridge.proxies import is_proxy
from ..job import Job
from . import callers, sql
from .callers import Caller
from .ledger import Ledger

__tracebackhide__ = __unittest = True

# A writable tree is a copy of this folder, in which no rule would know the tests' files or the base's code.
ORIGINAL_TREE = "/snapshot/"


def plain_path(path: Any) -> str:
    """Gives the text that the kernel gets. The methods of a subclass of `str` could tell the guard another."""
    path = os.fspath(path)
    return str.__str__(path) if issubclass(type(path), str) else os.fsdecode(bytes(memoryview(path)))


def real_path(path: Any) -> str | None:
    """Gives `None` for a descriptor."""
    return None if hasattr(type(path), "__index__") else realpath(plain_path(path))


class Reading:
    def __init__(self, job: Job, ledger: Ledger) -> None:
        self._job = job
        self._ledger = ledger
        # How often this test has opened each withheld file.
        self.counts: Counter[tuple[str, str]] = Counter()
        self._trusted_path: str | None = None
        self._names_of_test_files = frozenset(map(os.path.basename, job.test_files))
        self._source_of = functools.cache(self._read_source)
        self.events_descriptor = -1
        # These hold this process's memory, its job and what it has printed.
        self._own_folders = ("/proc/", f"{project.PRIVATE_FOLDER}/")

    @contextlib.contextmanager
    def trusting(self, path: str) -> Iterator[None]:
        """Lets holdout itself use a file that a test may not."""
        self._trusted_path = path
        try:
            yield
        finally:
            self._trusted_path = None

    def running_test_mentions(self, text: str) -> bool:
        """Tells whether a text occurs in any file of the tests' that is on the stack."""
        # No frame of the test's is running while it awaits the code.
        file_of_test = self._ledger.test_id.partition("::")[0]
        files = [filename for filename, _ in callers.site()] or [f"{self._job.tree}/{file_of_test}"]
        return any(text in self._source_of(filename) for filename in files)

    def _read_source(self, filename: str) -> str:
        with self.trusting(filename):
            return "".join(linecache.getlines(filename))

    def check_open(self, given: Any, _mode: Any = None, flags: int = 0) -> None:
        job = self._job
        self._check_given(given)
        path = real_path(given)
        if path is None or path == self._trusted_path:
            return
        if path.startswith(ORIGINAL_TREE):
            self._ledger.refuse("the code led the test to the original of its tree")
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._check_write(path)
        if job.is_shared(path) and (path.endswith(".pyc") or callers.caller() is Caller.IMPORT):
            self._ledger.refuse("the tests import a file that the code could have written")
        if job.is_shared(path):
            if not os.path.isabs(plain_path(given)) and os.path.basename(path) in self._names_of_test_files:
                # The code may have moved the working folder to one in which it has planted this file.
                self._ledger.require("the code led the test past one of its files", "relative", callers.site())
            return
        is_own = path.startswith(self._own_folders)
        is_guarded = path in job.code_files or path in job.withheld_files or is_own
        caller = callers.caller() if is_guarded or path not in job.test_files else None
        # A time zone that the code sends is loaded from the image.
        if caller is Caller.CODE and not is_guarded and "/zoneinfo/" not in path:
            self._ledger.require("the code had a file of the test container opened", "open", path, in_any_test=True)
        elif caller in (Caller.TEST, Caller.CODE) and is_guarded:
            self._check_read(path, is_own)

    def check_database(self, name: Any, flags: int = os.O_RDONLY) -> None:
        """SQLite opens its files itself, so Python reports no `open` for them."""
        path = plain_path(name)
        if path.startswith("file:"):
            path = unquote(urlsplit(path).path)
        if path not in ("", ":memory:"):
            self.check_open(path, None, flags)

    def check_sql(self, function: Any, arguments: list[Any]) -> None:
        """Checks a call that the code makes. A connection may lack the authorizer below, or have the test's own."""
        if type(function) is not types.BuiltinMethodType or not function.__name__.startswith("execute"):
            return
        texts = [str.__str__(argument) for argument in arguments[:1] if issubclass(type(argument), str)]
        if any(map(sql.opens_another_database, texts)):
            self._ledger.require("the code's SQL opens another database", "attach from code", callers.site())

    def watch_sqlite(self, sqlite3: Any) -> None:
        """SQL from the code could attach the database that holds a test's expected values."""
        plain_connect = sqlite3.connect

        def authorize(action: int, name: str | None, *_details: Any) -> Any:
            if action == sqlite3.SQLITE_ATTACH:
                if name is None:
                    self._ledger.require("SQL attaches a database whose name it computes", "attach", callers.site())
                else:
                    self.check_database(name, os.O_RDWR)
            return sqlite3.SQLITE_OK

        def connect(*args: Any, **options: Any) -> Any:
            connection = plain_connect(*args, **options)
            connection.set_authorizer(authorize)
            return connection

        sqlite3.connect = sqlite3.dbapi2.connect = Replacement(plain_connect, connect)

    def check_move(self, _source: Any, target: Any, *_folders: Any) -> None:
        self._check_write(realpath(plain_path(target)))

    def check_opener(self, opener: Any) -> None:
        """An opener gives any descriptor that it likes, whatever path Python reports."""
        if opener is not None and (is_proxy(opener) or callers.caller() is Caller.CODE):
            self._ledger.refuse("the code cannot choose the descriptor that a file is opened with")

    def _check_given(self, given: Any) -> None:
        if is_proxy(given) and not issubclass(type(given), (str, bytes)):
            self._ledger.refuse("a file is opened by an object of the code's, which could name another each time")
        if not isinstance(given, int):
            return
        # `subprocess` opens only the pipes that it has just made.
        is_chosen_by_code = callers.caller() is Caller.CODE and callers.direct_caller() != "subprocess"
        if given == self.events_descriptor or is_chosen_by_code:
            self._ledger.refuse("the code cannot have a descriptor of the test container opened")

    def _check_read(self, path: str, is_own: bool) -> None:
        if path in self._job.code_files:
            self._ledger.refuse(f"the test reads the base's copy of {self._job.relative(path)}")
        if is_own:
            self._ledger.require("the code led the test to a file of its own process", "process file", callers.site())
            return
        # The code could give the path of the expected file as that of its output. The test would then open it twice.
        key = (self._ledger.test_id, path)
        self.counts[key] += 1
        self._ledger.require("the code led the test to a file that is kept from the code", path, self.counts[key])

    def _check_write(self, path: str) -> None:
        """A path from the code could name a test, its expected file, or a module that is yet to be imported."""
        if self._job.is_shared(path) or path == os.devnull or callers.caller() in (Caller.TOOL, Caller.IMPORT):
            return
        is_precious = path in self._job.test_files or path.endswith((".py", ".pyc", ".so"))
        what = path if is_precious else callers.site()
        self._ledger.require("the code led the test to write outside the temporary folder", "write file", what)


def make_filecmp_read(filecmp: Any) -> None:
    """`filecmp` takes a file for equal to itself without opening it, so no second open would be counted."""
    compare = filecmp.cmp

    def compare_contents(f1: Any, f2: Any, shallow: bool = True) -> Any:
        filecmp.clear_cache()
        return compare(f1, f2, False)

    filecmp.cmp = compare_contents
    # `cmpfiles` and `dircmp` hold the function as a default argument.
    filecmp._cmp.__defaults__ = (abs, compare_contents)
